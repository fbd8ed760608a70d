//===- DotProducts.cpp - Several narrow terms in an instruction -----------===//

#include "DotProducts.h"
#include "TileValues.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Float.h"

using namespace refold;
using namespace refold::cpu;
using enum MatrixInstruction::Factor;

Expr DotProduct::spellOut() const {
  ExprPool &pool = *left->pool;
  int32_t bits = wordBits / instruction->terms;
  Expr sum = nullptr;
  for (int32_t above = wordBits - bits; above >= 0; above -= bits) {
    auto fieldOf = [&](Expr word, bool isUnsigned) {
      Expr top = integer<arith::ShLIOp>(word, above);
      if (instruction->factor == BF16)
        return pool.apply<arith::BitcastOp>(
            Float32Type::get(pool.getContext()),
            {integer<arith::AndIOp>(top, -(1 << bits))});
      return isUnsigned ? integer<arith::ShRUIOp>(top, wordBits - bits)
                        : integer<arith::ShRSIOp>(top, wordBits - bits);
    };
    Expr a = fieldOf(left, instruction->factor == Bytes),
         b = fieldOf(right, false);
    if (instruction->factor == BF16) {
      sum = sum ? plus(sum, times(a, b)) : times(a, b);
    } else {
      Expr product = pool.apply<arith::MulIOp>({a, b});
      sum = sum ? pool.apply<arith::AddIOp>({sum, product}) : product;
    }
  }
  return sum;
}

/// The term of `stage`, if that is a sum that any dot product could take.
static Expr findTerm(const Stage &stage) {
  if (stage.accumulators.size() != 1 || !mayReorder(stage))
    return nullptr;
  Expr term = stage.accumulators[0].term;
  if (term->type.isInteger(wordBits))
    return combinerOf(stage) && combinerOf(stage)->op->is<arith::AddIOp>()
               ? term
               : nullptr;
  return term->type.isF32() && stage.allows(Licence::Contract)
             ? summandOf(stage)
             : nullptr;
}

static bool extendsByte(Expr factor) {
  return factor->is<arith::ExtSIOp, arith::ExtUIOp>() &&
         factor->operands[0]->type.isInteger(8);
}

/// `factor` as a signed integer of 16 bits, or null if it may not fit one.
static Expr asShort(Expr factor) {
  if (extendsByte(factor))
    return factor->pool->apply(*factor->name,
                               IntegerType::get(factor->type.getContext(), 16),
                               factor->operands);
  return factor->is<arith::ExtSIOp>() && factor->operands[0]->type.isInteger(16)
             ? factor->operands[0]
             : nullptr;
}

static bool fitsInstruction(const Stage &stage, TargetAttr target) {
  return llvm::is_contained({4, 8, 16}, lanesOf(stage, target));
}

std::optional<DotProduct> cpu::matchNarrowFactors(const Stage &stage,
                                                  TargetAttr target) {
  Expr term = findTerm(stage);
  if (!term || !term->is<arith::MulFOp, arith::MulIOp>() ||
      !fitsInstruction(stage, target))
    return std::nullopt;
  Model model(target);
  Expr left = term->operands[0], right = term->operands[1];
  if (right->is<arith::ExtUIOp>())
    std::swap(left, right);
  auto isBFloat = [](Expr factor) {
    return extendsHalf(factor) && factor->operands[0]->type.isBF16();
  };
  if (const auto *dot = model.instructionFor(BF16);
      dot && isBFloat(left) && isBFloat(right))
    return DotProduct{dot, left->operands[0], right->operands[0]};
  if (const auto *dot = model.instructionFor(Bytes); dot && extendsByte(left) &&
                                                     extendsByte(right) &&
                                                     left->name != right->name)
    return DotProduct{dot, left->operands[0], right->operands[0]};
  if (const auto *dot = model.instructionFor(I16);
      dot && asShort(left) && asShort(right))
    return DotProduct{dot, asShort(left), asShort(right)};
  return std::nullopt;
}

std::optional<DotProduct>
cpu::matchDotProduct(const Stage &stage, int vectorAxis, TargetAttr target) {
  Expr term = findTerm(stage);
  if (!term || vectorAxis < 0 || !fitsInstruction(stage, target))
    return std::nullopt;
  Model model(target);
  Exprs accesses = accessesOf(term);
  if (stage.axes[vectorAxis].reduces) {
    std::optional<DotProduct> dot = matchNarrowFactors(stage, target);
    auto liesAlongLanes = [&](Expr access) {
      return !access->uses(vectorAxis) || isContiguous(access, vectorAxis);
    };
    bool fillsLanes = dot && estimate(stage.axes[vectorAxis].extent) >=
                                 model.getLanes() * dot->instruction->terms;
    // A sum that reuses nothing may have been written in f32, with its
    // denormals.
    bool isProduct = term->type.isInteger() || matchThinProduct(stage) ||
                     matchContraction(stage);
    return fillsLanes && isProduct && llvm::all_of(accesses, liesAlongLanes)
               ? dot
               : std::nullopt;
  }
  if (accesses.size() != 2 || !accesses[0]->type.isInteger(wordBits) ||
      accesses[0]->type != accesses[1]->type)
    return std::nullopt;
  for (const MatrixInstruction &instruction : model.instructions)
    for (unsigned side : {0, 1})
      if (DotProduct dot{&instruction, accesses[side], accesses[1 - side]};
          term == dot.spellOut())
        return dot;
  return std::nullopt;
}

Value DotProduct::create(ImplicitLocOpBuilder &builder, Value sums, Value lefts,
                         Value rights) const {
  int64_t lanes = cast<VectorType>(sums.getType()).getNumElements(),
          terms = instruction->terms;
  auto narrow = VectorType::get(terms * lanes,
                                instruction->factor == BF16
                                    ? Type(builder.getBF16Type())
                                    : builder.getIntegerType(wordBits / terms));
  SmallVector<Value> operands{
      sums, builder.createOrFold<vector::BitCastOp>(narrow, lefts),
      builder.createOrFold<vector::BitCastOp>(narrow, rights)};
  auto call = [&](const Twine &name, ValueRange arguments) {
    return callIntrinsic(builder, "llvm.x86." + name, sums.getType(),
                         arguments);
  };
  if (instruction->factor == I16)
    return arith::AddIOp::create(builder, sums,
                                 call(lanes == 4   ? "sse2.pmadd.wd"
                                      : lanes == 8 ? "avx2.pmadd.wd"
                                                   : "avx512.pmaddw.d.512",
                                      ArrayRef(operands).drop_front()));
  return call((instruction->factor == BF16 ? "avx512bf16.dpbf16ps."
                                           : "avx512.vpdpbusd.") +
                  Twine(wordBits * lanes),
              operands);
}

LogicalResult cpu::mixSigns(StageOp op, Stage &stage,
                            PatternRewriter &rewriter) {
  constexpr double leastReuse = 16;
  Expr term = findTerm(stage);
  if (!term || !term->is<arith::MulIOp>() ||
      !llvm::all_of(term->operands, extendsByte))
    return rewriter.notifyMatchFailure(op, "it sums no products of bytes");
  Expr large = term->operands[0], small = term->operands[1];
  if (large->name != small->name)
    return rewriter.notifyMatchFailure(op, "the signs are mixed already");
  if (volumeOf(stage, large->axes) < volumeOf(stage, small->axes))
    std::swap(large, small);
  if (volumeOf(stage, stage.allAxes() & ~small->axes) < leastReuse)
    return rewriter.notifyMatchFailure(op, "the second sum would not be small");

  ExprPool &pool = *stage.pool;
  bool isSigned = large->is<arith::ExtSIOp>();
  Expr flipped = integer<arith::XOrIOp>(large->operands[0], INT8_MIN);
  flipped = isSigned ? pool.apply<arith::ExtUIOp>(large->type, {flipped})
                     : pool.apply<arith::ExtSIOp>(large->type, {flipped});
  AxisSet kept = small->axes & stage.parallelAxes();
  Stage sums = reductionOver(
      stage, kept, stage.reductionAxes(),
      accumulateWith<arith::AddIOp>(combinerOf(stage)->identity(), small));
  Expr excess = integer<arith::MulIOp>(
      pool.read(sums.build(rewriter).getResult(0), stage.indicesOf(kept)),
      isSigned ? 128 : -128);
  stage.accumulators[0].term = pool.apply<arith::MulIOp>({flipped, small});
  for (Output &output : stage.outputs)
    output.value =
        bind(output.value,
             pool.apply<arith::SubIOp>({pool.argument(0, term->type), excess}));
  stage.replace(rewriter, op);
  return success();
}
