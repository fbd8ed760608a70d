//===- Ranges.cpp - The values that a stage's integers can take -----------===//

#include "refold/Analysis/Ranges.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Constants.h"
#include "refold/Analysis/LinearIndex.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using llvm::CmpInst;
using llvm::ConstantRange;

static ConstantRange anyOf(Type type) {
  return ConstantRange::getFull(widthOf(type));
}

static ConstantRange exactly(Attribute constant, Type type) {
  auto integer = dyn_cast<IntegerAttr>(constant);
  return integer ? ConstantRange(integer.getValue()) : anyOf(type);
}

static CmpInst::Predicate predicateOf(Expr test) {
  // In the order of `arith::CmpIPredicate`.
  constexpr CmpInst::Predicate predicates[] = {
      CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT,
      CmpInst::ICMP_SLE, CmpInst::ICMP_SGT, CmpInst::ICMP_SGE,
      CmpInst::ICMP_ULT, CmpInst::ICMP_ULE, CmpInst::ICMP_UGT,
      CmpInst::ICMP_UGE};
  return predicates[cast<IntegerAttr>(test->property("predicate")).getInt()];
}

namespace {
/// LLVM leaves out the results that are undefined. A kernel computes those too,
/// so some ops have a range only for some right operands.
enum class Needs { Nothing, CountBelowWidth, PositiveDivisor };

struct BinaryOp {
  StringLiteral name;
  ConstantRange (ConstantRange::*apply)(const ConstantRange &) const;
  Needs needs = Needs::Nothing;
};
} // namespace

static constexpr BinaryOp binaryOps[] = {
    {"arith.addi", &ConstantRange::add},
    {"arith.subi", &ConstantRange::sub},
    {"arith.muli", &ConstantRange::multiply},
    {"arith.andi", &ConstantRange::binaryAnd},
    {"arith.ori", &ConstantRange::binaryOr},
    {"arith.xori", &ConstantRange::binaryXor},
    {"arith.maxsi", &ConstantRange::smax},
    {"arith.maxui", &ConstantRange::umax},
    {"arith.minsi", &ConstantRange::smin},
    {"arith.minui", &ConstantRange::umin},
    {"arith.shli", &ConstantRange::shl, Needs::CountBelowWidth},
    {"arith.shrsi", &ConstantRange::ashr, Needs::CountBelowWidth},
    {"arith.shrui", &ConstantRange::lshr, Needs::CountBelowWidth},
    {"arith.divsi", &ConstantRange::sdiv, Needs::PositiveDivisor},
    {"arith.divui", &ConstantRange::udiv, Needs::PositiveDivisor},
    {"arith.remsi", &ConstantRange::srem, Needs::PositiveDivisor},
    {"arith.remui", &ConstantRange::urem, Needs::PositiveDivisor},
};

static bool meets(Needs needs, const ConstantRange &right) {
  if (needs == Needs::CountBelowWidth)
    return right.getUnsignedMax().ult(right.getBitWidth());
  return needs == Needs::Nothing || right.isAllPositive();
}

/// The range of the op of `value`, given a way to those of its operands.
static ConstantRange applyOp(Expr value,
                             function_ref<ConstantRange(Expr)> rangeOf) {
  unsigned width = widthOf(value->type);
  if (value->is<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp>())
    return rangeOf(value->operands[0]).sextOrTrunc(width);
  if (value->is<arith::ExtUIOp, arith::IndexCastUIOp>())
    return rangeOf(value->operands[0]).zextOrTrunc(width);
  if (value->is<arith::CmpIOp>()) {
    ConstantRange left = rangeOf(value->operands[0]),
                  right = rangeOf(value->operands[1]);
    if (left.icmp(predicateOf(value), right))
      return APInt(1, 1);
    if (left.icmp(CmpInst::getInversePredicate(predicateOf(value)), right))
      return APInt(1, 0);
  }
  for (const BinaryOp &op : binaryOps)
    if (value->name && value->name->getStringRef() == op.name)
      if (ConstantRange right = rangeOf(value->operands[1]);
          meets(op.needs, right))
        return (rangeOf(value->operands[0]).*op.apply)(right);
  return anyOf(value->type);
}

/// In `x < 0 ? x + n : x`, each arm sees only a part of the range of `x`.
ConstantRange Ranges::ofArm(Expr choice, bool holds) {
  Expr test = choice->operands[0], arm = choice->operands[holds ? 1 : 2];
  if (!of(test).contains(APInt(1, holds)))
    return ConstantRange::getEmpty(widthOf(arm->type));
  if (!test->is<arith::CmpIOp>())
    return of(arm);
  Expr x = test->operands[0];
  ConstantRange tested =
      of(x).intersectWith(ConstantRange::makeAllowedICmpRegion(
          holds ? predicateOf(test)
                : CmpInst::getInversePredicate(predicateOf(test)),
          of(test->operands[1])));
  auto rangeOf = [&](Expr part) { return part == x ? tested : of(part); };
  return rangeOf(arm).intersectWith(applyOp(arm, rangeOf));
}

ConstantRange Ranges::derive(Expr value) {
  switch (value->kind) {
  case ExprKind::Constant:
    return exactly(value->attribute, value->type);
  case ExprKind::Index:
    if (auto ends = rangeOf(value->indices[0], extents))
      return ConstantRange::getNonEmpty(APInt(64, ends->first),
                                        APInt(64, ends->second) + 1);
    return anyOf(value->type);
  case ExprKind::Read:
  case ExprKind::Gather: {
    ConstantRange elements = ofElements(value->source);
    return value->attribute
               ? elements.unionWith(exactly(value->attribute, value->type))
               : elements;
  }
  case ExprKind::Apply:
    if (value->is<arith::SelectOp>())
      return ofArm(value, true).unionWith(ofArm(value, false));
    return applyOp(value, [&](Expr operand) { return of(operand); });
  case ExprKind::Outside:
  case ExprKind::Argument:
    return anyOf(value->type);
  }
  llvm_unreachable("unknown kind of expression");
}

ConstantRange Ranges::of(Expr value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  ConstantRange range = derive(value);
  return known.try_emplace(value, range).first->second;
}

static ConstantRange rangeOfConstant(Attribute constant, ShapedType type) {
  constexpr int64_t mostElements = 4096;
  if (!isStored(constant) || type.getNumElements() > mostElements)
    return anyOf(type.getElementType());
  auto range = ConstantRange::getEmpty(widthOf(type.getElementType()));
  auto elements =
      DenseElementsAttr::getFromRawBuffer(type, storedBytesOf(constant));
  for (const APInt &element : elements.getValues<APInt>())
    range = range.unionWith(element);
  return range;
}

ConstantRange Ranges::deriveElements(Value array) {
  auto type = cast<ShapedType>(array.getType());
  Operation *op = array.getDefiningOp();
  if (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp, tensor::ReshapeOp>(op))
    return ofElements(op->getOperand(0));
  if (!op || !isElementwise(op) || search.stagesLeft == 0)
    return rangeOfConstant(attributeOf(array), type);
  --search.stagesLeft;
  ExprPool pool(op->getContext());
  Stage producer(pool, cast<StageOp>(op));
  return Ranges(producer, search)
      .of(producer.outputs[cast<OpResult>(array).getResultNumber()].value);
}

ConstantRange Ranges::ofElements(Value array) {
  if (auto found = search.arrays.find(array); found != search.arrays.end())
    return found->second;
  ConstantRange range = deriveElements(array);
  return search.arrays.try_emplace(array, range).first->second;
}
