//===- Plan.cpp - Finding the sums that can share a statistic's pass ------===//

#include "Plan.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/IndexTests.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Tier/Pieces.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace refold;
using namespace refold::softmax;
using Kind = arith::AtomicRMWKind;
using OpSet = llvm::SetVector<Operation *>;

/// Caps the search for readers, which residual connections would otherwise lead
/// through every later layer.
constexpr unsigned maxReaders = 64;

std::optional<int64_t> Plan::length() const {
  std::optional<int64_t> terms = 1;
  for (const Axis &axis : statistic.axes)
    if (std::optional<int64_t> bound = boundOf(axis.extent);
        axis.reduces && terms)
      terms = bound ? llvm::checkedMul(*terms, *bound) : std::nullopt;
  return terms;
}

int64_t Plan::stepFor(int64_t block) const {
  AxisSet inside = statistic.reductionAxes() & -axisBit(axis + 1);
  return std::max(1.0, block / volumeOf(statistic, inside));
}

Expr Plan::start() const {
  if (isMean())
    return pool().number(score->type, 0);
  // Only a NaN at the start can be the result of maxnumf.
  std::optional<double> init = statistic.accumulators[0].init->number();
  return init && !std::isnan(*init) ? farEnd(score->type) : combiner.identity();
}

AxisSet Plan::longAxes(ArrayRef<AffineExpr> point) const {
  AxisSet set = 0;
  for (auto [axis, index] : llvm::zip(statistic.axes, point))
    if (boundOf(axis.extent).value_or(INT64_MAX) >= 64)
      set |= pool().index(index)->axes;
  return set;
}

bool softmax::readsPulled(const Plan &plan, Expr value,
                          ArrayRef<AffineExpr> point) {
  return anyPart(value, [&](Expr part) {
    return isPulled(part, *asAxis(point[plan.axis]), plan.longAxes(point));
  });
}

/// `from`, and the ops of its block that read it through elementwise stages.
static OpSet readersOf(Operation *from) {
  unsigned seen = 0;
  return usersOf(from, [&](Operation *op) {
    return ++seen < maxReaders && isElementwise(op);
  });
}

/// `from`, and the ops up to `last` that depend on it in any way.
static OpSet dependentsOf(Operation *from, Operation *last) {
  auto isLater = [&](Operation *op) { return last->isBeforeInBlock(op); };
  OpSet found = usersOf(from, std::not_fn(isLater));
  found.remove_if(isLater);
  return found;
}

static bool comesBefore(Operation *a, Operation *b) {
  return a->isBeforeInBlock(b);
}

/// Whether `part` itself uses a result of one of `ops`.
static bool isFrom(const OpSet &ops, Expr part) {
  bool found = part->source && ops.contains(part->source.getDefiningOp());
  for (AffineExpr index : part->indices)
    for (auto [position, symbol] : llvm::enumerate(part->pool->getSymbols()))
      found |= index.isFunctionOfSymbol(position) &&
               ops.contains(symbol.getDefiningOp());
  return found;
}

/// Inlines the producers that vary only along the statistic's axes, as in the
/// score. A mean may keep its own pass, so there only casts are inlined.
static Expr expandLikeScore(const Plan &plan, Expr term,
                            ArrayRef<AffineExpr> point) {
  AxisSet shared = 0;
  for (AffineExpr index : point)
    shared |= plan.pool().index(index)->axes;
  return expand(term, [&](Expr read) {
    return (read->axes & ~shared) == 0 &&
           (!plan.isMean() || !anyPart(inlineRead(read), [](Expr part) {
             return !part->isRead() && !isCast(part);
           }));
  });
}

/// `expandLikeScore`, for a sum that follows the statistic. Of a mean and its
/// follower, one may compute the score that the other reads.
static Expr expandFollower(const Plan &plan, Expr term,
                           ArrayRef<AffineExpr> point) {
  term = expandLikeScore(plan, term, point);
  if (!plan.isMean())
    return term;
  auto computed = [&](Expr value) {
    Expr inside = lookThrough(value);
    return inside ? expandLikeScore(plan, inside, point) : value;
  };
  // A sum of halves is widened, and its follower's terms are not.
  Expr score = unwidened(substitute(plan.score, point));
  Expr formula = computed(score);
  return replace(term, [&](Expr part) {
    return part->axes == score->axes && computed(part) == formula ? score
                                                                  : nullptr;
  });
}

/// Sets the axes of `point` that index `own`, from the same places of `theirs`.
static void unify(ArrayRef<AffineExpr> own, ArrayRef<AffineExpr> theirs,
                  Indices &point) {
  for (auto [index, other] : llvm::zip_equal(own, theirs))
    if (std::optional<unsigned> axis = asAxis(index))
      point[*axis] = other;
}

/// Whether `term` adds or subtracts a function of `statistic`, as in x - mean.
static bool subtracts(Expr term, Expr statistic) {
  return anyPart(term, [&](Expr part) {
    return part->is<arith::AddFOp, arith::SubFOp>() &&
           part->axes != statistic->axes &&
           llvm::any_of(part->operands, [&](Expr operand) {
             return operand->axes == statistic->axes &&
                    contains(operand, statistic);
           });
  });
}

/// Matches the axes of `sum` to those of the statistic, and expands its term.
/// The error's text is empty if the failure is not worth a remark.
static llvm::Error follow(const Plan &plan, Follower &sum, const OpSet &late) {
  const Stage &rows = plan.statistic;
  auto isLate = [&](Expr part) { return isFrom(late, part); };
  // Most sums that feed other sums are not meant as statistics.
  auto mismatch = [&](const Twine &reason) {
    return llvm::createStringError(plan.isMean() ? Twine() : reason);
  };
  Expr term = expand(sum.stage.accumulators[0].term, isLate);
  auto uses = llvm::filter_to_vector(readsOf(term), [&](Expr read) {
    return read->source.getDefiningOp() == plan.op;
  });
  if (uses.size() != 1 || uses[0]->attribute)
    return mismatch("the sum does not read the " + plan.noun() +
                    " at just one place");
  if (uses[0]->axes & sum.stage.reductionAxes())
    return mismatch("the sum runs across the rows of the " + plan.noun() +
                    ", not along them");
  sum.point.resize(rows.axes.size());
  unify(rows.outputs[0].indices, uses[0]->indices, sum.point);

  // Try each way to pair up the reduction axes.
  std::string reason = toString(mismatch("the sum and the " + plan.noun() +
                                         " run over different extents"));
  Indices own = rows.indicesOf(rows.reductionAxes());
  auto theirs =
      llvm::map_to_vector(sum.stage.indicesOf(sum.stage.reductionAxes()),
                          [](AffineExpr axis) { return *asAxis(axis); });
  if (theirs.size() < own.size() || theirs.size() > 4)
    return llvm::createStringError(reason);
  do {
    bool fits = true;
    for (auto [axis, other] : llvm::zip(own, theirs)) {
      sum.point[*asAxis(axis)] = plan.pool().axis(other);
      fits &= rows.axes[*asAxis(axis)].extent == sum.stage.axes[other].extent;
    }
    if (!fits)
      continue;
    llvm::Error error =
        expandTerm(plan, sum, expandFollower(plan, term, sum.point), isLate);
    if (!error)
      return llvm::Error::success();
    reason = toString(std::move(error));
    if (plan.isMean() && !subtracts(term, uses[0]))
      reason.clear();
  } while (std::next_permutation(theirs.begin(), theirs.end()));
  return llvm::createStringError(reason);
}

/// The combiner of a stage that has one accumulator and one result, and that
/// may be rewritten.
static std::optional<Combiner> soleCombiner(const Stage &stage) {
  if (stage.accumulators.size() != 1 || stage.outputs.size() != 1 ||
      stage.pinned)
    return std::nullopt;
  return combinerOf(stage);
}

/// `Plan::sign`, if `stage` is a statistic.
static std::optional<double> signOf(const Stage &stage, Combiner combiner) {
  if (llvm::is_contained({Kind::maximumf, Kind::maxnumf}, combiner.kind))
    return 1;
  if (llvm::is_contained({Kind::minimumf, Kind::minnumf}, combiner.kind))
    return -1;
  // Sums count only if their terms are stored, unlike those of a contraction,
  // and if their type is wide enough to hold the count of terms.
  Type type = combiner.op->type;
  if (combiner.kind == Kind::addf && (type.isF32() || type.isF64()) &&
      llvm::any_of(readsOf(stage.terms()),
                   [&](Expr read) { return read->axes == stage.allAxes(); }))
    return 0;
  return std::nullopt;
}

/// The reduction axis whose blocks come nearest to `block` terms, while they
/// keep the axes inside it whole.
static unsigned axisToCut(const Stage &stage, int64_t block) {
  auto termsOf = [&](AffineExpr cut) {
    double outer = 1, inner = 1;
    for (auto [position, axis] : llvm::enumerate(stage.axes))
      if (axis.reduces && position != *asAxis(cut))
        (position < *asAxis(cut) ? outer : inner) *=
            boundOf(axis.extent).value_or(INT32_MAX);
    return outer * std::max<double>(inner, block);
  };
  Indices cuts = stage.indicesOf(stage.reductionAxes());
  return *asAxis(*std::ranges::min_element(cuts, {}, termsOf));
}

FailureOr<Plan> softmax::makePlan(PatternRewriter &rewriter, StageOp op,
                                  const Stage &stage, int64_t block,
                                  const TierOptions &options) {
  std::optional<Combiner> combiner = soleCombiner(stage);
  std::optional<double> sign =
      combiner ? signOf(stage, *combiner) : std::nullopt;
  // The body of a fused loop looks like a softmax too. Do not fuse it again.
  if (!sign || isInAlgorithm(op))
    return failure();

  Plan plan(op, stage, *combiner, options);
  plan.sign = *sign;
  plan.score =
      expandLikeScore(plan, stage.accumulators[0].term, stage.identity());
  plan.axis = axisToCut(stage, block);

  OpSet readers = readersOf(op);
  auto reductions = llvm::filter_to_vector(readers, [&](Operation *reader) {
    return reader != op && isa<StageOp>(reader) && !isElementwise(reader);
  });
  if (reductions.empty())
    return failure();
  llvm::sort(reductions, comesBefore);
  OpSet late = dependentsOf(op, reductions.back()), beyond;
  for (Operation *reduction : reductions) {
    if (beyond.contains(reduction))
      continue;
    Follower sum{cast<StageOp>(reduction),
                 Stage(plan.pool(), cast<StageOp>(reduction))};
    // What follows a contraction is the next layer, and not worth expanding.
    if (plan.isMean() && sum.stage.axes.size() > stage.axes.size())
      beyond.insert_range(dependentsOf(reduction, reductions.back()));
    std::optional<Combiner> adds = soleCombiner(sum.stage);
    if (!adds || adds->kind != Kind::addf)
      continue;
    if (llvm::Error error = follow(plan, sum, late)) {
      if (std::string reason = toString(std::move(error)); !reason.empty())
        (void)rewriter.notifyMatchFailure(reduction, reason);
      plan.refused = true;
      continue;
    }
    plan.followers.push_back(sum);
  }
  if (plan.followers.empty())
    return failure();
  return plan;
}

static bool isInPass(const Plan &plan, Operation *op) {
  return op == plan.op || llvm::is_contained(plan.gatherers, op) ||
         llvm::any_of(plan.followers,
                      [&](const Follower &one) { return one.op == op; });
}

/// Whether each reader of `op` outside the pass will compute it again by tiles.
static bool isRecomputed(const Plan &plan, Operation *op) {
  Squares squares(plan.pool());
  return plan.options.recomputes() &&
         paysToRecompute(squares, op->getResult(0), plan.options);
}

bool softmax::weightsEscape(const Plan &plan) {
  auto isWeight = [&](Operation *op) {
    return isElementwise(op) && cast<StageOp>(op).getReductions().size() >=
                                    plan.statistic.axes.size();
  };
  auto escapes = [&](Operation *op) {
    return isWeight(op) && llvm::any_of(op->getUsers(), [&](Operation *user) {
             return !isElementwise(user) && !isInPass(plan, user);
           });
  };
  // Log-softmax needs each x_j - M again, but that costs nothing.
  auto isCostly = [&](Operation *op) {
    return !plan.needsRepair() ||
           llvm::any_of(cast<StageOp>(op).getMap().getOps(),
                        llvm::IsaPred<math::ExpOp, math::Exp2Op>);
  };
  return llvm::any_of(readersOf(plan.op), [&](Operation *reader) {
    return isWeight(reader) && isCostly(reader) &&
           llvm::any_of(readersOf(reader), escapes) &&
           !isRecomputed(plan, reader);
  });
}

bool softmax::hasLogarithm(const Plan &plan) {
  return llvm::any_of(plan.followers, [&](const Follower &sum) {
    auto isLogarithm = [&](Expr part) {
      return part->is<math::LogOp, math::Log2Op>() &&
             llvm::all_of(readsOf(part), [&](Expr read) {
               return producerOf(read) == sum.op;
             });
    };
    return llvm::any_of(sum.op->getUsers(), [&](Operation *user) {
      auto op = dyn_cast<StageOp>(user);
      return op && anyPart(Stage(plan.pool(), op).roots(), isLogarithm);
    });
  });
}

/// Whether `producer` leads only to the pass.
static bool isPrivate(const Plan &plan, StageOp producer) {
  OpSet found;
  found.insert(producer);
  for (unsigned next = 0; next < found.size(); ++next)
    for (Operation *user : found[next]->getUsers()) {
      Operation *op = producer->getBlock()->findAncestorOpInBlock(*user);
      if (isInPass(plan, op))
        continue;
      if (!isa<StageOp>(op) || found.size() == maxReaders)
        return false;
      found.insert(op);
    }
  return true;
}

bool softmax::mayPull(const Plan &plan, StageOp producer) {
  return isPrivate(plan, producer) || isRecomputed(plan, producer);
}

void softmax::pinIfShared(const Plan &plan, StageOp producer) {
  if (!isElementwise(producer) && !isPrivate(plan, producer))
    producer.setPinned(true);
}

Exprs softmax::storedScores(const Plan &plan) {
  Expr score = expand(
      plan.score, [&](Expr read) { return mayPull(plan, producerOf(read)); });
  return llvm::filter_to_vector<2>(readsOf(score), [&](Expr read) {
    return read->axes == plan.statistic.allAxes() &&
           isPulled(read, plan.axis, 0) && !isElementwise(producerOf(read)) &&
           producerOf(read)->getBlock() == plan.op->getBlock();
  });
}

/// Whether `sibling` runs along j, and finds each score that it reads in the
/// block that the pass has at hand. A diagonal does not: its row moves with j.
static bool walksAlong(const Plan &plan, const Follower &sibling) {
  if (llvm::is_contained(sibling.point, AffineExpr()))
    return false;
  const Stage &stage = sibling.stage;
  std::optional<unsigned> j = asAxis(sibling.point[plan.axis]);
  if (!j || !stage.axes[*j].reduces)
    return false;
  for (auto [position, axis, index] :
       llvm::enumerate(plan.statistic.axes, sibling.point)) {
    AffineExpr last = plan.pool().symbol(axis.extent) - 1;
    if (position == plan.axis
            ? stage.axes[*j].extent != axis.extent
            : index.isFunctionOfDim(*j) ||
                  !unlessKnown(stage, last - index)->isBool(true))
      return false;
  }
  return true;
}

void softmax::addSiblings(Plan &plan) {
  const Stage &rows = plan.statistic;
  for (Expr scores : storedScores(plan)) {
    OpSet readers = readersOf(scores->source.getDefiningOp());
    Operation *last = *llvm::max_element(readers, comesBefore);
    OpSet late = dependentsOf(plan.op, last);
    // Those of the scores' other parts may have joined the pass already.
    for (const Follower &follower : plan.followers)
      if (follower.isSibling)
        late.insert_range(dependentsOf(follower.op, last));
    for (Operation *reader : readers) {
      auto op = dyn_cast<StageOp>(reader);
      if (!op || reader == readers[0] || late.contains(reader))
        continue;
      Follower sibling{op, Stage(plan.pool(), op), Indices(rows.axes.size())};
      sibling.isSibling = true;
      if (!soleCombiner(sibling.stage))
        continue;
      Expr term = expand(sibling.stage.accumulators[0].term,
                         [&](Expr read) { return isFrom(readers, read); });
      for (Expr read : readsOf(term))
        if (read->source == scores->source)
          unify(scores->indices, read->indices, sibling.point);
      if (!walksAlong(plan, sibling))
        continue;
      sibling.parts = {plainMonomial(expandLikeScore(plan, term, sibling.point),
                                     plan.score->type)};

      // No reduction in the pass may need the final value of another.
      OpSet after = dependentsOf(op, last);
      Exprs others{plan.score};
      for (const Follower &follower : plan.followers)
        for (const Monomial &part : follower.parts)
          others.append(
              {part.term, part.weight ? part.weight.rate : part.term});
      if (anyPart(others, [&](Expr part) { return isFrom(after, part); }) ||
          llvm::any_of(after, [&](Operation *later) {
            return llvm::any_of(plan.followers, [&](const Follower &follower) {
              return follower.isSibling && follower.op == later;
            });
          }))
        continue;
      late.insert_range(after);
      plan.followers.push_back(sibling);
    }
  }
}
