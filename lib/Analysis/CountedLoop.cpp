//===- CountedLoop.cpp - One view of affine.for and scf.for ---------------===//

#include "refold/Analysis/CountedLoop.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/IntegerFacts.h"

using namespace mlir;
using namespace refold;
using affine::AffineForOp;

OpFoldResult CountedLoop::Bound::getSingle() const {
  if (map.isSingleConstant())
    return Builder(map.getContext())
        .getIndexAttr(map.getSingleConstantResult());
  if (map.getNumResults() != 1)
    return {};
  Value operand = operandOf(map.getResult(0), map, operands);
  return operand ? getAsOpFoldResult(operand) : OpFoldResult();
}

std::optional<CountedLoop> CountedLoop::match(Operation *op) {
  auto loop = dyn_cast_if_present<scf::ForOp>(op);
  if (isa_and_nonnull<AffineForOp>(op) ||
      (loop && widthOf(loop.getInductionVar().getType()) <= 64))
    return CountedLoop(op);
  return std::nullopt;
}

bool CountedLoop::isAffine() const { return isa<AffineForOp>(op); }

bool CountedLoop::isUnsigned() const {
  return !isAffine() && cast<scf::ForOp>(op).getUnsignedCmp();
}

ValueRange CountedLoop::getInits() const {
  return op->getOperands().take_back(op->getNumResults());
}

ValueRange CountedLoop::getCarried() const {
  return getBody()->getArguments().drop_front();
}

ValueRange CountedLoop::getYielded() const {
  return getBody()->getTerminator()->getOperands();
}

static CountedLoop::Bound operandAsBound(Operation *op, unsigned number) {
  return {Builder(op).getSymbolIdentityMap(),
          op->getOperands().slice(number, 1)};
}

CountedLoop::Bound CountedLoop::getLowerBound() const {
  if (auto loop = dyn_cast<AffineForOp>(op))
    return {loop.getLowerBoundMap(), loop.getLowerBoundOperands()};
  return operandAsBound(op, 0);
}

CountedLoop::Bound CountedLoop::getUpperBound() const {
  if (auto loop = dyn_cast<AffineForOp>(op))
    return {loop.getUpperBoundMap(), loop.getUpperBoundOperands()};
  return operandAsBound(op, 1);
}

OpFoldResult CountedLoop::getStep() const {
  if (auto loop = dyn_cast<AffineForOp>(op))
    return loop.getStepAttr();
  return getAsOpFoldResult(cast<scf::ForOp>(op).getStep());
}

std::optional<int64_t> CountedLoop::getConstantStep() const {
  std::optional<int64_t> step = getConstantIntValue(getStep());
  return step > 0 ? step : std::nullopt;
}

std::optional<int64_t> CountedLoop::getTripCount() const {
  IntegerFacts facts;
  LinearIndex lower = facts.lowerBoundOf(*this);
  LinearIndex upper = facts.upperBoundOf(*this);
  std::optional<int64_t> span = (upper - lower).getConstant();
  std::optional<int64_t> step = getConstantStep();
  if (!span || !step ||
      (isUnsigned() && !facts.proves(lower >= 0 && upper >= 0)))
    return std::nullopt;
  return *span <= 0 ? 0 : llvm::divideCeilSigned(*span, *step);
}

bool CountedLoop::alwaysRuns() const {
  IntegerFacts facts(op);
  return facts.proves(facts.runs(*this));
}

bool CountedLoop::neverRuns() const {
  IntegerFacts facts(op);
  return !facts.mayHold(facts.runs(*this));
}

bool CountedLoop::hasSameIterations(CountedLoop other) const {
  if (getInductionVar().getType() != other.getInductionVar().getType() ||
      isUnsigned() != other.isUnsigned())
    return false;
  IntegerFacts facts(op);
  return facts.proves(
      equal(facts.lowerBoundOf(*this), facts.lowerBoundOf(other)) &&
      equal(facts.upperBoundOf(*this), facts.upperBoundOf(other)) &&
      equal(facts.valueOf(getStep()), facts.valueOf(other.getStep())));
}

SmallVector<CountedLoop> refold::collectCountedLoops(Operation *root) {
  SmallVector<CountedLoop> loops;
  root->walk([&](Operation *op) {
    std::optional<CountedLoop> loop = CountedLoop::match(op);
    if (loop && op != root)
      loops.push_back(*loop);
  });
  return loops;
}
