//===- Kernel.cpp - The loop that becomes one launch ----------------------===//

#include "Kernel.h"
#include "ChooseLayout.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace refold;
using namespace refold::simt;
using gpu::AddressSpace;
using gpu::AddressSpaceAttr;

bool refold::simt::isKernel(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op);
  return loop && loop.getParallel();
}

SmallVector<LoopOp> refold::simt::findKernels(Operation *root) {
  SmallVector<LoopOp> kernels;
  root->walk<WalkOrder::PreOrder>([&](LoopOp loop) {
    if (!isKernel(loop))
      return WalkResult::advance();
    kernels.push_back(loop);
    return WalkResult::skip();
  });
  return kernels;
}

bool refold::simt::isLocalTo(LoopOp kernel, Value array) {
  if (!kernel.getRegion().isAncestor(array.getParentRegion()))
    return false;
  auto argument = dyn_cast<BlockArgument>(array);
  auto loop = dyn_cast_or_null<LoopOp>(
      argument ? argument.getOwner()->getParentOp() : array.getDefiningOp());
  if (!loop)
    return true;
  unsigned number = argument ? argument.getArgNumber() - 2 * loop.getRank()
                             : cast<OpResult>(array).getResultNumber();
  return isLocalTo(kernel, loop.getInits()[number]);
}

llvm::SetVector<Value> refold::simt::inputsOf(Operation *op) {
  llvm::SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

Space refold::simt::spaceOf(Value buffer) {
  auto space = dyn_cast_or_null<AddressSpaceAttr>(
      cast<BaseMemRefType>(buffer.getType()).getMemorySpace());
  return !space || space.getValue() == AddressSpace::Global ? Space::Global
         : space.getValue() == AddressSpace::Workgroup      ? Space::Shared
                                                            : Space::Registers;
}

void refold::simt::moveTo(Space space, memref::AllocOp alloc) {
  alloc.getResult().setType(
      MemRefType::Builder(alloc.getType())
          .setMemorySpace(AddressSpaceAttr::get(alloc.getContext(),
                                                space == Space::Shared
                                                    ? AddressSpace::Workgroup
                                                    : AddressSpace::Private)));
}

bool refold::simt::isFetch(const Stage &stage) {
  const Output &output = stage.outputs.front();
  return !stage.reduces() && stage.outputs.size() == 1 &&
         spaceOf(output.buffer) == Space::Shared &&
         llvm::is_contained(accessesOf(output.value), output.value) &&
         spaceOf(output.value->source) == Space::Global;
}

/// Whether the lanes are those of a result of the matrix unit.
static bool fitsMatrixUnit(const Stage &stage, const Layout &layout) {
  std::optional<Contraction> found = matchContraction(stage);
  if (!found || found->unit == Contraction::Unit::None)
    return false;
  Contraction contraction = contractionOf(stage, layout);
  int64_t row = layout.matrix[Layout::Row],
          column = layout.matrix[Layout::Column],
          term = layout.matrix[Layout::Term];
  return layout.holdsFragment(row, column) &&
         (contraction.rows & axisBit(row)) &&
         (contraction.columns & axisBit(column)) && stage.axes[term].reduces &&
         !layout.bitsOn(stage.reductionAxes()) && layout.inRegisters(row, 8) &&
         layout.inRegisters(term, 8);
}

LogicalResult refold::simt::checkScheduled(LoopOp kernel) {
  ExprPool pool(kernel.getContext());
  std::optional<size_t> bits;
  WalkResult walk = kernel.walk([&](StageOp op) -> WalkResult {
    if (op.getNumResults() != 0 ||
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return op.emitOpError("must be bufferized first");
    if (!hasLayout(op))
      return op.emitOpError("has no schedule for threads");
    Stage stage(pool, op);
    Layout layout(stage.schedule);
    if (bits && *bits != layout.bits.size())
      return op.emitOpError("has other threads than the stage before it");
    bits = layout.bits.size();
    if (layout.bitsOn(privateAxesOf(stage) & stage.reductionAxes()))
      return op.emitOpError("may not divide its terms among threads");
    if (!layout.matrix.empty() && !fitsMatrixUnit(stage, layout))
      return op.emitOpError("does not fit the matrix unit");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}
