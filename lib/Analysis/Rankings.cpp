//===- Rankings.cpp - Counts over all pairs of keys -----------------------===//

#include "refold/Analysis/Rankings.h"
#include "refold/Analysis/Combiners.h"

using namespace refold;

std::optional<Ranking> refold::matchRanking(const Stage &stage) {
  auto isWide = [](Expr e) {
    return e->type.isInteger(32) || e->type.isInteger(64);
  };
  if (stage.accumulators.size() != 1 || !isWide(stage.terms()[0]) ||
      !llvm::has_single_bit(stage.reductionAxes()))
    return std::nullopt;
  std::optional<Combiner> combiner = combinerOf(stage);
  Exprs reads = readsOf(stage.terms());
  if (!combiner || combiner->kind != arith::AtomicRMWKind::addi ||
      reads.size() != 2)
    return std::nullopt;

  unsigned other = llvm::countr_zero(stage.reductionAxes());
  if (reads[0]->uses(other))
    std::swap(reads[0], reads[1]);
  if (reads[0]->axes != stage.parallelAxes() || !isWide(reads[0]))
    return std::nullopt;
  for (auto [own, axis] : llvm::enumerate(stage.axes)) {
    Indices moved = stage.identity();
    moved[own] = moved[other];
    if (!axis.reduces && axis.extent == stage.axes[other].extent &&
        substitute(reads[0], moved) == reads[1])
      return Ranking{unsigned(own), other, reads[0], reads[1]};
  }
  return std::nullopt;
}

/// `term`, where the other key less the own one is `keyGap`, and the other
/// position less the own one is `gap`. It is a constant if only the signs of
/// those matter.
static Expr evaluate(Expr term, const Ranking &ranking, int64_t keyGap,
                     int64_t gap) {
  ExprPool &pool = *term->pool;
  AffineExpr distance = pool.axis(ranking.other) - pool.axis(ranking.own);
  return replace(term, [&](Expr part) -> Expr {
    if (AffineExpr index = matchNonNegative(part))
      for (int64_t sign : {1, -1})
        for (int64_t least : {0, 1})
          if (pool.simplify(index - distance * sign + least) == 0)
            return pool.boolean(gap * sign >= least);
    if (!part->is<arith::CmpIOp>() ||
        !std::ranges::is_permutation(part->operands,
                                     Exprs{ranking.ownKey, ranking.otherKey}))
      return nullptr;
    using enum arith::CmpIPredicate;
    auto predicate =
        cast<arith::CmpIPredicateAttr>(part->property("predicate")).getValue();
    if (llvm::is_contained({ult, ule, ugt, uge}, predicate))
      return nullptr;
    auto sample = [&](Expr key) {
      return APInt(64, key == ranking.otherKey ? keyGap : 0, /*isSigned=*/true);
    };
    return pool.boolean(arith::applyCmpPredicate(
        predicate, sample(part->operands[0]), sample(part->operands[1])));
  });
}

bool refold::countsEarlierKeys(Expr term, const Ranking &ranking,
                               bool descending) {
  for (int64_t gap : {-1, 0, 1})
    for (int64_t keyGap : {-1, 0, 1}) {
      if (gap == 0 && keyGap != 0)
        continue;
      Expr count = evaluate(term, ranking, keyGap, gap);
      bool isEarlier = keyGap == 0 ? gap < 0 : (keyGap > 0) == descending;
      if (!count->isConstant() ||
          cast<IntegerAttr>(count->attribute).getInt() != int64_t(isEarlier))
        return false;
    }
  return true;
}
