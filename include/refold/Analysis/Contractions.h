//===- Contractions.h - Reductions that reuse two operands ------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_CONTRACTIONS_H
#define REFOLD_ANALYSIS_CONTRACTIONS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// A reduction whose terms join a value of each row with one of each column.
struct Contraction {
  /// The same with rows and columns exchanged.
  Contraction transposed() const { return {right, left, columns, rows, unit}; }

  Expr left, right;
  /// The parallel axes that only `left` uses, and those that only `right` does.
  AxisSet rows, columns;

  /// What a matrix unit may do with it.
  enum class Unit {
    None,
    /// Multiply two halves of one type, which `left` and `right` extend.
    Halves,
    /// Multiply in TF32, which holds any half. An f32 is rounded under the
    /// licence `tf32`, and otherwise split into two parts. Two f32 factors need
    /// that licence, or `split`.
    Tf32,
  };
  Unit unit;
};

std::optional<Contraction> matchContraction(const Stage &stage);

/// A sum of products with so few rows that it takes as long as reading its
/// matrix does. That may hold codes, which the terms decode.
struct ThinProduct {
  /// The largest access of the terms.
  Expr matrix;
  /// The parallel axes that `matrix` lacks, which may be none, and the others.
  AxisSet rows, columns;
};

std::optional<ThinProduct> matchThinProduct(const Stage &stage);

/// Whether `value` has a type that narrow weights are stored as: an integer of
/// several bits, or a float of 8.
bool isCode(Expr value);

/// Whether `stage` is a product of codes with too many rows to be thin. It then
/// decodes each factor once, as it packs it.
bool decodesPanels(const Stage &stage);

/// Whether `value` extends an f16 or a bf16.
bool extendsHalf(Expr value);

} // namespace refold

#endif // REFOLD_ANALYSIS_CONTRACTIONS_H
