//===- Bodies.h - Syntax and checks that the ops' regions share -*- C++ -*-===//

#ifndef REFOLD_LIB_DIALECT_REFOLD_BODIES_H
#define REFOLD_LIB_DIALECT_REFOLD_BODIES_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// `keyword(%a: type, ...) { ... }`, or nothing for an empty region.
ParseResult parseBody(OpAsmParser &parser, StringRef keyword, Region &region);
void printBody(OpAsmPrinter &printer, StringRef keyword, Region &region);

inline ParseResult parseCombiner(OpAsmParser &parser, Region &region) {
  return parseBody(parser, "combine", region);
}
inline void printCombiner(OpAsmPrinter &printer, Operation *, Region &region) {
  printBody(printer, "combine", region);
}

/// An attribute dictionary, if any. The op's own attributes must have their
/// types, or they would be dropped.
ParseResult parseAttributes(OpAsmParser &parser, OperationState &state);

/// An extent is an integer, or a value that is appended to `dynamic`.
ParseResult parseExtent(OpAsmParser &parser, SmallVectorImpl<int64_t> &extents,
                        SmallVectorImpl<Value> &dynamic);
void printExtent(OpAsmPrinter &printer, OpFoldResult extent);
LogicalResult verifyRank(Operation *op, size_t rank);
LogicalResult verifyExtents(Operation *op, ArrayRef<int64_t> extents,
                            ValueRange dynamic);

/// What `region` yields, if it ends in a `refold.yield`.
ValueRange yieldedBy(Region &region);

/// Checks that `region` takes `arguments` and yields `results`.
LogicalResult verifySignature(Region &region, StringRef name,
                              TypeRange arguments, TypeRange results);

/// `verifySignature`, and a check that `region` holds only scalar ops.
LogicalResult verifyScalarBody(Region &region, StringRef name,
                               TypeRange arguments, TypeRange results);

template <typename... Ranges>
SmallVector<Type> joinTypes(Ranges &&...ranges) {
  SmallVector<Type> types;
  (llvm::append_range(types, ranges), ...);
  return types;
}

SmallVector<Type> elementTypes(ValueRange values);

} // namespace refold

#endif // REFOLD_LIB_DIALECT_REFOLD_BODIES_H
