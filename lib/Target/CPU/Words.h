//===- Words.h - Packing narrow terms for a dot product ---------*- C++ -*-===//
//
//   sum_k a[k] b[k]  ->  sum_p low(A[p]) low(B[p]) + high(A[p]) high(B[p])
//
// A[p] is a word: an i32 that holds a[2p] and a[2p + 1]. The new term is
// ordinary arithmetic, and only the vectorizer makes it one instruction.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_WORDS_H
#define REFOLD_LIB_TARGET_CPU_WORDS_H

#include "Accesses.h"

namespace refold::cpu {

/// Makes `stage`, which has its schedule, read its narrow operands as words.
/// Returns the new stages that pack them, or none if it stays as it is.
SmallVector<StageOp> packWords(OpBuilder &builder, StageOp op, Stage &stage,
                               TargetAttr target);

/// The reads that the i32 `word` joins, lowest first, or none.
Exprs matchWord(Expr word);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_WORDS_H
