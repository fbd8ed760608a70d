//===- DotProducts.h - Several narrow terms in an instruction ---*- C++ -*-===//
//
// A dot product multiplies the two or four narrow values in each lane of 32
// bits, and adds them to that lane's sum. If the lanes run along the terms, the
// operands are used as they lie. Otherwise they are packed as words:
//
//   sum_k a[k] b[k]  ->  sum_p low(A[p]) low(B[p]) + high(A[p]) high(B[p])
//
// A[p] is an i32 that holds a[2p] and a[2p + 1]. The new term is ordinary
// arithmetic, and only the vectorizer makes it one instruction.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_DOTPRODUCTS_H
#define REFOLD_LIB_TARGET_CPU_DOTPRODUCTS_H

#include "Accesses.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/PatternMatch.h"

namespace refold::cpu {

struct DotProduct {
  /// Adds the products of two vectors of words or narrow values to `sums`.
  Value create(ImplicitLocOpBuilder &builder, Value sums, Value lefts,
               Value rights) const;

  const MatrixInstruction *instruction;
  Expr left, right;
};

/// The instruction that adds the terms of `stage`, with `vectorAxis` along the
/// lanes. If that is a parallel axis, the operands have to be words already.
std::optional<DotProduct> matchDotProduct(const Stage &stage, int vectorAxis,
                                          TargetAttr target);

/// Makes `stage`, which has its schedule, read its narrow operands as words.
/// Returns the new stages that pack them, or none if it stays as it is.
SmallVector<StageOp> packWords(OpBuilder &builder, StageOp op, Stage &stage,
                               TargetAttr target);

/// The reads that the i32 `word` joins, lowest first, or none.
Exprs matchWord(Expr word);

/// sum(a b)  ->  sum((a + 128) b) - 128 sum(b)      for signed bytes
///
/// The dot product of bytes takes one unsigned factor and one signed.
LogicalResult mixSigns(StageOp op, Stage &stage, PatternRewriter &rewriter);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_DOTPRODUCTS_H
