//===- Checkpoints.h - One state of a loop for each chunk -------*- C++ -*-===//
//
// The gradient of a loop is a loop backwards, which reads the states of the
// first from the last to the first. If those are wide, only the state before
// each chunk of steps is kept:
//
//   loop chunks { saved[c] = S, loop steps { S = f(S) } }
//   loop chunks backwards {
//     loop steps from saved[c] { recent[t] = S, S = f(S) }
//     loop steps backwards { dS = g(dS, recent[t]) }
//   }
//
// That takes one more forward pass, and the recent states stay in the cache.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_RECOMPUTE_CHECKPOINTS_H
#define REFOLD_LIB_TIER_RECOMPUTE_CHECKPOINTS_H

#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Widths.h"

namespace refold::recompute {

/// The steps from `first` on, of which there are `size`.
struct Chunk {
  AffineExpr first;
  OpFoldResult size;
};

/// Loops that record wide series, and the loops that read those backwards.
class Checkpoints {
public:
  Checkpoints(ExprPool &pool, Widths &widths) : pool(pool), widths(widths) {}

  /// Adds `loop` and its relatives. Fails if one of those cannot be cut up.
  LogicalResult addWriter(StepLoop loop);
  void build(RewriterBase &rewriter, int64_t steps);

  SmallVector<StepLoop, 1> writers, readers;
  llvm::SetVector<Value> series;

private:
  bool admits(StepLoop loop) const;
  LogicalResult addReader(StepLoop loop);
  void findUpdates(OpBuilder &builder, StepLoop writer, unsigned state);
  /// Creates the stages of `loop` for one step of `chunk`, and adds them to the
  /// `values` of its states.
  IRMapping createBody(OpBuilder &builder, StepLoop loop, Chunk chunk,
                       AffineExpr step, IRMapping values);
  /// Creates the steps of `loop` in `chunk`, which carry the tensors `numbers`.
  ValueRange createSteps(OpBuilder &builder, StepLoop loop, Chunk chunk,
                         ArrayRef<unsigned> numbers, ValueRange inits);
  /// Creates the wide series of `loop` in `chunk`, from its first states.
  void createRecent(OpBuilder &builder, StepLoop loop, Chunk chunk,
                    ValueRange starts);
  /// Replaces `loop` with a loop over chunks, whose body starts with `begin`.
  /// That loop carries `extra` too, and returns their results.
  ValueRange
  createChunks(RewriterBase &rewriter, StepLoop loop, ValueRange extra,
               function_ref<Chunk(LoopOp, SmallVector<Value> &extra)> begin);
  Chunk createChunk(OpBuilder &builder, AffineExpr number);

  ExprPool &pool;
  Widths &widths;
  int64_t size = 0;
  OpFoldResult count;
  /// For each wide series, a tensor with its entries in the current chunk, and
  /// the index of the first.
  DenseMap<Value, std::pair<Value, int64_t>> recent;
  /// The values of the readers that are the next entry of a series of states.
  llvm::MapVector<Value, Value> updates;
};

} // namespace refold::recompute

#endif // REFOLD_LIB_TIER_RECOMPUTE_CHECKPOINTS_H
