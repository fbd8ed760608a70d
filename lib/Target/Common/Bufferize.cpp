//===- Bufferize.cpp - refold-bufferize -----------------------------------===//

#include "mlir/Dialect/Bufferization/Transforms/Bufferize.h"
#include "Overwrites.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "refold/Dialect/Refold/Bufferization.h"
#include "refold/Dialect/Refold/Preparation.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/Stage.h"
#include "refold/Target/Common/MemoryPlan.h"

#define GEN_PASS_DEF_BUFFERIZEPASS
#include "refold/Target/Common/Passes.h"

using namespace refold;

static bool isPlain(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  return type && type.getElementType().isSignlessIntOrIndexOrFloat();
}

/// A dense buffer with the shape of `buffer`. That of a reshape comes from its
/// source, so that it is known before any buffer exists.
static Value allocateLike(RewriterBase &rewriter, Value buffer) {
  Operation *reshape = buffer.getDefiningOp();
  if (!isa_and_nonnull<memref::CollapseShapeOp, memref::ExpandShapeOp>(
          reshape) ||
      !findResultBuffer(buffer))
    return memref::AllocOp::create(rewriter, buffer.getLoc(),
                                   extentsOf(rewriter, buffer),
                                   getElementTypeOrSelf(buffer));
  Value source = reshape->getOperand(0), own = allocateLike(rewriter, source);
  own = rewriter.createOrFold<memref::CastOp>(buffer.getLoc(), source.getType(),
                                              own);
  Operation *view = rewriter.clone(*reshape);
  view->setOperand(0, own);
  return view->getResult(0);
}

/// Copies each result that is not a dense buffer of its own.
static void separateResults(RewriterBase &rewriter, func::ReturnOp op) {
  llvm::SmallPtrSet<Operation *, 4> taken;
  rewriter.setInsertionPoint(op);
  for (OpOperand &result : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(result.get().getType());
    memref::AllocOp own = findResultBuffer(result.get());
    // The caller will give this buffer, with any alignment.
    if (own)
      own.removeAlignmentAttr();
    if (!type || (own && taken.insert(own).second))
      continue;
    Value from = result.get();
    if (auto cast = from.getDefiningOp<memref::CastOp>();
        cast && cast.getSource().getType().hasRank())
      from = cast.getSource();
    Value to = allocateLike(rewriter, from);
    createCopy(rewriter, op.getLoc(), from, to);
    result.set(rewriter.createOrFold<memref::CastOp>(op.getLoc(), type, to));
  }
}

/// A buffer has no sign. Front ends give one only to the types of a signature.
static void dropSigns(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](IntegerType type) {
    return IntegerType::get(type.getContext(), type.getWidth());
  });
  for (auto function : module.getOps<func::FuncOp>()) {
    function.setType(replacer.replace(function.getFunctionType()));
    replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/false,
                                          /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
  }
  module.walk([](UnrealizedConversionCastOp op) {
    if (op.getOperandTypes() != op.getResultTypes())
      return;
    op.replaceAllUsesWith(op.getInputs());
    op.erase();
  });
}

/// One-shot bufferization takes a linalg op that does not read its init to
/// overwrite all of it. One that writes only a diagonal needs its own copy.
static void keepUnwrittenElements(linalg::LinalgOp op) {
  OpBuilder builder(op);
  for (OpOperand &init : op.getDpsInitsMutable())
    if (auto type = dyn_cast<RankedTensorType>(init.get().getType());
        type && !op.payloadUsesValueFromOperand(&init) &&
        !op.getMatchingIndexingMap(&init).isPermutation())
      init.set(bufferization::AllocTensorOp::create(builder, op.getLoc(), type,
                                                    ValueRange(), init.get()));
}

/// CSE merges a task's empty tensor with an equal one outside its loop. All the
/// tasks would then write to one buffer, so each use gets its own again.
static void keepScratchPrivate(tensor::EmptyOp op) {
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    auto task = use.getOwner()->getParentOfType<LoopOp>();
    while (task && !task.getParallel())
      task = task->getParentOfType<LoopOp>();
    if (task && !task->isAncestor(op))
      use.set(OpBuilder(use.getOwner()).clone(*op)->getResult(0));
  }
}

/// The memory plan places the source's own buffers too, so none of them fills
/// the stack or is freed. Its copies become stages.
static void adoptBuffers(Operation *op) {
  IRRewriter rewriter(op);
  if (auto stack = dyn_cast<memref::AllocaOp>(op))
    rewriter.replaceOpWithNewOp<memref::AllocOp>(
        op, stack.getType(), stack.getDynamicSizes(), stack.getSymbolOperands(),
        stack.getAlignmentAttr());
  else if (isa<memref::DeallocOp>(op))
    rewriter.eraseOp(op);
  else if (auto copy = dyn_cast<memref::CopyOp>(op);
           copy && isPlain(copy.getSource()) && isPlain(copy.getTarget())) {
    createCopy(rewriter, op->getLoc(), copy.getSource(), copy.getTarget());
    rewriter.eraseOp(op);
  }
}

/// One-shot bufferization would not say which op it is, or what to do.
static WalkResult checkBufferizable(Operation *op) {
  auto isTensor = llvm::IsaPred<TensorType>;
  if (isa<bufferization::BufferizableOpInterface>(op) ||
      op->hasTrait<OpTrait::IsTerminator>() || isOpTriviallyDead(op) ||
      (llvm::none_of(op->getOperandTypes(), isTensor) &&
       llvm::none_of(op->getResultTypes(), isTensor)))
    return WalkResult::advance();
  return op->emitOpError("cannot be compiled; lower it to linalg first");
}

namespace {
struct Bufferize : refold::impl::BufferizePassBase<Bufferize> {
  void runOnOperation() override {
    using namespace bufferization;
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    for (auto function : module.getOps<func::FuncOp>())
      Preparation::detach(function);
    dropAssumptions(module);
    module.walk([&](GroupOp group) { group.dissolve(rewriter); });
    dropSigns(module);
    if (module.walk(checkBufferizable).wasInterrupted())
      return signalPassFailure();
    module.walk(keepUnwrittenElements);
    module.walk(keepScratchPrivate);
    module.walk(adoptBuffers);
    for (auto function : module.getOps<func::FuncOp>())
      for (BlockArgument argument : function.getArguments())
        if (isa<TensorType>(argument.getType()))
          function.setArgAttr(argument.getArgNumber(),
                              BufferizationDialect::kWritableAttrName,
                              BoolAttr::get(&getContext(), false));

    OneShotBufferizationOptions options;
    options.bufferizeFunctionBoundaries = true;
    options.allowReturnAllocsFromLoops = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);
    options.memCpyFn = [](OpBuilder &builder, Location loc, Value from,
                          Value to) {
      if (isPlain(from))
        createCopy(builder, loc, from, to);
      else
        memref::CopyOp::create(builder, loc, from, to);
      return success();
    };
    BufferizationState state;
    OpPassManager tidy(ModuleOp::getOperationName());
    tidy.addPass(createCanonicalizerPass());
    tidy.addPass(createCSEPass());
    if (failed(runOneShotModuleBufferize(module, options, state)) ||
        failed(runPipeline(tidy, module)))
      return signalPassFailure();

    SmallVector<Overwrite> overwrites;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (!hasOverwrites(function))
        continue;
      function.walk([&](func::ReturnOp op) { separateResults(rewriter, op); });
      if (failed(shareBuffers(rewriter, function, overwrites)))
        return signalPassFailure();
    }

    // Forwarding rebuilds only ops above the copy, which have been seen.
    module.walk([&](StageOp op) { forwardDestination(rewriter, op); });
    module.walk([&](func::ReturnOp op) { separateResults(rewriter, op); });
    for (Overwrite overwrite : overwrites)
      copyUnlessShared(rewriter, overwrite);
  }
};
} // namespace
