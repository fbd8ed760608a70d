//===- Vectorization.cpp - Scalar accesses as vector ones -----------------===//

#include "Vectorization.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Dialect/Refold/RefoldOps.h"

#define GEN_PASS_DEF_VECTORIZATIONPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

bool refold::memory::hasContiguousRows(const LoadOrStore &access) {
  MemRefType type = access.getBufferType();
  return access.isScalar() && type.getRank() > 0 &&
         type.isLastDimUnitStride() && getSizeInBytes(type.getElementType());
}

template <typename OpTy>
static void stateAlignment(OpTy op) {
  int64_t proven = getProvenAlignment({op, op.getBase(), Access::Kind::Read});
  if (proven > getSizeInBytes(getElementTypeOrSelf(op.getBase())))
    op.setAlignment(std::min(proven, getSizeInBytes(op.getVectorType())));
}

Value refold::memory::createVectorLoad(ImplicitLocOpBuilder &builder,
                                       int64_t lanes, Value buffer,
                                       ValueRange indices) {
  auto load = vector::LoadOp::create(
      builder, VectorType::get(lanes, getElementTypeOrSelf(buffer)), buffer,
      indices);
  stateAlignment(load);
  return load;
}

void refold::memory::createVectorStore(ImplicitLocOpBuilder &builder,
                                       Value value, Value buffer,
                                       ValueRange indices) {
  stateAlignment(vector::StoreOp::create(builder, value, buffer, indices));
}

namespace {
struct Vectorization : refold::impl::VectorizationPassBase<Vectorization> {
  using Base::Base;

  int64_t getVectorBytes(Operation *op) {
    // The widest access of one thread of a GPU.
    constexpr int64_t threadBits = 128;
    TargetAttr target = TargetAttr::lookUp(op);
    bool isOnGpu = target.isGpu() || op->getParentOfType<gpu::LaunchOp>() ||
                   op->getParentOfType<gpu::GPUModuleOp>();
    int64_t bits = vectorBits ? int64_t(vectorBits)
                   : isOnGpu  ? threadBits
                              : target.getVectorBits();
    return llvm::bit_floor(uint64_t(std::min<int64_t>(bits, 1 << 12) / 8));
  }

  void runOnOperation() override {
    for (CountedLoop loop : collectCountedLoops(getOperation()))
      if (failed(vectorizeLoop(loop, getVectorBytes(loop))))
        return signalPassFailure();
    getOperation()->walk([&](Block *block) {
      // The bodies of stages and of linalg ops hold scalars only.
      if (!block->empty() &&
          !isa<MemoryEffectOpInterface>(block->getParentOp()))
        mergeAccesses(*block, getVectorBytes(&block->front()));
    });
  }
};
} // namespace
