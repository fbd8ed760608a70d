//===- LinearIndex.h - An integer as a sum of multiples ---------*- C++ -*-===//
//
// Every analysis of scalar code holds its integers in this one form. In a loop
// of %i from 0 to 8, the index 4 * (%i + 1) - 2 reads as 4 * %i + 2. Its bounds
// are 2 and 30, and it leaves 2 when divided by 4. That is quick, and enough to
// tell most accesses apart. IntegerFacts.h relates such forms to each other.
//
// An `index` has 64 bits, and one that reaches memory is taken not to have
// wrapped. Narrower arithmetic is seen through only where it cannot wrap.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_LINEARINDEX_H
#define REFOLD_ANALYSIS_LINEARINDEX_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/OpDefinition.h"
#include "llvm/ADT/DynamicAPInt.h"

namespace refold {

/// What is known of a signed integer.
struct Bounds {
  /// The limits of the type stand for no bound.
  int64_t min = INT64_MIN, max = INT64_MAX;
  /// It is `remainder` plus a multiple of `modulus`, which may be 0.
  int64_t modulus = 1, remainder = 0;
};

/// A constant, plus multiples of parts that are not linear. Its own arithmetic
/// is exact, however large the numbers grow.
struct LinearIndex {
  using Number = llvm::DynamicAPInt;

  struct Term {
    bool hasSamePart(const Term &other) const;
    bool dependsOn(llvm::function_ref<bool(mlir::Value)> test) const;

    Number factor{1};
    /// The part is this value, read as signed, or the offset of this buffer...
    mlir::Value value = {};
    /// ...or an affine operation on two indices...
    mlir::AffineExprKind kind = {};
    std::shared_ptr<const std::pair<LinearIndex, LinearIndex>> operands = {};
    /// ...or else the unknown of this number, in a system of inequalities.
    unsigned unknown = 0;
    Bounds bounds = {};
    /// It belongs to another run of the code that defines it.
    bool isOfOtherRun = false;
  };

  LinearIndex(int64_t constant = 0) : constant(constant) {}
  LinearIndex(const Number &constant) : constant(constant) {}
  explicit LinearIndex(Term term) : terms{std::move(term)} {}

  static LinearIndex unknown(unsigned number);
  static LinearIndex of(mlir::OpFoldResult value);
  /// One for each result of `map`.
  static llvm::SmallVector<LinearIndex, 2> of(mlir::AffineMap map,
                                              mlir::ValueRange operands);
  /// `readPart` gives each dim and symbol of `expr`, and each operation that is
  /// not linear. With an operation, it gets the two sides.
  static LinearIndex
  of(mlir::AffineExpr expr,
     llvm::function_ref<LinearIndex(mlir::AffineExpr,
                                    llvm::ArrayRef<LinearIndex>)>
         readPart);

  LinearIndex operator+(const LinearIndex &other) const;
  LinearIndex operator-(const LinearIndex &other) const;
  LinearIndex operator*(int64_t factor) const;
  /// The product, if one of the two is a constant.
  std::optional<LinearIndex> times(const LinearIndex &other) const;
  bool operator==(const LinearIndex &other) const;

  /// The value, if that is known and fits.
  std::optional<int64_t> getConstant() const;
  /// The constant if that fits, and otherwise 0.
  int64_t getOffset() const {
    return LinearIndex(constant).getConstant().value_or(0);
  }
  Bounds getBounds() const;
  bool isMultipleOf(int64_t divisor) const;

  /// How far it moves when `value` grows by one. Nothing if another part
  /// depends on a value that `varies`.
  std::optional<int64_t>
  getSlope(mlir::Value value,
           llvm::function_ref<bool(mlir::Value)> varies) const;

  /// The same index in any run of the regions of `op`, which may be null.
  LinearIndex inAnyRunOf(mlir::Operation *op) const;

  Number constant;
  /// No two have the same part, and no factor is zero.
  llvm::SmallVector<Term, 1> terms;
};

/// The operand that `expr` stands for, if it is a dim or a symbol of `map`.
mlir::Value operandOf(mlir::AffineExpr expr, mlir::AffineMap map,
                      mlir::ValueRange operands);

/// The bits of an integer or an `index`, or of its lanes. Otherwise 0.
unsigned widthOf(mlir::Type type);

} // namespace refold

#endif // REFOLD_ANALYSIS_LINEARINDEX_H
