//===- MergeAccesses.cpp - Neighbouring scalars as one vector -------------===//
//
//   x = m[i]; y = m[i + 1]  ->  v = m[i .. i + 2]; x = v[0]; y = v[1]
//
// Loads move up to the first of them, and stores down to the last.
//
//===----------------------------------------------------------------------===//

#include "Vectorization.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Aliases.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace refold;
using namespace refold::memory;

/// How many ops an access may move past, and how many rows are open at once.
constexpr int maxDistance = 512;
constexpr size_t maxRows = 32;

namespace {
/// Accesses whose indices differ only by a constant in the last one.
struct Row {
  Value buffer;
  /// Without that constant.
  SmallVector<LinearIndex, 2> indices;
  std::map<int64_t, LoadOrStore> byOffset = {};
};
} // namespace

static SmallVector<Value> createIndices(OpBuilder &builder, Operation *op) {
  return TypeSwitch<Operation *, SmallVector<Value>>(op)
      .Case<memref::LoadOp, memref::StoreOp>([](auto access) {
        return llvm::to_vector_of<Value>(access.getIndices());
      })
      .Case<affine::AffineLoadOp, affine::AffineStoreOp>([&](auto access) {
        return llvm::to_vector_of<Value>(*affine::expandAffineMap(
            builder, op->getLoc(), access.getAffineMap(),
            access.getMapOperands()));
      });
}

/// Whether each op of `run` can move to `anchor`, past the ops between them.
static bool canGather(ArrayRef<LoadOrStore> run, const LoadOrStore &anchor) {
  auto waiting = llvm::map_to_vector(run, std::mem_fn(&LoadOrStore::op));
  Operation *op = anchor.op;
  for (int distance = 0; distance < maxDistance; ++distance) {
    if (llvm::is_contained(waiting, op)) {
      llvm::erase(waiting, op);
    } else if (!isObservablyFree(op)) {
      Effects effects(op);
      if (effects.mayTrap && op->getNumRegions())
        return false;
      if ((anchor.isStore || effects.writes() || effects.isOrdered) &&
          llvm::any_of(waiting,
                       [&](Operation *own) { return mayConflict(own, op); }))
        return false;
    }
    if (waiting.empty())
      return true;
    op = anchor.isStore ? op->getPrevNode() : op->getNextNode();
  }
  return false;
}

/// `run` is in the order of its addresses.
static LogicalResult merge(ArrayRef<LoadOrStore> run) {
  const LoadOrStore *anchor =
      llvm::min_element(run, [](const LoadOrStore &a, const LoadOrStore &b) {
        return a.isStore ? b.op->isBeforeInBlock(a.op)
                         : a.op->isBeforeInBlock(b.op);
      });
  if (!canGather(run, *anchor))
    return failure();

  // The indices of the first store are at hand, but not always a load's.
  const LoadOrStore *known = anchor->isStore ? run.begin() : anchor;
  ImplicitLocOpBuilder builder(anchor->op->getLoc(), anchor->op);
  SmallVector<Value> indices = createIndices(builder, known->op);
  if (int64_t lane = known - run.begin())
    indices.back() = builder.createOrFold<arith::SubIOp>(
        indices.back(), arith::ConstantIndexOp::create(builder, lane));
  auto values = llvm::map_to_vector(run, std::mem_fn(&LoadOrStore::value));
  if (anchor->isStore) {
    auto type = VectorType::get(run.size(), anchor->value.getType());
    createVectorStore(builder,
                      vector::FromElementsOp::create(builder, type, values),
                      known->buffer, indices);
  } else {
    Value all = createVectorLoad(builder, run.size(), known->buffer, indices);
    for (auto [lane, value] : llvm::enumerate(values))
      value.replaceAllUsesWith(
          vector::ExtractOp::create(builder, all, int64_t(lane)));
  }
  for (const LoadOrStore &access : run)
    access.op->erase();
  return success();
}

/// Cuts a row into the widest vectors that can be made of it.
static void mergeRow(const Row &row, int64_t vectorBytes) {
  int64_t widest =
      vectorBytes / getSizeInBytes(getElementTypeOrSelf(row.buffer));
  for (auto first = row.byOffset.begin(); first != row.byOffset.end();) {
    SmallVector<LoadOrStore> run = {first->second};
    for (auto next = std::next(first);
         next != row.byOffset.end() && std::ssize(run) < widest &&
         next->first - std::ssize(run) == first->first;
         ++next)
      run.push_back(next->second);
    size_t lanes = llvm::bit_floor(run.size());
    while (lanes > 1 && failed(merge(ArrayRef(run).take_front(lanes))))
      lanes /= 2;
    std::advance(first, lanes);
  }
}

static std::vector<Row> findRows(Block &block, bool ofStores) {
  std::vector<Row> rows;
  for (Operation &op : block) {
    std::optional<LoadOrStore> access = LoadOrStore::match(&op);
    if (!access || access->isStore != ofStores || !hasContiguousRows(*access))
      continue;
    Row own{access->buffer, *getIndices(&op)};
    int64_t offset = own.indices.back().getOffset();
    own.indices.back() = own.indices.back() - offset;
    auto open = MutableArrayRef(rows).take_back(maxRows);
    auto same = llvm::find_if(llvm::reverse(open), [&](const Row &row) {
      return isSameView(row.buffer, own.buffer) && row.indices == own.indices;
    });
    // A second access to an element starts another row.
    if (same != open.rend() && same->byOffset.emplace(offset, *access).second)
      continue;
    own.byOffset.emplace(offset, *access);
    rows.push_back(std::move(own));
  }
  return rows;
}

void refold::memory::mergeAccesses(Block &block, int64_t vectorBytes) {
  for (bool ofStores : {false, true})
    for (const Row &row : findRows(block, ofStores))
      mergeRow(row, vectorBytes);
}
