//===- ToBuffer.cpp - Replacing to_buffer with an explicit copy -----------===//

#include "Raise.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Conversion/Raise.h"
#include "refold/Dialect/Refold/Indices.h"

using namespace refold;
using namespace refold::nests;

void nests::createStore(OpBuilder &builder, Value tensor, Value buffer) {
  bufferization::MaterializeInDestinationOp::create(
      builder, tensor.getLoc(), Type(), tensor, buffer, /*restrict=*/false,
      /*writable=*/true);
}

void nests::copyToBuffer(bufferization::ToBufferOp op) {
  auto tensor = dyn_cast<RankedTensorType>(op.getTensor().getType());
  if (!tensor || tensor.getEncoding())
    return;
  Type dense = MemRefType::get(tensor.getShape(), tensor.getElementType());
  if (dense != op.getType() &&
      !memref::CastOp::areCastCompatible(dense, Type(op.getType())))
    return;
  IRRewriter rewriter(op);
  Value buffer = memref::AllocOp::create(rewriter, op.getLoc(),
                                         extentsOf(rewriter, op.getTensor()),
                                         tensor.getElementType());
  buffer = rewriter.createOrFold<memref::CastOp>(op.getLoc(), dense, buffer);
  if (!op.getTensor().getDefiningOp<tensor::EmptyOp>())
    createStore(rewriter, op.getTensor(), buffer);
  rewriter.replaceOp(op, rewriter.createOrFold<memref::CastOp>(
                             op.getLoc(), op.getType(), buffer));
}

void refold::copyTensorsToBuffers(ModuleOp module) {
  module.walk([](bufferization::ToBufferOp op) {
    if (!op.getReadOnly())
      copyToBuffer(op);
  });
}
