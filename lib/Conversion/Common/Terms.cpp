//===- Terms.cpp - Separating a reduction's terms and combiner ------------===//

#include "refold/Conversion/Terms.h"

using namespace refold;

Expr refold::zeroOf(ExprPool &pool, Type type) {
  return pool.constant(Builder(pool.getContext()).getZeroAttr(type));
}

Expr refold::termOf(Expr step, Expr accumulator) {
  if (!lawOf(step) || !llvm::is_contained(step->operands, accumulator))
    return nullptr;
  Expr term = step->operands[step->operands[0] == accumulator];
  return term->hasArgument ? nullptr : term;
}

/// a - x  ->  a + -x, for the accumulator `a`
static Expr asSum(Expr step, Expr accumulator) {
  if (!step->is<arith::SubFOp>() || step->operands[0] != accumulator)
    return step;
  ExprPool &pool = *step->pool;
  return pool.apply<arith::AddFOp>(
      {accumulator, pool.apply<arith::NegFOp>({step->operands[1]})});
}

Expr refold::moveMasksToTerms(Expr step, Expr accumulator, Expr init) {
  ExprPool &pool = *step->pool;
  return rewriteUp(step, [&](Expr part) -> Expr {
    if (!part->is<arith::SelectOp>() || part->operands[0]->hasArgument)
      return asSum(part, accumulator);
    Expr mask = part->operands[0];
    Expr taken = part->operands[1], other = part->operands[2];
    if (taken == accumulator) {
      std::swap(taken, other);
      mask = negate(mask);
    }
    Expr term = termOf(taken, accumulator);
    if (!term)
      return part;
    Combiner law = *lawOf(taken);
    if (Expr second = termOf(other, accumulator);
        second && law(accumulator, second) == other)
      return law(accumulator, select(mask, term, second));
    if (other != accumulator)
      return part;
    // Unless they start from NaN, these never hold one.
    Expr neutral = law.identity();
    if (part == step && !std::isnan(init->number().value_or(NAN)) &&
        taken->is<arith::MaxNumFOp, arith::MinNumFOp>())
      neutral = pool.number(
          term->type, taken->is<arith::MaxNumFOp>() ? -INFINITY : INFINITY);
    if (term->is<arith::SelectOp>() && term->operands[2] == law.identity())
      return law(accumulator, select(both(mask, term->operands[0]),
                                     term->operands[1], neutral));
    return law(accumulator, select(mask, term, neutral));
  });
}

void refold::separateTerms(Stage &stage, ArrayRef<Expr> inits, Exprs body) {
  ExprPool &pool = *stage.pool;
  Exprs terms;
  for (auto [number, next] : llvm::enumerate(body)) {
    next = asSum(next, pool.argument(number, next->type));
    auto *term =
        llvm::find_if_not(next->operands, std::mem_fn(&ExprNode::hasArgument));
    bool simple = term != next->operands.end() && (*term)->type == next->type;
    terms.push_back(simple ? *term : zeroOf(pool, next->type));
  }
  // Each other outermost term gets a slot too. `replace` only searches here.
  for (Expr next : body)
    replace(next, [&](Expr part) -> Expr {
      if (part->hasArgument)
        return nullptr;
      if (!part->isConstant() && !llvm::is_contained(terms, part))
        terms.push_back(part);
      return part;
    });

  for (auto [number, term] : llvm::enumerate(terms)) {
    if (number >= body.size()) {
      stage.accumulators.push_back(
          {zeroOf(pool, term->type), term, pool.argument(number, term->type)});
      continue;
    }
    Expr combine = replace(body[number], [&](Expr part) -> Expr {
      unsigned slot =
          part == term ? number : llvm::find(terms, part) - terms.begin();
      return slot == terms.size()
                 ? nullptr
                 : pool.argument(terms.size() + slot, part->type);
    });
    stage.accumulators.push_back({inits[number], term, combine});
  }
}
