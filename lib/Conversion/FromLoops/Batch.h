//===- Batch.h - Nests that are raised together -----------------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_BATCH_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_BATCH_H

#include "Memory.h"

namespace refold::nests {

/// Consecutive nests, with no op between them that changes their buffers. Later
/// ones read the formulas of earlier ones directly, and not through memory.
class Batch {
public:
  Batch(MLIRContext *context, Contents &contents)
      : builder(context), contents(contents), pool(context), facts(pool),
        integers(builder, pool, facts), formulas(pool, facts),
        dataflow(formulas), tensors(builder, formulas),
        memory(builder, contents, formulas, dataflow, integers, tensors) {}

  /// Raises `op` into the batch, and erases it. After a refusal, the batch can
  /// only be finished.
  std::optional<Refusal> absorb(Operation *op);
  /// Takes note of a scalar op that stays, which may use results of the batch.
  void observe(Operation *op);
  /// Whether the batch has to finish before `op`, which stays.
  bool conflictsWith(Operation *op) const;
  /// Creates the tensors that the buffers hold before `op`, in `contents`.
  void finish(Operation *op);

  bool isEmpty() const { return absorbed == 0; }
  bool writes(Value root) const { return memory.written.contains(root); }

private:
  OpBuilder builder;
  Contents &contents;
  ExprPool pool;
  Facts facts;
  Integers integers;
  Formulas formulas;
  Dataflow dataflow;
  TensorBuilder tensors;
  Memory memory;
  Summary summary;
  /// The floats outside the nests that come from their results.
  DenseMap<Value, Expr> scalars;
  unsigned absorbed = 0;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_BATCH_H
