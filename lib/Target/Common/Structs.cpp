//===- Structs.cpp - The structs of Abi.h in generated code ---------------===//

#include "refold/Target/Common/Structs.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace refold;

Value refold::reinterpret(ImplicitLocOpBuilder &builder, Value value,
                          Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

Value Structs::word(Value base, int64_t number) {
  return LLVM::GEPOp::create(builder, base.getType(), builder.getI64Type(),
                             base, ArrayRef<LLVM::GEPArg>{int32_t(number)});
}

Value Structs::field(Value tensors, unsigned number, Field which) {
  return LLVM::LoadOp::create(builder, tensors.getType(),
                              word(tensors, number * FieldCount + which));
}

Value Structs::loadIndex(Value base, int64_t number) {
  return reinterpret(
      builder,
      LLVM::LoadOp::create(builder, builder.getI64Type(), word(base, number)),
      builder.getIndexType());
}

void Structs::storeIndex(Value value, Value base, int64_t number) {
  LLVM::StoreOp::create(builder,
                        reinterpret(builder, value, builder.getI64Type()),
                        word(base, number));
}

Value Structs::constant(int64_t value) {
  return arith::ConstantIndexOp::create(builder, value);
}

Value Structs::createMemRef(MemRefType type, Value data,
                            ArrayRef<Value> extents, Value strides) {
  Location loc = builder.getLoc();
  auto lowered = [&](Value index) {
    return reinterpret(builder, index, builder.getI64Type());
  };
  auto descriptor =
      MemRefDescriptor::poison(builder, loc, types.convertType(type));
  descriptor.setAllocatedPtr(builder, loc, data);
  descriptor.setAlignedPtr(builder, loc, data);
  descriptor.setConstantOffset(builder, loc, 0);
  SmallVector<int64_t> known = type.getStridesAndOffset().first;
  Value dense = constant(1);
  for (unsigned dim : llvm::reverse(llvm::seq(extents.size()))) {
    descriptor.setSize(builder, loc, dim, lowered(extents[dim]));
    descriptor.setStride(builder, loc, dim,
                         lowered(ShapedType::isStatic(known[dim])
                                     ? constant(known[dim])
                                 : strides ? loadIndex(strides, dim)
                                           : dense));
    dense = builder.createOrFold<arith::MulIOp>(dense, extents[dim]);
  }
  return reinterpret(builder, descriptor, type);
}

Value Structs::loadInput(Value inputs, unsigned number, Type type) {
  Value data = field(inputs, number, Data);
  auto array = dyn_cast<MemRefType>(type);
  if (!array)
    return reinterpret(
        builder, LLVM::LoadOp::create(builder, types.convertType(type), data),
        type);
  SmallVector<Value> extents;
  for (auto [dim, extent] : llvm::enumerate(array.getShape()))
    extents.push_back(ShapedType::isStatic(extent)
                          ? constant(extent)
                          : loadIndex(field(inputs, number, Extents), dim));
  return createMemRef(array, data, extents,
                      array.getLayout().isIdentity()
                          ? Value()
                          : field(inputs, number, Strides));
}
