//===- Integers.h - A program's integers as linear indices ------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_INTEGERS_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_INTEGERS_H

#include "Facts.h"

namespace refold::nests {

/// Something that the source takes for granted, and that is checked at run
/// time.
struct Check {
  Location loc;
  /// It uses no axis.
  Expr condition;
  StringRef otherwise;
};

/// What to do with 32-bit arithmetic that might wrap for some extents: keep it
/// as it is, or treat it as linear and check at run time that it does not wrap.
enum class Wrapping { Kept, Checked };

/// Proves that integer arithmetic is linear, or notes the checks that make it
/// so.
class Integers {
public:
  /// `builder` stands in front of the nest, where new symbols are computed.
  Integers(OpBuilder &builder, ExprPool &pool, Facts &facts)
      : builder(builder), pool(pool), facts(facts) {}

  /// A scalar from outside the nest, with its integer arithmetic inlined.
  Expr outside(Value scalar);
  /// The value of the scalar op `op` on `operands`.
  Expr apply(Operation *op, ArrayRef<Expr> operands);
  /// The same as `outside`, for the extent of an array.
  AffineExpr extentOf(Value array, unsigned dim);

  /// The signed value of an integer in `domain`, as linear as it can be made.
  Expr asIndex(Expr value, const Domain &domain, Wrapping wrapping,
               Location loc);
  /// `condition`, with its comparisons of linear indices as `index >= 0`.
  Expr asTest(Expr condition, const Domain &domain, Location loc);

  /// Adds a run-time check that `index >= 0` all over the box of `domain`.
  void require(const Domain &domain, AffineExpr index, Location loc,
               StringRef otherwise);
  SmallVector<Check> checks;

private:
  /// A symbol for an index that uses no axis and no memory.
  Expr asSymbol(Expr index, Location loc);
  Expr linearize(Expr value, const Domain &domain, Wrapping wrapping,
                 Location loc);
  bool fits(Expr index, Type type, const Domain &domain, Wrapping wrapping,
            Location loc);

  OpBuilder &builder;
  ExprPool &pool;
  Facts &facts;
  DenseMap<Value, Expr> scalars;
  DenseMap<std::pair<Value, int64_t>, Expr> dimensions;
  DenseMap<Expr, Expr> symbols;
  /// The answers of `asIndex` by value and guard, for `cachedExtents` only.
  DenseMap<std::tuple<Expr, Expr, Wrapping>, Expr> cachedIndices;
  Indices cachedExtents;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_INTEGERS_H
