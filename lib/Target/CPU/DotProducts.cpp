//===- DotProducts.cpp - Several narrow terms in an instruction -----------===//

#include "DotProducts.h"
#include "Packing.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Float.h"

using namespace refold;
using namespace refold::cpu;
using enum MatrixInstruction::Factor;

constexpr int32_t wordBits = 32;

//===----------------------------------------------------------------------===//
// Words
//===----------------------------------------------------------------------===//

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

/// The sum of the products of the fields of two words.
static Expr multiplyWords(const MatrixInstruction &instruction, Expr left,
                          Expr right) {
  ExprPool &pool = *left->pool;
  int32_t bits = wordBits / instruction.terms;
  Expr sum = nullptr;
  for (int32_t above = wordBits - bits; above >= 0; above -= bits) {
    auto fieldOf = [&](Expr word, bool isUnsigned) {
      Expr top = integer<arith::ShLIOp>(word, above);
      if (instruction.factor == BF16)
        return pool.apply<arith::BitcastOp>(
            Float32Type::get(pool.getContext()),
            {integer<arith::AndIOp>(top, -(1 << bits))});
      return isUnsigned ? integer<arith::ShRUIOp>(top, wordBits - bits)
                        : integer<arith::ShRSIOp>(top, wordBits - bits);
    };
    Expr a = fieldOf(left, instruction.factor == Bytes),
         b = fieldOf(right, false);
    if (instruction.factor == BF16) {
      sum = sum ? plus(sum, times(a, b)) : times(a, b);
    } else {
      Expr product = pool.apply<arith::MulIOp>({a, b});
      sum = sum ? pool.apply<arith::AddIOp>({sum, product}) : product;
    }
  }
  return sum;
}

//===----------------------------------------------------------------------===//
// Which instruction applies
//===----------------------------------------------------------------------===//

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

/// The instruction for the narrow values that the term of `stage` multiplies.
static std::optional<DotProduct> matchNarrow(const Stage &stage,
                                             const Model &model) {
  Expr term = findTerm(stage);
  if (!term || !term->is<arith::MulFOp, arith::MulIOp>())
    return std::nullopt;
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

static bool fitsInstruction(const Stage &stage, int vectorAxis,
                            TargetAttr target) {
  return vectorAxis >= 0 &&
         llvm::is_contained({4, 8, 16}, lanesOf(stage, target));
}

std::optional<DotProduct>
cpu::matchDotProduct(const Stage &stage, int vectorAxis, TargetAttr target) {
  Expr term = findTerm(stage);
  if (!term || !fitsInstruction(stage, vectorAxis, target))
    return std::nullopt;
  Model model(target);
  Exprs accesses = accessesOf(term);
  if (stage.axes[vectorAxis].reduces) {
    std::optional<DotProduct> dot = matchNarrow(stage, model);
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
      if (term ==
          multiplyWords(instruction, accesses[side], accesses[1 - side]))
        return DotProduct{&instruction, accesses[side], accesses[1 - side]};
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
    return LLVM::CallIntrinsicOp::create(
               builder, sums.getType(),
               builder.getStringAttr("llvm.x86." + name), arguments)
        .getResult(0);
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

//===----------------------------------------------------------------------===//
// Packing
//===----------------------------------------------------------------------===//

/// The words of `terms` values of `narrow` along `axis`. The last is filled up
/// with zeros.
static Expr wordsOf(const Stage &stage, Expr narrow, unsigned axis,
                    int64_t terms) {
  ExprPool &pool = *stage.pool;
  Builder builder(pool.getContext());
  OpFoldResult extent = stage.axes[axis].extent;
  bool isWhole = getConstantIntValue(extent).value_or(1) % terms == 0;
  Expr padded = replace(narrow, [&](Expr part) {
    return part->isRead() && !part->attribute
               ? pool.read(part->source, part->indices,
                           builder.getZeroAttr(part->type))
               : nullptr;
  });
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
  std::optional<DotProduct> dot = matchNarrow(stage, Model(target));
  if (!dot || !fitsInstruction(stage, lanes, target) ||
      stage.axes[lanes].reduces)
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
                stage.staticExtents()[axis] % terms != 0);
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
      multiplyWords(*dot->instruction, factors[0], factors[1]);
  return packs;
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
