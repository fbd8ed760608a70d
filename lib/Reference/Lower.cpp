//===- Lower.cpp - Lowering to the LLVM dialect with upstream's passes ----===//

#include "Steps.h"
#include "refold/Support/Vectors.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

/// Inlining also canonicalizes, which removes the rank-0 tensors that JAX puts
/// in the bodies of reductions.
constexpr StringLiteral simplify =
    "convert-elementwise-to-linalg, inline, symbol-dce, lower-affine,"
    "canonicalize";

/// Equal `tensor.empty` ops are not merged, so that each buffer dies early.
constexpr StringLiteral bufferize =
    "empty-tensor-to-alloc-tensor,"
    "one-shot-bufferize{bufferize-function-boundaries "
    "allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map}";

constexpr StringLiteral checkAndFree =
    "generate-runtime-verification{verbose-level=0},"
    "buffer-deallocation-pipeline,"
    "convert-bufferization-to-memref,"
    "func.func(optimize-allocation-liveness)";

/// Upstream would call an `rsqrt` that the C library does not have.
constexpr StringLiteral toLoops =
    "convert-linalg-to-loops, scf-forall-to-for, expand-strided-metadata,"
    "lower-affine, convert-complex-to-standard,"
    "math-expand-ops{ops=rsqrt}";

constexpr StringLiteral toLlvm =
    "convert-math-to-funcs, arith-expand, convert-scf-to-cf,"
    "finalize-memref-to-llvm{use-generic-functions}, convert-to-llvm,"
    "reconcile-unrealized-casts";

static LogicalResult runPasses(ModuleOp module, StringRef pipeline) {
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  if (failed(parsePassPipeline(pipeline, pm)))
    return failure();
  return pm.run(module);
}

/// Canonicalization would turn each load from a `to_buffer` into a read of the
/// tensor, whatever has been stored since. So the buffer becomes a copy.
static void detachBuffer(bufferization::ToBufferOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getTensor().getType());
  if (!type)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value copy = memref::AllocOp::create(
      b, tensor::getMixedSizes(b, b.getLoc(), op.getTensor()),
      type.getElementType());
  bufferization::MaterializeInDestinationOp::create(
      b, Type(), op.getTensor(), copy, /*restrict=*/false, /*writable=*/true);
  op.replaceAllUsesWith(b.createOrFold<memref::CastOp>(op.getType(), copy));
  op.erase();
}

/// A promise that two tensors are equal computes nothing.
static void dropAssumption(Operation *op) {
  if (op->getName().getStringRef() == "refold.assume_equal")
    op->erase();
}

/// Upstream's check of an expansion divides by its static extents.
static void dropEmptyExpansion(tensor::ExpandShapeOp op) {
  if (llvm::is_contained(op.getType().getShape(), 0))
    IRRewriter(op).replaceOpWithNewOp<tensor::EmptyOp>(op, op.getType(),
                                                       op.getOutputShape());
}

/// Upstream would insert the source as a slice, which may not be empty.
static void dropEmptyPadding(tensor::PadOp op) {
  IRRewriter rewriter(op);
  ReifiedRankedShapedTypeDims shapes;
  if (!llvm::is_contained(op.getSourceType().getShape(), 0) ||
      failed(reifyResultShapes(rewriter, op, shapes)))
    return;
  SmallVector<Value> extents;
  for (auto [dim, extent] : llvm::enumerate(shapes[0]))
    if (op.getType().isDynamicDim(dim))
      extents.push_back(
          getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), extent));
  auto filled =
      tensor::GenerateOp::create(rewriter, op.getLoc(), op.getType(), extents);
  filled.getBody().takeBody(op.getRegion());
  rewriter.replaceOp(op, filled);
}

/// Upstream takes a result with dynamic strides to be dense.
static void copyResults(func::ReturnOp op) {
  OpBuilder builder(op);
  for (OpOperand &result : op->getOpOperands())
    if (auto type = dyn_cast<RankedTensorType>(result.get().getType());
        type && !result.get().getDefiningOp<linalg::LinalgOp>())
      result.set(bufferization::AllocTensorOp::create(
          builder, op.getLoc(), type, ValueRange(), result.get()));
}

/// Drops the source's deallocations, since upstream's pipeline adds its own.
/// Moves stack buffers to the heap, because they could overflow the stack.
static void adoptBuffers(ModuleOp module) {
  module.walk([](memref::DeallocOp free) { free.erase(); });
  module.walk([](memref::AllocaOp op) {
    IRRewriter rewriter(op);
    if (op->getNumOperands() == 0)
      rewriter.setInsertionPointToStart(
          &op->getParentOfType<func::FuncOp>().front());
    rewriter.replaceOpWithNewOp<memref::AllocOp>(
        op, op.getType(), op.getDynamicSizes(), op.getSymbolOperands(),
        op.getAlignmentAttr());
  });
}

/// A strided `memref.copy` would call MLIR's runner library.
static void expandCopies(ModuleOp module) {
  module.walk([](memref::CopyOp copy) {
    OpBuilder builder(copy);
    linalg::makeMemRefCopyOp(builder, copy.getLoc(), copy.getSource(),
                             copy.getTarget());
    copy.erase();
  });
}

/// Goes before the lowering to LLVM, which spells `expm1` and `log1p` naively.
/// Upstream's pass would fail on the ops that libm lacks.
static LogicalResult callLibm(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  return applyPatternsGreedily(module, std::move(patterns));
}

/// Names the op that was not lowered. Translation would blame a cast near it.
static LogicalResult checkIsLowered(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) -> WalkResult {
    if (isa_and_present<LLVM::LLVMDialect, BuiltinDialect>(op->getDialect()))
      return success();
    return op->emitOpError("is not supported by the reference evaluator");
  });
  return failure(walk.wasInterrupted());
}

FailureOr<std::vector<std::string>> refold::reference::lower(ModuleOp module) {
  module.walk(detachBuffer);
  if (failed(runPasses(module, simplify)))
    return failure();
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isExternal())
      return function.emitError()
             << "'" << function.getSymName() << "' is called but has no body";
  orderLoops(module);
  module.walk(dropEmptyExpansion);
  module.walk(dropEmptyPadding);
  module.walk(dropAssumption);
  module.walk(copyResults);
  adoptBuffers(module);
  if (failed(runPasses(module, bufferize)) ||
      failed(lowerVectors(module, /*keepsRows=*/false)) ||
      failed(runPasses(module, checkAndFree)))
    return failure();
  expandCopies(module);
  addGuards(module);
  // Canonicalization has put some vectors of several dimensions together again.
  if (failed(runPasses(module, toLoops)) || failed(callLibm(module)) ||
      failed(lowerVectors(module, /*keepsRows=*/false)))
    return failure();
  std::vector<std::string> complaints = lowerAssertions(module);
  if (failed(lowerScalars(module)) || failed(runPasses(module, toLlvm)) ||
      failed(checkIsLowered(module)))
    return failure();
  return complaints;
}
