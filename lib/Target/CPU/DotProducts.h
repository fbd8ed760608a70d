//===- DotProducts.h - Several narrow terms in an instruction ---*- C++ -*-===//
//
// A dot product multiplies the two or four narrow values in each lane of 32
// bits, and adds them to that lane's sum. If the lanes run along the terms, the
// operands are used as they lie. Otherwise Words.h packs them first.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_DOTPRODUCTS_H
#define REFOLD_LIB_TARGET_CPU_DOTPRODUCTS_H

#include "Accesses.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/PatternMatch.h"

namespace refold::cpu {

constexpr int32_t wordBits = 32;

struct DotProduct {
  /// The instruction's arithmetic in ordinary ops. Both factors are words.
  Expr spellOut() const;
  /// Adds the products of two vectors of words or narrow values to `sums`.
  Value create(ImplicitLocOpBuilder &builder, Value sums, Value lefts,
               Value rights) const;

  const MatrixInstruction *instruction;
  Expr left, right;
};

/// The instruction for the narrow values that the term of `stage` multiplies,
/// wherever those lie.
std::optional<DotProduct> matchNarrowFactors(const Stage &stage,
                                             TargetAttr target);

/// The instruction that adds the terms of `stage`, with `vectorAxis` along the
/// lanes. If that is a parallel axis, the operands have to be words already.
std::optional<DotProduct> matchDotProduct(const Stage &stage, int vectorAxis,
                                          TargetAttr target);

/// sum(a b)  ->  sum((a + 128) b) - 128 sum(b)      for signed bytes
///
/// The dot product of bytes takes one unsigned factor and one signed.
LogicalResult mixSigns(StageOp op, Stage &stage, PatternRewriter &rewriter);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_DOTPRODUCTS_H
