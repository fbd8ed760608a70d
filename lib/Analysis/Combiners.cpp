//===- Combiners.cpp - The laws of combiners ------------------------------===//

#include "refold/Analysis/Combiners.h"
#include <variant>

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

namespace {
/// An extreme that may carry its position along.
struct Ranking {
  Kind kind;
  /// Whether the first operand is as extreme as the second.
  std::variant<arith::CmpFPredicate, arith::CmpIPredicate> holds;
};
} // namespace

static constexpr Ranking rankings[] = {
    {Kind::maximumf, arith::CmpFPredicate::OGE},
    {Kind::minimumf, arith::CmpFPredicate::OLE},
    {Kind::maxs, arith::CmpIPredicate::sge},
    {Kind::mins, arith::CmpIPredicate::sle},
};

static const Law *findLaw(OperationName op) {
  const Law *found = llvm::find_if(
      laws, [&](const Law &law) { return law.op == op.getStringRef(); });
  return found == std::end(laws) ? nullptr : found;
}

std::optional<Kind> refold::combiningKindOf(OperationName op) {
  const Law *law = findLaw(op);
  return law ? std::optional(law->kind) : std::nullopt;
}

TypedAttr refold::identityOf(Kind kind, Type type) {
  // Upstream's +0 would turn a sum of -0 into +0.
  if (kind == Kind::addf)
    return FloatAttr::get(type, -0.0);
  OpBuilder builder(type.getContext());
  return arith::getIdentityValueAttr(kind, type, builder,
                                     builder.getUnknownLoc());
}

Expr Combiner::identity() const {
  return op->pool->constant(identityOf(kind, op->type));
}

std::optional<Combiner> refold::lawOf(Expr step) {
  const Law *law = step->name ? findLaw(*step->name) : nullptr;
  if (!law || step->type.isIndex())
    return std::nullopt;
  ExprPool &pool = *step->pool;
  return Combiner{law->kind, law->rounds,
                  pool.with(step, {pool.argument(0, step->type),
                                   pool.argument(1, step->type)})};
}

/// The law of `step`, if its operands are just these two arguments.
static std::optional<Combiner> lawOn(Expr step, unsigned total, unsigned term) {
  Exprs arguments{step->pool->argument(total, step->type),
                  step->pool->argument(term, step->type)};
  if (!std::ranges::is_permutation(step->operands, arguments))
    return std::nullopt;
  return lawOf(step);
}

std::optional<Combiner> refold::combinerOf(const Stage &stage,
                                           unsigned accumulator) {
  return lawOn(stage.accumulators[accumulator].combine, accumulator,
               stage.accumulators.size() + accumulator);
}

std::optional<Combiner> refold::combinerOf(ExprPool &pool, ScanOp scan) {
  if (scan.getNumResults() != 1)
    return std::nullopt;
  Type type = scan.getInits()[0].getType();
  Exprs arguments{pool.argument(0, type), pool.argument(1, type)};
  return lawOn(liftBody(pool, scan.getCombine().front(), arguments)[0], 0, 1);
}

Expr refold::choosePosition(const Combiner &extreme, Expr best, Expr at,
                            Expr value, Expr position) {
  const Ranking *ranking = llvm::find_if(
      rankings, [&](const Ranking &row) { return row.kind == extreme.kind; });
  if (ranking == std::end(rankings))
    return nullptr;
  auto holdsAgainst = [&](Expr x, Expr y) {
    Expr holds = std::visit([&](auto order) { return compare(order, x, y); },
                            ranking->holds);
    return isa<FloatType>(x->type)
               ? either(holds, compare(arith::CmpFPredicate::UNE, x, x))
               : holds;
  };
  Expr first = at->pool->apply<arith::MinSIOp>({at, position});
  return select(holdsAgainst(best, value),
                select(holdsAgainst(value, best), first, at), position);
}

/// Whether `accumulator` holds the position of another's extreme.
static bool isPosition(const Stage &stage, unsigned accumulator) {
  ExprPool &pool = *stage.pool;
  const auto &[init, term, combine] = stage.accumulators[accumulator];
  Type type = init->type;
  if (!type.isInteger() || term->type != type ||
      !combine->is<arith::SelectOp>())
    return false;
  unsigned count = stage.accumulators.size();
  return llvm::any_of(llvm::seq(count), [&](unsigned other) {
    std::optional<Combiner> extreme = combinerOf(stage, other);
    return extreme &&
           combine ==
               choosePosition(*extreme, pool.argument(other, extreme->op->type),
                              pool.argument(accumulator, type),
                              pool.argument(count + other, extreme->op->type),
                              pool.argument(count + accumulator, type));
  });
}

Expr refold::identityOf(const Stage &stage, unsigned accumulator) {
  if (std::optional<Combiner> combiner = combinerOf(stage, accumulator))
    return combiner->identity();
  if (!isPosition(stage, accumulator))
    return nullptr;
  return stage.pool->constant(
      identityOf(Kind::mins, stage.accumulators[accumulator].init->type));
}

bool refold::mayReorder(const Stage &stage) {
  return llvm::all_of(llvm::seq(stage.accumulators.size()), [&](unsigned n) {
    std::optional<Combiner> combiner = combinerOf(stage, n);
    if (!combiner)
      return isPosition(stage, n);
    return !combiner->rounds ||
           (stage.allows(Licence::Reorder) && !stage.pinned);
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

Combiner refold::widened(Combiner combiner) {
  if (!combiner.rounds || !combiner.op->type.isF32())
    return combiner;
  ExprPool &pool = *combiner.op->pool;
  Type wide = Float64Type::get(pool.getContext());
  combiner.op = pool.apply(*combiner.op->name, wide,
                           {pool.argument(0, wide), pool.argument(1, wide)});
  return combiner;
}

bool refold::sumsDoubles(const Stage &stage) {
  Expr term = summandOf(stage);
  return term && term->type.isF64() && !term->is<arith::ExtFOp>();
}
