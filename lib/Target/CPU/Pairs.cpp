//===- Pairs.cpp - Contractions of bf16, two terms at a time --------------===//
//
//   sum_k a[k] b[k]  ->  sum_p low(A[p]) low(B[p]) + high(A[p]) high(B[p])
//
// A[p] is an i32 that holds a[2p] and a[2p + 1]. The new term is ordinary
// arithmetic, which is one instruction on a target with `dot_terms = 2`.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Target/Common/Float.h"

using namespace refold;
using namespace refold::cpu;

constexpr int32_t halfBits = 16;

static Expr join(Expr low, Expr high) {
  ExprPool &pool = *low->pool;
  Builder types(pool.getContext());
  auto bitsOf = [&](Expr half) {
    return pool.apply<arith::ExtUIOp>(
        types.getI32Type(),
        {pool.apply<arith::BitcastOp>(types.getI16Type(), {half})});
  };
  return pool.apply<arith::OrIOp>(
      {bitsOf(low), integer<arith::ShLIOp>(bitsOf(high), halfBits)});
}

/// The f32 that `OpT` with `operand` leaves of `pair`.
template <typename OpT>
static Expr halfOf(Expr pair, int32_t operand) {
  return pair->pool->apply<arith::BitcastOp>(
      Float32Type::get(pair->pool->getContext()),
      {integer<OpT>(pair, operand)});
}

static Expr dotProduct(Expr left, Expr right) {
  ExprPool &pool = *left->pool;
  auto low = [](Expr pair) { return halfOf<arith::ShLIOp>(pair, halfBits); };
  auto high = [](Expr pair) {
    return halfOf<arith::AndIOp>(pair, -(1 << halfBits));
  };
  return pool.apply<arith::AddFOp>(
      {pool.apply<arith::MulFOp>({low(left), low(right)}),
       pool.apply<arith::MulFOp>({high(left), high(right)})});
}

static bool mayUseInstruction(const Stage &stage, TargetAttr target) {
  return !cpu::Model(target).instructions.empty() && summandOf(stage) &&
         stage.allows(Licence::Contract) && mayReorder(stage) &&
         stage.schedule && stage.schedule.getVector() >= 0 &&
         !stage.axes[stage.schedule.getVector()].reduces &&
         llvm::is_contained({4, 8, 16}, lanesOf(stage, target));
}

/// The read that `factor` takes its bf16 from, perhaps by rounding, or null.
static Expr readOf(Expr factor) {
  Expr half = factor->operands[0];
  Expr read = half->is<arith::TruncFOp>() ? half->operands[0] : half;
  return read->isRead() ? read : nullptr;
}

/// The pairs of `half` along `axis`. After an odd count the last holds a zero.
static Expr pairsOf(const Stage &stage, Expr half, unsigned axis) {
  ExprPool &pool = *stage.pool;
  Indices even = stage.identity(), odd = even;
  even[axis] = 2 * even[axis];
  odd[axis] = even[axis] + 1;
  OpFoldResult extent = stage.axes[axis].extent;
  if (getConstantIntValue(extent).value_or(1) % 2 == 0)
    return join(substitute(half, even), substitute(half, odd));
  Expr padded = replace(half, [&](Expr part) {
    return part->isRead() && !part->attribute
               ? pool.read(part->source, part->indices,
                           pool.number(part->type, 0)->attribute)
               : nullptr;
  });
  return join(substitute(half, even),
              select(nonNegative(pool, pool.symbol(extent) - odd[axis] - 1),
                     substitute(padded, odd), pool.number(half->type, 0)));
}

/// Rounds up, and keeps a static bound if `extent` has one.
static OpFoldResult halve(OpBuilder &builder, Location loc,
                          OpFoldResult extent) {
  OpFoldResult half = affine::makeComposedFoldedAffineApply(
      builder, loc, builder.getAffineDimExpr(0).ceilDiv(2), {extent});
  std::optional<int64_t> bound = boundOf(extent);
  if (!bound || isa<Attribute>(half))
    return half;
  return builder.createOrFold<arith::MinSIOp>(
      loc, cast<Value>(half),
      arith::ConstantIndexOp::create(builder, loc, (*bound + 1) / 2));
}

SmallVector<StageOp> cpu::pairTerms(OpBuilder &builder, StageOp op,
                                    Stage &stage, TargetAttr target) {
  constexpr double leastReuse = 8;
  std::optional<Contraction> product = matchContraction(stage);
  if (!product || !Model(target).findInstruction(*product) ||
      !mayUseInstruction(stage, target))
    return {};
  unsigned axis = llvm::Log2_64(stage.reductionAxes()),
           lanes = stage.schedule.getVector();
  Exprs factors{product->left, product->right};
  if (!llvm::all_of(factors, [&](Expr factor) {
        return readOf(factor) && factor->uses(axis) &&
               volumeOf(stage, factor->axes) <= mostPacked &&
               volumeOf(stage, stage.allAxes() & ~factor->axes) >= leastReuse;
      }))
    return {};

  Stage whole = stage;
  SmallVector<StageOp> packs;
  stage.axes[axis].extent = halve(builder, stage.loc, whole.axes[axis].extent);
  for (Expr &factor : factors) {
    // Pairs form in the order of their source, and are transposed as words.
    unsigned innermost = factor->uses(lanes) ? lanes : axis;
    for (unsigned other : llvm::seq(stage.axes.size()))
      if (isContiguous(readOf(factor), other))
        innermost = other;
    factor =
        packAlong(builder, op, stage, pairsOf(whole, factor->operands[0], axis),
                  innermost, packs);
    if (factor->uses(lanes) && innermost != lanes)
      factor = packAlong(builder, op, stage, factor, lanes, packs);
  }
  stage.accumulators[0].term = dotProduct(factors[0], factors[1]);
  return packs;
}

Exprs cpu::matchPairs(const Stage &stage, TargetAttr target) {
  Exprs reads = readsOf(stage.terms());
  if (mayUseInstruction(stage, target) && reads.size() == 2 &&
      llvm::all_of(reads, [](Expr read) { return read->type.isInteger(32); }) &&
      stage.accumulators[0].term == dotProduct(reads[0], reads[1]))
    return reads;
  return {};
}

Value cpu::createDotProduct(ImplicitLocOpBuilder &builder, Value sums,
                            Value left, Value right) {
  int64_t lanes = cast<VectorType>(sums.getType()).getNumElements();
  auto halves = VectorType::get(2 * lanes, builder.getBF16Type());
  return LLVM::CallIntrinsicOp::create(
             builder, sums.getType(),
             builder.getStringAttr("llvm.x86.avx512bf16.dpbf16ps." +
                                   Twine(32 * lanes)),
             ValueRange{sums, vector::BitCastOp::create(builder, halves, left),
                        vector::BitCastOp::create(builder, halves, right)})
      .getResult(0);
}
