//===- Predicates.cpp - One form for conditions on indices ----------------===//
//
// Front ends compare iotas of any integer type, in any direction. They become
// `and` and `or` of `index >= 0`, from which a schedule can tell whether a
// block is empty, full or neither.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;
using arith::CmpIPredicate;

AffineExpr refold::asLinear(Expr value, const Stage &stage, AxisSet &bounded) {
  if (value->kind == ExprKind::Index)
    return value->indices[0];
  if (!value->type.isIntOrIndex() || value->type.isInteger(1))
    return {};
  if (value->isConstant()) {
    APInt constant = cast<IntegerAttr>(value->attribute).getValue();
    return constant.isSignedIntN(32)
               ? getAffineConstantExpr(constant.getSExtValue(),
                                       value->type.getContext())
               : AffineExpr();
  }
  if (auto cast = value->source
                      ? value->source.getDefiningOp<arith::IndexCastOp>()
                      : nullptr;
      cast && value->kind == ExprKind::Outside && value->type.isInteger(64))
    return stage.pool->symbol(cast.getIn());
  if (!value->is<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp,
                 arith::AddIOp, arith::SubIOp, arith::MulIOp>())
    return {};

  Exprs operands;
  for (Expr operand : value->operands) {
    AffineExpr index = asLinear(operand, stage, bounded);
    if (!index)
      return {};
    operands.push_back(stage.pool->index(index));
  }
  Expr result =
      operands.size() == 1
          ? operands[0]
          : stage.pool->apply(*value->name, operands[0]->type, operands);
  if (result->kind != ExprKind::Index)
    return {};
  AffineExpr index = result->indices[0];
  if (value->type.isIndex() || value->type.getIntOrFloatBitWidth() >= 64)
    return index;

  SmallVector<int64_t> extents = stage.staticExtents();
  for (auto [axis, extent] : llvm::enumerate(extents))
    if (ShapedType::isDynamic(extent) && result->uses(axis)) {
      extent = maxNarrowExtent;
      bounded |= axisBit(axis);
    }
  auto range = rangeOf(index, extents);
  unsigned width = value->type.getIntOrFloatBitWidth();
  return range && llvm::isIntN(width, range->first) &&
                 llvm::isIntN(width, range->second)
             ? index
             : AffineExpr();
}

/// `index >= 0`, or its value if the domain decides it.
static Expr atLeastZero(const Stage &stage, AffineExpr index) {
  ExprPool &pool = *stage.pool;
  auto [least, greatest] = extremesOf(index, stage);
  if (nonNegative(pool, least)->isBool(true))
    return pool.boolean(true);
  if (nonNegative(pool, greatest)->isBool(false))
    return pool.boolean(false);
  return nonNegative(pool, index);
}

static Expr normalizeComparison(Expr test, const Stage &stage,
                                AxisSet &bounded) {
  AxisSet needed = 0;
  AffineExpr left = asLinear(test->operands[0], stage, needed);
  AffineExpr right = asLinear(test->operands[1], stage, needed);
  if (!left || !right || !test->axes)
    return test;
  auto predicate =
      CmpIPredicate(cast<IntegerAttr>(test->property("predicate")).getInt());
  if (predicate >= CmpIPredicate::ult &&
      !both(atLeastZero(stage, left), atLeastZero(stage, right))->isBool(true))
    return test;
  bounded |= needed;
  auto atLeast = [&](AffineExpr a, AffineExpr b) {
    return atLeastZero(stage, a - b);
  };
  switch (predicate) {
  case CmpIPredicate::eq:
    return both(atLeast(left, right), atLeast(right, left));
  case CmpIPredicate::ne:
    return either(atLeast(left, right + 1), atLeast(right, left + 1));
  case CmpIPredicate::slt:
  case CmpIPredicate::ult:
    return atLeast(right, left + 1);
  case CmpIPredicate::sle:
  case CmpIPredicate::ule:
    return atLeast(right, left);
  case CmpIPredicate::sgt:
  case CmpIPredicate::ugt:
    return atLeast(left, right + 1);
  case CmpIPredicate::sge:
  case CmpIPredicate::uge:
    return atLeast(left, right);
  }
  llvm_unreachable("unknown predicate");
}

/// select(n == 1, 0, i)  ->  i      when n is the extent of i
static Expr dropBroadcastGuard(Expr choice, const Stage &stage) {
  ExprPool &pool = *stage.pool;
  Expr test = choice->operands[0], chosen = choice->operands[2];
  AxisSet bounded = 0;
  if (chosen->kind != ExprKind::Index || !asAxis(chosen->indices[0]) ||
      !test->is<arith::CmpIOp>() ||
      test != compare(CmpIPredicate::eq, test->operands[0], test->operands[1]))
    return choice;
  auto is = [&](Expr value, AffineExpr index) {
    return asLinear(value, stage, bounded) == index;
  };
  AffineExpr zero = getAffineConstantExpr(0, pool.getContext());
  AffineExpr extent =
      pool.symbol(stage.axes[*asAxis(chosen->indices[0])].extent);
  return is(choice->operands[1], zero) && is(test->operands[0], extent) &&
                 is(test->operands[1], zero + 1)
             ? chosen
             : choice;
}

/// Brings a condition from outside in, if it compares two indices.
static Expr liftComparison(Expr condition) {
  auto op = condition->source.getDefiningOp<arith::CmpIOp>();
  ExprPool &pool = *condition->pool;
  return op ? pool.like(op,
                        {pool.outside(op.getLhs()), pool.outside(op.getRhs())})
            : condition;
}

/// A comparison of `select(c, a, b)` with a constant is c, its negation or
/// constant, if a and b are constants. So a mask of 0 and 1 is a condition.
static Expr pushIntoSelect(Expr value) {
  ExprPool &pool = *value->pool;
  Expr choice = value->operands[0];
  auto isConstant = std::mem_fn(&ExprNode::isConstant);
  if (!choice->is<arith::SelectOp>() || value->is<arith::SelectOp>() ||
      !llvm::all_of(llvm::drop_begin(choice->operands), isConstant) ||
      !llvm::all_of(llvm::drop_begin(value->operands), isConstant))
    return value;
  Exprs arms;
  for (Expr arm : llvm::drop_begin(choice->operands)) {
    Exprs operands = value->operands;
    operands[0] = arm;
    arms.push_back(pool.with(value, operands));
  }
  return llvm::all_of(arms, isConstant)
             ? select(choice->operands[0], arms[0], arms[1])
             : value;
}

/// Drops the padding of a read that never meets it.
static Expr dropPadding(Expr read, const Stage &stage) {
  SmallVector<int64_t> extents = stage.staticExtents();
  for (auto [index, extent] : llvm::zip(
           read->indices, cast<ShapedType>(read->source.getType()).getShape()))
    if (auto range = rangeOf(index, extents);
        !range || range->first < 0 || range->second >= extent)
      return read;
  return stage.pool->read(read->source, read->indices);
}

/// The maximum or minimum of two indices, where the domain decides it.
static Expr dropClamp(Expr clamp, const Stage &stage) {
  Expr left = clamp->operands[0], right = clamp->operands[1];
  if (left->kind != ExprKind::Index || right->kind != ExprKind::Index)
    return clamp;
  for (auto [larger, smaller] :
       {std::pair(left, right), std::pair(right, left)})
    if (auto range = rangeOf(
            stage.pool->simplify(larger->indices[0] - smaller->indices[0]),
            stage.staticExtents());
        range && range->first >= 0)
      return clamp->is<arith::MaxSIOp>() ? larger : smaller;
  return clamp;
}

static Expr normalize(Expr part, const Stage &stage, AxisSet &bounded) {
  ExprPool &pool = *stage.pool;
  if (part->isRead() && part->attribute)
    return dropPadding(part, stage);
  if (!part->name)
    return part;
  if (part->is<arith::MaxSIOp, arith::MinSIOp>())
    return dropClamp(part, stage);
  if (Expr pushed = pushIntoSelect(part); pushed != part)
    return normalize(pushed, stage, bounded);
  ArrayRef<Expr> operands = part->operands;
  if (part->is<arith::CmpIOp>() && operands[1]->isBool(false) &&
      part == compare(CmpIPredicate::eq, operands[0], operands[1]))
    return negate(operands[0]);
  if (part->is<arith::CmpIOp>())
    return normalizeComparison(part, stage, bounded);
  if (part->is<arith::XOrIOp>() && operands[1]->isBool(true))
    return negate(operands[0]);
  if (part->is<arith::SelectOp>() && part->type.isInteger(1) &&
      (operands[1]->isConstant() || operands[2]->isConstant()))
    return operands[1]->isBool(true)    ? either(operands[0], operands[2])
           : operands[2]->isBool(false) ? both(operands[0], operands[1])
           : operands[2]->isBool(true)
               ? either(negate(operands[0]), operands[1])
               : both(negate(operands[0]), operands[2]);
  if (part->is<arith::SelectOp>() && operands[0]->kind == ExprKind::Outside) {
    Expr lifted = select(liftComparison(operands[0]), operands[1], operands[2]);
    return lifted->is<arith::SelectOp>() &&
                   dropBroadcastGuard(lifted, stage) != lifted
               ? operands[2]
               : part;
  }
  if (Expr padded = asPaddedRead(part, stage); padded != part)
    return padded;
  if (part->is<arith::SelectOp>())
    return dropBroadcastGuard(part, stage);
  if (part->is<arith::UIToFPOp>() && operands[0]->type.isInteger(1))
    return select(operands[0], pool.number(part->type, 1),
                  pool.number(part->type, 0));
  if (part->is<arith::ExtUIOp>() && operands[0]->type.isInteger(1))
    return select(operands[0], pool.constant(IntegerAttr::get(part->type, 1)),
                  pool.constant(IntegerAttr::get(part->type, 0)));
  if (part->is<arith::IndexCastOp>() && part->type.isIndex()) {
    AxisSet needed = 0;
    if (AffineExpr index = asLinear(part, stage, needed)) {
      bounded |= needed;
      return pool.index(index);
    }
  }
  return part;
}

static LogicalResult normalizePredicates(StageOp op, Stage &stage,
                                         PatternRewriter &rewriter) {
  AxisSet bounded = 0;
  auto normalizePart = [&](Expr part) {
    return normalize(part, stage, bounded);
  };
  if (!stage.rewrite([&](Expr root) { return rewriteUp(root, normalizePart); }))
    return failure();
  assertNarrowExtents(rewriter, stage, bounded);
  stage.replace(rewriter, op);
  return success();
}

void refold::populatePredicatePatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<normalizePredicates>>(patterns.getContext(),
                                             /*benefit=*/4);
}
