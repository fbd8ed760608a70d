//===- StoreToLoadForward.cpp - Loads of what was just stored -------------===//

#include "LoadOrStore.h"
#include "StoreTable.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "refold/Analysis/Regions.h"
#include "llvm/ADT/PostOrderIterator.h"

#define GEN_PASS_DEF_STORETOLOADFORWARDPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

/// fill(x, m); m[i]  ->  x
static Value forwardFill(linalg::FillOp fill, const LoadOrStore &load) {
  Value value = fill.getInputs().front();
  Type type = load.value.getType();
  if (value.getType() != getElementTypeOrSelf(fill.getOutputs().front()) ||
      value.getType() != getElementTypeOrSelf(type))
    return {};
  if (type == value.getType())
    return value;
  OpBuilder builder(load.op);
  return vector::BroadcastOp::create(builder, load.op->getLoc(), type, value);
}

/// m[i .. i + 4] = v; m[i + 1]  ->  v[1]
static Value forwardLanes(Value stored, const Box &written,
                          const LoadOrStore &load, const Box &read) {
  auto whole = dyn_cast<VectorType>(stored.getType());
  auto part = dyn_cast<VectorType>(load.value.getType());
  if (!whole || whole.getRank() != 1 || (part && part.getRank() != 1) ||
      whole.getElementType() != getElementTypeOrSelf(load.value))
    return {};
  if (!written.isExact || !read.isExact || !isSameView(written.base, read.base))
    return {};
  int64_t size = getSizeInBytes(whole.getElementType());
  std::optional<int64_t> gap =
      (read.intervals[0].start - written.intervals[0].start).getConstant();
  if (!gap || !size || *gap % size != 0)
    return {};
  ImplicitLocOpBuilder builder(load.op->getLoc(), load.op);
  int64_t lane = *gap / size, step = 1;
  if (!part)
    return vector::ExtractOp::create(builder, stored, lane);
  return vector::ExtractStridedSliceOp::create(builder, stored, ArrayRef(lane),
                                               part.getShape(), ArrayRef(step));
}

/// What `load` reads, or null if no store in `stores` tells.
static Value forward(const LoadOrStore &load, const StoreTable &stores) {
  if (!stores.mayHoldPartOf(load.buffer))
    return {};
  Footprint read(load.getAccess());
  const StoreTable::Entry *source = stores.findCovering(read);
  if (!source || (!read.elements.isExact && !read.bytes.isExact))
    return {};
  if (auto fill = dyn_cast<linalg::FillOp>(source->op))
    return forwardFill(fill, load);
  LoadOrStore store = *LoadOrStore::match(source->op);
  if (store.hasSameLanes(load) && read.covers(source->footprint))
    return store.value;
  return forwardLanes(store.value, source->footprint.bytes, load, read.bytes);
}

namespace {
/// Scans forwards, with the stores whose values are still in memory.
class Forwarder {
public:
  void visitRegions(Operation *op, StoreTable &stores) {
    // The body of a loop also follows itself.
    if (!runsAtMostOnce(op))
      forgetOverwritten(op, stores);
    for (Region &region : op->getRegions())
      if (!region.empty())
        visit(region, runsInPlace(op) ? stores : StoreTable());
    if (runsAtMostOnce(op))
      forgetOverwritten(op, stores);
  }

private:
  void visit(Region &region, StoreTable stores) {
    if (region.hasOneBlock())
      return visit(region.front(), stores);
    DenseMap<Block *, StoreTable> atStart;
    atStart[&region.front()] = std::move(stores);
    for (Block *block : llvm::ReversePostOrderTraversal<Region *>(&region)) {
      StoreTable own = std::move(atStart[block]);
      visit(*block, own);
      for (Block *next : block->getSuccessors())
        if (next->getUniquePredecessor())
          atStart[next] = own;
    }
  }

  void visit(Block &block, StoreTable &stores) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      std::optional<LoadOrStore> plain = LoadOrStore::match(&op);
      if (plain && !plain->isStore) {
        if (Value value = forward(*plain, stores)) {
          plain->value.replaceAllUsesWith(value);
          op.erase();
        }
      } else if (plain) {
        remember(plain->getAccess(), stores);
      } else if (auto fill = dyn_cast<linalg::FillOp>(op);
                 fill && fill.hasPureBufferSemantics()) {
        remember({fill, fill.getOutputs().front(), Access::Kind::Write},
                 stores);
      } else {
        visitRegions(&op, stores);
      }
    }
  }

  static void remember(const Access &write, StoreTable &stores) {
    Footprint footprint(write);
    stores.eraseOverlapping(footprint);
    stores.insert({write.op, std::move(footprint)});
  }

  void forgetOverwritten(Operation *op, StoreTable &stores) {
    if (stores.empty())
      return;
    Effects effects(op);
    // A callee may have written since, or another thread.
    if (effects.isOrdered && !effects.accesses.empty())
      stores.eraseShared(op, privacy);
    for (const Access &access : effects.accesses)
      if (access.writes())
        stores.eraseReached(access, op, privacy);
  }

  ThreadPrivacy privacy;
};

struct StoreToLoadForward
    : refold::impl::StoreToLoadForwardPassBase<StoreToLoadForward> {
  void runOnOperation() override {
    StoreTable stores;
    Forwarder().visitRegions(getOperation(), stores);
  }
};
} // namespace
