//===- Integers.cpp - A program's integers as linear indices --------------===//

#include "Integers.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/LinearIndex.h"

using namespace refold;
using namespace refold::nests;
using arith::CmpIPredicate;

Expr Integers::apply(Operation *op, ArrayRef<Expr> operands) {
  if (!isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
    return pool.like(op, operands);
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  Exprs results = applyMap(pool, map, operands);
  return isa<affine::AffineMinOp>(op) ? extremeOf<arith::MinSIOp>(results)
                                      : extremeOf<arith::MaxSIOp>(results);
}

Expr Integers::outside(Value scalar) {
  if (Expr known = scalars.lookup(scalar))
    return known;
  Operation *op = scalar.getDefiningOp();
  Expr value = pool.outside(scalar);
  std::optional<int64_t> dim;
  if (isa_and_nonnull<memref::DimOp, tensor::DimOp>(op))
    dim = getConstantIntValue(op->getOperand(1));
  if (dim) {
    value =
        dimensions.try_emplace({op->getOperand(0), *dim}, value).first->second;
    facts.assume(atLeastZero(value));
  } else if (op && op->getNumOperands() > 0 &&
             isa_and_nonnull<arith::ArithDialect, affine::AffineDialect>(
                 op->getDialect()) &&
             isScalarOp(op) && isObservablyFree(op) &&
             llvm::all_of(op->getOperandTypes(),
                          std::mem_fn(&Type::isIntOrIndex)) &&
             scalar.getType().isIntOrIndex()) {
    value = apply(op, llvm::map_to_vector(op->getOperands(), [&](Value input) {
                    return outside(input);
                  }));
  }
  return scalars[scalar] = value;
}

AffineExpr Integers::extentOf(Value array, unsigned dim) {
  OpFoldResult extent = refold::extentOf(builder, array, dim);
  if (isa<Attribute>(extent))
    return pool.symbol(extent);
  Expr index = asIndex(outside(cast<Value>(extent)), boxOf(pool),
                       Wrapping::Checked, array.getLoc());
  facts.assume(atLeastZero(index));
  return asAffine(index);
}

Expr Integers::asSymbol(Expr index, Location loc) {
  Expr &symbol = symbols[index];
  if (symbol)
    return symbol;
  symbol = pool.index(pool.symbol(createScalar(builder, loc, index)));
  if (index->is<arith::IndexCastOp>() &&
      widthOf(index->operands[0]->type) <= 32) {
    int64_t half = int64_t(1) << (widthOf(index->operands[0]->type) - 1);
    facts.assume(isWithin(plus(symbol, literal(pool, half)),
                          builder.getAffineConstantExpr(2 * half)));
  }
  if (index->is<arith::FloorDivSIOp>())
    facts.assume(isZero(minus(symbol, index)));
  for (Expr operand : index->operands) {
    if (index->is<arith::MinSIOp>())
      facts.assume(atLeastZero(minus(operand, symbol)));
    if (index->is<arith::MaxSIOp>())
      facts.assume(atLeastZero(minus(symbol, operand)));
  }
  return symbol;
}

void Integers::require(const Domain &domain, AffineExpr index, Location loc,
                       StringRef otherwise) {
  Expr holds = nonNegative(pool, -greatestOf(pool, -index, domain.extents));
  checks.push_back({loc,
                    either(negate(isNonEmpty(pool, domain.extents)), holds),
                    otherwise});
}

/// Whether `index` is a value of `type`, by proof or by a check that this adds.
bool Integers::fits(Expr index, Type type, const Domain &domain,
                    Wrapping wrapping, Location loc) {
  unsigned width = widthOf(type);
  if (width > 32)
    return width == 64;
  Expr above = minus(index, literal(pool, llvm::minIntN(width)));
  Expr below = minus(literal(pool, llvm::maxIntN(width)), index);
  if (facts.holds(domain, both(atLeastZero(above), atLeastZero(below))))
    return true;
  if (wrapping == Wrapping::Kept || width < 32 || !asAffine(index))
    return false;
  for (Expr room : {above, below})
    if (auto least = dyn_cast<AffineConstantExpr>(
            greatestOf(pool, -asAffine(room), domain.extents));
        least && least.getValue() > 0)
      return false;
  for (Expr room : {above, below})
    if (!facts.holds(domain, atLeastZero(room)))
      require(domain, asAffine(room), loc, "an index overflows 32 bits");
  return true;
}

/// select(a < b, a, b)  ->  min(a, b), and so on.
static Expr asExtreme(Expr choice) {
  if (!choice->is<arith::SelectOp>())
    return choice;
  ExprPool &pool = *choice->pool;
  Expr test = choice->operands[0];
  Expr a = choice->operands[1], b = choice->operands[2];
  for (auto [less, more] : {std::pair(CmpIPredicate::slt, CmpIPredicate::sgt),
                            {CmpIPredicate::sle, CmpIPredicate::sge}}) {
    if (test == compare(less, a, b) || test == compare(more, b, a))
      return pool.apply<arith::MinSIOp>({a, b});
    if (test == compare(more, a, b) || test == compare(less, b, a))
      return pool.apply<arith::MaxSIOp>({a, b});
  }
  return choice;
}

/// Null if `value` is no arithmetic on indices.
Expr Integers::linearize(Expr value, const Domain &domain, Wrapping wrapping,
                         Location loc) {
  if (value->isConstant()) {
    APInt constant = cast<IntegerAttr>(value->attribute).getValue();
    return constant.isSignedIntN(48) ? literal(pool, constant.getSExtValue())
                                     : nullptr;
  }
  value = asExtreme(value);
  auto operand = [&](unsigned position, Wrapping how) {
    return asIndex(value->operands[position], domain, how, loc);
  };
  auto ifFits = [&](Expr index) {
    return fits(index, value->type, domain, wrapping, loc) ? index : nullptr;
  };
  auto isCount = [&](Expr index) {
    return facts.holds(domain, atLeastZero(index));
  };
  if (value->is<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>() &&
      widthOf(value->operands[0]->type) <= 64)
    return widthOf(value->type) >= widthOf(value->operands[0]->type)
               ? operand(0, wrapping)
               : ifFits(operand(0, wrapping));
  if (value->is<arith::IndexCastUIOp, arith::ExtUIOp>() &&
      widthOf(value->operands[0]->type) <= 64)
    return isCount(operand(0, wrapping)) ? ifFits(operand(0, wrapping))
                                         : nullptr;
  if (value->is<arith::AddIOp, arith::SubIOp, arith::MulIOp>())
    return ifFits(pool.apply(*value->name, builder.getIndexType(),
                             {operand(0, wrapping), operand(1, wrapping)}));
  if (value->is<arith::MinSIOp, arith::MaxSIOp>())
    return pool.apply(*value->name, builder.getIndexType(),
                      {operand(0, wrapping), operand(1, wrapping)});

  if (!value->is<arith::ShLIOp, arith::FloorDivSIOp, arith::DivSIOp,
                 arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>())
    return nullptr;
  auto right = dyn_cast_or_null<AffineConstantExpr>(
      asAffine(operand(1, Wrapping::Kept)));
  int64_t constant = right ? right.getValue() : 0;
  if (constant < 1 || !llvm::isInt<32>(constant))
    return nullptr;
  if (value->is<arith::ShLIOp>())
    return constant < 31 ? ifFits(times(operand(0, wrapping), 1 << constant))
                         : nullptr;
  Expr dividend = operand(0, Wrapping::Kept);
  if (!value->is<arith::FloorDivSIOp>() && !isCount(dividend))
    return nullptr;
  Expr quotient = facts.divide(domain, dividend, constant);
  return value->is<arith::RemSIOp, arith::RemUIOp>()
             ? minus(dividend, times(quotient, constant))
             : quotient;
}

Expr Integers::asIndex(Expr value, const Domain &domain, Wrapping wrapping,
                       Location loc) {
  if (asAffine(value))
    return value;
  if (std::exchange(cachedExtents, domain.extents) != domain.extents)
    cachedIndices.clear();
  std::tuple key(value, domain.guard, wrapping);
  if (Expr known = cachedIndices.lookup(key))
    return known;
  Expr index = linearize(value, domain, wrapping, loc);
  if (!index)
    index =
        value->type.isIndex()
            ? value
            : pool.apply<arith::IndexCastOp>(builder.getIndexType(), {value});
  if (!asAffine(index) && !index->axes && accessesOf(index).empty())
    index = asSymbol(index, loc);
  return cachedIndices[key] = index;
}

Expr Integers::asTest(Expr condition, const Domain &domain, Location loc) {
  ArrayRef<Expr> operands = condition->operands;
  auto test = [&](unsigned position) {
    return asTest(operands[position], domain, loc);
  };
  if (condition->is<arith::AndIOp>())
    return both(test(0), test(1));
  if (condition->is<arith::OrIOp>())
    return either(test(0), test(1));
  if (condition->is<arith::XOrIOp>() && operands[1]->isBool(true))
    return negate(test(0));
  // C's `&&` and `||`.
  if (condition->is<arith::SelectOp>() && operands[2]->isBool(false))
    return both(test(0), test(1));
  if (condition->is<arith::SelectOp>() && operands[1]->isBool(true))
    return either(test(0), test(2));
  if (!condition->is<arith::CmpIOp>() || widthOf(operands[0]->type) > 64 ||
      !readsOf(condition).empty())
    return condition;

  AffineExpr left = asAffine(asIndex(operands[0], domain, Wrapping::Kept, loc));
  AffineExpr right =
      asAffine(asIndex(operands[1], domain, Wrapping::Kept, loc));
  if (!left || !right)
    return condition;
  auto predicate = CmpIPredicate(
      cast<IntegerAttr>(condition->property("predicate")).getInt());
  bool isUnsigned = predicate >= CmpIPredicate::ult;
  if (isUnsigned && !facts.holds(domain, nonNegative(pool, right)))
    return condition;
  auto atLeast = [&](AffineExpr index) { return nonNegative(pool, index); };
  // Without its sign, a negative number is greater than `right`.
  Expr isPlain =
      isUnsigned ? facts.simplify(domain, atLeast(left)) : pool.boolean(true);
  Expr less = both(isPlain, atLeast(right - left - 1));
  Expr atMost = both(isPlain, atLeast(right - left));
  switch (predicate) {
  case CmpIPredicate::eq:
    return both(atMost, negate(less));
  case CmpIPredicate::ne:
    return either(less, negate(atMost));
  case CmpIPredicate::slt:
  case CmpIPredicate::ult:
    return less;
  case CmpIPredicate::sle:
  case CmpIPredicate::ule:
    return atMost;
  case CmpIPredicate::sgt:
  case CmpIPredicate::ugt:
    return negate(atMost);
  case CmpIPredicate::sge:
  case CmpIPredicate::uge:
    return negate(less);
  }
  llvm_unreachable("unknown predicate");
}
