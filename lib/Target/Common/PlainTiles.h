//===- PlainTiles.h - Copies of stages for the usual tile -------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_COMMON_PLAINTILES_H
#define REFOLD_LIB_TARGET_COMMON_PLAINTILES_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Gives stages of the bufferized `loop` a second copy without the selections
/// that most tiles do not need, and branches between the two:
///
///   select(mask, a, c)  ->  a    if the mask of indices holds all over a tile
///   select(flag, a, b)  ->  b    unless a flag that the loop only reads is set
///
/// The first applies only if the loop `hasMasks`.
void specializePlainTiles(RewriterBase &rewriter, LoopOp loop, bool hasMasks);

} // namespace refold

#endif // REFOLD_LIB_TARGET_COMMON_PLAINTILES_H
