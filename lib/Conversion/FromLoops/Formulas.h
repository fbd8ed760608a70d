//===- Formulas.h - The values of a nest, as arrays -------------*- C++ -*-===//
//
// A `Formula` is a value that a nest computes, seen as an array with one
// element for each iteration of the loops around it. Expressions read it
// through a placeholder tensor, its handle. So it can be used before it is
// defined, and no IR is built until the whole nest is understood.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_FORMULAS_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_FORMULAS_H

#include "Facts.h"

namespace refold::nests {

/// Why a nest stays as it is.
struct Refusal {
  Location loc;
  std::string reason;
};

struct Formula {
  enum class Kind {
    /// `value`, which only selects among reads. It is inlined into its readers.
    Choice,
    /// `value`, which becomes an elementwise stage.
    Map,
    /// `value`, a read of `Memory`. It is in bounds all over the box, unless it
    /// is padded or a gather.
    Load,
    /// The tensor that `open` creates.
    Memory,
    /// Memory that nothing has written.
    Undefined,
    /// The value that a loop carries into an iteration along `axis`: `init` for
    /// the first, and then `value` at the iteration before.
    Carried,
    /// The carried value `partner` after the last iteration.
    Final,
    /// The first accumulator of `fold`.
    Reduction,
    /// The running combination along `axis` of `init` and `value`, by
    /// `fold.steps[0]`.
    Scan,
    /// A carried value that needs its own past in any other way. It becomes a
    /// state of a loop over time.
    Sequential,
  };

  /// Accumulators that run over the `reduced` axes of a box, in order.
  struct Fold {
    Indices extents;
    AxisSet reduced = 0;
    /// The carried values that they stand for.
    SmallVector<Formula *, 1> members;
    Exprs inits;
    /// Argument `n` is the value of accumulator `n` so far.
    Exprs steps;
  };

  Expr at(ArrayRef<Expr> point) const { return pool->gather(handle, point); }
  /// Its element in the current iteration.
  Expr here() const { return at(pointOf(*pool, extents)); }

  Kind kind;
  ExprPool *pool;
  BlockArgument handle;
  Location loc;
  Indices extents;

  // `Kind` says which of these apply.
  Expr value = nullptr, init = nullptr;
  std::function<Value()> open;
  unsigned axis = 0;
  /// Values that one loop carries share this number, which is not 0.
  unsigned loop = 0;
  Formula *partner = nullptr;
  Fold fold;
};

class Formulas {
public:
  Formulas(ExprPool &pool, const Facts &facts) : pool(pool), facts(facts) {}

  Formula &add(Formula::Kind kind, Location loc, ArrayRef<AffineExpr> extents,
               Type type, Expr value = nullptr);
  /// The formula that `part` reads, if it is a read or a gather.
  Formula *readBy(Expr part);
  unsigned size() const { return formulas.size(); }
  auto from(unsigned first) { return llvm::drop_begin(formulas, first); }

  /// Turns the carried and final values from `first` on into reductions, scans
  /// and shifts.
  void solveRecurrences(unsigned first);
  /// What `roots` need within one iteration of the loop that carries `state`,
  /// or in an earlier one.
  llvm::SetVector<Formula *> sourcesOf(ArrayRef<Expr> roots,
                                       const Formula &state);
  /// `first`, and the other sequential values of its loop that it needs.
  SmallVector<Formula *> statesOf(Formula &first);
  /// Whether `roots` need a value that no stage, scan or loop over time
  /// computes.
  std::optional<Refusal> findObstacle(ArrayRef<Expr> roots);

  ExprPool &pool;
  const Facts &facts;

private:
  /// Whether one step of `state` needs only the same step of those that wait
  /// for it.
  bool advancesInStep(Formula &state);

  /// Argument `n` is the handle of formula `n`.
  Block handles;
  std::deque<Formula> formulas;
  /// Those that `findObstacle` has passed.
  DenseSet<Formula *> buildable;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_FORMULAS_H
