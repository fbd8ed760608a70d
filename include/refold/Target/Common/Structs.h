//===- Structs.h - The structs of Abi.h in generated code -------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_STRUCTS_H
#define REFOLD_TARGET_COMMON_STRUCTS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// Views a value as the type that it has, or had, across the lowering to LLVM.
Value reinterpret(ImplicitLocOpBuilder &builder, Value value, Type type);

/// Reads and writes the C structs of the interface, whose fields all take one
/// word.
struct Structs {
  /// The fields of a `RefoldTensor`.
  enum Field { Data, Extents, Strides, FieldCount };

  Value word(Value base, int64_t number);
  Value field(Value tensors, unsigned number, Field which);
  Value loadIndex(Value base, int64_t number);
  void storeIndex(Value value, Value base, int64_t number);
  Value constant(int64_t value);

  /// A memref at `data`. With no `strides` it is dense.
  Value createMemRef(MemRefType type, Value data, ArrayRef<Value> extents,
                     Value strides = {});

  /// Takes the static extents of `type` on trust.
  Value loadInput(Value inputs, unsigned number, Type type);

  ImplicitLocOpBuilder builder;
  const LLVMTypeConverter &types;
};

} // namespace refold

#endif // REFOLD_TARGET_COMMON_STRUCTS_H
