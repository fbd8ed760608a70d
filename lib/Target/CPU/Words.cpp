//===- Words.cpp - Packing narrow terms for a dot product -----------------===//

#include "Words.h"
#include "DotProducts.h"
#include "Packing.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Float.h"

using namespace refold;
using namespace refold::cpu;

static Expr joinFields(ArrayRef<Expr> fields) {
  ExprPool &pool = *fields[0]->pool;
  Builder types(pool.getContext());
  int32_t bits = wordBits / fields.size();
  Expr word = nullptr;
  for (auto [position, given] : llvm::enumerate(fields)) {
    Expr field =
        given->type.isInteger()
            ? given
            : pool.apply<arith::BitcastOp>(types.getIntegerType(bits), {given});
    field = integer<arith::ShLIOp>(
        pool.apply<arith::ExtUIOp>(types.getI32Type(), {field}),
        position * bits);
    word = word ? pool.apply<arith::OrIOp>({word, field}) : field;
  }
  return word;
}

Exprs cpu::matchWord(Expr word) {
  if (!word->is<arith::OrIOp>() || !word->type.isInteger(wordBits))
    return {};
  Exprs fields = readsOf(word);
  if (fields.size() < 2 || llvm::any_of(fields, [&](Expr field) {
        return field->indices.empty() || !field->type.isIntOrFloat() ||
               field->type.getIntOrFloatBitWidth() * fields.size() != wordBits;
      }))
    return {};
  std::ranges::sort(fields, {}, [](Expr field) {
    return llvm::sum_of(llvm::map_range(field->indices, constantOf));
  });
  return joinFields(fields) == word ? fields : Exprs();
}

/// The words of `terms` values of `narrow` along `axis`. The last is filled up
/// with zeros.
static Expr wordsOf(const Stage &stage, Expr narrow, unsigned axis,
                    int64_t terms) {
  ExprPool &pool = *stage.pool;
  Builder builder(pool.getContext());
  OpFoldResult extent = stage.axes[axis].extent;
  bool isWhole = getConstantIntValue(extent).value_or(1) % terms == 0;
  Expr padded = replace(narrow, padWithZeros);
  Exprs fields;
  for (int64_t term : llvm::seq(terms)) {
    Indices point = stage.identity();
    point[axis] = point[axis] * terms + term;
    fields.push_back(
        isWhole || term == 0
            ? substitute(narrow, point)
            : select(nonNegative(pool, pool.symbol(extent) - point[axis] - 1),
                     substitute(padded, point),
                     pool.constant(builder.getZeroAttr(narrow->type))));
  }
  // Signs are flipped a word at a time, so that its bytes share one load.
  auto flips = [](Expr field) {
    return field->is<arith::XOrIOp>() && field->operands[1]->isConstant();
  };
  if (!llvm::all_of(fields, flips))
    return joinFields(fields);
  auto join = [&](unsigned side) {
    return joinFields(llvm::map_to_vector(
        fields, [&](Expr field) { return field->operands[side]; }));
  };
  return pool.apply<arith::XOrIOp>({join(0), join(1)});
}

/// Rounds up, and keeps a static bound if `extent` has one.
static OpFoldResult countWords(OpBuilder &builder, Location loc,
                               OpFoldResult extent, int64_t terms) {
  OpFoldResult words = affine::makeComposedFoldedAffineApply(
      builder, loc, builder.getAffineDimExpr(0).ceilDiv(terms), {extent});
  std::optional<int64_t> bound = boundOf(extent);
  if (!bound || isa<Attribute>(words))
    return words;
  return builder.createOrFold<arith::MinSIOp>(
      loc, cast<Value>(words),
      arith::ConstantIndexOp::create(builder, loc,
                                     llvm::divideCeil(*bound, terms)));
}

/// The axis among `axes` along which `value` moves least through the memory of
/// its largest read.
static std::optional<unsigned> findDensestAxis(const Stage &stage, Expr value,
                                               AxisSet axes) {
  Exprs reads = readsOf(value);
  Expr read = *std::ranges::max_element(
      reads, {}, [&](Expr one) { return volumeOf(stage, one->axes); });
  std::optional<unsigned> best;
  int64_t least = INT64_MAX;
  for (auto [index, stride] : llvm::zip(read->indices, stridesOf(read->source)))
    for (unsigned axis : llvm::seq(stage.axes.size()))
      if (int64_t step = std::abs(coefficientOf(index, axis));
          stride == 1 && step > 0 && step < least && (axes & axisBit(axis)) &&
          !isOneInteger(stage.axes[axis].extent)) {
        least = step;
        best = axis;
      }
  return best;
}

SmallVector<StageOp> cpu::packWords(OpBuilder &builder, StageOp op,
                                    Stage &stage, TargetAttr target) {
  constexpr double leastReuse = 8;
  int lanes = stage.schedule.getVector();
  std::optional<DotProduct> dot = matchNarrowFactors(stage, target);
  if (!dot || lanes < 0 || stage.axes[lanes].reduces)
    return {};
  Exprs factors{dot->left, dot->right};
  int64_t terms = dot->instruction->terms;
  if (llvm::any_of(factors, [&](Expr factor) {
        return readsOf(factor).empty() || anyPart(factor, isHeavy) ||
               volumeOf(stage, factor->axes) > mostPacked ||
               volumeOf(stage, stage.allAxes() & ~factor->axes) < leastReuse;
      }))
    return {};
  // Where codes share a byte, the other factor has them side by side.
  unsigned axis = llvm::Log2_64(stage.reductionAxes());
  for (Expr factor : factors)
    if (auto densest = findDensestAxis(stage, factor, stage.reductionAxes());
        factor->isRead() && densest &&
        estimate(stage.axes[*densest].extent) % terms == 0)
      axis = *densest;
  // A gather cannot be padded.
  if (llvm::any_of(factors, [&](Expr factor) {
        return !factor->uses(axis) ||
               (accessesOf(factor) != readsOf(factor) &&
                !isMultiple(stage.axes[axis].extent, terms));
      }))
    return {};

  Stage whole = stage;
  SmallVector<StageOp> packs;
  stage.axes[axis].extent =
      countWords(builder, stage.loc, whole.axes[axis].extent, terms);
  for (Expr &factor : factors) {
    if (Expr words =
            prepareWords(builder, op, whole, factor, axis, terms, joinFields)) {
      factor = words;
      continue;
    }
    // Words form in the order of their source, and are then transposed.
    unsigned innermost = findDensestAxis(stage, factor, stage.allAxes())
                             .value_or(factor->uses(lanes) ? lanes : axis);
    factor = packAlong(builder, op, stage, wordsOf(whole, factor, axis, terms),
                       innermost, packs);
    if (factor->uses(lanes) && int(innermost) != lanes)
      factor = packAlong(builder, op, stage, factor, lanes, packs);
  }
  stage.accumulators[0].term =
      DotProduct{dot->instruction, factors[0], factors[1]}.spellOut();
  return packs;
}
