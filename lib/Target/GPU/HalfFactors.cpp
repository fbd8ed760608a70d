//===- HalfFactors.cpp - Cheap weights for products of halves -------------===//
//
// A factor of a matrix instruction is rounded to 8 or 11 bits. So a weight that
// reaches it only through products needs no more than a few bits beyond those:
//
//   exp(c * y[i, j] - m[i]) / l[i]  ->  exp2(fma(y[i, j], c * log2(e), b[i]))
//   b[i] = -(m[i] + log(l[i])) * log2(e)
//
// That is two instructions, and b is computed once, before the loop. The error
// of the exponent grows with m. While |m| <= 256 the weight keeps 13 bits. A
// row with a greater m subtracts it first, as the source does, and leaves it
// out of b. Such a row is rare, and so is one whose l is not positive or whose
// weights a flag clears. One scalar says whether any row is, so that
// refold-skip-blocks can branch around the work for them.
//
// The bits of a weight depend on its own row alone, and on no tile or loop. Any
// other reader of the exponential keeps the source's.
//
//===----------------------------------------------------------------------===//

#include "Rounding.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Masks.h"
#include "refold/Target/Common/Float.h"
#include <numbers>

using namespace refold;
using arith::CmpFPredicate;

constexpr double largestFoldedShift = 256;

namespace {
/// select(cleared, 0, exp(score - shift) / divisor), over the axes of a tile.
struct Weight {
  Expr score, shift, divisor, cleared;
};

/// Rewrites the maps behind one factor, whose stage in `loop` is `tile`.
class Factor {
public:
  Factor(OpBuilder &builder, LoopOp loop, const Stage &tile)
      : builder(builder), loop(loop), tile(tile), pool(*tile.pool) {}

  /// `value` with cheap weights wherever their relative error stays as it is.
  Expr cheapen(Expr value) {
    if (!known.contains(value)) {
      Expr cheap = replace(value, [&](Expr part) { return visit(part); });
      known[value] = cheap;
    }
    return known[value];
  }

private:
  /// The replacement of `part`, or null to go on with its operands.
  Expr visit(Expr part) {
    if (!isa<FloatType>(part->type))
      return part;
    if (Expr inner = inlineOnce(part); inner != part)
      return cheapen(inner) == inner
                 ? part
                 : tile.materialize(builder, cheapen(inner));
    if (std::optional<Weight> weight = matchWeight(part))
      if (Expr cheap = createWeight(*weight))
        return cheap;
    if (part->is<arith::SubFOp>())
      return factorOut(part);
    if (part->is<arith::ExtFOp>() && part->type.isF32() &&
        part->operands[0]->type.isBF16())
      if (Expr wide = unrounded(part->operands[0]);
          wide && cheapen(wide) != wide)
        return cheapen(wide);
    if (part->is<arith::DivFOp>())
      return multiplyOut(part);
    return isCast(part) ||
                   part->is<arith::MulFOp, arith::NegFOp, arith::SelectOp>()
               ? nullptr
               : part;
  }

  /// w / c  ->  w * (1 / c)      where w has a weight, and c is a constant
  Expr multiplyOut(Expr quotient) {
    Expr dividend = quotient->operands[0];
    double reciprocal = 1 / quotient->operands[1]->number().value_or(NAN);
    return quotient->type.isF32() && std::isnormal(float(reciprocal)) &&
                   cheapen(dividend) != dividend
               ? (Float{cheapen(dividend)} * reciprocal).expr
               : quotient;
  }

  /// The f32 that `half` was rounded from, or null. On its way to a factor, a
  /// weight need not be rounded twice. A bf16 has the range of an f32.
  Expr unrounded(Expr half) const {
    Type wide = Float32Type::get(pool.getContext());
    half = resolve(half);
    if (half->isConstant())
      return pool.number(wide, half->number().value_or(NAN));
    if (half->is<arith::TruncFOp>() && half->operands[0]->type == wide)
      return half->operands[0];
    if (!half->is<arith::SelectOp>())
      return nullptr;
    Expr first = unrounded(half->operands[1]),
         second = unrounded(half->operands[2]);
    return first && second ? select(half->operands[0], first, second) : nullptr;
  }

  /// w * a - w * b  ->  w * (a - b)      where w has a weight
  Expr factorOut(Expr difference) {
    Expr left = resolve(difference->operands[0]),
         right = resolve(difference->operands[1]);
    if (!left->is<arith::MulFOp>() || !right->is<arith::MulFOp>())
      return difference;
    for (unsigned i : {0, 1})
      for (unsigned j : {0, 1})
        if (Expr shared = left->operands[i];
            shared == right->operands[j] && cheapen(shared) != shared)
          return times(cheapen(shared),
                       pool.apply<arith::SubFOp>(
                           {left->operands[1 - i], right->operands[1 - j]}));
    return difference;
  }

  Expr inlineOnce(Expr part) const {
    return isElementwiseInLoop(part) ? inlineRead(part) : part;
  }
  Expr resolve(Expr part) const {
    return isElementwiseInLoop(part) ? resolve(inlineRead(part)) : part;
  }
  bool isElementwiseInLoop(Expr read) const {
    StageOp producer = producerOf(read);
    return producer && isElementwise(producer) &&
           producer->getParentOp() == loop;
  }
  Expr expandAll(Expr value) const {
    return expand(value, [&](Expr read) { return isElementwiseInLoop(read); });
  }

  std::optional<Weight> matchWeight(Expr value) const {
    if (!value->type.isF32())
      return std::nullopt;
    Expr cleared = pool.boolean(false), divisor = pool.number(value->type, 1);
    if (value->is<arith::SelectOp>() &&
        value->operands[1] == pool.number(value->type, 0)) {
      cleared = expandAll(value->operands[0]);
      value = resolve(value->operands[2]);
    }
    if (value->is<arith::DivFOp>()) {
      divisor = expandAll(value->operands[1]);
      value = resolve(value->operands[0]);
    }
    if (!value->is<math::ExpOp>())
      return std::nullopt;
    value = resolve(value->operands[0]);
    if (!value->is<arith::SubFOp>())
      return std::nullopt;
    Expr score = value->operands[0], shift = expandAll(value->operands[1]);
    if (!(score->axes & ~shift->axes) ||
        ((divisor->axes | cleared->axes) & ~shift->axes))
      return std::nullopt;
    return Weight{score, shift, divisor, cleared};
  }

  /// Null unless the values of the rows are known before the loop.
  Expr createWeight(const Weight &weight) {
    Float shift{weight.shift}, divisor{weight.divisor};
    Expr isHuge =
        shift.apply<math::AbsFOp>().is(CmpFPredicate::UGT, largestFoldedShift);
    Expr isRare = either(either(isHuge, weight.cleared),
                         divisor.is(CmpFPredicate::ULE, 0));
    Float bias = (shift.unless(isHuge, 0) +
                  divisor.apply<math::AbsFOp>().apply<math::LogOp>()) *
                 -std::numbers::log2e;
    if (!hoistRows(bias.expr, isRare))
      return nullptr;

    ScaledScore scaled =
        peelScale(weight.score, [&](Expr part) { return resolve(part); });
    Float usual =
        Float{scaled.score}.fma(scaled.scale() * std::numbers::log2e, bias);
    Float careful = usual.unless(
        isHuge, (Float{weight.score} - shift).fma(std::numbers::log2e, bias));
    Float power{
        withFlags(usual.unless(isRare, careful).apply<math::Exp2Op>().expr,
                  arith::FastMathFlags::afn)};
    return power
        .unless(isRare, power.apply<math::CopySignOp>(divisor).unless(
                            weight.cleared, 0))
        .expr;
  }

  /// Computes `value` for the rows of all blocks before the loop, and whether
  /// `condition` holds for any. Replaces each with a read of its result.
  bool hoistRows(Expr &value, Expr &condition) {
    Stage rows = tile;
    Indices whole = tile.identity(), block = whole;
    AffineExpr offset = pool.symbol(loop.getOffset(0));
    for (Expr read : readsOf({value, condition}))
      for (AffineExpr index : read->indices)
        if (std::optional<unsigned> axis =
                asAxis(pool.simplify(index - offset));
            axis && tile.axes[*axis].extent == loop.getSize(0)) {
          rows.axes[*axis].extent = loop.getExtents()[0];
          whole[*axis] = pool.axis(*axis) - offset;
          block[*axis] = index;
        }
    Expr conditions = substitute(condition, whole),
         values = substitute(value, whole);
    if (anyPart({values, conditions},
                [&](Expr part) { return needsLoop(part); }) ||
        llvm::any_of(rows.indicesOf(conditions->axes), [&](AffineExpr axis) {
          return isFromLoop(dyn_cast<Value>(rows.axes[*asAxis(axis)].extent));
        }))
      return false;

    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(loop);
    Stage all = rows.over(conditions->axes, conditions);
    condition = createRead(
        builder, anyOver(all, 0, all.allAxes(), all.outputs[0].value));
    value = substitute(rows.materialize(builder, values), block);
    return true;
  }

  bool isFromLoop(Value value) const {
    return value && loop->isAncestor(value.getParentBlock()->getParentOp());
  }
  bool needsLoop(Expr part) const {
    return isFromLoop(part->source) ||
           (part->source && isa<MemRefType>(part->source.getType())) ||
           llvm::any_of(llvm::to_vector(pool.getSymbols()), [&](Value symbol) {
             return isFromLoop(symbol) &&
                    llvm::any_of(part->indices, [&](AffineExpr index) {
                      return coefficientOf(index, pool.symbol(symbol)) != 0;
                    });
           });
  }

  OpBuilder &builder;
  LoopOp loop;
  const Stage &tile;
  ExprPool &pool;
  DenseMap<Expr, Expr> known;
};
} // namespace

void simt::cheapenFactors(RewriterBase &rewriter, StageOp op) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  if (!loop || loop.getParallel() || loop.getRank() != 1)
    return;
  ExprPool pool(op.getContext());
  rewriter.setInsertionPoint(op);
  for (Expr factor : summandOf(Stage(pool, op))->operands) {
    StageOp map = producerOf(unwidened(factor));
    if (!map || !isElementwise(map) || map->getParentOp() != loop ||
        map.getNumResults() != 1)
      continue;
    Stage tile(pool, map);
    Factor maps(rewriter, loop, tile);
    if (tile.rewrite([&](Expr root) { return maps.cheapen(root); }))
      op->replaceUsesOfWith(map.getResult(0),
                            castTo(rewriter, tile.build(rewriter).getResult(0),
                                   map.getResult(0).getType()));
  }
}
