//===- Combiners.cpp - The laws of combiners ------------------------------===//

#include "refold/Analysis/Combiners.h"

using namespace refold;
using Kind = arith::AtomicRMWKind;

namespace {
struct Law {
  StringLiteral op;
  Kind kind;
  bool rounds;
};
} // namespace

static constexpr Law laws[] = {
    {"arith.addf", Kind::addf, true},
    {"arith.mulf", Kind::mulf, true},
    {"arith.maximumf", Kind::maximumf, false},
    {"arith.minimumf", Kind::minimumf, false},
    {"arith.maxnumf", Kind::maxnumf, false},
    {"arith.minnumf", Kind::minnumf, false},
    {"arith.addi", Kind::addi, false},
    {"arith.muli", Kind::muli, false},
    {"arith.maxsi", Kind::maxs, false},
    {"arith.minsi", Kind::mins, false},
    {"arith.maxui", Kind::maxu, false},
    {"arith.minui", Kind::minu, false},
    {"arith.andi", Kind::andi, false},
    {"arith.ori", Kind::ori, false},
    {"arith.xori", Kind::xori, false},
};

Expr Combiner::identity() const {
  ExprPool &pool = *op->pool;
  // Upstream's +0 would turn a sum of -0 into +0.
  if (kind == Kind::addf)
    return pool.number(op->type, -0.0);
  OpBuilder builder(pool.getContext());
  return pool.constant(arith::getIdentityValueAttr(kind, op->type, builder,
                                                   builder.getUnknownLoc()));
}

std::optional<Combiner> refold::combinerOf(const Stage &stage,
                                           unsigned accumulator) {
  ExprPool &pool = *stage.pool;
  Expr combine = stage.accumulators[accumulator].combine;
  Type type = combine->type;
  Exprs own{pool.argument(accumulator, type),
            pool.argument(stage.accumulators.size() + accumulator, type)};
  if (!combine->name || type.isIndex() ||
      !std::ranges::is_permutation(combine->operands, own))
    return std::nullopt;
  for (const Law &law : laws)
    if (law.op == combine->name->getStringRef())
      return Combiner{
          law.kind, law.rounds,
          pool.with(combine, {pool.argument(0, type), pool.argument(1, type)})};
  return std::nullopt;
}

std::optional<Combiner> refold::combinerOf(ExprPool &pool, ScanOp scan) {
  if (scan.getNumResults() != 1)
    return std::nullopt;
  Type type = scan.getInits()[0].getType();
  Exprs arguments{pool.argument(0, type), pool.argument(1, type)};
  Stage stage(pool, scan.getLoc());
  stage.accumulators.push_back(
      {.combine = liftBody(pool, scan.getCombine().front(), arguments)[0]});
  return combinerOf(stage);
}

bool refold::mayReorder(const Stage &stage) {
  return llvm::all_of(llvm::seq(stage.accumulators.size()), [&](unsigned n) {
    std::optional<Combiner> combiner = combinerOf(stage, n);
    return combiner && (!combiner->rounds || stage.allows(Licence::Reorder));
  });
}

Stage refold::reductionOver(const Stage &domain, AxisSet kept, AxisSet reduced,
                            Accumulator accumulator) {
  Stage stage(*domain.pool, domain.loc);
  stage.licence = domain.licence;
  stage.accumulators = {accumulator};
  stage.outputs.push_back({domain.pool->argument(0, accumulator.init->type),
                           domain.indicesOf(kept)});
  // Building drops the other axes, once they have extent 1.
  OpFoldResult one = Builder(domain.pool->getContext()).getIndexAttr(1);
  for (auto [position, axis] : llvm::enumerate(domain.axes))
    stage.axes.push_back(
        {(kept | reduced) & axisBit(position) ? axis.extent : one,
         bool(reduced & axisBit(position))});
  return stage;
}

Stage refold::anyOver(const Stage &domain, AxisSet kept, AxisSet reduced,
                      Expr condition) {
  return reductionOver(
      domain, kept, reduced,
      accumulateWith<arith::OrIOp>(domain.pool->boolean(false), condition));
}

Expr refold::summandOf(const Stage &stage) {
  if (stage.accumulators.size() != 1)
    return nullptr;
  std::optional<Combiner> combiner = combinerOf(stage);
  return combiner && combiner->kind == arith::AtomicRMWKind::addf
             ? stage.accumulators[0].term
             : nullptr;
}
