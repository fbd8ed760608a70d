//===- LinalgToStage.cpp - Structured ops as stages -----------------------===//

#include "Import.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "refold/Conversion/Terms.h"

using namespace refold;

/// Sums and products of f16 and bf16 run in f32, with exact products as terms.
/// So do extremes of 8 bits, which may have no infinity to start from.
static void widenAccumulators(Stage &stage) {
  ExprPool &pool = *stage.pool;
  Type wide = Float32Type::get(pool.getContext());
  unsigned count = stage.accumulators.size();
  auto isSimple = [&](unsigned n) { return combinerOf(stage, n).has_value(); };
  if (!llvm::all_of(llvm::seq(count), isSimple))
    return;
  for (auto [number, accumulator] : llvm::enumerate(stage.accumulators)) {
    auto &[init, term, combine] = accumulator;
    Type narrow = init->type;
    if (!isa<FloatType>(narrow) ||
        narrow.getIntOrFloatBitWidth() >=
            (combinerOf(stage, number)->rounds ? 32 : 16))
      continue;
    init = convert(init, wide);
    term = term->is<arith::MulFOp>() && combinerOf(stage, number)->rounds
               ? pool.apply<arith::MulFOp>({convert(term->operands[0], wide),
                                            convert(term->operands[1], wide)})
               : convert(term, wide);
    Expr total = pool.argument(number, wide);
    combine = pool.apply(*combine->name, wide,
                         {total, pool.argument(count + number, wide)});
    stage.outputs[number].value = convert(total, narrow);
  }
}

/// The loops of `op` that index its results, in the first result's order. Fails
/// unless every result has each of them once, and otherwise only unit extents.
static FailureOr<SmallVector<unsigned>> findParallelLoops(linalg::LinalgOp op) {
  std::optional<SmallVector<unsigned>> first;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return failure();
    SmallVector<unsigned> loops;
    for (auto [index, extent] :
         llvm::zip(map.getResults(), op.getShape(&init))) {
      if (asAxis(index))
        loops.push_back(*asAxis(index));
      else if (extent != 1)
        return failure();
    }
    if (first && !std::ranges::is_permutation(*first, loops))
      return failure();
    first = first.value_or(loops);
  }
  if (!first)
    return failure();
  return *first;
}

/// The extent of each loop, which all operands must agree on.
static SmallVector<OpFoldResult> createExtents(OpBuilder &builder,
                                               linalg::LinalgOp op) {
  SmallVector<OpFoldResult> extents(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      if (!asAxis(index))
        continue;
      OpFoldResult extent = extentOf(builder, operand.get(), dim);
      OpFoldResult &known = extents[*asAxis(index)];
      if (known)
        assertEqual(builder, op.getLoc(), known, extent);
      if (!known || isa<Attribute>(extent))
        known = extent;
    }
  return extents;
}

/// Makes `body` yield the conditions of its assertions after its results, and
/// returns their messages.
static SmallVector<StringRef> yieldAssertions(RewriterBase &rewriter,
                                              Block &body) {
  SmallVector<StringRef> messages;
  Operation *yield = body.getTerminator();
  for (auto op : llvm::make_early_inc_range(body.getOps<cf::AssertOp>())) {
    messages.push_back(op.getMsg());
    yield->insertOperands(yield->getNumOperands(), op.getArg());
    rewriter.eraseOp(op);
  }
  return messages;
}

namespace {
struct ConvertStructured : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::LinalgOp op,
                                PatternRewriter &rewriter) const override {
    auto isScalar = [](Type type) {
      return type.isSignlessIntOrIndexOrFloat();
    };
    Block &body = *op.getBlock();
    if (!op.hasPureTensorSemantics() || op.getNumLoops() > maxAxes ||
        llvm::any_of(op->getOperandTypes(), [](Type type) {
          auto tensor = dyn_cast<RankedTensorType>(type);
          return tensor && tensor.getEncoding();
        }))
      return rewriter.notifyMatchFailure(op, "it is not on plain tensors");
    if (!llvm::all_of(body.getArgumentTypes(), isScalar) ||
        !llvm::all_of(body.without_terminator(), [&](Operation &inner) {
          // In a reduction, an assertion might test the running total.
          if (isa<cf::AssertOp>(inner))
            return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
              return op.getMatchingIndexingMap(&init).isPermutation();
            });
          return isScalarOp(&inner) && !isa<memref::LoadOp>(inner);
        }))
      return rewriter.notifyMatchFailure(op, "its body is not scalar");
    FailureOr<SmallVector<unsigned>> order = findParallelLoops(op);
    if (failed(order))
      return rewriter.notifyMatchFailure(op, "it scatters its results");

    // Parallel axes come first.
    ExprPool pool(getContext());
    Stage stage(pool, op.getLoc());
    unsigned parallel = order->size();
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      if (!llvm::is_contained(*order, loop))
        order->push_back(loop);
    SmallVector<OpFoldResult> extents = createExtents(rewriter, op);
    Exprs loops(order->size());
    for (auto [axis, loop] : llvm::enumerate(*order)) {
      stage.axes.push_back({extents[loop], axis >= parallel});
      loops[loop] = pool.index(pool.axis(axis));
    }

    Exprs arguments, inits;
    for (OpOperand &operand : op->getOpOperands()) {
      Exprs indices;
      for (AffineExpr index : op.getMatchingIndexingMap(&operand).getResults())
        indices.push_back(pool.affine(index, loops, {}));
      Expr value = op.isScalar(&operand) ? pool.outside(operand.get())
                                         : pool.gather(operand.get(), indices);
      if (op.isDpsInit(&operand)) {
        Expr total = pool.argument(inits.size(), value->type);
        stage.outputs.push_back({total, value->indices});
        inits.push_back(value);
        value = stage.reductionAxes() ? total : value;
      }
      arguments.push_back(value);
    }
    // linalg.map has no argument for its init.
    arguments.truncate(body.getNumArguments());
    DenseMap<Value, Expr> indices;
    for (auto index : body.getOps<linalg::IndexOp>())
      indices[index] = loops[index.getDim()];
    SmallVector<StringRef> messages = yieldAssertions(rewriter, body);
    Exprs results = liftBody(pool, body, arguments, indices);
    for (auto [condition, message] :
         llvm::zip_equal(llvm::drop_begin(results, inits.size()), messages))
      assertEverywhere(rewriter, stage, condition, message);
    results.truncate(inits.size());

    if (stage.reductionAxes()) {
      separateTerms(stage, inits, results);
      widenAccumulators(stage);
    } else {
      for (auto [output, value] : llvm::zip_equal(stage.outputs, results))
        output.value = value;
    }
    assertInBounds(rewriter, stage);
    stage.replace(rewriter, op);
    return success();
  }
};

/// linalg.softmax  ->  its structured ops
struct DecomposeAggregate
    : OpInterfaceRewritePattern<linalg::AggregatedOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::AggregatedOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (op->getNumResults() == 0)
      return rewriter.notifyMatchFailure(op, "it is not on tensors");
    FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
    if (failed(results))
      return failure();
    replaceWithCasts(rewriter, op, *results);
    return success();
  }
};
} // namespace

void refold::populateLinalgToStagePatterns(RewritePatternSet &patterns) {
  patterns.add<ConvertStructured, DecomposeAggregate>(patterns.getContext());
  patterns.add(+[](linalg::PackOp op, PatternRewriter &rewriter) {
    return LogicalResult(linalg::lowerPack(rewriter, op));
  });
  patterns.add(+[](linalg::UnPackOp op, PatternRewriter &rewriter) {
    return LogicalResult(linalg::lowerUnPack(rewriter, op));
  });
}
