//===- IntegerFacts.h - What is known of a program's integers ---*- C++ -*-===//
//
// Facts come from the ops that define values, and from the loops and branches
// around a point. Values are read as signed, and a vector stands for any one of
// its lanes. Fixed-width arithmetic wraps unless it is `nsw`. As in the affine
// dialect, `index` arithmetic is taken not to overflow, unless it involves a
// constant of more than 32 bits.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_INTEGERFACTS_H
#define REFOLD_ANALYSIS_INTEGERFACTS_H

#include "mlir/IR/IntegerSet.h"
#include "refold/Analysis/CountedLoop.h"
#include "refold/Analysis/Inequalities.h"

namespace refold {

/// Facts are gathered on demand and to a bounded depth, so make one of these
/// for each question, or for a few about the same values.
class IntegerFacts {
public:
  IntegerFacts() = default;
  /// What holds whenever `op` runs.
  explicit IntegerFacts(mlir::Operation *op) { assumeReached(op); }

  void assume(Condition condition) { facts.push_back(std::move(condition)); }
  void assumeReached(mlir::Operation *op);
  /// From now on, the values inside `loop` are those of another iteration.
  void forgetInside(mlir::Operation *loop);

  bool mayHold(const Condition &condition) const;
  bool proves(const Condition &condition) const { return !mayHold(!condition); }

  LinearIndex valueOf(mlir::OpFoldResult value);
  /// Each result of `map`.
  llvm::SmallVector<LinearIndex> valuesOf(mlir::AffineMap map,
                                          mlir::ValueRange operands);
  LinearIndex extentOf(mlir::Value shaped, unsigned axis);
  LinearIndex lowerBoundOf(CountedLoop loop);
  LinearIndex upperBoundOf(CountedLoop loop);
  LinearIndex multiply(const LinearIndex &a, const LinearIndex &b);
  /// A new unknown from 0 up to, but not including, `end`.
  LinearIndex anyBelow(const LinearIndex &end);

  /// That the `i1` value is true.
  Condition truthOf(mlir::Value value);
  Condition truthOf(mlir::IntegerSet set, mlir::ValueRange operands);
  /// That `loop` has an iteration.
  Condition runs(CountedLoop loop);

private:
  struct Product {
    LinearIndex a, b, result;
  };

  LinearIndex fresh() { return LinearIndex::unknown(unknowns++); }
  LinearIndex fresh(mlir::Type type);
  LinearIndex wrap(const LinearIndex &exact, mlir::Type type);
  LinearIndex floorDivide(const LinearIndex &dividend, int64_t divisor);
  LinearIndex extreme(llvm::ArrayRef<LinearIndex> values, bool isLeast);
  LinearIndex apply(mlir::AffineExprKind kind, const LinearIndex &a,
                    const LinearIndex &b);
  LinearIndex valueOf(mlir::Attribute constant, mlir::Type type);
  std::optional<LinearIndex> explain(mlir::BlockArgument argument);
  std::optional<LinearIndex> explain(mlir::Operation *op);
  std::optional<LinearIndex> explainDivision(mlir::Operation *op);
  std::optional<Condition> explainTruth(mlir::Operation *op);
  /// Whether the current question may look through one more op.
  bool mayExplain();

  std::vector<Condition> facts;
  llvm::DenseMap<mlir::Value, LinearIndex> values;
  llvm::DenseMap<std::pair<mlir::Value, unsigned>, LinearIndex> extents;
  std::vector<Product> products;
  unsigned unknowns = 0, depth = 0, explained = 0;
  bool indicesMayWrap = false;
};

} // namespace refold

#endif // REFOLD_ANALYSIS_INTEGERFACTS_H
