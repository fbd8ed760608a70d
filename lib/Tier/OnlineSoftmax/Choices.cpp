//===- Choices.cpp - A maximum written as a compare and a select ----------===//
//
// `x > m ? x : m` skips a NaN, so it is maxnumf. `m > x ? m : x` restarts after
// a NaN, which no combiner does. It is still treated as a maximum if a NaN
// score makes every result that depends on it NaN anyway.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/IndexTests.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::softmax;
using arith::CmpFPredicate;

std::optional<Choice> softmax::matchChoice(const Stage &stage) {
  ExprPool &pool = *stage.pool;
  if (!stage.reduces() || stage.outputs.size() != 1)
    return std::nullopt;
  // Any other accumulator must be one that only passes a term to the combiner.
  Expr init = stage.accumulators[0].init, own = pool.argument(0, init->type);
  Exprs arguments = stage.inits();
  arguments[0] = own;
  arguments.append(stage.terms());
  for (auto [number, other] :
       llvm::drop_begin(llvm::enumerate(stage.accumulators)))
    if (other.combine != pool.argument(number, other.init->type))
      return std::nullopt;
  Expr step = bind(stage.accumulators[0].combine, arguments);
  if (stage.outputs[0].value != own)
    return std::nullopt;

  Expr mask = pool.boolean(true);
  while (step->is<arith::SelectOp>() && step->operands[2] == own &&
         !contains(step->operands[0], own)) {
    mask = both(mask, step->operands[0]);
    step = step->operands[1];
  }
  if (!step->is<arith::SelectOp>() || !llvm::is_contained(step->operands, own))
    return std::nullopt;
  bool takesIfTrue = step->operands[2] == own;
  Expr test = step->operands[0], x = step->operands[takesIfTrue ? 1 : 2];
  if (test->is<arith::AndIOp>() && takesIfTrue) {
    unsigned side = contains(test->operands[0], own);
    mask = both(mask, test->operands[side]);
    test = test->operands[1 - side];
  }
  if (!test->is<arith::CmpFOp>() || contains(x, own) || contains(mask, own) ||
      !std::ranges::is_permutation(test->operands, Exprs{own, x}))
    return std::nullopt;

  auto predicate =
      CmpFPredicate(cast<IntegerAttr>(test->property("predicate")).getInt());
  auto takes = [&](double term, double total) {
    if (test->operands[0] == own)
      std::swap(term, total);
    return arith::applyCmpPredicate(predicate, APFloat(term), APFloat(total)) ==
           takesIfTrue;
  };
  if (takes(1, 0) == takes(0, 1))
    return std::nullopt;
  Expr farEnd = pool.number(x->type, takes(1, 0) ? -INFINITY : INFINITY);
  Expr term = select(mask, x, farEnd);

  Choice choice{stage, mask, /*isExact=*/!takes(NAN, 0)};
  if (std::isnan(init->number().value_or(NAN))) {
    Indices first = stage.identity();
    for (auto [index, axis] : llvm::zip(first, stage.axes))
      if (axis.reduces && getConstantIntValue(axis.extent).value_or(0) > 0)
        index = index * 0;
    if (init != replace(substitute(term, first), [&](Expr part) {
          AffineExpr index = matchNonNegative(part);
          return index ? unlessKnown(stage, index) : nullptr;
        }))
      return std::nullopt;
    choice.isExact = false;
    init = farEnd;
  }
  using namespace arith;
  choice.stage.accumulators = {
      takes(1, 0) ? (choice.isExact ? accumulateWith<MaxNumFOp>
                                    : accumulateWith<MaximumFOp>)(init, term)
                  : (choice.isExact ? accumulateWith<MinNumFOp>
                                    : accumulateWith<MinimumFOp>)(init, term)};
  return choice;
}

/// Whether `value` is NaN if the row of `statistic`, a read, has such a score.
static bool isSpoiled(const Plan &plan, Expr value, Expr statistic) {
  if (value->is<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
                arith::NegFOp, math::ExpOp, math::LogOp>() ||
      isCast(value))
    return llvm::any_of(value->operands, [&](Expr operand) {
      return isSpoiled(plan, operand, statistic);
    });
  return llvm::any_of(plan.followers, [&](const Follower &sum) {
    if (producerOf(value) != sum.op || !sum.stage.outputs[0].value->isLeaf())
      return false;
    Stage row = sum.stage;
    row.outputs[0].value = substitute(
        plan.pool().read(statistic->source, plan.statistic.outputs[0].indices),
        sum.point);
    return row.valueAt(0, value->indices) == statistic;
  });
}

static bool hidesStatistic(const Plan &plan, Expr value) {
  auto isStatistic = [&](Expr part) {
    return part->source && part->source.getDefiningOp() == plan.op;
  };
  if (value->is<arith::SelectOp>() && !anyPart(value->operands[0], isStatistic))
    return hidesStatistic(plan, value->operands[1]) &&
           hidesStatistic(plan, value->operands[2]);
  return !anyPart(value, [&](Expr part) {
    return isStatistic(part) && !isSpoiled(plan, value, part);
  });
}

bool softmax::nanSpoilsAll(const Plan &plan, Expr mask) {
  for (const Follower &sum : plan.followers)
    if (llvm::none_of(sum.parts, [&](const Monomial &part) {
          return part.weight && part.fixed->isBool(true) &&
                 assume(part.varying, substitute(mask, sum.point))
                     ->isBool(true);
        }))
      return false;

  llvm::SetVector<Operation *> readers;
  readers.insert(plan.op);
  for (unsigned next = 0; next < readers.size(); ++next) {
    if (next > 0) {
      Expr value = Stage(plan.pool(), cast<StageOp>(readers[next])).values()[0];
      if (hidesStatistic(plan, expand(value, [&](Expr read) {
                           Operation *producer = producerOf(read);
                           return producer->getBlock() == plan.op->getBlock() &&
                                  plan.op->isBeforeInBlock(producer);
                         })))
        continue;
    }
    for (Operation *user : readers[next]->getUsers()) {
      if (llvm::any_of(plan.followers,
                       [&](const Follower &sum) { return sum.op == user; }))
        continue;
      auto map = dyn_cast<StageOp>(user);
      if (!map || !map.getInits().empty() || map.getNumResults() != 1 ||
          map->getBlock() != plan.op->getBlock() ||
          llvm::any_of(map.getFills(), llvm::IsaPred<TypedAttr>))
        return false;
      readers.insert(user);
    }
  }
  return true;
}
