//===- IntegerData.cpp - Plain forms of the arithmetic on integer data ----===//
//
// Front ends guard what might go wrong with an integer: they clamp the count of
// a shift, let a negative index count from the end, and widen it to 64 bits.
// Import adds a check of each index. Most of that is idle for bits that are
// unpacked from a byte, and their ranges prove it.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Ranges.h"

using namespace refold;

static Expr constantLike(Expr like, const APInt &value) {
  return like->pool->constant(IntegerAttr::get(like->type, value));
}

static std::optional<APInt> asPositive(Expr value) {
  auto constant = value->isConstant() ? dyn_cast<IntegerAttr>(value->attribute)
                                      : IntegerAttr();
  if (!constant || !constant.getValue().isStrictlyPositive())
    return std::nullopt;
  return constant.getValue();
}

/// x - x / c * c  ->  x % c
static Expr raiseRemainder(Expr difference) {
  ExprPool &pool = *difference->pool;
  Expr x = difference->operands[0], product = difference->operands[1];
  if (!product->is<arith::MulIOp>())
    return nullptr;
  Expr quotient = product->operands[0], c = product->operands[1];
  std::optional<APInt> divisor = asPositive(c);
  if (!divisor || quotient->operands != Exprs{x, c})
    return nullptr;
  if (quotient->is<arith::DivUIOp>())
    return pool.apply<arith::RemUIOp>({x, c});
  Expr rest = pool.apply<arith::RemSIOp>({x, c});
  if (!quotient->is<arith::FloorDivSIOp>())
    return quotient->is<arith::DivSIOp>() ? rest : nullptr;
  if (divisor->isPowerOf2())
    return pool.apply<arith::AndIOp>({x, constantLike(x, *divisor - 1)});
  Expr zero = constantLike(x, APInt::getZero(divisor->getBitWidth()));
  return select(compare(arith::CmpIPredicate::slt, rest, zero),
                pool.apply<arith::AddIOp>({rest, c}), rest);
}

/// x / 2^k  ->  x >> k      and      x % 2^k  ->  x & (2^k - 1)
///
/// A division by another constant loses its sign, if `x` has none.
static Expr simplifyDivision(Expr division, Ranges &ranges) {
  ExprPool &pool = *division->pool;
  Expr x = division->operands[0], c = division->operands[1];
  std::optional<APInt> divisor = asPositive(c);
  if (!divisor)
    return nullptr;
  if (division->is<arith::DivSIOp, arith::FloorDivSIOp, arith::RemSIOp>() &&
      ranges.of(x).isAllNonNegative())
    return division->is<arith::RemSIOp>() ? pool.apply<arith::RemUIOp>({x, c})
                                          : pool.apply<arith::DivUIOp>({x, c});
  if (!divisor->isPowerOf2())
    return nullptr;
  Expr count =
      constantLike(x, APInt(divisor->getBitWidth(), divisor->logBase2()));
  if (division->is<arith::DivUIOp>())
    return pool.apply<arith::ShRUIOp>({x, count});
  if (division->is<arith::FloorDivSIOp>())
    return pool.apply<arith::ShRSIOp>({x, count});
  if (division->is<arith::RemUIOp>())
    return pool.apply<arith::AndIOp>({x, constantLike(x, *divisor - 1)});
  return nullptr;
}

/// index_cast(ext(x))  ->  index_cast(x)      also if a stage only extends x
static Expr skipExtension(Expr cast) {
  Expr wide = cast->operands[0];
  if (Expr inlined = lookThrough(wide); inlined &&
                                        inlined->operands.size() == 1 &&
                                        inlined->operands[0]->isRead())
    wide = inlined;
  if (wide->is<arith::ExtUIOp>())
    return cast->pool->apply<arith::IndexCastUIOp>(cast->type, wide->operands);
  if (wide->is<arith::ExtSIOp>())
    return cast->pool->apply<arith::IndexCastOp>(cast->type, wide->operands);
  return nullptr;
}

/// A plainer form of `part`, or null.
static Expr simplifyPart(Expr part, Ranges &ranges) {
  if (part->is<arith::CmpIOp>()) {
    llvm::ConstantRange truth = ranges.of(part);
    return truth.isSingleElement()
               ? part->pool->boolean(truth.getSingleElement()->isOne())
               : nullptr;
  }
  if (part->is<arith::SubIOp>())
    return raiseRemainder(part);
  if (isIntegerDivision(part))
    return simplifyDivision(part, ranges);
  if (part->is<arith::IndexCastOp>() && part->type.isIndex())
    return skipExtension(part);
  return nullptr;
}

static LogicalResult simplifyIntegers(StageOp op, Stage &stage,
                                      PatternRewriter &rewriter) {
  // Arithmetic on positions has forms of its own, which other rewrites match.
  DenseSet<Expr> data;
  walk(stage.roots(), [&](Expr part) {
    if (part->isRead() || part->kind == ExprKind::Gather ||
        llvm::any_of(part->operands, [&](Expr e) { return data.contains(e); }))
      data.insert(part);
  });
  Ranges ranges(stage);
  auto visit = [&](Expr part) {
    return data.contains(part) ? simplifyPart(part, ranges) : part;
  };
  if (!stage.rewrite([&](Expr root) { return replace(root, visit); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// any(false)  ->  false      and      all(true)  ->  true
///
/// That ends the assertion which has asked.
static LogicalResult dropIdleSearch(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  if (stage.accumulators.size() != 1 || stage.outputs.size() != 1)
    return failure();
  ExprPool &pool = *stage.pool;
  const auto &[init, term, combine] = stage.accumulators[0];
  if (!term->isConstant() || !term->type.isInteger(1) ||
      bind(combine, {pool.argument(0, term->type), term}) !=
          pool.argument(0, term->type) ||
      stage.outputs[0].indices != stage.indicesOf(stage.parallelAxes()))
    return failure();
  stage.over(stage.parallelAxes(), bind(stage.outputs[0].value, {init}))
      .replace(rewriter, op);
  return success();
}

void refold::populateIntegerDataPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<simplifyIntegers>, OnStage<dropIdleSearch>>(
      patterns.getContext());
}
