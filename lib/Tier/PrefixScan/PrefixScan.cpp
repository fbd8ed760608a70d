//===- PrefixScan.cpp - The member, and when it pays ----------------------===//

#include "PrefixScan.h"
#include "Plan.h"
#include "refold/Analysis/Cost.h"
#include "refold/Machine/MachineModel.h"

using namespace refold;
using namespace refold::scan;

static int64_t rowsOf(const Triangle &triangle) {
  return boundOf(triangle.source.axes[triangle.i].extent).value_or(INT64_MAX);
}

/// Up to this many rows, a triangle takes no longer than a scan. A scan is
/// cheaper if other axes lie inside its own, where they fill the lanes.
static int64_t fewRows(const Triangle &triangle) {
  const Stage &source = triangle.source;
  AxisSet inside = 0;
  for (AffineExpr index : source.outputs[0].indices)
    inside = asAxis(index) == triangle.i
                 ? 0
                 : inside | triangle.pool().index(index)->axes;
  return volumeOf(source, inside) >= 16 ? 8 : 16;
}

/// Whether chunks take clearly fewer products than the triangles do.
static bool pays(const Family &family, int64_t chunk,
                 const PayoffRates &rates) {
  double whole = 0, chunked = 0;
  for (const Plan &plan : family.plans) {
    const Triangle &triangle = plan.triangle();
    const Stage &domain = plan.separator.domain;
    std::optional<int64_t> rows = boundOf(domain.axes[triangle.i].extent);
    std::optional<int64_t> columns = boundOf(domain.axes[triangle.j].extent);
    auto last = dyn_cast<AffineConstantExpr>(triangle.steps().second);
    if (!rows || !columns || !last)
      return true;
    auto volume = [&](AxisSet axes) {
      return volumeOf(domain,
                      axes & ~axisBit(triangle.i) & ~axisBit(triangle.j));
    };
    double pair = volume(triangle.source.allAxes()), scores = 0, state = 0;
    for (const Product &product : plan.products) {
      if (product.features && &plan == family.plans.data())
        scores = std::max(scores, volume(plan.separator.axesOf(plan.weight) |
                                         product.features));
      state += 2 * volume(triangle.source.allAxes() | product.features);
    }
    // A vector holds half as many doubles.
    if (plan.stateType != triangle.term->type)
      state *= 2;
    whole +=
        double(*rows) * *columns * (pair + (family.scoresEscape ? 0 : scores));
    double heads = volume(plan.separator.axesOf(plan.weight) &
                          triangle.source.parallelAxes());
    chunked +=
        (last.getValue() + 1.0) *
        (chunk * (pair + scores) + state +
         (rates.chunkStartProducts + heads * rates.headStartProducts) / chunk);
  }
  return rates.smallProductSlowdown * chunked < whole;
}

/// The work in a chunk grows with its size, so that is just two vectors.
static int64_t automaticChunk(const MachineModel &machine) {
  return std::min(machine.block, std::max<int64_t>(16, 2 * machine.getLanes()));
}

bool scan::willRunByChunks(StageOp op, ArrayRef<StageOp> leaving,
                           const TierOptions &options, TargetAttr target) {
  if (!options.prefixScan || op.getPinned())
    return false;
  ExprPool pool(op.getContext());
  std::optional<Plan> plan =
      llvm::expectedToOptional(makePlan(op, Stage(pool, op), options))
          .value_or(std::nullopt);
  if (!plan || !plan->weight)
    return false;
  std::unique_ptr<MachineModel> machine = MachineModel::of(target);
  int64_t chunk = options.prefixScanChunk.value_or(automaticChunk(*machine));
  if (chunk == 0 || rowsOf(plan->triangle()) <= chunk)
    return false;
  Family found = findFamily(*plan, options, *machine),
         family{{}, found.scoresEscape};
  for (const Plan &member : found.plans)
    if (!llvm::is_contained(leaving, member.op))
      family.plans.push_back(member);
  return options.prefixScanChunk || pays(family, chunk, machine->payoffs);
}

namespace {
struct FoldTriangle : OpRewritePattern<StageOp> {
  FoldTriangle(MLIRContext *context, const TierOptions &options,
               TargetAttr target)
      : OpRewritePattern(context), options(options),
        machine(MachineModel::of(target)), insists(options.prefixScanChunk),
        chunk(options.prefixScanChunk.value_or(automaticChunk(*machine))) {}

  LogicalResult matchAndRewrite(StageOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getPinned())
      return failure();
    ExprPool pool(getContext());
    Stage stage(pool, op);
    llvm::Expected<std::optional<Plan>> plan = makePlan(op, stage, options);
    if (!plan)
      return rewriter.notifyMatchFailure(op, llvm::toString(plan.takeError()));
    if (!*plan)
      return splitRows(rewriter, op, stage);
    int64_t rows = rowsOf((*plan)->triangle());
    return (*plan)->weight ? toChunks(rewriter, **plan, rows)
                           : toScan(rewriter, **plan, rows);
  }

  /// sum_(i, j) t(i, j)  ->  sum_i (sum_j t(i, j))      if the inner sum has
  /// chunks
  LogicalResult splitRows(PatternRewriter &rewriter, StageOp op,
                          Stage stage) const {
    Expr term = summandOf(stage);
    if (!term || !options.fpReorder || chunk == 0 ||
        llvm::popcount(stage.reductionAxes()) < 2)
      return failure();
    Expr zero = stage.pool->number(term->type, 0);
    for (AffineExpr row : stage.indicesOf(stage.reductionAxes())) {
      AxisSet inner = stage.reductionAxes() & ~axisBit(*asAxis(row));
      Stage rows = reductionOver(stage, stage.allAxes() & ~inner, inner,
                                 accumulateWith<arith::AddFOp>(zero, term));
      std::optional<Plan> plan =
          llvm::expectedToOptional(makePlan(op, rows, options))
              .value_or(std::nullopt);
      if (!plan || !plan->weight ||
          estimate(stage.axes[*asAxis(row)].extent) <= chunk ||
          !(insists || pays({{*plan}}, chunk, machine->payoffs)))
        continue;
      stage.accumulators[0].term = createRead(rewriter, rows);
      // Building drops an axis of extent 1.
      for (AffineExpr axis : stage.indicesOf(inner))
        stage.axes[*asAxis(axis)].extent = rewriter.getIndexAttr(1);
      stage.replace(rewriter, op);
      return success();
    }
    return failure();
  }

  LogicalResult toScan(PatternRewriter &rewriter, const Plan &plan,
                       int64_t rows) const {
    if (!insists && rows <= fewRows(plan.triangle())) {
      options.report(plan.op->getLoc(),
                     Remark::declined()
                         << "its " << Remark::Figure{"rows", rows}
                         << " rows are too few for a scan to be faster; set "
                            "prefix-scan-chunk to insist");
      return failure();
    }
    options.report(plan.op->getLoc(),
                   Remark::applied()
                       << "a reduction under a triangle is a scan");
    buildScan(rewriter, plan);
    return success();
  }

  LogicalResult toChunks(PatternRewriter &rewriter, const Plan &plan,
                         int64_t rows) const {
    if (chunk == 0)
      return rewriter.notifyMatchFailure(
          plan.op,
          "it can only run by chunks; set prefix-scan-chunk to their size");
    Remark::Figure size{"chunk", chunk};
    if (rows <= chunk) {
      options.report(plan.op->getLoc(),
                     Remark::declined()
                         << "its " << Remark::Figure{"rows", rows}
                         << " rows fit in one chunk of " << size);
      return failure();
    }
    Family family = findFamily(plan, options, *machine);
    if (!insists && !pays(family, chunk, machine->payoffs))
      return rewriter.notifyMatchFailure(
          plan.op, "its state is too large for chunks to be faster at this "
                   "length; set prefix-scan-chunk to insist");
    options.report(plan.op->getLoc(),
                   Remark::applied() << "a separable sum under a triangle runs "
                                        "in linear time, by chunks of "
                                     << size);
    buildChunks(rewriter, family.plans, chunk);
    return success();
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
  /// Whether the user gave the size, and so wants the rewrite at any cost.
  bool insists;
  int64_t chunk;
};
} // namespace

TierMember refold::prefixScanMember() {
  return {.name = "prefix-scan",
          .enabled = std::mem_fn(&TierOptions::prefixScan),
          .patterns = [](RewritePatternSet &patterns,
                         const TierOptions &options, TargetAttr target) {
            patterns.add<FoldTriangle>(patterns.getContext(), options, target);
          }};
}
