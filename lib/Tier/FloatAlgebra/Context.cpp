//===- Context.cpp - When the stages around a match forbid a rule ---------===//

#include "Rules.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

/// A search that meets more stages gives the cautious answer.
constexpr unsigned maxStages = 256;

/// Whether `part` is finite if its operands are, short of overflow.
static bool keepsFinite(Expr part) {
  if (!isa<FloatType>(part->type))
    return true;
  if (part->is<arith::DivFOp>())
    return std::isnormal(part->operands[1]->number().value_or(0));
  if (part->name)
    return part->is<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
                    arith::ExtFOp, arith::MaximumFOp, arith::MinimumFOp,
                    arith::SelectOp, arith::SIToFPOp, math::AbsFOp, math::FmaOp,
                    math::TanhOp>();
  if (auto number = dyn_cast_or_null<FloatAttr>(part->attribute);
      number && !number.getValue().isFinite())
    return false;
  auto input = dyn_cast_or_null<BlockArgument>(part->source);
  return part->isConstant() || part->kind == ExprKind::Argument ||
         producerOf(part) ||
         (input && input.getOwner()->isEntryBlock() &&
          isa<FunctionOpInterface>(input.getOwner()->getParentOp()));
}

bool algebra::isKnownFinite(Expr value) {
  // An argument stands for an accumulator, whose terms are not visible here.
  return !value->hasArgument && !mayDependOn({value}, std::not_fn(keepsFinite));
}

static bool holds(Region &region, function_ref<bool(Operation &)> predicate) {
  return llvm::any_of(region.getOps(), predicate);
}

/// In a combiner, a comparison picks one of the terms as a maximum does.
static bool isExtreme(Operation &op) {
  return isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
             arith::MinNumFOp, arith::CmpFOp>(op);
}

static bool roundsToWhole(Operation &op) {
  return isa<arith::FPToSIOp, arith::FPToUIOp, arith::RemFOp, math::CeilOp,
             math::FloorOp, math::RoundOp, math::RoundEvenOp, math::TruncOp>(
      op);
}

static bool testsEquality(Operation &op) {
  using Predicate = arith::CmpFPredicate;
  auto compare = dyn_cast<arith::CmpFOp>(op);
  return compare && compare.getLhs() != compare.getRhs() &&
         !matchPattern(compare.getRhs(), m_Constant()) &&
         llvm::is_contained(
             {Predicate::OEQ, Predicate::UEQ, Predicate::ONE, Predicate::UNE},
             compare.getPredicate());
}

static bool comparesIndices(Operation &op) {
  return isa<arith::CmpIOp>(op) && op.getOperand(0).getType().isIndex();
}

// A score may be computed twice, for the maximum and for x - m, and both have
// to round alike. A later round of the tier may also need to match the ops near
// a maximum or a mask. So this searches all that maps connect to `op`.
std::optional<StringRef> algebra::whyKept(StageOp op) {
  llvm::SetVector<Operation *> found;
  found.insert(op);
  for (unsigned next = 0; next < found.size(); ++next) {
    if (next == maxStages)
      return "it is part of too large an expression to check";
    auto stage = dyn_cast<StageOp>(found[next]);
    if (isa<LoopOp>(found[next]))
      return "";
    if (stage && stage.getPinned())
      return "its value is computed in another place too";
    auto scan = dyn_cast<ScanOp>(found[next]);
    if ((stage && holds(stage.getCombine(), isExtreme)) ||
        (scan && holds(scan.getCombine(), isExtreme)))
      return "its value feeds a maximum, or meets one";
    if (stage && holds(stage.getMap(), comparesIndices))
      return "its value meets a mask of indices";
    if (stage && holds(stage.getMap(), roundsToWhole))
      return "its last bit may decide a whole number";
    if (stage && holds(stage.getMap(), testsEquality))
      return "its last bit may decide an equality";
    if (stage && next > 0 && !stage.getInits().empty())
      continue;
    found[next]->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (Operation *producer = operand.getDefiningOp();
            producer && producer->getBlock() == op->getBlock() &&
            !producer->hasTrait<OpTrait::ConstantLike>() &&
            !operand.getType().isIndex())
          found.insert(producer);
    });
    for (Operation *user : found[next]->getUsers())
      if (Operation *reader = op->getBlock()->findAncestorOpInBlock(*user);
          reader && !reader->hasTrait<OpTrait::IsTerminator>())
        found.insert(reader);
  }
  return std::nullopt;
}
