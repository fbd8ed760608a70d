//===- RaiseBlock.cpp - Raising a block's nests, batch by batch -----------===//
//
// The results of raised nests stay in tensors. They are stored to their buffers
// only before an op that is not raised and may access them.
//
//===----------------------------------------------------------------------===//

#include "Batch.h"
#include "Raise.h"
#include "Views.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Aliases.h"

using namespace refold;
using namespace refold::nests;
using bufferization::MaterializeInDestinationOp;

bool nests::isNest(Operation *op) {
  bool repeats = false, usesBuffers = false;
  op->walk([&](Operation *inner) {
    repeats |=
        isa<LoopLikeOpInterface, linalg::LinalgOp, memref::CopyOp>(inner);
    usesBuffers |=
        llvm::any_of(inner->getOperandTypes(), llvm::IsaPred<BaseMemRefType>);
  });
  return repeats && usesBuffers &&
         !isa_and_nonnull<RefoldDialect>(op->getDialect());
}

/// `buffer` without casts.
static Value wholeOf(Value buffer) {
  auto cast = buffer.getDefiningOp<memref::CastOp>();
  return cast ? wholeOf(cast.getSource()) : buffer;
}

namespace {
class BlockRaiser {
public:
  explicit BlockRaiser(MLIRContext *context) : context(context) {
    batch.emplace(context, contents);
  }

  void visit(Operation *op) {
    if (isa<memref::AllocOp, memref::AllocaOp>(op)) {
      contents[op->getResult(0)] = nullptr;
      return;
    }
    if (auto free = dyn_cast<memref::DeallocOp>(op);
        free && !mayEscape(wholeOf(free.getMemref())) &&
        contents.erase(wholeOf(free.getMemref())))
      return;
    if (auto store = dyn_cast<MaterializeInDestinationOp>(op);
        store && takeTensor(store))
      return;
    if (auto read = dyn_cast<bufferization::ToTensorOp>(op);
        read && giveTensor(read))
      return;
    if ((isNest(op) || touchesTensors(op)) && raise(op))
      return;
    keep(op);
  }

  Outcome outcome;

private:
  void restart(Operation *op) {
    batch->finish(op);
    batch.emplace(context, contents);
  }

  /// Stores before `op` the contents that are `wanted`.
  void settle(Operation *op, function_ref<bool(Value)> wanted) {
    OpBuilder builder(op);
    contents.remove_if([&](std::pair<Value, Value> &entry) {
      auto [root, tensor] = entry;
      if (!wanted(root))
        return false;
      if (tensor)
        createStore(builder, tensor, root);
      return true;
    });
  }

  void keep(Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>()) {
      restart(op);
      return settle(op, [](Value root) {
        return !isAllocation(root) || mayEscape(root);
      });
    }
    batch->observe(op);
    if (Effects(op).accesses.empty())
      return;
    if (batch->conflictsWith(op))
      restart(op);
    settle(op,
           [&](Value root) { return mayRead(op, root) || mayWrite(op, root); });
  }

  /// Whether `op` is a plain access, or a branch, that touches a buffer whose
  /// contents are at hand as a tensor.
  bool touchesTensors(Operation *op) {
    return isa<memref::LoadOp, memref::StoreOp, affine::AffineLoadOp,
               affine::AffineStoreOp, scf::IfOp, affine::AffineIfOp>(op) &&
           llvm::any_of(Effects(op).accesses, [&](const Access &access) {
             Value root = access.buffer ? rootOf(access.buffer) : Value();
             return contents.contains(root) || batch->writes(root) ||
                    (root && constantIn(root));
           });
  }

  /// Stores the contents that `op` may reach other than through their root.
  void settleAliases(Operation *op) {
    llvm::SetVector<Value> roots;
    for (const Access &access : Effects(op).accesses)
      if (access.buffer)
        roots.insert(rootOf(access.buffer));
    settle(op, [&](Value held) {
      return llvm::any_of(roots, [&](Value root) {
        return root != held && mayAlias(root, held);
      });
    });
  }

  bool raise(Operation *op) {
    Location loc = op->getLoc();
    bool reports = isNest(op);
    std::optional<Refusal> refusal;
    // What stands in the way may be a nest before this one.
    for (bool mayRetry = true; mayRetry;) {
      mayRetry = !batch->isEmpty();
      settleAliases(op);
      refusal = batch->absorb(op);
      if (!refusal) {
        if (reports)
          outcome.raised.push_back(loc);
        return true;
      }
      restart(op);
    }
    auto place = refusal->loc->findInstanceOf<FileLineColLoc>();
    auto start = loc->findInstanceOf<FileLineColLoc>();
    if (place && (!start || place.getLine() != start.getLine()))
      refusal->reason += " (line " + std::to_string(place.getLine()) + ")";
    if (reports)
      outcome.left.emplace_back(op, refusal->reason);
    return false;
  }

  bool takeTensor(MaterializeInDestinationOp op) {
    Value root = wholeOf(op.getDest()), tensor = op.getSource();
    // The memory behind a `to_tensor` may change before the store is made.
    if (!isa<MemRefType>(root.getType()) || !isAllocation(root) ||
        tensor.getDefiningOp<bufferization::ToTensorOp>())
      return false;
    if (batch->conflictsWith(op))
      restart(op);
    settleAliases(op);
    OpBuilder builder(op);
    contents[root] = castTo(
        builder, tensor, memref::getTensorTypeFromMemRefType(root.getType()));
    op.erase();
    return true;
  }

  bool giveTensor(bufferization::ToTensorOp op) {
    if (batch->conflictsWith(op))
      restart(op);
    Value root = wholeOf(op.getBuffer()), tensor = contents.lookup(root);
    if (!tensor || mayWriteFrom(op, root))
      return false;
    IRRewriter rewriter(op);
    rewriter.replaceOp(op, castTo(rewriter, tensor, op.getType()));
    return true;
  }

  MLIRContext *context;
  Contents contents;
  std::optional<Batch> batch;
};
} // namespace

Outcome nests::raiseBlock(Block &block) {
  for (auto op :
       llvm::make_early_inc_range(block.getOps<bufferization::ToBufferOp>()))
    copyToBuffer(op);
  reroll(block);
  BlockRaiser raiser(block.getParent()->getContext());
  for (Operation &op : llvm::make_early_inc_range(block))
    raiser.visit(&op);
  return raiser.outcome;
}
