//===- AlignRows.cpp - refold-gpu-align-rows ------------------------------===//
//
// A vector access needs rows that are whole vectors long. If only the call
// knows their length n, the host chooses between two copies of the kernel:
//
//   if (n & -8) == n:  kernel(n & -8)
//   else:              kernel(n)
//
// In the first, the arithmetic itself shows that 8 divides the length.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "Kernel.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Regions.h"
#include "refold/Target/Common/Loops.h"

#define GEN_PASS_DEF_GPUALIGNROWSPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

/// Whether `op` is on tensors, or may depend on the layout in a buffer's type.
static bool dependsOnLayout(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
         (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>) &&
          !isa<StageOp, memref::LoadOp, memref::StoreOp, memref::DimOp>(op));
}

namespace {
class RowAligner {
public:
  explicit RowAligner(LoopOp kernel)
      : kernel(kernel), host(kernel.getLoc(), kernel) {}

  void run() {
    findRows();
    if (lengths.empty() && buffers.empty())
      return;
    IRMapping aligned;
    allAligned = arith::ConstantIntOp::create(host, 1, 1);
    for (auto [length, run] : lengths)
      aligned.map(length, roundDown(length, run));
    for (auto [buffer, run] : buffers)
      aligned.map(buffer, alignStrides(buffer, run));

    auto branch = scf::IfOp::create(host, allAligned, /*withElseRegion=*/true);
    kernel->moveBefore(branch.elseYield());
    host.setInsertionPoint(branch.thenYield());
    host.clone(*kernel, aligned)->walk([](StageOp op) {
      op.removeScheduleAttr();
    });
  }

private:
  /// A kernel is not copied for accesses that are small beside its largest.
  void findRows() {
    constexpr double leastShare = 0.125;
    ExprPool pool(kernel.getContext());
    SmallVector<std::tuple<double, Expr, unsigned, OpFoldResult>> rows;
    double largest = 0;
    kernel.walk([&](StageOp op) {
      Stage stage(pool, op);
      Exprs accesses = placesOf(stage, op);
      accesses.append(accessesOf(stage.roots()));
      for (Expr access : accesses) {
        if (!isOutside(access->source))
          continue;
        double volume = volumeOf(stage, access->axes);
        largest = std::max(largest, volume);
        if (std::optional<unsigned> axis = findFastAxis(stage, access))
          rows.emplace_back(volume, access, *axis, stage.axes[*axis].extent);
      }
    });
    for (auto [volume, access, axis, extent] : rows)
      if (volume >= leastShare * largest)
        addRow(access, axis, extent);
  }

  void addRow(Expr access, unsigned axis, OpFoldResult extent) {
    auto type = cast<MemRefType>(access->source.getType());
    int64_t run = vectorBytes / bytesOf(access->type);
    bool isAligned = alignedRunOf(access, axis) == run;
    if (!isAligned && (!isDense(access->source) || type.getRank() < 2 ||
                       !type.isDynamicDim(type.getRank() - 1) ||
                       (access->isRead() && access->attribute)))
      return;
    if (!isAligned)
      buffers[access->source] = run;
    addLength(extent, run);
  }

  /// Finds the host's values that keep `run` from dividing `length`.
  void addLength(OpFoldResult length, int64_t run) {
    auto value = dyn_cast<Value>(length);
    if (!value || getConstantIntValue(value) || multipleOf(value) % run == 0)
      return;
    if (isOutside(value)) {
      lengths[value] = std::max(lengths[value], run);
    } else if (auto size = dyn_cast<BlockArgument>(value)) {
      if (auto loop = dyn_cast<LoopOp>(size.getOwner()->getParentOp());
          loop && loop.getSteps()[size.getArgNumber() / 2] % run == 0)
        addLength(loop.getExtents()[size.getArgNumber() / 2], run);
    } else if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp,
                   arith::MaxSIOp>(value.getDefiningOp())) {
      for (Value operand : value.getDefiningOp()->getOperands())
        addLength(operand, run);
    }
  }

  bool isOutside(Value value) {
    return !kernel.getRegion().isAncestor(value.getParentRegion());
  }

  /// The aligned kernel only runs if that leaves `value` as it is.
  Value roundDown(Value value, int64_t run) {
    Value rounded =
        arith::AndIOp::create(host, value, createIndexConstant(host, -run));
    allAligned = host.createOrFold<arith::AndIOp>(
        arith::CmpIOp::create(host, arith::CmpIPredicate::eq, rounded, value),
        allAligned);
    return rounded;
  }

  Value alignStrides(Value buffer, int64_t run) {
    auto layout = memref::ExtractStridedMetadataOp::create(host, buffer);
    SmallVector<OpFoldResult> strides = layout.getConstifiedMixedStrides();
    for (OpFoldResult &stride : llvm::drop_end(strides))
      stride = roundDown(materialize(host, stride), run);
    return memref::ReinterpretCastOp::create(
        host, layout.getBaseBuffer(), layout.getConstifiedMixedOffset(),
        layout.getConstifiedMixedSizes(), strides);
  }

  LoopOp kernel;
  ImplicitLocOpBuilder host;
  /// Each with the number of elements that should divide it, or its strides.
  llvm::MapVector<Value, int64_t> lengths, buffers;
  Value allAligned;
};

struct GpuAlignRows : refold::impl::GpuAlignRowsPassBase<GpuAlignRows> {
  void runOnOperation() override {
    for (LoopOp kernel : findKernels(getOperation()))
      if (!anyOp(kernel, dependsOnLayout))
        RowAligner(kernel).run();
  }
};
} // namespace
