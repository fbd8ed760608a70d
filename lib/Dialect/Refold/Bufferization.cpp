//===- Bufferization.cpp - The ops under one-shot bufferization -----------===//

#include "refold/Dialect/Refold/Bufferization.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Dialect/Refold/Stage.h"

using namespace refold;
using namespace mlir::bufferization;

void refold::createCopy(OpBuilder &builder, Location loc, Value from,
                        Value to) {
  ExprPool pool(builder.getContext());
  Stage copy = stageLike(builder, pool, loc, to);
  copy.outputs[0].value = pool.read(from, copy.identity());
  copy.outputs[0].buffer = to;
  copy.build(builder);
}

/// `offset` in terms of what it is computed from, so that it can be compared
/// with the indices of reads.
static AffineExpr spellOut(ExprPool &pool, OpFoldResult offset) {
  auto value = dyn_cast<Value>(offset);
  Operation *op = value ? value.getDefiningOp() : nullptr;
  Expr index =
      isa_and_nonnull<affine::AffineApplyOp>(op)
          ? liftOp(pool, op,
                   [&](Value x) { return pool.index(spellOut(pool, x)); })
          : nullptr;
  return index && index->kind == ExprKind::Index ? index->indices[0]
                                                 : pool.symbol(offset);
}

/// Replaces each tensor operand of `op` with its buffer.
static LogicalResult useBuffers(RewriterBase &rewriter, Operation *op,
                                const BufferizationOptions &options,
                                BufferizationState &state) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<TensorType>(operand.get().getType()))
      continue;
    FailureOr<Value> buffer =
        getBuffer(rewriter, operand.get(), options, state);
    if (failed(buffer))
      return failure();
    operand.set(*buffer);
  }
  return success();
}

namespace {
/// An op that only reads its operands, unless `Model` says more.
template <typename Model, typename OpT>
struct Reader : BufferizableOpInterface::ExternalModel<Model, OpT> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }
  AliasingValueList getAliasingValues(Operation *, OpOperand &,
                                      const AnalysisState &) const {
    return {};
  }
};

struct StageModel : Reader<StageModel, StageOp> {
  bool bufferizesToAllocation(Operation *, Value) const { return true; }

  FailureOr<BufferLikeType> getBufferType(Operation *, Value value,
                                          const BufferizationOptions &,
                                          const BufferizationState &,
                                          SmallVector<Value> &) const {
    return cast<BufferLikeType>(getMemRefTypeWithStaticIdentityLayout(
        cast<TensorType>(value.getType())));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    if (failed(useBuffers(rewriter, op, options, state)))
      return failure();
    if (op->getNumResults() == 0)
      return success();
    SmallVector<Value> buffers;
    for (Value result : op->getResults()) {
      auto type = cast<RankedTensorType>(result.getType());
      SmallVector<Value> extents;
      for (auto [dim, extent] : llvm::enumerate(type.getShape()))
        if (ShapedType::isDynamic(extent))
          extents.push_back(getValueOrCreateConstantIndexOp(
              rewriter, op->getLoc(), extentOf(rewriter, result, dim)));
      buffers.push_back(memref::AllocOp::create(
          rewriter, op->getLoc(),
          MemRefType::get(type.getShape(), type.getElementType()), extents));
    }
    ExprPool pool(op->getContext());
    Stage stage(pool, cast<StageOp>(op));
    for (auto [output, buffer] : llvm::zip_equal(stage.outputs, buffers))
      output.buffer = buffer;
    stage.build(rewriter);
    replaceOpWithBufferizedValues(rewriter, op, buffers);
    return success();
  }
};

struct AccumulateModel : Reader<AccumulateModel, AccumulateOp> {
  bool bufferizesToMemoryWrite(Operation *op, OpOperand &operand,
                               const AnalysisState &) const {
    return operand == cast<AccumulateOp>(op).getDestMutable();
  }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &state) const {
    if (!bufferizesToMemoryWrite(op, operand, state))
      return {};
    return {{op->getResult(0), BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto accumulate = cast<AccumulateOp>(op);
    if (failed(useBuffers(rewriter, op, options, state)))
      return failure();
    Value from = op->getOperand(0), to = op->getOperand(1);
    ExprPool pool(op->getContext());
    Stage stage = stageLike(rewriter, pool, op->getLoc(), from);
    Indices indices;
    for (OpFoldResult offset : accumulate.getOffsets())
      indices.push_back(spellOut(pool, offset));
    for (auto [index, axis] :
         llvm::zip(llvm::reverse(indices),
                   llvm::to_vector(llvm::reverse(stage.identity()))))
      index = index + axis;
    Expr value = pool.read(from, stage.identity());
    if (!accumulate.getCombine().empty())
      value = liftBody(pool, accumulate.getCombine().front(),
                       {pool.read(to, indices), value})[0];
    stage.outputs[0] = {value, indices, to};
    stage.build(rewriter);
    replaceOpWithBufferizedValues(rewriter, op, to);
    return success();
  }
};

struct LoopModel : Reader<LoopModel, LoopOp> {
  static OpOperand &initOf(LoopOp loop, Value value) {
    if (auto result = dyn_cast<OpResult>(value))
      return loop.getInitsMutable()[result.getResultNumber()];
    return loop.getInitsMutable()[llvm::find(loop.getCarried(), value) -
                                  loop.getCarried().begin()];
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return true;
  }
  bool isWritable(Operation *, Value, const AnalysisState &) const {
    return true;
  }
  bool isRepetitiveRegion(Operation *, unsigned) const { return true; }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &) const {
    unsigned first = cast<LoopOp>(op).getInits().getBeginOperandIndex();
    return {{op->getResult(operand.getOperandNumber() - first),
             BufferRelation::Equivalent}};
  }

  LogicalResult verifyAnalysis(Operation *op, const AnalysisState &) const {
    if (!cast<LoopOp>(op).getMerge().empty())
      return op->emitOpError("must be scheduled before it is bufferized");
    return success();
  }

  FailureOr<BufferLikeType> getBufferType(Operation *op, Value value,
                                          const BufferizationOptions &options,
                                          const BufferizationState &state,
                                          SmallVector<Value> &stack) const {
    return bufferization::getBufferType(initOf(cast<LoopOp>(op), value).get(),
                                        options, state, stack);
  }

  // The body is bufferized already, and its terminator yields memrefs.
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto loop = cast<LoopOp>(op);
    Location loc = op->getLoc();
    if (failed(useBuffers(rewriter, op, options, state)))
      return failure();
    SmallVector<Value> buffers =
        op->getOperands().take_back(op->getNumResults());
    auto replacement =
        LoopOp::create(rewriter, loc, loop.getExtents(), loop.getSteps(),
                       loop.getParallel(), ValueRange());
    SmallVector<Value> arguments(replacement.getBody()->getArguments());
    for (auto [buffer, type] : llvm::zip(buffers, op->getResultTypes()))
      arguments.push_back(ToTensorOp::create(rewriter, loc, type, buffer));
    rewriter.mergeBlocks(loop.getBody(), replacement.getBody(), arguments);

    YieldOp yield = replacement.getYield();
    rewriter.setInsertionPoint(yield);
    SmallVector<std::pair<Value, Value>> copies;
    for (auto [next, buffer] : llvm::zip_equal(yield.getValues(), buffers)) {
      auto view = next.getDefiningOp<ToBufferOp>();
      if (view && view.getTensor().getDefiningOp<ToTensorOp>() &&
          view.getTensor().getDefiningOp<ToTensorOp>().getBuffer() == buffer)
        continue;
      // Anything but a new buffer may be a state that is about to be
      // overwritten.
      Value from = next;
      if (!from.getDefiningOp<memref::AllocOp>()) {
        from = memref::AllocOp::create(rewriter, loc, extentsOf(rewriter, next),
                                       getElementTypeOrSelf(next));
        createCopy(rewriter, loc, next, from);
      }
      copies.emplace_back(from, buffer);
    }
    for (auto [from, to] : copies)
      createCopy(rewriter, loc, from, to);
    rewriter.modifyOpInPlace(yield, [&] { yield.getValuesMutable().clear(); });
    replaceOpWithBufferizedValues(rewriter, op, buffers);
    return success();
  }
};

struct YieldModel : Reader<YieldModel, YieldOp> {
  bool mustBufferizeInPlace(Operation *, OpOperand &,
                            const AnalysisState &) const {
    return true;
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    return useBuffers(rewriter, op, options, state);
  }
};
} // namespace

void refold::registerBufferizationModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, RefoldDialect *) {
    StageOp::attachInterface<StageModel>(*context);
    AccumulateOp::attachInterface<AccumulateModel>(*context);
    LoopOp::attachInterface<LoopModel>(*context);
    YieldOp::attachInterface<YieldModel>(*context);
  });
}
