//===- Cost.h - Rough measures of a stage's work ----------------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_COST_H
#define REFOLD_ANALYSIS_COST_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Whether the op of `part` takes many instructions, as `exp` does.
bool isHeavy(Expr part);

/// A copy, a fill, plain arithmetic on indices, or a read at such indices.
bool isFree(Expr value);

/// The simple ops, such as additions, that `roots` are worth. It is at least 1.
double countOps(ArrayRef<Expr> roots);

/// A short axis on which a map chooses between formulas, as a stack of rows
/// does. Unrolled whole, it costs no choice, and the formulas share their
/// parts.
std::optional<unsigned> findSwitchAxis(const Stage &stage);

/// The same count for the outputs of `stage`, with that axis unrolled.
double countOutputOps(const Stage &stage);

/// What a dynamic extent with no bound is taken to be.
constexpr int64_t typicalExtent = 1024;

/// The bound of `extent`, or the typical one. It is at least 1.
int64_t estimate(OpFoldResult extent);

/// The estimated number of points along `axes`.
double volumeOf(const Stage &stage, AxisSet axes);

/// The first of `axes` that has the greatest estimate.
unsigned longestOf(const Stage &stage, AxisSet axes);

/// The estimated number of blocks.
double tripsOf(LoopOp loop);

/// The bytes that one element takes in memory.
int64_t bytesOf(Type element);

/// The axis along the rows of what `read` reads. A constant has none, since it
/// can be laid out in any order.
std::optional<unsigned> rowAxisOf(Expr read);

} // namespace refold

#endif // REFOLD_ANALYSIS_COST_H
