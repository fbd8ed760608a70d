//===- FloatPositions.cpp - Positions that are counted in floats ----------===//
//
// With `n = arange(1024.0)`, the mask `n[i] >= n[j]` compares floats. No step
// of that rounds, so it is the index test `i - j >= 0`. In f16 it is not, since
// that type holds no odd number above 2,048.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

/// The greatest power of two that divides each value of `index`.
static int64_t grainOf(AffineExpr index) {
  int64_t divisor = index.getLargestKnownDivisor();
  return divisor ? divisor & -divisor : positionUnit;
}

/// Whether `type` holds each `index / positionUnit`.
static bool holdsExactly(Type type, AffineExpr index,
                         ArrayRef<int64_t> extents) {
  auto range = rangeOf(index, extents);
  if (!range || type.getIntOrFloatBitWidth() < 16)
    return false;
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  double size = std::max(-double(range->first), double(range->second));
  // The last bound keeps all arithmetic on such indices from overflowing.
  return size <= std::min({std::ldexp(grainOf(index),
                                      int(APFloat::semanticsPrecision(format))),
                           std::ldexp(positionUnit,
                                      APFloat::semanticsMaxExponent(format)),
                           0x1p44});
}

Expr refold::asFloatPosition(ExprPool &pool, AffineExpr index, Type type,
                             ArrayRef<int64_t> extents) {
  if (!holdsExactly(type, index, extents))
    return nullptr;
  int64_t grain = std::min(grainOf(index), positionUnit);
  AffineExpr count = pool.simplify(index.floorDiv(grain));
  auto range = rangeOf(count, extents);
  if (!range || !llvm::isInt<32>(range->first) ||
      !llvm::isInt<32>(range->second))
    return nullptr;
  // A half could overflow before it is scaled.
  MLIRContext *context = pool.getContext();
  Type wide =
      type.getIntOrFloatBitWidth() < 32 ? Float32Type::get(context) : type;
  Expr whole = pool.apply<arith::SIToFPOp>(
      wide, {pool.apply<arith::IndexCastOp>(IntegerType::get(context, 32),
                                            {pool.index(count)})});
  return convert(times(whole, pool.number(wide, double(grain) / positionUnit)),
                 type);
}

namespace {
/// A float that is exactly `index / positionUnit`.
struct Position {
  AffineExpr index;
  bool mayBeNegativeZero = false;
};

/// Finds the positions among the parts of one stage.
class Positions {
public:
  explicit Positions(const Stage &stage)
      : stage(stage), pool(*stage.pool), extents(stage.staticExtents()) {}

  /// Takes the parts operands first, and returns the plainest form of each.
  Expr simplify(Expr part) {
    if (part->is<arith::CmpFOp>())
      return asIndexTest(part);
    if (!isa<FloatType>(part->type))
      return part;
    Position position = derive(part);
    if (position.index)
      position.index = pool.simplify(position.index);
    if (!position.index || !holdsExactly(part->type, position.index, extents))
      return part;
    // PyTorch counts in f64, which would halve the lanes of each reader.
    if (part->is<arith::TruncFOp>() && part->operands[0]->type.isF64() &&
        !position.mayBeNegativeZero)
      if (Expr direct =
              asFloatPosition(pool, position.index, part->type, extents))
        part = direct;
    known[part] = position;
    return part;
  }

private:
  /// `x * factor`, where the factor is short enough for that to be exact.
  Position scale(Position x, double factor) const {
    double count = factor * positionUnit;
    if (!x.index || count == 0 || count != std::trunc(count) ||
        std::abs(count) > 0x1p18)
      return {};
    AffineExpr product = pool.simplify(x.index * int64_t(count));
    if (grainOf(product) < positionUnit)
      return {};
    return {product.floorDiv(positionUnit), x.mayBeNegativeZero || factor < 0};
  }

  /// What `part` would be if it did not round.
  Position derive(Expr part) const {
    if (std::optional<double> number = part->number()) {
      double count = *number * positionUnit;
      if (count != std::trunc(count) || std::abs(count) > 0x1p44)
        return {};
      return {getAffineConstantExpr(int64_t(count), pool.getContext()),
              count == 0 && std::signbit(count)};
    }
    if (part->is<arith::SIToFPOp>()) {
      AxisSet bounded = 0;
      AffineExpr index = asLinear(part->operands[0], stage, bounded);
      auto range = index && !bounded ? rangeOf(index, extents) : std::nullopt;
      if (!range || !llvm::isInt<34>(range->first) ||
          !llvm::isInt<34>(range->second))
        return {};
      return {index * positionUnit};
    }
    if (!part->name)
      return {};
    Position x = known.lookup(part->operands.front()),
             y = known.lookup(part->operands.back());
    if (isCast(part))
      return x;
    if (part->is<arith::NegFOp>())
      return scale(x, -1);
    if (!x.index || !y.index)
      return {};
    if (part->is<arith::AddFOp>())
      return {x.index + y.index, x.mayBeNegativeZero && y.mayBeNegativeZero};
    if (part->is<arith::SubFOp>())
      return {x.index - y.index, x.mayBeNegativeZero};
    std::optional<double> factor = part->operands.back()->number();
    if (factor && part->is<arith::MulFOp>())
      return scale(x, *factor);
    if (int exponent; factor && part->is<arith::DivFOp>() &&
                      std::abs(std::frexp(*factor, &exponent)) == 0.5)
      return scale(x, 1 / *factor);
    return {};
  }

  Expr asIndexTest(Expr test) const {
    AffineExpr left = known.lookup(test->operands[0]).index,
               right = known.lookup(test->operands[1]).index;
    std::optional<CmpIPredicate> predicate = onIntegers(
        CmpFPredicate(cast<IntegerAttr>(test->property("predicate")).getInt()));
    if (!left || !right || !predicate)
      return test;
    AffineExpr gap = pool.simplify(left - right);
    if (gap != 0)
      gap = gap.floorDiv(gap.getLargestKnownDivisor());
    return compare(*predicate, pool.index(gap),
                   pool.index(getAffineConstantExpr(0, pool.getContext())));
  }

  /// No position is NaN.
  static std::optional<CmpIPredicate> onIntegers(CmpFPredicate predicate) {
    switch (predicate) {
    case CmpFPredicate::OEQ:
    case CmpFPredicate::UEQ:
      return CmpIPredicate::eq;
    case CmpFPredicate::ONE:
    case CmpFPredicate::UNE:
      return CmpIPredicate::ne;
    case CmpFPredicate::OLT:
    case CmpFPredicate::ULT:
      return CmpIPredicate::slt;
    case CmpFPredicate::OLE:
    case CmpFPredicate::ULE:
      return CmpIPredicate::sle;
    case CmpFPredicate::OGT:
    case CmpFPredicate::UGT:
      return CmpIPredicate::sgt;
    case CmpFPredicate::OGE:
    case CmpFPredicate::UGE:
      return CmpIPredicate::sge;
    default:
      return std::nullopt;
    }
  }

  const Stage &stage;
  ExprPool &pool;
  SmallVector<int64_t> extents;
  DenseMap<Expr, Position> known;
};
} // namespace

/// float(i) >= float(j)  ->  i >= j      where the floats are exact
static LogicalResult simplifyPositions(StageOp op, Stage &stage,
                                       PatternRewriter &rewriter) {
  if (!anyPart(stage.roots(),
               [](Expr part) { return part->is<arith::SIToFPOp>(); }))
    return failure();
  Positions positions(stage);
  auto simplifyPart = [&](Expr part) { return positions.simplify(part); };
  if (!stage.rewrite([&](Expr root) { return rewriteUp(root, simplifyPart); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

void refold::populateFloatPositionPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<simplifyPositions>>(patterns.getContext(),
                                           /*benefit=*/4);
}
