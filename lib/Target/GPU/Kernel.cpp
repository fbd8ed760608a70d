//===- Kernel.cpp - The loop that becomes one launch ----------------------===//

#include "Kernel.h"
#include "Model.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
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
  if (auto own = buffer.getDefiningOp<memref::AllocaOp>();
      own && own->getParentOfType<LoopOp>())
    return Space::Registers;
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

Value refold::simt::findCopyBarrier(StageOp op) {
  Operation *before = op;
  while (isa_and_nonnull<StageOp>(before))
    before = before->getPrevNode();
  auto expect = dyn_cast_or_null<NVVM::MBarrierArriveExpectTxOp>(before);
  return expect ? expect.getAddr() : Value();
}

bool refold::simt::isSteady(LoopOp kernel, Value value) {
  return !isa<MemRefType>(value.getType()) ||
         (!isLocalTo(kernel, value) &&
          llvm::all_of(value.getUsers(), [&](Operation *user) {
            auto stage = dyn_cast<StageOp>(user);
            return !kernel->isAncestor(user) || isa<memref::LoadOp>(user) ||
                   (stage && !llvm::is_contained(stage.getOutputs(), value));
          }));
}

/// Whether the lanes are those of a result of the matrix unit.
static bool fitsMatrixUnit(const Stage &stage, const ThreadMap &map,
                           const Model &machine) {
  std::optional<Contraction> found = matchContraction(stage);
  if (!found || !machine.findInstruction(*found))
    return false;
  Contraction contraction = contractionOf(stage, map);
  int64_t row = map.matrix[ThreadMap::Row],
          column = map.matrix[ThreadMap::Column],
          term = map.matrix[ThreadMap::Term];
  return map.holdsFragment(row, column) && (contraction.rows & axisBit(row)) &&
         (contraction.columns & axisBit(column)) && stage.axes[term].reduces &&
         !map.bitsOn(stage.reductionAxes()) && map.inRegisters(row, 8) &&
         map.inRegisters(term, 8);
}

LogicalResult refold::simt::checkScheduled(LoopOp kernel) {
  ExprPool pool(kernel.getContext());
  std::optional<size_t> bits;
  WalkResult walk = kernel.walk([&](StageOp op) -> WalkResult {
    if (op.getNumResults() != 0 ||
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return op.emitOpError("must be bufferized first");
    if (!hasThreadMap(op))
      return op.emitOpError("has no schedule for threads");
    Stage stage(pool, op);
    ThreadMap map(stage.schedule);
    if (bits && *bits != map.bits.size())
      return op.emitOpError("has other threads than the stage before it");
    bits = map.bits.size();
    if (map.bitsOn(privateAxesOf(stage) & stage.reductionAxes()))
      return op.emitOpError("may not divide its terms among threads");
    if (!map.matrix.empty() &&
        !fitsMatrixUnit(stage, map, Model(TargetAttr::lookUp(op))))
      return op.emitOpError("does not fit the matrix unit");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}
