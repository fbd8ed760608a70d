//===- Variants.h - Code for ranges of the dynamic extents ------*- C++ -*-===//
//
// A matrix of 2 rows wants other tiles than one of 2,000. So each dynamic
// extent of a call is rounded to a range, and the kernel has code for each
// combination of ranges that it has met. The ranges follow from the call's
// sizes alone, so earlier calls never change a result.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_ENGINE_VARIANTS_H
#define REFOLD_LIB_ENGINE_VARIANTS_H

#include "refold/Engine/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace refold::engine {

/// Finds the extents that the work of `entry` depends on. It changes nothing.
FreeExtents findFreeExtents(mlir::func::FuncOp entry);

/// The ranges of the variant for a call. None stands for the general code.
Ranges chooseRanges(const FreeExtents &free, llvm::ArrayRef<TensorView> inputs);
/// Those of the code that is compiled first: the hints', if each extent has
/// one.
Ranges chooseFirstRanges(const FreeExtents &free);

/// The few that a library holds, since it cannot compile more. The narrowest
/// come first.
std::vector<Ranges> chooseLibraryRanges(const FreeExtents &free);

/// With static extents, a read out of bounds is an error when it is compiled.
/// The general code finds it only if a call comes to it, so that takes over.
llvm::Error dropIfCompileFailure(llvm::Error error);

/// Adds `ranges` to the `layouts` of all the inputs.
void addRanges(const FreeExtents &free, const Ranges &ranges, Layouts &layouts);
/// Tells the passes the ranges that `layouts` have. An extent with just one
/// value becomes static.
void narrowInputs(mlir::func::FuncOp entry, const Layouts &layouts);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_VARIANTS_H
