//===- ForwardDestination.h - Computing a result in its place ---*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_COMMON_FORWARDDESTINATION_H
#define REFOLD_LIB_TARGET_COMMON_FORWARDDESTINATION_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// t = f(...); use(t); d[o + i] = g(t[i])
///   ->  d[o + i] = f(...); use(d[o + i]); d[o + i] = g(d[o + i])
///
/// `op` is the last of those stages, and goes if `g` is the identity. Otherwise
/// the gain is that the cache misses on `d` overlap the work of `f`. Does
/// nothing if `d` is in other use from `f` on.
void forwardDestination(RewriterBase &rewriter, StageOp op);

} // namespace refold

#endif // REFOLD_LIB_TARGET_COMMON_FORWARDDESTINATION_H
