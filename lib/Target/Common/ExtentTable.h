//===- ExtentTable.h - Checking the extents of many inputs ------*- C++ -*-===//
//
// An assertion for each static extent would be most of the code of a kernel
// with hundreds of inputs. Such a kernel checks them in a loop over a table.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_COMMON_EXTENTTABLE_H
#define REFOLD_LIB_TARGET_COMMON_EXTENTTABLE_H

#include "refold/Target/Common/Structs.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace refold {

/// What dimension `dim` of input number `input` must be.
struct StaticExtent {
  std::string describe() const;

  int64_t input, dim, extent;
};

SmallVector<StaticExtent> findStaticExtents(TypeRange inputs);

/// Gives the name of each of the interface's `functions` to a new one, which
/// checks the `extents` and then calls it.
void checkExtentsFirst(ArrayRef<func::FuncOp> functions,
                       ArrayRef<StaticExtent> extents,
                       const LLVMTypeConverter &types, SymbolTable &symbols);

} // namespace refold

#endif // REFOLD_LIB_TARGET_COMMON_EXTENTTABLE_H
