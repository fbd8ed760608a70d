//===- SplitRankings.cpp - The best few terms, in two rounds --------------===//
//
// A ranking is a reduction that carries its best k terms in order, and perhaps
// their positions. Its combiner inserts one term, and cannot join two lists. So
// a long row would take one lane. But the best of all are among the best of
// each part:
//
//   best_j x[j]  ->  best_(p, l) t[p, l],   t[., l] = best_r x[parts * r + l]
//
// Of equal terms the first wins, so the second round also compares positions.
//
//===----------------------------------------------------------------------===//

#include "Loops.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using arith::CmpIPredicate;

namespace {
/// The first `places` accumulators are keys. Any others are their positions.
struct Ranking {
  Ranking(const Stage &stage, unsigned places, bool greatest)
      : places(places), greatest(greatest) {
    Exprs types = stage.inits();
    types.append(stage.terms());
    for (auto [number, like] : llvm::enumerate(types))
      (number < types.size() / 2 ? totals : terms)
          .push_back(stage.pool->argument(number, like->type));
  }

  /// The combiner of each accumulator.
  Exprs insert(bool breaksTies = false) const {
    ExprPool &pool = *totals[0]->pool;
    auto extreme = [&](bool isMaximum, Expr left, Expr right) {
      return isMaximum ? pool.apply<arith::MaxSIOp>({left, right})
                       : pool.apply<arith::MinSIOp>({left, right});
    };
    Exprs next;
    Expr key = terms[0];
    for (unsigned place : llvm::seq(places))
      next.push_back(
          extreme(greatest, totals[place],
                  place ? extreme(!greatest, totals[place - 1], key) : key));
    if (totals.size() == places)
      return next;
    Expr position = terms[places], offer = position;
    for (unsigned place : llvm::seq(places)) {
      Expr own = totals[places + place];
      Expr yields = compare(greatest ? CmpIPredicate::sgt : CmpIPredicate::slt,
                            key, totals[place]);
      if (breaksTies)
        yields =
            either(yields, both(compare(CmpIPredicate::eq, key, totals[place]),
                                compare(CmpIPredicate::slt, position, own)));
      if (fillsEmpty)
        yields = either(yields,
                        compare(CmpIPredicate::slt, own,
                                pool.constant(IntegerAttr::get(own->type, 0))));
      next.push_back(select(yields, offer, own));
      offer = select(yields, own, position);
    }
    return next;
  }

  unsigned places;
  bool greatest;
  /// Whether any key takes a place that still has a negative position.
  bool fillsEmpty = false;
  Exprs totals, terms;
};
} // namespace

static std::optional<Ranking> matchRanking(const Stage &stage, unsigned axis) {
  ExprPool &pool = *stage.pool;
  Exprs inits = stage.inits(), terms = stage.terms();
  Type type = inits[0]->type, counter = inits.back()->type;
  unsigned places = llvm::count(inits, inits[0]);
  bool greatest = stage.accumulators[0].combine->is<arith::MaxSIOp>();
  if (!type.isInteger() || !counter.isInteger() || terms[0]->type != type ||
      inits[0] !=
          pool.constant(identityOf(greatest ? arith::AtomicRMWKind::maxs
                                            : arith::AtomicRMWKind::mins,
                                   type)))
    return std::nullopt;
  Exprs starts(places, inits[0]);
  if (inits.size() > places) {
    starts.append(places, pool.constant(IntegerAttr::get(counter, -1)));
    if (inits != starts ||
        !llvm::isIntN(counter.getIntOrFloatBitWidth(),
                      stage.staticExtents()[axis]) ||
        terms[places] != pool.apply<arith::IndexCastOp>(
                             counter, {pool.index(pool.axis(axis))}))
      return std::nullopt;
  }
  Exprs given = llvm::map_to_vector<2>(stage.accumulators,
                                       std::mem_fn(&Accumulator::combine));
  Ranking ranking(stage, places, greatest);
  for (bool fillsEmpty : {false, true}) {
    ranking.fillsEmpty = fillsEmpty;
    if (ranking.insert() == given)
      return ranking;
  }
  return std::nullopt;
}

/// Neighbours in a row go to different parts, which thus fill the lanes. With
/// more parts than the square root, the second round would be the longer one.
static int64_t chooseParts(const Stage &stage, int64_t length, unsigned places,
                           const MachineModel &machine) {
  auto lanes = int64_t(machine.getLanes());
  double rows = volumeOf(stage, stage.parallelAxes());
  // Rows can fill the lanes too, unless they lie in memory one after another.
  if (rows >= double(lanes) &&
      llvm::none_of(readsOf(stage.terms()), [&](Expr read) {
        std::optional<unsigned> last = rowAxisOf(read);
        return last && stage.axes[*last].reduces && !producerOf(read) &&
               read->axes == stage.allAxes();
      }))
    return 1;
  double wanted =
      lanes * std::max(1.0, machine.rates.tasksPerCore * machine.cores / rows);
  return int64_t(llvm::bit_floor<uint64_t>(
      std::min(wanted, std::sqrt(double(length) / places))));
}

/// The totals of `stage` after a change of variables, as reads.
static Exprs createRound(OpBuilder &builder, Stage stage, ArrayRef<Axis> axes,
                         unsigned axis, AffineExpr position) {
  Indices moved = stage.identity();
  moved[axis] = position;
  stage.outputs.clear();
  stage.reindex(axes, moved);
  Indices rows = stage.indicesOf(stage.parallelAxes());
  for (auto [number, init] : llvm::enumerate(stage.inits()))
    stage.outputs.push_back({stage.pool->argument(number, init->type), rows});
  return llvm::map_to_vector<2>(
      stage.build(builder).getResults(),
      [&](Value totals) { return stage.pool->read(totals, rows); });
}

bool refold::splitRanking(RewriterBase &rewriter, StageOp op, Stage stage,
                          const MachineModel &machine) {
  constexpr int64_t fewestParts = 8;
  if (!llvm::has_single_bit(stage.reductionAxes()) || mayReorder(stage) ||
      stage.axes.size() == maxAxes)
    return false;
  unsigned axis = llvm::countr_zero(stage.reductionAxes());
  int64_t length = stage.staticExtents()[axis];
  std::optional<Ranking> ranking = matchRanking(stage, axis);
  if (!ranking || length <= 0)
    return false;
  unsigned places = ranking->places;
  int64_t parts = chooseParts(stage, length, places, machine);
  if (parts < fewestParts)
    return false;

  // The last `length % parts` terms are ranked on their own, and the second
  // round starts from that ranking.
  ExprPool &pool = *stage.pool;
  AffineExpr step = pool.axis(axis), part = pool.axis(stage.axes.size());
  SmallVector<Axis> axes = stage.axes;
  axes[axis].extent = rewriter.getIndexAttr(length % parts);
  Exprs starts = length % parts ? createRound(rewriter, stage, axes, axis,
                                              step + length / parts * parts)
                                : stage.inits();
  axes[axis].extent = rewriter.getIndexAttr(length / parts);
  axes.push_back({rewriter.getIndexAttr(parts)});
  Exprs best = createRound(rewriter, stage, axes, axis, step * parts + part);

  stage.axes[axis].extent = rewriter.getIndexAttr(places);
  stage.axes.push_back({rewriter.getIndexAttr(parts), /*reduces=*/true});
  Exprs combiners = ranking->insert(/*breaksTies=*/true);
  for (auto [number, accumulator] : llvm::enumerate(stage.accumulators)) {
    auto own = ArrayRef(best).slice(number / places * places, places);
    Expr term = own.front();
    for (int64_t place : llvm::seq<int64_t>(1, places))
      term = select(nonNegative(pool, step - place), own[place], term);
    accumulator = {starts[number], term, combiners[number]};
  }
  stage.replace(rewriter, op);
  return true;
}
