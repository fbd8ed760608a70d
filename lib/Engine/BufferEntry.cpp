//===- BufferEntry.cpp - An entry that takes or returns memrefs -----------===//
//
// Where import raises all that touches such a buffer, no copy is left of it.
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include "refold/Analysis/Effects.h"
#include "refold/Dialect/Refold/Preparation.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

static MemRefType denseTypeOf(MemRefType type) {
  return MemRefType::get(type.getShape(), type.getElementType());
}

/// Makes `argument` a tensor, and returns the buffer that takes its place.
static Value copyIn(OpBuilder &builder, BlockArgument argument) {
  auto type = cast<MemRefType>(argument.getType());
  Location loc = argument.getLoc();
  auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
  argument.setType(memref::getTensorTypeFromMemRefType(type));
  SmallVector<Value> extents;
  for (auto [dim, extent] : llvm::enumerate(type.getShape()))
    if (ShapedType::isDynamic(extent))
      extents.push_back(tensor::DimOp::create(builder, loc, argument, dim));
  Value buffer =
      memref::AllocOp::create(builder, loc, denseTypeOf(type), extents);
  bufferization::MaterializeInDestinationOp::create(
      builder, loc, Type(), argument, buffer, /*restrict=*/false,
      /*writable=*/true);
  Value view = builder.createOrFold<memref::CastOp>(loc, type, buffer);
  for (OpOperand *use : uses)
    use->set(view);
  return buffer;
}

/// What a callee writes shows only once it is inlined. Upstream inlines no
/// affine op into a branch or a loop of scf, so such callees lose theirs.
static LogicalResult inlineCalls(ModuleOp module) {
  auto inliner = PassManager::on<ModuleOp>(module.getContext());
  inliner.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  auto lowering = PassManager::on<func::FuncOp>(module.getContext());
  lowering.addPass(createLowerAffinePass());
  if (failed(inliner.run(module)))
    return failure();
  auto left = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPrivate() && !function.isExternal();
      });
  for (func::FuncOp function : left)
    if (failed(lowering.run(function)))
      return failure();
  return left.empty() ? success() : inliner.run(module);
}

LogicalResult refold::engine::passBuffersAsTensors(func::FuncOp entry) {
  auto isBuffer = llvm::IsaPred<MemRefType>;
  if (llvm::none_of(entry.getArgumentTypes(), isBuffer) &&
      llvm::none_of(entry.getResultTypes(), isBuffer))
    return success();
  MLIRContext *context = entry.getContext();
  context->loadDialect<bufferization::BufferizationDialect,
                       memref::MemRefDialect, tensor::TensorDialect>();
  if (failed(inlineCalls(entry->getParentOfType<ModuleOp>())))
    return failure();

  auto arguments =
      llvm::filter_to_vector(entry.getArguments(), [&](Value argument) {
        return isBuffer(argument.getType());
      });
  for (BlockArgument argument : arguments) {
    auto type = cast<MemRefType>(argument.getType());
    if (type != denseTypeOf(type) &&
        !memref::CastOp::areCastCompatible(denseTypeOf(type), type))
      return entry.emitError()
             << "input " << argument.getArgNumber() << " has type " << type
             << ", which a dense array in plain memory does not fit";
    entry.setArgAttr(argument.getArgNumber(), "llvm.noalias",
                     UnitAttr::get(context));
  }
  auto isWritten = llvm::map_to_vector(arguments, [&](Value argument) {
    return llvm::any_of(entry.getOps(),
                        [&](Operation &op) { return mayWrite(&op, argument); });
  });

  auto builder = OpBuilder::atBlockBegin(&entry.front());
  SmallVector<Value> outputs;
  for (auto [argument, isOutput] : llvm::zip(arguments, isWritten)) {
    Value buffer = copyIn(builder, argument);
    if (isOutput)
      outputs.push_back(buffer);
  }
  SmallVector<Type> results(entry.getResultTypes());
  llvm::append_range(results, ValueRange(outputs).getTypes());
  for (Type &type : results)
    if (isBuffer(type))
      type = memref::getTensorTypeFromMemRefType(type);
  for (auto exit : entry.getOps<func::ReturnOp>()) {
    builder.setInsertionPoint(exit);
    exit.getOperandsMutable().append(outputs);
    for (auto [result, type] : llvm::zip(exit->getOpOperands(), results))
      if (isBuffer(result.get().getType()))
        result.set(bufferization::ToTensorOp::create(
            builder, exit.getLoc(), type, result.get(), /*restrict=*/true));
  }
  auto weights = llvm::filter_to_vector(
      entry.getArguments(), [](Value x) { return isMarked(x, weightName); });
  entry.removeArgAttrsAttr();
  for (BlockArgument weight : weights)
    entry.setArgAttr(weight.getArgNumber(), weightName, UnitAttr::get(context));
  entry.removeResAttrsAttr();
  entry.setFunctionType(
      builder.getFunctionType(entry.front().getArgumentTypes(), results));
  return success();
}
