//===- Views.h - Translating subscripts through memref views ----*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_VIEWS_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_VIEWS_H

#include "Domain.h"

namespace refold::nests {

/// The array behind all the views whose subscripts can be translated.
Value rootOf(Value array);

/// Whether a view merges dimensions of `root`. Its elements are then addressed
/// by their row-major position.
bool isFlattened(Value root);

/// The row-major position of an element.
Expr flatten(ExprPool &pool, ArrayRef<Expr> indices, ArrayRef<int64_t> shape);

/// The subscripts of `array[indices]` in its root, or its position if that
/// `isFlat`.
Exprs indicesInRoot(ExprPool &pool, Value array, Exprs indices, bool isFlat,
                    function_ref<Expr(Value)> valueOf);

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_VIEWS_H
