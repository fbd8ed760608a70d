//===- CountedLoop.h - One view of affine.for and scf.for -------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_COUNTEDLOOP_H
#define REFOLD_ANALYSIS_COUNTEDLOOP_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/OpDefinition.h"

namespace refold {

/// A loop from a lower bound up to, but not including, an upper one.
class CountedLoop {
public:
  /// The greatest result of `map` for a lower bound, and the least for an upper
  /// one. The map of an `scf.for` is its one symbol, of any integer type.
  struct Bound {
    /// The bound as a constant or a value, or null if it takes arithmetic.
    mlir::OpFoldResult getSingle() const;

    mlir::AffineMap map;
    mlir::ValueRange operands;
  };

  static std::optional<CountedLoop> match(mlir::Operation *op);

  operator mlir::Operation *() const { return op; }
  mlir::Operation *operator->() const { return op; }
  mlir::Operation *getOperation() const { return op; }

  bool isAffine() const;
  bool isUnsigned() const;
  mlir::Block *getBody() const { return &op->getRegion(0).front(); }
  mlir::Value getInductionVar() const { return getBody()->getArgument(0); }
  mlir::ValueRange getInits() const;
  mlir::ValueRange getCarried() const;
  mlir::ValueRange getYielded() const;

  Bound getLowerBound() const;
  Bound getUpperBound() const;
  mlir::OpFoldResult getStep() const;
  /// The step, if it is a positive constant.
  std::optional<int64_t> getConstantStep() const;
  /// The number of iterations, if the bounds are a constant apart.
  std::optional<int64_t> getTripCount() const;

  /// These are proofs, from the bounds and from the loops and branches around.
  bool alwaysRuns() const;
  bool neverRuns() const;
  /// Whether the induction variables of this loop and of `other`, which is in
  /// the same block, take the same values.
  bool hasSameIterations(CountedLoop other) const;

private:
  explicit CountedLoop(mlir::Operation *op) : op(op) {}

  mlir::Operation *op;
};

/// The counted loops under `root`, each after those that it holds.
llvm::SmallVector<CountedLoop> collectCountedLoops(mlir::Operation *root);

} // namespace refold

#endif // REFOLD_ANALYSIS_COUNTEDLOOP_H
