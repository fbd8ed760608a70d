//===- LoopBuilder.cpp - Building the pieces of a counted loop ------------===//

#include "LoopBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/Regions.h"

using namespace mlir;
using namespace refold;
using namespace refold::loops;

bool loops::isInnermost(CountedLoop loop) {
  return !anyOp(loop, [&](Operation *op) {
    return op != loop && isa<LoopLikeOpInterface>(op);
  });
}

bool loops::bodyMayTrap(CountedLoop loop) {
  return llvm::any_of(*loop.getBody(),
                      [](Operation &op) { return Effects(&op).mayTrap; });
}

bool LoopBuilder::accepts(CountedLoop loop) {
  return loop.getLowerBound().map.getNumResults() == 1 &&
         loop.getUpperBound().map.getNumResults() == 1;
}

LoopBuilder::LoopBuilder(CountedLoop loop)
    : IRRewriter(loop.getOperation()), loop(loop), loc(loop->getLoc()) {}

Value LoopBuilder::createAffine(AffineMap map, ValueRange operands) {
  return getValueOrCreateConstantIndexOp(
      *this, loc,
      affine::makeComposedFoldedAffineApply(*this, loc, map,
                                            getAsOpFoldResult(operands)));
}

Value LoopBuilder::createBound(CountedLoop::Bound bound) {
  return loop.isAffine() ? createAffine(bound.map, bound.operands)
                         : bound.operands.front();
}

Value LoopBuilder::createConstant(int64_t value) {
  Type type = loop.getInductionVar().getType();
  return arith::ConstantOp::create(*this, loc, getIntegerAttr(type, value));
}

Value LoopBuilder::createStep(int64_t steps) {
  Value step = cast<scf::ForOp>(loop.getOperation()).getStep();
  if (steps == 1)
    return step;
  return createOrFold<arith::MulIOp>(loc, step, createConstant(steps));
}

Value LoopBuilder::add(Value index, int64_t distance) {
  if (loop.isAffine())
    return createAffine(getSingleDimShiftAffineMap(distance), index);
  return createOrFold<arith::AddIOp>(loc, index, createConstant(distance));
}

Value LoopBuilder::advance(Value index, int64_t steps) {
  if (steps == 0)
    return index;
  if (loop.isAffine())
    return add(index, *loop.getConstantStep() * steps);
  return createOrFold<arith::AddIOp>(loc, index, createStep(steps));
}

Value LoopBuilder::roundDown(Value lower, Value end, int64_t steps) {
  if (loop.isAffine()) {
    AffineExpr from = getAffineDimExpr(0), to = getAffineDimExpr(1);
    int64_t size = *loop.getConstantStep() * steps;
    return createAffine(
        AffineMap::get(2, 0, from + (to - from).floorDiv(size) * size),
        {lower, end});
  }
  // The span may only fit as an unsigned number.
  Value span = createOrFold<arith::SubIOp>(loc, end, lower);
  Value rest = createOrFold<arith::RemUIOp>(loc, span, createStep(steps));
  return createOrFold<arith::SubIOp>(loc, end, rest);
}

Values LoopBuilder::createLoop(ValueRange lowers, Value upper, int64_t steps,
                               ValueRange inits, Body body) {
  auto noBody = [](OpBuilder &, Location, Value, ValueRange) {};
  auto boundOf = [&](ValueRange values) {
    AffineMap map = getMultiDimIdentityMap(values.size());
    Values operands(values);
    affine::fullyComposeAffineMapAndOperands(&map, &operands);
    affine::canonicalizeMapAndOperands(&map, &operands);
    return std::pair(map, operands);
  };
  Operation *op = nullptr;
  if (loop.isAffine()) {
    auto [lowerMap, lowerOperands] = boundOf(lowers);
    auto [upperMap, upperOperands] = boundOf(upper);
    op = affine::AffineForOp::create(
        *this, loc, lowerOperands, lowerMap, upperOperands, upperMap,
        *loop.getConstantStep() * steps, inits, noBody);
  } else {
    op =
        scf::ForOp::create(*this, loc, llvm::getSingleElement(lowers), upper,
                           createStep(steps), inits, noBody, loop.isUnsigned());
  }

  CountedLoop created = *CountedLoop::match(op);
  InsertionGuard guard(*this);
  setInsertionPointToStart(created.getBody());
  Values carried = body(created.getInductionVar(), created.getCarried());
  clone(*loop.getBody()->getTerminator())->setOperands(carried);
  return Values(op->getResults());
}

Values LoopBuilder::createPart(ValueRange lowers, Value upper,
                               ValueRange inits) {
  return createLoop(lowers, upper, 1, inits, [&](Value i, ValueRange carried) {
    return createIteration(i, carried);
  });
}

Values LoopBuilder::createIteration(Value index, ValueRange carried,
                                    IRMapping known) {
  known.map(loop.getInductionVar(), index);
  known.map(loop.getCarried(), carried);
  for (Operation &op : loop.getBody()->without_terminator())
    if (op.getNumResults() == 0 || !known.contains(op.getResult(0)))
      clone(op, known);
  return llvm::map_to_vector(loop.getYielded(), [&](Value value) {
    return known.lookupOrDefault(value);
  });
}
