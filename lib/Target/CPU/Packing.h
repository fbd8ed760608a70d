//===- Packing.h - Copies of operands, in order of use ----------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_PACKING_H
#define REFOLD_LIB_TARGET_CPU_PACKING_H

#include "Accesses.h"

namespace refold::cpu {

/// The dimension that `axis` alone runs along, if `read` is an operand of a
/// term that the preparing function can lay out.
std::optional<unsigned> findPanelDim(const Stage &stage, Expr read,
                                     unsigned axis);

/// Makes the vector axis of `stage`, whose extent is a multiple of `width`,
/// count within a panel, and a new last axis count the panels. Returns the old
/// axes in terms of the new ones.
Indices cutIntoPanels(Stage &stage, int64_t width);

/// Makes `stage`, which has its schedule, read such operands from prepared
/// panels.
void packWeights(OpBuilder &builder, StageOp op, Stage &stage,
                 TargetAttr target);

/// Whether `extent` is a multiple of `count`, in each block of its loop.
bool isMultiple(OpFoldResult extent, int64_t count);

/// Reads `narrow` in prepared words, each of which `join` has made of `count`
/// terms that follow each other along `axis`. In the result, that axis counts
/// words. Null unless `narrow` is a map of one weight that keeps its type, and
/// every block has whole words.
Expr prepareWords(OpBuilder &builder, StageOp op, const Stage &stage,
                  Expr narrow, unsigned axis, int64_t count,
                  function_ref<Expr(ArrayRef<Expr>)> join);

/// The most elements of a packed copy.
constexpr double mostPacked = 1 << 22;

/// Reads `part` of a term from a copy that is contiguous along `innermost`.
/// Adds the stage that fills it to `packs`.
Expr packAlong(OpBuilder &builder, StageOp op, const Stage &stage, Expr part,
               unsigned innermost, SmallVectorImpl<StageOp> &packs);

/// Makes `stage` read packed copies where that pays. Returns the new stages
/// that fill them.
SmallVector<StageOp> packOperands(OpBuilder &builder, StageOp op, Stage &stage,
                                  int vectorAxis);

/// Whether a part of a term that is met `reuse` times is packed when it is not
/// contiguous along the lanes.
constexpr bool isWorthPacking(double reuse) { return reuse > 2; }

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_PACKING_H
