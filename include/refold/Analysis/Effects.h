//===- Effects.h - Side effects of ops, and when ops may move ---*- C++ -*-===//
//
// Upstream calls many GPU collectives pure, and lets any write clobber any
// read. Passes ask here instead. Every answer errs towards "may".
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_EFFECTS_H
#define REFOLD_ANALYSIS_EFFECTS_H

#include "mlir/IR/Operation.h"

namespace refold {

/// Whether `op` may be moved, copied or dropped wherever its operands are
/// available. Constants, buffer metadata, thread and block ids, and arithmetic
/// that cannot trap are "free" in this sense. Loads, atomics, calls, unknown
/// ops, the lane id, the subgroup size and collectives are not. An op with
/// regions is free if it terminates and holds only free ops.
bool isObservablyFree(mlir::Operation *op);

/// Whether a thread keeps its lane and its subgroup's size.
enum class Subgroups { MayChange, Fixed };

/// Whether `op` may be rematerialized elsewhere, such as inside a kernel, and
/// give the same value. Unlike a free op, it may not involve a buffer.
bool isFreeToReexecute(mlir::Operation *op,
                       Subgroups subgroups = Subgroups::MayChange);

/// Whether `op`, or an op in it, asks for its lane or its subgroup.
bool asksForSubgroup(mlir::Operation *op);

struct Access {
  enum class Kind { Read, Write, Free };

  /// Whether it writes or frees.
  bool writes() const { return kind != Kind::Read; }

  mlir::Operation *op;
  /// Null if it may be any memory.
  mlir::Value buffer;
  Kind kind;
};

/// The effects of an op, with those of all the ops nested in it.
struct Effects {
  Effects() = default;
  explicit Effects(mlir::Operation *op);

  bool writes() const;

  /// An atomic reads and writes. A call, a barrier and an unknown op read and
  /// write any memory.
  llvm::SmallVector<Access> accesses;
  bool allocates = false;
  /// It may divide by zero, fail an assertion or never end. An access that the
  /// program makes is taken to be in bounds.
  bool mayTrap = false;
  /// Other threads or the outside world can observe it: it is an atomic, a
  /// barrier, a collective, a call or an unknown op. It must keep its order,
  /// its count and its conditions. This is unrelated to a `pinned` stage.
  bool isOrdered = false;
};

/// Whether `op` may be dropped when nothing uses its results.
bool isRemovable(mlir::Operation *op);

/// Whether `op` may run where the program would not have run it: it is free, or
/// a plain load that is in bounds wherever its operands are available.
bool isSpeculatable(mlir::Operation *op);

/// Whether the order of `a` and `b` may matter, apart from the values that one
/// hands to the other. A value that both use is taken to be the same for both,
/// so this says nothing about different iterations of a loop around them.
bool mayConflict(mlir::Operation *a, mlir::Operation *b);

/// Whether `op` may write, or free, any element of `buffer`.
bool mayWrite(mlir::Operation *op, mlir::Value buffer);
bool mayRead(mlir::Operation *op, mlir::Value buffer);

} // namespace refold

#endif // REFOLD_ANALYSIS_EFFECTS_H
