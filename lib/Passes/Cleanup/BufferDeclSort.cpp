//===- BufferDeclSort.cpp - refold-buffer-decl-sort -----------------------===//

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Support/DebugStringHelper.h"

#define GEN_PASS_DEF_BUFFERDECLSORTPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

static void sortGlobals(Block *block) {
  auto globals = llvm::to_vector(block->getOps<memref::GlobalOp>());
  llvm::sort(globals, [](memref::GlobalOp a, memref::GlobalOp b) {
    return a.getSymName() < b.getSymName();
  });
  for (memref::GlobalOp global : llvm::reverse(globals))
    if (global != &block->front())
      global->moveBefore(&block->front());
}

/// Moves each allocation to just before the first op that uses it. The order of
/// uses does not depend on how the declarations were written.
static void sortAllocations(Block *block) {
  llvm::SetVector<Operation *> allocations;
  SmallVector<Operation *> others;
  for (Operation &op : *block)
    if (isa<memref::AllocOp, memref::AllocaOp>(op))
      allocations.insert(&op);
    else
      others.push_back(&op);
  if (allocations.empty() || !block->mightHaveTerminator())
    return;

  DenseSet<Operation *> placed;
  for (Operation *op : others)
    op->walk<WalkOrder::PreOrder>([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (Operation *source = operand.getDefiningOp();
            allocations.contains(source) && placed.insert(source).second)
          source->moveBefore(op);
    });

  // Those that the block does not use go last, in order of their types.
  std::multimap<std::string, Operation *> unused;
  for (Operation *op : allocations)
    if (!placed.contains(op))
      unused.emplace(debugString(op->getResult(0).getType()) +
                         op->getName().getStringRef().str(),
                     op);
  for (Operation *op : llvm::make_second_range(unused))
    op->moveBefore(block->getTerminator());
}

namespace {
struct BufferDeclSort : refold::impl::BufferDeclSortPassBase<BufferDeclSort> {
  void runOnOperation() override {
    getOperation()->walk([](Block *block) {
      if (block->getParentOp()->hasTrait<OpTrait::SymbolTable>())
        sortGlobals(block);
      else
        sortAllocations(block);
    });
  }
};
} // namespace
