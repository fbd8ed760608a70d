//===- Family.cpp - Sums that share a loop --------------------------------===//

#include "Plan.h"

#include "refold/Analysis/AxisClasses.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::scan;
using OpSet = llvm::SetVector<Operation *>;

/// Where the axes of `owner` lie in `plan`, if their products have equal
/// states.
static std::optional<Indices> matchStates(const Plan &owner,
                                          const Product &theirs,
                                          const Plan &plan,
                                          const Product &ours) {
  ExprPool &pool = plan.pool();
  const Stage &from = owner.separator.domain, &to = plan.separator.domain;
  Indices point(from.axes.size());
  matchAxesByReads(theirs.right, ours.right, point);
  point[owner.separator.between] = pool.axis(plan.separator.between);
  point[owner.triangle().i] = pool.axis(plan.triangle().i);
  point[owner.triangle().j] = pool.axis(plan.triangle().j);

  Exprs parts = theirs.right;
  parts.append({theirs.decay, theirs.rightGuard});
  AxisSet used = owner.separator.axesOf(parts), state = 0;
  for (auto [position, index] : llvm::enumerate(point)) {
    if (!(used & axisBit(position)) && !index)
      index = pool.axis(0);
    else if (!index ||
             from.axes[position].extent != to.axes[*asAxis(index)].extent)
      return std::nullopt;
    state |= owner.stateAxes(theirs) & axisBit(position)
                 ? axisBit(*asAxis(index))
                 : 0;
  }
  if (owner.stateType != plan.stateType || state != plan.stateAxes(ours) ||
      llvm::popcount(state) != llvm::popcount(owner.stateAxes(theirs)) ||
      (owner.summedAxes(theirs) & ~used &
       ~owner.separator.axesOf(theirs.left)) ||
      (plan.summedAxes(ours) & ~plan.separator.axesOf(ours.right) &
       ~plan.separator.axesOf(ours.left)))
    return std::nullopt;
  Exprs wanted = ours.right;
  wanted.append({ours.decay, ours.rightGuard});
  // Each plan numbers its inner reductions for itself.
  SmallVector<std::array<Expr, 3>> known;
  auto renumber = [&](Exprs &roots, const Plan &in,
                      ArrayRef<AffineExpr> place) {
    for (Expr &root : roots)
      root = replace(substitute(root, place), [&](Expr part) -> Expr {
        if (part->kind != ExprKind::Argument)
          return nullptr;
        auto [sum, reduced] = in.separator.inners[part->position];
        std::array key{substitute(sum.init, place), substitute(sum.term, place),
                       sum.combine};
        size_t number = reduced == axisBit(in.separator.between)
                            ? llvm::find(known, key) - known.begin()
                            : known.size();
        known.push_back(key);
        return pool.argument(number, part->type);
      });
  };
  renumber(parts, owner, point);
  renumber(wanted, plan, to.identity());
  if (parts.pop_back_val() != wanted.pop_back_val() ||
      parts.pop_back_val() != wanted.pop_back_val() ||
      !std::ranges::is_permutation(parts, wanted))
    return std::nullopt;
  return point;
}

std::optional<SharedState> scan::findSharedState(ArrayRef<Plan> earlier,
                                                 const Plan &plan,
                                                 const Product &product) {
  for (auto [position, owner] : llvm::enumerate(earlier))
    for (auto [number, theirs] : llvm::enumerate(owner.products))
      if (std::optional<Indices> point =
              matchStates(owner, theirs, plan, product))
        return SharedState{unsigned(position), unsigned(number), *point};
  return std::nullopt;
}

/// Whether the chunks of `plan` need anything that depends on `op`.
static bool waitsFor(const Plan &plan, Operation *op) {
  OpSet late = usersOf(
      op, [&](Operation *user) { return user->isBeforeInBlock(plan.op); });
  Exprs roots{plan.weight, plan.rest};
  for (const Separator::Inner &inner : plan.separator.inners)
    roots.push_back(inner.accumulator.term);
  auto isLate = [&](Value value) {
    return value && late.contains(value.getDefiningOp());
  };
  return llvm::any_of(plan.pool().getSymbols(), isLate) ||
         llvm::any_of(StageOp(plan.op).getDynamicExtents(), isLate) ||
         anyPart(roots, [&](Expr part) { return isLate(part->source); });
}

/// Two sums may read a state along different axes, and no tile can then hold
/// less than a head's. In a scratchpad, that has to leave room for the factors.
static bool mayShareState(const Plan &plan, const Product &product,
                          const MachineModel &machine) {
  AxisSet heads = plan.separator.axesOf(plan.weight) &
                  plan.triangle().source.parallelAxes();
  double bytes =
      bytesOf(plan.stateType) *
      volumeOf(plan.separator.domain, plan.stateAxes(product) & ~heads);
  return !machine.traits.hasScratchpad ||
         2 * bytes <= machine.memory[Chip::L1].bytes;
}

Family scan::findFamily(const Plan &plan, const TierOptions &options,
                        const MachineModel &machine) {
  OpSet ofScores, ofState;
  for (Expr read : readsOf(plan.triangle().term))
    if (plan.triangle().usesBoth(read) && producerOf(read))
      ofScores.insert_range(
          llvm::drop_begin(usersOf(producerOf(read), isElementwise)));
  for (const Product &product : plan.products)
    if (mayShareState(plan, product, machine))
      for (Expr read : readsOf(product.right))
        ofState.insert_range(read->source.getUsers());

  Family family{{plan}};
  OpSet readers = ofScores;
  readers.insert_range(ofState);
  for (Operation *reader : readers) {
    if (reader == plan.op || isElementwise(reader))
      continue;
    std::optional<Plan> other =
        isa<StageOp>(reader) && reader->getBlock() == plan.op->getBlock()
            ? llvm::expectedToOptional(
                  makePlan(cast<StageOp>(reader),
                           Stage(plan.pool(), cast<StageOp>(reader)), options))
                  .value_or(std::nullopt)
            : std::nullopt;
    if (!other || !other->weight) {
      family.scoresEscape |= ofScores.contains(reader);
      continue;
    }
    bool shares = ofScores.contains(reader) ||
                  llvm::any_of(other->products, [&](const Product &product) {
                    return findSharedState(plan, *other, product).has_value();
                  });
    // A sum that runs the other way is at another chunk, and has a loop of its
    // own.
    if (shares && other->triangle().reversed == plan.triangle().reversed &&
        other->triangle().steps() == plan.triangle().steps() &&
        llvm::none_of(family.plans, [&](const Plan &member) {
          return waitsFor(member, reader) || waitsFor(*other, member.op);
        }))
      family.plans.push_back(*other);
  }
  return family;
}
