//===- ExtentFacts.h - What is known of a dynamic extent --------*- C++ -*-===//
//
// An argument may describe its extents, with a dictionary for each dimension:
//
//   %q: tensor<?x?xf32> {refold.extents = [{max = 4096, hint = 256},
//                                          {expect = 64}]}
//
// A size that is passed as an integer has one dictionary. Import checks `min`
// and `max` at run time, so passes may count on them. No pass reads `hint` or
// `expect`. They only steer the engine's choice of ranges to compile for.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_DIALECT_REFOLD_EXTENTFACTS_H
#define REFOLD_DIALECT_REFOLD_EXTENTFACTS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpDefinition.h"

namespace refold {

constexpr llvm::StringLiteral extentsName = "refold.extents";

/// One dictionary of `refold.extents`.
struct ExtentFacts {
  /// Nothing is known where the attribute is missing or malformed.
  static ExtentFacts of(mlir::BlockArgument argument, unsigned dim);
  /// Replaces the dictionary of one dimension.
  void attachTo(mlir::BlockArgument argument, unsigned dim) const;

  int64_t min = 0, max = INT64_MAX;
  /// A size like those that calls will bring, and the very size that most will.
  std::optional<int64_t> hint, expect;
};

/// Reports an attribute of `argument` that is malformed.
mlir::LogicalResult verifyExtentFacts(mlir::BlockArgument argument);

/// The least and the greatest value of an extent that is a constant, or is
/// computed from arguments whose ranges are narrow enough to plan with.
std::optional<std::pair<int64_t, int64_t>> limitsOf(mlir::OpFoldResult extent);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_EXTENTFACTS_H
