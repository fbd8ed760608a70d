//===- Lookahead.h - Values of a later iteration ----------------*- C++ -*-===//
//
// To pipeline a loop is to start the loads of iteration i + 1 during iteration
// i. That works for a load whose address follows from the loop's indices, and
// not from what the loop carries. This finds such addresses, and computes them
// for another iteration.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_LOOKAHEAD_H
#define REFOLD_ANALYSIS_LOOKAHEAD_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace refold {

class Lookahead {
public:
  /// `mayRunEarly` says which ops of `body` may be copied. The copy knows the
  /// `indices`, and no other argument of the body.
  Lookahead(mlir::Block &body, mlir::ValueRange indices,
            llvm::function_ref<bool(mlir::Operation *)> mayRunEarly);

  bool isInside(mlir::Value value) const {
    return body.isAncestor(value.getParentRegion());
  }
  /// Whether `value` can be had for any iteration, and whether it then differs.
  bool knows(mlir::Value value) const {
    return !isInside(value) || known.contains(value);
  }
  bool varies(mlir::Value value) const { return known.lookup(value); }

  /// Copies `op` with all that it needs of the body. `copies` has the indices
  /// of the iteration that is wanted, and receives the rest.
  mlir::Operation *clone(mlir::OpBuilder &builder, mlir::Operation *op,
                         mlir::IRMapping &copies) const;

private:
  mlir::Region &body;
  /// Whether each varies with the indices.
  llvm::DenseMap<mlir::Value, bool> known;
};

} // namespace refold

#endif // REFOLD_ANALYSIS_LOOKAHEAD_H
