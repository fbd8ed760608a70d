//===- Copies.h - Code that repeats a loop's iteration ----------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_COPIES_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_COPIES_H

#include "refold/Analysis/CountedLoop.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/LinearIndex.h"
#include "llvm/ADT/MapVector.h"

namespace refold::nests {
using namespace mlir;

/// A scalar load or store of the memref or the affine dialect.
struct ScalarAccess {
  static std::optional<ScalarAccess> match(Operation *op);
  operator Access() const {
    return {op, buffer, stored ? Access::Kind::Write : Access::Kind::Read};
  }

  Operation *op;
  Value buffer;
  SmallVector<LinearIndex, 2> subscripts;
  /// Null for a load.
  Value stored;
};

/// Proves that some ops, the *copy*, compute what some ops of `loop`, the
/// *pattern*, would for another value of its induction variable. That holds as
/// far as their loads see the same memory, which is for the caller to check.
///
/// A failed match leaves the object as it was.
class Copy {
public:
  /// The copy lies in `home`, and `position` is its induction variable.
  Copy(CountedLoop loop, Block *home, LinearIndex position)
      : loop(loop), home(home), position(std::move(position)) {}

  void assume(Value pattern, Value own) { values[pattern] = own; }
  bool match(Value pattern, Value own);
  bool match(Operation *pattern, Operation *own);

  /// From the pattern to the copy. Integer arithmetic is left out.
  llvm::MapVector<Value, Value> values;
  llvm::MapVector<Operation *, Operation *> ops;

private:
  bool attempt(function_ref<bool()> proof);
  bool isSame(Value pattern, Value own);
  bool isSame(const LinearIndex &pattern, const LinearIndex &own);
  bool isSame(ArrayRef<LinearIndex> pattern, ArrayRef<LinearIndex> own);
  bool isSame(Operation *pattern, Operation *own);
  bool isSamePart(const LinearIndex::Term &pattern,
                  const LinearIndex::Term &own);
  bool isSameSource(Value pattern, Value own);
  bool isSameControl(Operation *pattern, Operation *own);
  bool isSamePlace(Operation *pattern, Operation *own);

  CountedLoop loop;
  Block *home;
  LinearIndex position;
  /// Bounds the time that failed attempts take.
  int64_t stepsLeft = 1 << 16;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_COPIES_H
