//===- RefoldDialect.cpp - The dialect and its attributes -----------------===//

#include "Bodies.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace refold;

#include "refold/Dialect/Refold/RefoldDialect.cpp.inc"
#include "refold/Dialect/Refold/RefoldEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "refold/Dialect/Refold/RefoldAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "refold/Dialect/Refold/RefoldOps.cpp.inc"

void RefoldDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "refold/Dialect/Refold/RefoldAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "refold/Dialect/Refold/RefoldOps.cpp.inc"
      >();
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t vectorBits, int64_t vectorRegisters,
                                 int64_t l1Bytes, int64_t l2Bytes,
                                 int64_t cores, int64_t block, int64_t warps,
                                 int64_t dotTerms, StringRef /*chip*/) {
  if (vectorBits < 64 || vectorBits > 2048 || !llvm::isPowerOf2_64(vectorBits))
    return emitError() << "the vector bits must be a power of two from 64 to "
                          "2048, not "
                       << vectorBits;
  if (vectorRegisters < 8 || vectorRegisters > 256)
    return emitError() << "the vector registers must number 8 to 256, not "
                       << vectorRegisters;
  if (l1Bytes < 1 || l2Bytes < 1 || cores < 1)
    return emitError()
           << "cache sizes and the number of cores must be positive";
  if (block < 0)
    return emitError() << "the block size cannot be " << block;
  if (warps != 0 && (warps > 8 || !llvm::isPowerOf2_64(warps)))
    return emitError() << "the warps must number 1, 2, 4 or 8, not " << warps;
  if (dotTerms != 1 && dotTerms != 2)
    return emitError() << "the dot terms must number 1 or 2, not " << dotTerms;
  return success();
}

TargetAttr TargetAttr::lookUp(Operation *op) {
  for (Operation *around = op; around; around = around->getParentOp())
    if (auto target = around->getAttrOfType<TargetAttr>(attributeName))
      return target;
  return get(op->getContext(), /*vector_bits=*/128, /*vector_registers=*/16,
             /*l1_bytes=*/32 << 10, /*l2_bytes=*/256 << 10, /*cores=*/1,
             /*block=*/0, /*warps=*/0, /*dot_terms=*/1, /*chip=*/"");
}
