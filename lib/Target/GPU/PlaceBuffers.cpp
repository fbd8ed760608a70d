//===- PlaceBuffers.cpp - refold-gpu-place-buffers ------------------------===//

#include "KernelUses.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "refold/Support/Remark.h"

#define GEN_PASS_DEF_GPUPLACEBUFFERSPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

/// Whether each thread reads only what it wrote itself, and names each element
/// with a constant. A write to a register has no mask, so it must be whole.
static bool fitsRegisters(const KernelUses &uses, memref::AllocOp alloc) {
  constexpr double mostRegisters = 128;
  std::optional<Point> shape = uses.tileShapeOf(alloc);
  if (!shape)
    return false;
  SmallVector<ThreadBits, 4> maps;
  for (const KernelUses::Use &use : uses.usesOf(alloc)) {
    if (!isPlain(use.access))
      return false;
    for (auto [index, whole] :
         llvm::zip(use.access->indices, alloc.getMixedSizes())) {
      std::optional<unsigned> axis = asAxis(index);
      if (!axis)
        continue;
      OpFoldResult extent = use.stage->axes[*axis].extent;
      if (*boundOf(extent) > use.map.steps[*axis] ||
          (use.writes && !isEqualConstantIntOrValue(extent, whole)))
        return false;
    }
    maps.push_back(toDimensions(use.map.bits, use.access));
  }
  if (maps.empty())
    return true;
  double threads =
      1 << llvm::count_if(maps[0], [](ThreadBit bit) { return bool(bit); });
  return llvm::all_equal(maps) &&
         llvm::accumulate(*shape, 1.0, std::multiplies()) <=
             mostRegisters * threads;
}

static void place(LoopOp kernel, bool explain) {
  KernelUses uses(kernel);
  std::multimap<int64_t, memref::AllocOp> candidates;
  for (memref::AllocOp alloc : uses.allocs) {
    if (spaceOf(alloc) != Space::Global ||
        !alloc.getType().getLayout().isIdentity())
      continue;
    std::optional<int64_t> bytes = uses.sharedBytesOf(alloc);
    if (fitsRegisters(uses, alloc))
      moveTo(Space::Registers, alloc);
    else if (bytes &&
             llvm::all_of(
                 alloc->getUsers(),
                 llvm::IsaPred<StageOp, memref::LoadOp, memref::StoreOp>))
      candidates.emplace(*bytes, alloc);
  }

  int64_t spare = uses.spareSharedBytes();
  for (auto [bytes, alloc] : candidates) {
    spare -= bytes;
    if (spare >= 0) {
      moveTo(Space::Shared, alloc);
      continue;
    }
    Remark remark =
        Remark::note("gpu")
        << "a tile of " << Remark::Figure{"bytes", bytes}
        << " bytes stays in global memory, because shared memory is full";
    remark.emit(alloc.getLoc(), explain);
  }
}

namespace {
struct GpuPlaceBuffers
    : refold::impl::GpuPlaceBuffersPassBase<GpuPlaceBuffers> {
  using Base::Base;

  void runOnOperation() override {
    for (LoopOp kernel : findKernels(getOperation())) {
      if (failed(checkScheduled(kernel)))
        return signalPassFailure();
      place(kernel, explain);
    }
  }
};
} // namespace
