//===- Totals.cpp - A function's flops and largest temporary --------------===//

#include "Totals.h"
#include "mlir/Dialect/Affine/Analysis/LoopAnalysis.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Regions.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace refold;

static Amount plus(Amount a, Amount b) {
  return a && b ? llvm::checkedAdd(*a, *b) : std::nullopt;
}

static Amount times(Amount a, Amount b) {
  if (a == 0 || b == 0)
    return 0;
  return a && b ? llvm::checkedMul(*a, *b) : std::nullopt;
}

static Amount larger(Amount a, Amount b) {
  return a && b ? std::max(a, b) : std::nullopt;
}

static Amount volume(ArrayRef<int64_t> extents) {
  Amount points = 1;
  for (int64_t extent : extents)
    points = times(points, extent < 0 ? Amount() : extent);
  return points;
}

static Amount elementsIn(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return !shaped ? 1 : shaped.hasRank() ? volume(shaped.getShape()) : Amount();
}

//===----------------------------------------------------------------------===//
// Intermediates
//===----------------------------------------------------------------------===//

static bool isView(Operation *op) {
  return isa<ViewLikeOpInterface, tensor::CastOp, tensor::CollapseShapeOp,
             tensor::ExpandShapeOp, tensor::ExtractSliceOp, tensor::ReshapeOp,
             bufferization::ToTensorOp, bufferization::ToBufferOp>(op);
}

/// The values that `result` is a later state of, or another view of.
static SmallVector<Value> earlierFormsOf(OpResult result) {
  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  if (isView(op) && !isa<tensor::ExtractSliceOp, memref::SubViewOp>(op))
    return {op->getOperand(0)};
  if (auto write = dyn_cast<AccumulateOp>(op))
    return {write.getDest()};
  if (auto loop = dyn_cast<LoopOp>(op))
    return {loop.getInits()[number], loop.getYield().getValues()[number]};
  if (auto group = dyn_cast<GroupOp>(op))
    return {group.getBody()->getTerminator()->getOperand(number)};
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {loop.getInitArgs()[number], loop.getYieldedValues()[number]};
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(op))
    return {writer.getTiedOpOperand(result)->get()};
  SmallVector<Value> yielded;
  if (isa<scf::IfOp, scf::ExecuteRegionOp, scf::IndexSwitchOp>(op))
    for (Region &region : op->getRegions())
      for (auto yield : region.getOps<scf::YieldOp>())
        yielded.push_back(yield.getOperand(number));
  return yielded;
}

llvm::SetVector<Value> refold::findIntermediates(FunctionOpInterface function) {
  llvm::SetVector<Value> returned, made;
  for (Block &block : function.getFunctionBody())
    if (!block.empty() && block.back().hasTrait<OpTrait::ReturnLike>())
      returned.insert_range(block.back().getOperands());
  for (size_t next = 0; next < returned.size(); ++next)
    if (auto result = dyn_cast<OpResult>(returned[next]);
        result && isa<TensorType, BaseMemRefType>(result.getType()))
      returned.insert_range(earlierFormsOf(result));

  function.walk([&](Operation *op) {
    if (isView(op) || op->hasTrait<OpTrait::ConstantLike>() ||
        isa<memref::GetGlobalOp, LoopOp, GroupOp, AccumulateOp,
            RegionBranchOpInterface>(op))
      return;
    for (Value result : op->getResults())
      if (isa<TensorType, BaseMemRefType>(result.getType()) &&
          !returned.contains(result))
        made.insert(result);
  });
  return made;
}

//===----------------------------------------------------------------------===//
// Totals
//===----------------------------------------------------------------------===//

static Amount ownFlops(Operation *op) {
  if (op->getNumResults() == 0 ||
      !isa<FloatType>(getElementTypeOrSelf(op->getResult(0))))
    return 0;
  if (isa<vector::ReductionOp, vector::MultiDimReductionOp>(op))
    return elementsIn(op->getOperand(0).getType());
  bool counts = isa_and_present<math::MathDialect>(op->getDialect()) ||
                isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
                    arith::RemFOp, arith::NegFOp, arith::MaximumFOp,
                    arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp>(op);
  return times(isa<math::FmaOp, vector::FMAOp>(op) ? 2 : counts,
               elementsIn(op->getResult(0).getType()));
}

static Amount bytesOfElement(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return times(2, bytesOfElement(complex.getElementType()));
  if (auto vector = dyn_cast<VectorType>(type))
    return times(elementsIn(vector), bytesOfElement(vector.getElementType()));
  return type.isIntOrIndexOrFloat() ? bytesOf(type) : Amount();
}

namespace {
/// Counts flops and bytes. It visits a loop's body once for each size that a
/// block can have, so a shorter last block is counted exactly.
class Meter {
public:
  Meter(FunctionOpInterface function,
        function_ref<Totals(CallOpInterface)> ofCall)
      : intermediates(findIntermediates(function)), ofCall(ofCall) {}

  Amount flopsOf(Region &region) {
    Amount flops = 0;
    for (Operation &op : region.getOps())
      flops = plus(flops, flopsOf(&op));
    return times(flops, region.hasOneBlock() ? 1 : Amount());
  }

  Amount largestBytes = 0;

private:
  Amount valueOf(OpFoldResult extent) {
    if (Amount constant = getConstantIntValue(extent))
      return constant >= 0 ? constant : Amount();
    auto found = sizes.find(cast<Value>(extent));
    return found == sizes.end() ? boundOf(extent) : found->second;
  }

  Amount pointsOf(StageOp op, bool withReductions) {
    Amount points = 1;
    for (auto [extent, reduces] :
         llvm::zip(getMixedValues(op.getStaticExtents(), op.getDynamicExtents(),
                                  op.getContext()),
                   op.getReductions()))
      if (withReductions || !reduces)
        points = times(points, valueOf(extent));
    return points;
  }

  Amount elementsOf(Value array) {
    if (auto stage = array.getDefiningOp<StageOp>())
      return pointsOf(stage, /*withReductions=*/false);
    auto empty = array.getDefiningOp<tensor::EmptyOp>();
    if (!empty)
      return elementsIn(array.getType());
    Amount elements = 1;
    for (OpFoldResult extent : empty.getMixedSizes())
      elements = times(elements, valueOf(extent));
    return elements;
  }

  /// How often each region of `op` runs, at most.
  Amount tripsOf(Operation *op) {
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      return volume(structured.getStaticLoopRanges());
    if (isa<ScanOp, AccumulateOp>(op))
      return elementsOf(op->getOperand(0));
    if (isa<tensor::GenerateOp>(op))
      return elementsOf(op->getResult(0));
    if (auto loop = dyn_cast<affine::AffineForOp>(op))
      return affine::getConstantTripCount(loop);
    auto loop = dyn_cast<LoopLikeOpInterface>(op);
    if (!loop)
      return runsAtMostOnce(op) || isa<GroupOp>(op) ? 1 : Amount();
    auto starts = loop.getLoopLowerBounds(), ends = loop.getLoopUpperBounds(),
         steps = loop.getLoopSteps();
    if (!starts || !ends || !steps)
      return std::nullopt;
    Amount trips = 1;
    for (auto [from, to, by] : llvm::zip(*starts, *ends, *steps)) {
      Amount length = plus(getConstantIntValue(to),
                           times(-1, getConstantIntValue(from))),
             step = getConstantIntValue(by);
      trips = times(trips,
                    length && step > 0
                        ? llvm::divideCeil(std::max<int64_t>(0, *length), *step)
                        : Amount());
    }
    return trips;
  }

  /// The blocks along `dim` and the later dimensions of `loop`.
  Amount flopsOfBlocks(LoopOp loop, unsigned dim) {
    // Each ragged dimension doubles the visits.
    constexpr unsigned mostRagged = 10;
    if (dim == loop.getRank())
      return flopsOf(loop.getRegion());
    auto blocksOf = [&](Amount count, Amount size) -> Amount {
      if (count == 0 || size == 0)
        return 0;
      sizes[loop.getBody()->getArgument(2 * dim + 1)] = size;
      return times(count, flopsOfBlocks(loop, dim + 1));
    };
    Amount extent = valueOf(loop.getExtents()[dim]);
    int64_t step = loop.getSteps()[dim];
    if (!extent || ragged == mostRagged)
      return blocksOf(std::nullopt, step);
    llvm::SaveAndRestore deeper(ragged,
                                ragged + (*extent > step && *extent % step));
    return plus(blocksOf(*extent / step, step), blocksOf(1, *extent % step));
  }

  Amount flopsOf(Operation *op) {
    for (Value result : op->getResults())
      if (intermediates.contains(result))
        largestBytes = larger(
            largestBytes, times(elementsOf(result),
                                bytesOfElement(getElementTypeOrSelf(result))));
    if (auto call = dyn_cast<CallOpInterface>(op)) {
      Totals callee = ofCall(call);
      largestBytes = larger(largestBytes, callee.largestBytes);
      return callee.flops;
    }
    if (auto loop = dyn_cast<LoopOp>(op))
      return flopsOfBlocks(loop, 0);
    if (auto stage = dyn_cast<StageOp>(op))
      return plus(
          times(pointsOf(stage, /*withReductions=*/true),
                plus(flopsOf(stage.getMap()), flopsOf(stage.getCombine()))),
          times(pointsOf(stage, /*withReductions=*/false),
                flopsOf(stage.getPost())));
    if (op->getNumRegions() == 0)
      return ownFlops(op);
    bool chooses = isStructuredBranch(op);
    Amount inside = 0;
    for (Region &region : op->getRegions())
      inside = (chooses ? larger : plus)(inside, flopsOf(region));
    return times(tripsOf(op), inside);
  }

  llvm::SetVector<Value> intermediates;
  function_ref<Totals(CallOpInterface)> ofCall;
  /// The sizes of the blocks that are being visited.
  DenseMap<Value, Amount> sizes;
  unsigned ragged = 0;
};
} // namespace

Totals refold::totalsOf(FunctionOpInterface function,
                        function_ref<Totals(CallOpInterface)> ofCall) {
  Meter meter(function, ofCall);
  Amount flops = meter.flopsOf(function.getFunctionBody());
  return {flops, meter.largestBytes};
}
