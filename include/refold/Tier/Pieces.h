//===- Pieces.h - Computing a piece of a square on its own ------*- C++ -*-===//

#ifndef REFOLD_TIER_PIECES_H
#define REFOLD_TIER_PIECES_H

#include "refold/Analysis/Squares.h"
#include "refold/Tier/Tier.h"

namespace refold {

/// Whether each reader of `value` should compute the piece that it needs. That
/// holds for a square that nothing needs whole, if it is large or the user gave
/// a block size.
bool paysToRecompute(Squares &squares, Value value, const TierOptions &options);

/// Creates a stage for just the elements that `access` reads of a stage's
/// result, after `tidy` has seen it. Returns the read of that. A reduction that
/// is needed elsewhere too gets pinned, so that both have the same bits.
Expr createElements(RewriterBase &rewriter, const Stage &reader, Expr access,
                    function_ref<void(Stage &)> tidy = nullptr);

} // namespace refold

#endif // REFOLD_TIER_PIECES_H
