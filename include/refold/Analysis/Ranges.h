//===- Ranges.h - The values that a stage's integers can take ---*- C++ -*-===//
//
// Whatever the byte `w[i]` is, `w[i] >> 4` lies from 0 to 15. A range follows
// from the ops of an expression, and then from those of the elementwise stages,
// reshapes and small constants that it reads. Arithmetic wraps.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_RANGES_H
#define REFOLD_ANALYSIS_RANGES_H

#include "refold/Dialect/Refold/Stage.h"
#include "llvm/IR/ConstantRange.h"

namespace refold {

/// Remembers its answers, so it must not outlive a change of the IR.
class Ranges {
public:
  explicit Ranges(const Stage &stage) : Ranges(stage, ownSearch) {}

  /// The range of a signless integer or an `index` of the stage.
  llvm::ConstantRange of(Expr value);

private:
  /// What one question has found out about other tensors.
  struct Search {
    DenseMap<Value, llvm::ConstantRange> arrays;
    unsigned stagesLeft = 16;
  };

  Ranges(const Stage &stage, Search &search)
      : extents(stage.staticExtents()), search(search) {}

  llvm::ConstantRange derive(Expr value);
  llvm::ConstantRange ofArm(Expr choice, bool holds);
  llvm::ConstantRange ofElements(Value array);
  llvm::ConstantRange deriveElements(Value array);

  SmallVector<int64_t> extents;
  DenseMap<Expr, llvm::ConstantRange> known;
  Search ownSearch;
  Search &search;
};

} // namespace refold

#endif // REFOLD_ANALYSIS_RANGES_H
