//===- StageOperands.cpp - refold-gpu-stage-operands ----------------------===//

#include "Alignment.h"
#include "Kernel.h"
#include "Model.h"
#include "RunningSums.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"

#define GEN_PASS_DEF_GPUSTAGEOPERANDSPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

/// The outermost reads and gathers of global memory that the terms reuse.
static Exprs findOperands(LoopOp kernel, const Stage &stage) {
  llvm::SetVector<Expr> operands;
  for (Expr term : stage.terms())
    replace(term, [&](Expr part) -> Expr {
      if (!part->isRead() && part->kind != ExprKind::Gather)
        return nullptr;
      if (!isLocalTo(kernel, part->source) &&
          (part->axes & stage.reductionAxes()) &&
          (stage.parallelAxes() & ~part->axes))
        operands.insert(part);
      return part;
    });
  return llvm::to_vector<2>(operands);
}

static double bytesIn(const Stage &stage, ArrayRef<Expr> operands) {
  double total = 0;
  for (Expr operand : operands) {
    double bytes = bytesOf(operand->type);
    for (auto [axis, own] : llvm::enumerate(stage.axes))
      if (operand->uses(axis))
        bytes *= boundOf(own.extent)
                     ? llvm::bit_ceil<uint64_t>(estimate(own.extent))
                     : HUGE_VAL;
    total += bytes;
  }
  return total;
}

/// Moves the reduction into a loop over blocks of one axis, and over single
/// indices of the others. Returns the stage of one block.
static StageOp cutTerms(RewriterBase &rewriter, StageOp op, Stage stage,
                        int64_t length) {
  ExprPool &pool = *stage.pool;
  Indices terms = stage.indicesOf(stage.reductionAxes());
  auto extentOf = [&](AffineExpr axis) {
    return stage.axes[*asAxis(axis)].extent;
  };
  if (mayReorder(stage))
    std::swap(
        terms.back(),
        *llvm::find(terms, pool.axis(longestOf(stage, stage.reductionAxes()))));
  SmallVector<int64_t> steps(terms.size(), 1);
  steps.back() = length;

  rewriter.setInsertionPoint(op);
  auto loop = LoopOp::create(
      rewriter, stage.loc, llvm::map_to_vector(terms, extentOf), steps,
      /*parallel=*/false, llvm::map_to_vector(stage.inits(), [&](Expr init) {
        return stage.createState(rewriter, init);
      }));
  Stage block = stage;
  Indices moved = stage.identity(),
          rows = stage.indicesOf(stage.parallelAxes());
  for (auto [dim, axis] : llvm::enumerate(terms)) {
    block.axes[*asAxis(axis)].extent = loop.getSize(dim);
    moved[*asAxis(axis)] = axis + pool.symbol(loop.getOffset(dim));
  }
  block.outputs.clear();
  Exprs totals;
  bool restarts = restartsEachBlock(stage) &&
                  volumeOf(stage, stage.reductionAxes()) > mostWholeTerms;
  for (auto [number, accumulator] : llvm::enumerate(block.accumulators)) {
    Expr state = pool.read(loop.getCarried()[number], rows),
         total = pool.argument(number, state->type);
    accumulator.init = restarts ? identityOf(stage, number) : state;
    accumulator.term = substitute(accumulator.term, moved);
    block.outputs.push_back(
        {restarts ? bind(accumulator.combine, {state, total}) : total, rows});
    totals.push_back(pool.read(loop.getResult(number), rows));
  }
  rewriter.setInsertionPointToEnd(loop.getBody());
  StageOp inner = block.build(rewriter);
  YieldOp::create(rewriter, stage.loc, inner.getResults());

  for (Output &output : stage.outputs)
    output.value = bind(output.value, totals);
  stage.replace(rewriter, op);
  return inner;
}

/// Creates a copy of `operand` whose dimensions follow those of its source, so
/// that two stages can share it. Returns the read of it.
static Expr createCopy(RewriterBase &rewriter, LoopOp kernel,
                       const Stage &stage, Expr operand) {
  ExprPool &pool = *stage.pool;
  Indices order = stage.indicesOf(operand->axes);
  auto position = [&](AffineExpr axis) {
    int64_t last = 0;
    for (int64_t dim :
         llvm::seq(cast<ShapedType>(operand->source.getType()).getRank()))
      if (AffineExpr index = indexOf(operand, dim);
          index && index.isFunctionOfDim(*asAxis(axis)))
        last = dim;
    return std::tuple(last, findFastAxis(stage, operand) == asAxis(axis),
                      *asAxis(axis));
  };
  llvm::sort(order, [&](AffineExpr left, AffineExpr right) {
    return position(left) < position(right);
  });
  Indices renumbered = stage.identity();
  SmallVector<OpFoldResult> extents;
  for (AffineExpr axis : order) {
    renumbered[*asAxis(axis)] = pool.axis(extents.size());
    extents.push_back(stage.axes[*asAxis(axis)].extent);
  }
  Stage copy = stageOver(pool, stage.loc, extents);
  copy.outputs[0].value = substitute(operand, renumbered);
  StageOp op = copy.build(rewriter);

  // What a loop does not move is copied once, before it.
  while (isa<LoopOp>(op->getParentOp()) && op->getParentOp() != kernel &&
         areValuesDefinedAbove(inputsOf(op), *op->getParentRegion()))
    rewriter.moveOpBefore(op, op->getParentOp());
  StageOp first =
      *llvm::find_if(op->getBlock()->getOps<StageOp>(), [&](StageOp other) {
        return OperationEquivalence::isEquivalentTo(
            other, op, OperationEquivalence::IgnoreLocations);
      });
  if (first != op)
    rewriter.eraseOp(op);
  return pool.read(first.getResult(0), order);
}

static void stageOperands(RewriterBase &rewriter, LoopOp kernel, StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  Exprs operands = findOperands(kernel, stage);
  if (operands.empty() || op.getNumResults() == 0 || stage.schedule ||
      !matchContraction(stage))
    return;
  // The rest of shared memory is left to the task's other buffers.
  double capacity = TargetAttr::lookUp(op).getL1Bytes() * 2.0 / 3;
  if (!llvm::has_single_bit(stage.reductionAxes()) ||
      volumeOf(stage, stage.reductionAxes()) > mostWholeTerms ||
      bytesIn(stage, operands) > capacity) {
    op = cutTerms(rewriter, op, stage, stagedTermsOf(operands));
    stage = Stage(pool, op);
    operands = findOperands(kernel, stage);
  }
  rewriter.setInsertionPoint(op);
  DenseMap<Expr, Expr> copies;
  for (Expr operand : operands)
    if (bytesIn(stage, operand) <= capacity)
      copies[operand] = createCopy(rewriter, kernel, stage, operand);
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.term = replace(accumulator.term,
                               [&](Expr part) { return copies.lookup(part); });
  stage.replace(rewriter, op);
}

namespace {
struct GpuStageOperands
    : refold::impl::GpuStageOperandsPassBase<GpuStageOperands> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (LoopOp kernel : findKernels(getOperation())) {
      SmallVector<StageOp> stages;
      kernel.walk([&](StageOp op) { stages.push_back(op); });
      for (StageOp op : stages)
        stageOperands(rewriter, kernel, op);
    }
  }
};
} // namespace
