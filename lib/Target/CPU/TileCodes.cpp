//===- TileCodes.cpp - Decoding four bits in registers --------------------===//
//
// A float that depends on four bits of each lane, and otherwise only on values
// that all lanes share, has 16 possible values. So it is computed once for the
// codes 0 to 15, and each vector is one permutation of that table. That covers
// any zero point, scale or code book, and gives the same bits.
//
//===----------------------------------------------------------------------===//

#include "Accesses.h"
#include "TileValues.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using namespace refold::cpu;

constexpr unsigned codeBits = 4, codeCount = 1 << codeBits;

static std::optional<APInt> integerOf(Expr value) {
  if (value->kind == ExprKind::Index)
    if (auto constant = dyn_cast<AffineConstantExpr>(value->indices[0]))
      return APInt(64, constant.getValue(), /*isSigned=*/true);
  if (value->isConstant() && value->type.isIntOrIndex())
    return cast<IntegerAttr>(value->attribute).getValue();
  return std::nullopt;
}

/// The bits of its first operand that the bits `wanted` of `part` depend on.
static APInt pullBack(Expr part, const APInt &wanted) {
  unsigned width = part->operands[0]->type.getIntOrFloatBitWidth();
  APInt sign = APInt::getSignMask(width), none(width, 0);
  if (part->is<arith::TruncIOp, arith::ExtUIOp>())
    return wanted.zextOrTrunc(width);
  if (part->is<arith::ExtSIOp>())
    return wanted.trunc(width) | (wanted.getActiveBits() > width ? sign : none);
  std::optional<APInt> constant = integerOf(part->operands.back());
  if (!constant || part->operands.size() != 2)
    return ~none;
  if (part->is<arith::AndIOp>())
    return wanted & *constant;
  if (part->is<arith::OrIOp, arith::XOrIOp>())
    return wanted;
  bool divides = part->is<arith::DivUIOp, arith::RemUIOp>();
  if (divides ? !constant->isPowerOf2() : constant->uge(width))
    return ~none;
  unsigned places = divides ? constant->logBase2() : constant->getZExtValue();
  if (part->is<arith::RemUIOp>())
    return wanted & (*constant - 1);
  if (part->is<arith::ShLIOp>())
    return wanted.lshr(places);
  if (part->is<arith::ShRUIOp, arith::DivUIOp>())
    return wanted.shl(places);
  if (part->is<arith::ShRSIOp>())
    return wanted.shl(places) | (wanted.countl_zero() < places ? sign : none);
  return ~none;
}

/// The code that decides `value`, if nothing else in it varies along `axis`.
static std::optional<Code> findCode(Expr value, unsigned axis) {
  Exprs parts, words;
  walk(value, [&](Expr part) {
    parts.push_back(part);
    if (part->isLeaf() && (part->uses(axis) || part->hasArgument))
      words.push_back(part);
  });
  if (words.size() != 1 || !words[0]->isRead() ||
      !isa<IntegerType>(words[0]->type) ||
      !llvm::is_contained({8U, 16U, 32U},
                          words[0]->type.getIntOrFloatBitWidth()))
    return std::nullopt;

  DenseMap<Expr, APInt> wanted;
  for (Expr part : llvm::reverse(parts))
    for (auto [position, operand] : llvm::enumerate(part->operands)) {
      auto type = dyn_cast<IntegerType>(operand->type);
      if (!type)
        continue;
      APInt bits = position == 0 && wanted.contains(part)
                       ? pullBack(part, wanted[part])
                       : APInt::getAllOnes(type.getWidth());
      wanted.try_emplace(operand, bits).first->second |= bits;
    }
  const APInt &bits = wanted[words[0]];
  unsigned shift = std::min(bits.countr_zero(), bits.getBitWidth() - codeBits);
  if (bits.getActiveBits() > shift + codeBits)
    return std::nullopt;
  return Code{words[0], shift};
}

/// The integer `value` for each code, or none if it depends on more.
static SmallVector<APInt> tabulate(Expr value, const Code &code) {
  SmallVector<APInt> table;
  for (uint64_t bits : llvm::seq(codeCount)) {
    APInt word(code.word->type.getIntOrFloatBitWidth(), bits << code.shift);
    std::optional<APInt> entry = integerOf(replacePart(
        value, code.word,
        value->pool->constant(IntegerAttr::get(code.word->type, word))));
    if (!entry)
      return {};
    table.push_back(*entry);
  }
  return table;
}

/// Whether each gather in `value` stays in bounds for the codes that do not
/// occur, too.
static bool gathersInBounds(Expr value, const Code &code) {
  return !anyPart(value, [&](Expr part) {
    if (part->kind != ExprKind::Gather)
      return false;
    auto leaves = [&](auto dim) {
      auto [index, extent] = dim;
      if (!llvm::is_contained(readsOf(index), code.word))
        return false;
      SmallVector<APInt> table = tabulate(index, code);
      return table.empty() || llvm::any_of(table, [&](const APInt &entry) {
               return entry.isNegative() || entry.sge(extent);
             });
    };
    return llvm::any_of(
        llvm::zip(part->operands,
                  cast<ShapedType>(part->source.getType()).getShape()),
        leaves);
  });
}

Value TileValues::shiftDown(const Code &code, const Point &point) {
  VectorType type = vectorOf(builder.getI32Type());
  Value words = get(code.word, point);
  // LLVM would shift the bytes, which x86 cannot, and widen each result.
  if (words.getType() != type)
    words = hideBits(arith::ExtUIOp::create(builder, type, words));
  return arith::ShRUIOp::create(
      builder, words, createRamp(type.getElementType(), 0, code.shift));
}

Value TileValues::lookUp(Expr expr, const Code &code, const Point &point) {
  Type i32 = builder.getI32Type();
  auto tableFrom = [&](int64_t first) {
    Tile whole = tile;
    whole.tailMask = nullptr;
    whole.looksUpCodes = false;
    TileValues entries(builder, stage, views, whole);
    Value codes = builder.createOrFold<arith::ShLIOp>(
        createRamp(code.word->type, 1, first),
        createRamp(code.word->type, 0, code.shift));
    entries.values[keyOf(code.word, point)] = codes;
    // A test of unrolled axes may choose a value that needs no code.
    return entries.spread(entries.get(expr, point));
  };
  Value codes = shiftDown(code, point), low = tableFrom(0);
  auto permute = [&](StringRef intrinsic, Value table) {
    return callIntrinsic(builder, intrinsic, table.getType(), {table, codes});
  };
  if (tile.lanes == codeCount)
    return permute("llvm.x86.avx512.permvar.sf.512", low);
  Value high = tableFrom(tile.lanes);
  low = permute("llvm.x86.avx2.permps", low);
  high = permute("llvm.x86.avx2.permps", high);
  Value top =
      arith::ShLIOp::create(builder, codes, createRamp(i32, 0, 32 - codeBits));
  return arith::SelectOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, top,
                            createRamp(i32, 0)),
      high, low);
}

Value TileValues::decode(Expr expr, const Point &point) {
  if (!tile.looksUpCodes || !expr->type.isF32() || !inLanes(expr) ||
      expr->isLeaf() || expr->hasArgument)
    return nullptr;
  std::optional<Code> code = findCode(expr, tile.vectorAxis);
  if (!code)
    return nullptr;
  // With 8 lanes a table takes two permutations, which only a code book repays.
  bool gathers = accessesOf(expr) != readsOf(expr);
  if (tile.lanes == codeCount || (2 * tile.lanes == codeCount && gathers))
    return gathersInBounds(expr, *code) ? lookUp(expr, *code, point) : nullptr;

  if (!expr->is<arith::SIToFPOp, arith::UIToFPOp>())
    return nullptr;
  SmallVector<APInt> table = tabulate(expr->operands[0], *code);
  if (table.empty() || table[0].getBitWidth() > 32)
    return nullptr;
  auto valueOf = [&](int64_t bits) -> int64_t {
    return expr->is<arith::SIToFPOp>() ? table[bits].getSExtValue()
                                       : table[bits].getZExtValue();
  };
  // A code counts up from its least value, which is at 8 if it is signed.
  int64_t zero = valueOf(0) < valueOf(8) ? 0 : 8, least = valueOf(zero);
  if (!llvm::isInt<16>(least) ||
      llvm::any_of(llvm::seq<int64_t>(codeCount), [&](int64_t bits) {
        return valueOf(bits) != least + (bits ^ zero);
      }))
    return nullptr;
  auto splat = [&](int64_t value) {
    return createRamp(builder.getI32Type(), 0, value);
  };
  Value bits = shiftDown(*code, point);
  if (code->shift + codeBits < code->word->type.getIntOrFloatBitWidth())
    bits = arith::AndIOp::create(builder, bits, splat(codeCount - 1));
  bits = builder.createOrFold<arith::XOrIOp>(bits, splat(zero));
  return arith::SIToFPOp::create(
      builder, vectorOf(expr->type),
      builder.createOrFold<arith::AddIOp>(bits, splat(least)));
}
