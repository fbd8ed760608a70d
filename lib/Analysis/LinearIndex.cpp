//===- LinearIndex.cpp - An integer as a sum of multiples -----------------===//

#include "refold/Analysis/LinearIndex.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "refold/Analysis/Regions.h"
#include "refold/Dialect/Refold/RefoldOps.h"

#include <numeric>

using namespace refold;

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// Whether `a` and `b` are one value, or one computation spelt twice.
static bool isSameNumber(Value a, Value b, unsigned depth = 3) {
  if (a == b)
    return true;
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  if (!depth || !first || !second || first->getName() != second->getName() ||
      a.getType() != b.getType())
    return false;
  if (auto constant = dyn_cast<arith::ConstantOp>(first))
    return constant.getValue() == cast<arith::ConstantOp>(second).getValue();
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
             arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::AndIOp,
             arith::XOrIOp, arith::ShRUIOp, arith::IndexCastUIOp>(first) &&
         llvm::equal(
             first->getOperands(), second->getOperands(),
             [&](Value x, Value y) { return isSameNumber(x, y, depth - 1); });
}

bool LinearIndex::Term::hasSamePart(const Term &other) const {
  if (isOfOtherRun != other.isOfOtherRun || !value != !other.value)
    return false;
  if (value)
    return isSameNumber(value, other.value);
  return operands && other.operands
             ? kind == other.kind && *operands == *other.operands
             : !operands && !other.operands && unknown == other.unknown;
}

bool LinearIndex::Term::dependsOn(function_ref<bool(Value)> test) const {
  if (!operands)
    return value && test(value);
  auto depends = [&](const Term &term) { return term.dependsOn(test); };
  return llvm::any_of(operands->first.terms, depends) ||
         llvm::any_of(operands->second.terms, depends);
}

LinearIndex LinearIndex::unknown(unsigned number) {
  return LinearIndex(Term{.unknown = number});
}

LinearIndex LinearIndex::operator+(const LinearIndex &other) const {
  LinearIndex sum = *this;
  sum.constant += other.constant;
  for (const Term &term : other.terms) {
    Term *same = llvm::find_if(
        sum.terms, [&](const Term &own) { return own.hasSamePart(term); });
    if (same == sum.terms.end()) {
      sum.terms.push_back(term);
      continue;
    }
    same->factor += term.factor;
    if (same->factor == 0)
      sum.terms.erase(same);
  }
  return sum;
}

LinearIndex LinearIndex::operator-(const LinearIndex &other) const {
  return *this + other * -1;
}

LinearIndex LinearIndex::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  LinearIndex product = *this;
  product.constant *= factor;
  for (Term &term : product.terms)
    term.factor *= factor;
  return product;
}

std::optional<LinearIndex> LinearIndex::times(const LinearIndex &other) const {
  if (std::optional<int64_t> factor = getConstant())
    return other * *factor;
  if (std::optional<int64_t> factor = other.getConstant())
    return *this * *factor;
  return std::nullopt;
}

bool LinearIndex::operator==(const LinearIndex &other) const {
  return constant == other.constant && terms.size() == other.terms.size() &&
         (*this - other).terms.empty();
}

static std::optional<int64_t> narrow(const LinearIndex::Number &number) {
  if (number < INT64_MIN || number > INT64_MAX)
    return std::nullopt;
  return int64_t(number);
}

std::optional<int64_t> LinearIndex::getConstant() const {
  return terms.empty() ? narrow(constant) : std::nullopt;
}

Bounds LinearIndex::getBounds() const {
  // A larger factor is that of a hash, which is meant to wrap.
  constexpr int64_t largestFactor = int64_t(1) << 30;
  Number min = constant, max = constant, remainder = constant;
  int64_t modulus = 0;
  bool hasMin = true, hasMax = true;
  for (const Term &term : terms) {
    Bounds part = term.bounds;
    if (abs(term.factor) > largestFactor || part.modulus > largestFactor)
      return {};
    if (term.factor < 0)
      std::swap(part.min, part.max);
    hasMin &= part.min != INT64_MIN && part.min != INT64_MAX;
    hasMax &= part.max != INT64_MIN && part.max != INT64_MAX;
    min += term.factor * part.min;
    max += term.factor * part.max;
    remainder += term.factor * part.remainder;
    modulus = std::gcd(modulus, part.modulus * int64_t(term.factor));
  }
  if ((hasMin && !narrow(min)) || (hasMax && !narrow(max)) ||
      !narrow(remainder))
    return {};
  return {hasMin ? int64_t(min) : INT64_MIN, hasMax ? int64_t(max) : INT64_MAX,
          modulus, int64_t(remainder)};
}

bool LinearIndex::isMultipleOf(int64_t divisor) const {
  Bounds bounds = getBounds();
  return bounds.modulus % divisor == 0 && bounds.remainder % divisor == 0;
}

std::optional<int64_t>
LinearIndex::getSlope(Value value, function_ref<bool(Value)> varies) const {
  Number slope;
  for (const Term &term : terms) {
    if (term.value == value)
      slope = term.factor;
    else if (term.dependsOn(varies))
      return std::nullopt;
  }
  return narrow(slope);
}

LinearIndex LinearIndex::inAnyRunOf(Operation *op) const {
  LinearIndex other = *this;
  for (Term &term : other.terms)
    term.isOfOtherRun |= op && term.dependsOn([&](Value part) {
      return isDefinedInside(part, op);
    });
  return other;
}

//===----------------------------------------------------------------------===//
// Reading the IR
//===----------------------------------------------------------------------===//

Value refold::operandOf(AffineExpr expr, AffineMap map, ValueRange operands) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[map.getNumDims() + symbol.getPosition()];
  return {};
}

LinearIndex LinearIndex::of(
    AffineExpr expr,
    function_ref<LinearIndex(AffineExpr, ArrayRef<LinearIndex>)> readPart) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return readPart(expr, {});
  LinearIndex a = of(binary.getLHS(), readPart);
  LinearIndex b = of(binary.getRHS(), readPart);
  if (expr.getKind() == AffineExprKind::Add)
    return a + b;
  auto product =
      expr.getKind() == AffineExprKind::Mul ? a.times(b) : std::nullopt;
  return product ? *product : readPart(expr, {a, b});
}

unsigned refold::widthOf(Type type) {
  return ConstantIntRanges::getStorageBitwidth(getElementTypeOrSelf(type));
}

static Bounds getBoundsOfType(Type type) {
  if (!type.isInteger() || type.getIntOrFloatBitWidth() >= 64)
    return {};
  unsigned width = type.getIntOrFloatBitWidth();
  return {llvm::minIntN(width), llvm::maxIntN(width)};
}

namespace {
/// Follows a limited number of definitions, so that a query takes a fixed time.
class IndexReader {
public:
  LinearIndex read(OpFoldResult number) {
    auto value = dyn_cast<Value>(number);
    if (!value)
      return *getConstantIntValue(number);
    Type type = value.getType();
    if (!type.isIntOrIndex() || widthOf(type) > 64)
      return LinearIndex(LinearIndex::Term{.value = value});
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return *constant;
    if (--budget < 0)
      return LinearIndex(
          LinearIndex::Term{.value = value, .bounds = getBoundsOfType(type)});
    Operation *op = value.getDefiningOp();
    std::optional<LinearIndex> form = op ? readLinear(op) : std::nullopt;
    if (form && !mayWrap(op, *form))
      return *form;
    Bounds limits = getBoundsOfType(type);
    Bounds bounds =
        op ? boundResult(op, value) : boundArgument(cast<BlockArgument>(value));
    bounds.min = std::max(bounds.min, limits.min);
    bounds.max = std::min(bounds.max, limits.max);
    return LinearIndex(LinearIndex::Term{.value = value, .bounds = bounds});
  }

  LinearIndex read(AffineExpr expr, AffineMap map, ValueRange operands) {
    return LinearIndex::of(expr, [&](AffineExpr part, auto sides) {
      return sides.empty() ? read(operandOf(part, map, operands))
                           : asTerm(part.getKind(), sides[0], sides[1]);
    });
  }

private:
  static LinearIndex asTerm(AffineExprKind kind, const LinearIndex &lhs,
                            const LinearIndex &rhs) {
    Bounds bounds;
    if (int64_t divisor = rhs.getConstant().value_or(0); divisor > 0)
      bounds = divide(kind, lhs.getBounds(), divisor);
    if (bounds.min == bounds.max)
      return bounds.min;
    return LinearIndex(LinearIndex::Term{
        .kind = kind,
        .operands =
            std::make_shared<std::pair<LinearIndex, LinearIndex>>(lhs, rhs),
        .bounds = bounds});
  }

  static Bounds divide(AffineExprKind kind, Bounds x, int64_t divisor) {
    if (kind == AffineExprKind::Mod && x.min == x.max)
      return {llvm::mod(x.min, divisor), llvm::mod(x.min, divisor)};
    if (kind == AffineExprKind::Mod)
      return {0, divisor - 1};
    auto quotient = [&](int64_t limit) -> int64_t {
      if (limit == INT64_MIN || limit == INT64_MAX)
        return limit;
      return kind == AffineExprKind::CeilDiv
                 ? llvm::divideCeilSigned(limit, divisor)
                 : llvm::divideFloorSigned(limit, divisor);
    };
    return {quotient(x.min), quotient(x.max)};
  }

  static bool mayWrap(Operation *op, const LinearIndex &form) {
    auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
    if (flags && flags.hasNoSignedWrap())
      return false;
    Bounds limits = getBoundsOfType(op->getResult(0).getType());
    Bounds bounds = form.getBounds();
    return bounds.min < limits.min || bounds.max > limits.max;
  }

  /// The result of `op`, were its type wide enough.
  std::optional<LinearIndex> readLinear(Operation *op) {
    auto operand = [&](unsigned i) { return read(op->getOperand(i)); };
    if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
      return read(apply.getMap().getResult(0), apply.getMap(),
                  apply.getOperands());
    if (isa<arith::AddIOp, index::AddOp>(op))
      return operand(0) + operand(1);
    if (isa<arith::SubIOp, index::SubOp>(op))
      return operand(0) - operand(1);
    if (isa<arith::MulIOp, index::MulOp>(op))
      return operand(0).times(operand(1));
    if (isa<arith::ShLIOp, index::ShlOp>(op))
      if (auto bits = operand(1).getConstant(); bits && uint64_t(*bits) < 31)
        return operand(0) * (int64_t(1) << *bits);
    if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp,
            index::CastSOp>(op))
      return operand(0);
    if (isa<arith::IndexCastUIOp, arith::ExtUIOp, index::CastUOp>(op))
      if (LinearIndex source = operand(0); source.getBounds().min >= 0)
        return source;
    return std::nullopt;
  }

  /// Asks upstream's rules for the range of `value`, which `op` defines.
  Bounds inferBounds(InferIntRangeInterface op, Value value) {
    // A larger limit only says that an `index` has 64 bits.
    constexpr int64_t largestLimit = int64_t(1) << 48;
    SmallVector<ConstantIntRanges> ranges;
    for (Value operand : op->getOperands()) {
      unsigned width = widthOf(operand.getType());
      Bounds own = read(operand).getBounds();
      if (width == 0 || width > 64 || !llvm::isIntN(width, own.min) ||
          !llvm::isIntN(width, own.max))
        return {};
      ranges.push_back(ConstantIntRanges::fromSigned(
          APInt(width, own.min, /*isSigned=*/true),
          APInt(width, own.max, /*isSigned=*/true)));
    }
    Bounds bounds;
    op.inferResultRanges(ranges, [&](Value of, const ConstantIntRanges &range) {
      if (of == value && range.smin().sge(-largestLimit))
        bounds.min = range.smin().getSExtValue();
      if (of == value && range.smax().sle(largestLimit))
        bounds.max = range.smax().getSExtValue();
    });
    return bounds;
  }

  Bounds boundResult(Operation *op, Value result) {
    if (auto least = dyn_cast<affine::AffineMinOp>(op)) {
      Bounds bounds{INT64_MAX, INT64_MAX};
      for (AffineExpr expr : least.getMap().getResults()) {
        Bounds one = read(expr, least.getMap(), op->getOperands()).getBounds();
        bounds = {std::min(bounds.min, one.min), std::min(bounds.max, one.max)};
      }
      return bounds;
    }
    // Such as a thread's id, or an op that narrows the range of its operand.
    using namespace arith;
    auto rules = dyn_cast<InferIntRangeInterface>(op);
    if (rules && (op->getNumOperands() == 0 ||
                  isa<IndexCastUIOp, ExtUIOp, MinSIOp, MaxSIOp, AndIOp, RemUIOp,
                      RemSIOp, DivSIOp, DivUIOp>(op)))
      return inferBounds(rules, result);
    return {};
  }

  static Bounds boundBlock(LoopOp loop, BlockArgument argument) {
    unsigned dim = argument.getArgNumber() / 2;
    int64_t step = loop.getSteps()[dim], extent = loop.getStaticExtents()[dim];
    if (argument != loop.getOffset(dim))
      return {1, step};
    return {0, extent > 0 ? (extent - 1) / step * step : INT64_MAX, step, 0};
  }

  Bounds boundArgument(BlockArgument argument) {
    Operation *parent = argument.getOwner()->getParentOp();
    if (isa_and_nonnull<gpu::LaunchOp>(parent))
      return inferBounds(cast<InferIntRangeInterface>(parent), argument);
    if (auto loop = dyn_cast_or_null<LoopOp>(parent);
        loop && argument.getOwner() == loop.getBody())
      return boundBlock(loop, argument);
    return boundInductionVariable(argument);
  }

  Bounds boundInductionVariable(Value value) {
    Operation *parent = value.getParentBlock()->getParentOp();
    auto loop = dyn_cast_or_null<LoopLikeOpInterface>(parent);
    auto variables = loop ? loop.getLoopInductionVars() : std::nullopt;
    if (!variables || !llvm::is_contained(*variables, value))
      return {};
    size_t dim = llvm::find(*variables, value) - variables->begin();
    auto bound = [&](const std::optional<SmallVector<OpFoldResult>> &all) {
      return all ? read((*all)[dim]).getBounds() : Bounds();
    };
    Bounds lower = bound(loop.getLoopLowerBounds());
    Bounds upper = bound(loop.getLoopUpperBounds());
    Bounds step = bound(loop.getLoopSteps());
    auto counted = dyn_cast<scf::ForOp>(parent);
    if (counted && counted.getUnsignedCmp() && (lower.min < 0 || upper.min < 0))
      return {};
    // Nothing holds of a loop that never runs, lest its body be moved out.
    if (upper.max <= lower.min)
      return {};
    Bounds bounds{lower.min, upper.max - (upper.max != INT64_MAX)};
    if (step.min != step.max || step.min <= 0)
      return bounds;
    bounds.modulus = std::gcd(lower.modulus, step.min);
    bounds.remainder = llvm::mod(lower.remainder, bounds.modulus);
    if (bounds.max != INT64_MAX && bounds.max >= 0)
      bounds.max -= llvm::mod(bounds.max - bounds.remainder, bounds.modulus);
    return bounds;
  }

  int budget = 48;
};
} // namespace

LinearIndex LinearIndex::of(OpFoldResult value) {
  return IndexReader().read(value);
}

SmallVector<LinearIndex, 2> LinearIndex::of(AffineMap map,
                                            ValueRange operands) {
  SmallVector<LinearIndex, 2> indices;
  for (AffineExpr expr : map.getResults())
    indices.push_back(IndexReader().read(expr, map, operands));
  return indices;
}
