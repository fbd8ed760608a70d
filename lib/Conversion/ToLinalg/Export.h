//===- Export.h - Exporting refold ops to linalg and scf --------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_TOLINALG_EXPORT_H
#define REFOLD_LIB_CONVERSION_TOLINALG_EXPORT_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Makes ops "plain": guards become `scf.if`, and the combiner of a
/// `refold.accumulate` becomes a stage.
void populatePlainLoopPatterns(RewritePatternSet &patterns);

/// Each replaces a plain op on tensors, at the rewriter's insertion point.
void exportOp(RewriterBase &rewriter, StageOp op);
void exportOp(RewriterBase &rewriter, LoopOp op);
void exportOp(RewriterBase &rewriter, AccumulateOp op);

/// An operand that linalg accepts. Its indices have no symbols, and a dimension
/// whose index is a bare axis has that axis's extent.
struct Window {
  Value tensor;
  Indices indices;
};

/// Slices and pads the source of `read`, if that can make it a window.
std::optional<Window> createWindow(OpBuilder &builder, const Stage &stage,
                                   Expr read);

} // namespace refold

#endif // REFOLD_LIB_CONVERSION_TOLINALG_EXPORT_H
