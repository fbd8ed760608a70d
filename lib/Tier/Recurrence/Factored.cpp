//===- Factored.cpp - A step without its dense matrix ---------------------===//
//
//   S' = S (I - k k^T)  ->  S' = S - (S k) k^T
//
// Papers write the factor as one matrix, and a product with that takes a pass
// over the state for each of its rows. The step's monomials take a few in all.
//
//===----------------------------------------------------------------------===//

#include "Network.h"
#include "Plan.h"

using namespace refold;
using namespace refold::recurrence;

/// `part`, for the loop of `reader`. What it reads of another loop's step comes
/// from a series.
static Expr localize(Family &family, const Plan &reader, Expr part,
                     function_ref<Value(Value)> seriesOf) {
  ExprPool &pool = *family.domain.pool;
  AffineExpr own = pool.symbol(reader.loop.getStep()),
             mirrored = pool.symbol(reader.loop.getLength()) - 1 - own;
  for (const Plan &plan : family.plans) {
    if (&plan == &reader)
      continue;
    AffineExpr step = plan.reversed == reader.reversed ? own : mirrored;
    part = replace(substitute(part, pool.symbol(plan.loop.getStep()), step),
                   [&](Expr read) -> Expr {
                     if (!read->isRead() || !plan.loop.defines(read->source))
                       return nullptr;
                     Indices indices = read->indices;
                     indices.insert(indices.begin(), step);
                     return pool.read(seriesOf(read->source), indices,
                                      read->attribute);
                   });
  }
  return part;
}

void recurrence::buildFactored(RewriterBase &rewriter, Family &family) {
  Domain &domain = family.domain;
  ExprPool &pool = *domain.pool;
  // Recording makes a new op, so the formulas first name stand-ins for series.
  llvm::MapVector<Value, UnrealizedConversionCastOp> standIns;
  auto seriesOf = [&](Value value) {
    UnrealizedConversionCastOp &standIn = standIns[value];
    if (!standIn) {
      OpBuilder::InsertionGuard guard(rewriter);
      StepLoop loop = *family.expander.loopOf(value);
      rewriter.setInsertionPointAfter(loop);
      Type type =
          StepLoop::createSeries(rewriter, loop.getLength(), value).getType();
      standIn = UnrealizedConversionCastOp::create(rewriter, value.getLoc(),
                                                   type, ValueRange());
    }
    return standIn.getResult(0);
  };

  SmallVector<std::pair<Value, Value>> replacements;
  for (const Plan &plan : family.plans) {
    Network network(rewriter, domain, plan.type(), /*finite=*/true);
    network.batch = batchOf(domain, plan.point);
    auto contract = [&](Polynomial terms) {
      for (Monomial &term : terms)
        for (Expr &part : llvm::concat<Expr>(term.factors, term.conditions))
          part = localize(family, plan, part, seriesOf);
      return network.contract(terms);
    };
    auto replaceWith = [&](Value old, ArrayRef<AffineExpr> point, Expr value) {
      replacements.emplace_back(
          old, castTo(rewriter,
                      domain.create(rewriter, point,
                                    convert(value, getElementTypeOrSelf(old))),
                      old.getType()));
    };

    Value after = plan.loop.after(plan.state);
    rewriter.setInsertionPointAfterValue(after);
    Monomial state{{pool.read(plan.before(), plan.point)}},
        row{{pool.read(plan.before(), plan.readPoint)}, plan.readAxes(domain)};
    Polynomial terms = plan.writes;
    if (!plan.decay.empty())
      terms.push_back(state * Monomial{{network.store(contract(plan.decay))}});
    for (const LowRankTerm &rank : plan.ranks) {
      Polynomial written = rank.column;
      for (const Monomial &read : rank.read)
        written.push_back(read * row);
      terms.push_back(rank.row * Monomial{{network.store(contract(written))}});
    }
    replaceWith(after, plan.point, contract(terms));

    for (const auto &[value, readout] : family.readouts)
      if (plan.loop.defines(value)) {
        rewriter.setInsertionPointAfterValue(value);
        replaceWith(value, readout.point, contract(readout.terms));
      }
  }

  for (auto [value, standIn] : standIns) {
    StepLoop loop = *StepLoop::match(value.getParentBlock()->getParentOp());
    rewriter.replaceOp(standIn, loop.record(rewriter, value));
  }
  for (auto [old, value] : replacements)
    rewriter.replaceAllUsesWith(old, value);
}
