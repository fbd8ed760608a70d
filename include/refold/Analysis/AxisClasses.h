//===- AxisClasses.h - Axes that stages can tile together -------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_AXISCLASSES_H
#define REFOLD_ANALYSIS_AXISCLASSES_H

#include "refold/Dialect/Refold/Stage.h"
#include "llvm/ADT/IntEqClasses.h"

namespace refold {

/// Union-find over the axes of stages and the dimensions of arrays. An axis
/// joins a dimension of a local array when a stage indexes that whole dimension
/// with that axis alone. For example, with s and m local,
///
///   s[i, j] = sum_d q[i, d] * k[j, d]
///   m[a]    = max_b s[a, b]
///
/// has the classes {i, s.0, a, m.0}, {j, s.1, b} and {d}. The first is
/// separable: both stages can run on one tile of it at a time. The others are
/// not, because b and d are reduced.
class AxisClasses {
public:
  /// `isLocal` picks the arrays that tie stages together.
  AxisClasses(function_ref<bool(Value)> isLocal) : isLocal(isLocal) {}

  /// If `isSummed`, an output adds up the results of the stage's tiles. Its
  /// reduction axes may then be cut too.
  void add(StageOp op, const Stage &stage, bool isSummed = false);
  /// Both the value and the result must be local.
  void add(AccumulateOp op);
  /// Ties the dimensions of `first` to the leading ones of `second`.
  void tie(Value first, Value second);

  /// A class is named by its first member. That changes as classes are joined.
  unsigned classOf(StageOp op, unsigned axis) const { return leader(op, axis); }
  unsigned classOf(Value array, unsigned dim) const {
    return leader(array.getAsOpaquePointer(), dim);
  }
  /// Whether the class can be cut into independent tiles: no stage reduces
  /// along it, has it as two axes, or indexes it other than by a bare axis.
  bool isSeparable(unsigned id) const;

private:
  unsigned leader(const void *owner, unsigned position) const {
    return classes.findLeader(firstMember.at(owner) + position);
  }
  unsigned enrol(const void *owner, unsigned count);
  unsigned enrol(Value array);

  function_ref<bool(Value)> isLocal;
  llvm::IntEqClasses classes;
  DenseMap<const void *, unsigned> firstMember;
  SmallVector<const void *> owners;
  SmallVector<unsigned> entangled;
};

/// Finds where the axes of `from` lie among those of `to`, from the tensors
/// that each reads just once. Leaves the other entries of `point` as they are.
void matchAxesByReads(ArrayRef<Expr> from, ArrayRef<Expr> to, Indices &point);

} // namespace refold

#endif // REFOLD_ANALYSIS_AXISCLASSES_H
