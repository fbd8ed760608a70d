//===- ThreadValues.cpp - Arithmetic and indices at one thread's points ---===//

#include "ThreadValues.h"
#include "mlir/IR/Matchers.h"

using namespace refold;
using namespace refold::simt;

Point ThreadValues::restrict(Point point, AxisSet axes) {
  for (auto [axis, offset] : llvm::enumerate(point))
    offset = axes & axisBit(axis) ? offset : 0;
  return point;
}

Value ThreadValues::get(Expr expr, const Point &point,
                        ArrayRef<Value> arguments) {
  DenseMap<Expr, Value> dependent;
  for (auto [position, value] : llvm::enumerate(arguments))
    dependent[stage.pool->argument(position, value.getType())] = value;
  return evaluate(expr, point, dependent);
}

Value ThreadValues::evaluate(Expr expr, const Point &point,
                             DenseMap<Expr, Value> &dependent) {
  std::pair key(expr, restrict(point, expr->axes));
  auto known = [&]() -> Value & {
    return expr->hasArgument ? dependent[expr] : values[key];
  };
  if (Value value = known())
    return value;
  auto of = [&](Expr part) { return evaluate(part, point, dependent); };
  auto create = [&]() -> Value {
    if (AffineExpr index = matchNonNegative(expr))
      return isNonNegative(index, point);
    switch (expr->kind) {
    case ExprKind::Constant:
      return arith::ConstantOp::create(builder,
                                       cast<TypedAttr>(expr->attribute));
    case ExprKind::Outside:
      return expr->source;
    case ExprKind::Index:
      return add(baseOf(expr->indices[0]), shiftOf(expr->indices[0], point));
    case ExprKind::Gather:
      // An index may depend on a total, which differs from point to point.
      if (expr->hasArgument)
        return loadRun(expr, point, 1,
                       llvm::map_to_vector(expr->operands, of))[0];
      [[fallthrough]];
    case ExprKind::Read:
      load(expr, key.second);
      return known();
    case ExprKind::Apply:
      // Along a switch, a point needs only its own formula.
      if (APInt chosen;
          expr->is<arith::SelectOp>() &&
          matchPattern(of(expr->operands[0]), m_ConstantInt(&chosen)))
        return of(expr->operands[chosen.isOne() ? 1 : 2]);
      return createApply(expr, llvm::map_to_vector(expr->operands, of));
    case ExprKind::Argument:
      break;
    }
    llvm_unreachable("the caller supplies the arguments");
  };
  Value value = create();
  return known() = value;
}

Value ThreadValues::createApply(Expr expr, ValueRange operands) {
  if (isNative(expr))
    return createNative(builder, expr, operands);
  if (expr->is<arith::AndIOp>())
    return builder.createOrFold<arith::AndIOp>(operands);
  return refold::createApply(builder, builder.getLoc(), expr, expr->type,
                             operands);
}

Value ThreadValues::add(Value index, int64_t shift) {
  return shift == 0 ? index
                    : builder.createOrFold<arith::AddIOp>(
                          index, createIndexConstant(builder, shift));
}

Value ThreadValues::both(Value left, Value right) {
  return left && right ? builder.createOrFold<arith::AndIOp>(left, right)
         : left        ? left
                       : right;
}

Value ThreadValues::baseOf(AffineExpr index) {
  ExprPool &pool = *stage.pool;
  index = pool.simplify(index - constantOf(index));
  if (Value value = bases.lookup(index))
    return value;
  SmallVector<Value> firsts(stage.axes.size());
  for (auto [axis, first] : llvm::enumerate(firsts)) {
    if (!index.isFunctionOfDim(axis))
      continue;
    first = builder.createOrFold<arith::IndexCastUIOp>(
        builder.getIndexType(),
        block.spread(llvm::map_to_vector<6>(step.map.bits, [&](ThreadBit bit) {
          return bit.isOn(axisBit(axis)) ? bit.stride : 0;
        })));
    if (step.origin[axis])
      first = builder.createOrFold<arith::AddIOp>(step.origin[axis], first);
  }
  return bases[index] =
             createIndex(builder, builder.getLoc(), pool, index, firsts);
}

int64_t ThreadValues::shiftOf(AffineExpr index, const Point &point) const {
  int64_t shift = constantOf(index);
  for (auto [axis, offset] : llvm::enumerate(point))
    shift += offset ? coefficientOf(index, axis) * offset : 0;
  return shift;
}

// The base is clamped to 32 bits once, so that each point takes one comparison.
Value ThreadValues::isNonNegative(AffineExpr index, const Point &point) {
  constexpr int64_t limit = 1 << 30;
  int64_t shift = shiftOf(index, point);
  std::pair key(stage.pool->simplify(index - constantOf(index)), shift);
  if (Value test = tests.lookup(key))
    return test;
  Value base = baseOf(index);
  if (std::abs(shift) >= limit)
    return tests[key] = builder.createOrFold<arith::CmpIOp>(
               arith::CmpIPredicate::sge, add(base, shift),
               createIndexConstant(builder, 0));
  Value &narrow = narrowBases[key.first];
  if (!narrow) {
    base = builder.createOrFold<arith::MinSIOp>(
        base, createIndexConstant(builder, limit));
    base = builder.createOrFold<arith::MaxSIOp>(
        base, createIndexConstant(builder, -limit));
    narrow =
        builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(), base);
  }
  return tests[key] = builder.createOrFold<arith::CmpIOp>(
             arith::CmpIPredicate::sge, narrow, createInt(builder, -shift));
}

Value ThreadValues::isWithin(const Point &point, AxisSet axes) {
  ExprPool &pool = *stage.pool;
  Value within;
  for (auto [axis, own] : llvm::enumerate(stage.axes)) {
    if (!(axes & ~step.whole & axisBit(axis)))
      continue;
    std::optional<int64_t> extent = getConstantIntValue(own.extent);
    if (!extent || step.origin[axis] ||
        point[axis] + step.map.maskOf(axis) >= *extent)
      within = both(
          within,
          isNonNegative(pool.symbol(own.extent) - 1 - pool.axis(axis), point));
  }
  return within;
}
