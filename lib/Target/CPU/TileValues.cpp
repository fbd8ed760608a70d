//===- TileValues.cpp - Arithmetic over one register tile -----------------===//

#include "TileValues.h"
#include "Accesses.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace refold;
using namespace refold::cpu;

SmallVector<Point> cpu::pointsOf(const Tile &tile, AxisSet axes) {
  auto order = llvm::to_vector(llvm::seq<unsigned>(tile.counts.size()));
  sortByDepth(order, [&](int axis) { return axis == tile.vectorAxis; });
  SmallVector<Point> points{Point(tile.counts.size(), 0)};
  for (unsigned axis : order)
    if (axes & axisBit(axis))
      for (Point point : std::exchange(points, {}))
        for (point[axis] = 0; point[axis] < tile.counts[axis]; ++point[axis])
          points.push_back(point);
  return points;
}

TileValues::Key TileValues::keyOf(Expr expr, Point point) {
  if (!expr->hasArgument)
    for (auto [axis, position] : llvm::enumerate(point))
      position = expr->uses(axis) ? position : 0;
  return {expr, point};
}

void TileValues::set(Expr argument, const Point &point, Value value) {
  values[{argument, point}] = value;
}

Value TileValues::get(Expr expr, const Point &point) {
  Key key = keyOf(expr, point);
  if (auto known = values.find(key); known != values.end())
    return known->second;
  Value value = create(expr, key.second);
  return values[key] = value;
}

void TileValues::interleave(ArrayRef<Expr> roots, ArrayRef<Point> points) {
  walk(roots, [&](Expr part) {
    if (part->name && !part->hasArgument)
      for (const Point &point : points)
        get(part, point);
  });
}

Value TileValues::spread(Value value) {
  if (tile.vectorAxis < 0 || isa<VectorType>(value.getType()))
    return value;
  Value &known = spreads[value];
  if (!known)
    known = spreadBFloat(value);
  if (!known)
    known = builder.createOrFold<vector::BroadcastOp>(vectorOf(value.getType()),
                                                      value);
  return known;
}

Value cpu::callIntrinsic(ImplicitLocOpBuilder &builder, const Twine &name,
                         Type type, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(builder, type,
                                       builder.getStringAttr(name), operands)
      .getResult(0);
}

Value TileValues::hideBits(Value words) {
  Type type = words.getType();
  Value floats =
      vector::BitCastOp::create(builder, vectorOf(builder.getF32Type()), words);
  Value fenced = callIntrinsic(
      builder, "llvm.arithmetic.fence.v" + Twine(tile.lanes) + "f32",
      floats.getType(), floats);
  return vector::BitCastOp::create(builder, type, fenced);
}

// LLVM would widen it in a general register, which is slow to broadcast from.
Value TileValues::spreadBFloat(Value value) {
  auto widening = value.getDefiningOp<arith::ExtFOp>();
  if (!widening || !value.getType().isF32() ||
      !widening.getIn().getType().isBF16() ||
      !widening.getIn().getDefiningOp<memref::LoadOp>())
    return nullptr;
  Type i16 = builder.getI16Type(), i32 = builder.getI32Type();
  Value halves = vector::BroadcastOp::create(
      builder, VectorType::get(2 * tile.lanes, i16),
      arith::BitcastOp::create(builder, i16, widening.getIn()));
  Value words =
      hideBits(vector::BitCastOp::create(builder, vectorOf(i32), halves));
  return arith::BitcastOp::create(
      builder, vectorOf(value.getType()),
      arith::AndIOp::create(builder, words, createRamp(i32, 0, -(1 << 16))));
}

Value TileValues::maskAt(const Point &point) const {
  return tile.vectorAxis >= 0 &&
                 point[tile.vectorAxis] + 1 == tile.counts[tile.vectorAxis]
             ? tile.tailMask
             : Value();
}

Value TileValues::clearMissing(Value vector, const Point &point) {
  Value mask = maskAt(point);
  if (!mask)
    return vector;
  Value zeros =
      arith::ConstantOp::create(builder, builder.getZeroAttr(vector.getType()));
  return arith::SelectOp::create(builder, mask, vector, zeros);
}

Value TileValues::scalar(Expr expr) {
  return createScalar(builder, builder.getLoc(), expr, tile.origin, scalars);
}

Value TileValues::createRamp(Type element, int64_t step, int64_t start) {
  auto ramp = llvm::map_to_vector(
      llvm::seq(tile.lanes), [&](int64_t lane) -> Attribute {
        return builder.getIntegerAttr(element, start + lane * step);
      });
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(vectorOf(element), ramp));
}

int64_t TileValues::shiftOf(AffineExpr index, const Point &point) const {
  int64_t shift = 0;
  for (auto [axis, position] : llvm::enumerate(point))
    shift += coefficientOf(index, axis) * position *
             (int(axis) == tile.vectorAxis ? tile.lanes : 1);
  return shift;
}

Value TileValues::firstLane(Expr index, const Point &point) {
  return builder.createOrFold<arith::AddIOp>(
      scalar(index), arith::ConstantIndexOp::create(
                         builder, shiftOf(index->indices[0], point)));
}

/// Whether `test` is a conjunction of index tests that move so little in
/// a tile that a clamped origin cannot wrap an i32.
static bool hasSlack(Expr test, unsigned axes) {
  if (test->is<arith::AndIOp>())
    return hasSlack(test->operands[0], axes) &&
           hasSlack(test->operands[1], axes);
  AffineExpr index = matchNonNegative(test);
  return index && llvm::all_of(llvm::seq(axes), [&](unsigned axis) {
           return llvm::isInt<14>(coefficientOf(index, axis));
         });
}

// Lanes of 64 bits would take two registers. Clamping the index at the tile's
// origin leaves its sign in every lane as it is. Signs are joined as integers,
// since LLVM narrows and widens a mask that outlives a block.
Value TileValues::createSlack(Expr test, const Point &point) {
  if (test->is<arith::AndIOp>())
    return arith::OrIOp::create(builder, createSlack(test->operands[0], point),
                                createSlack(test->operands[1], point));
  ExprPool &pool = *test->pool;
  AffineExpr index = matchNonNegative(test);
  auto bound = [&](int64_t value) {
    return pool.index(getAffineConstantExpr(value, pool.getContext()));
  };
  Expr origin = pool.apply<arith::MinSIOp>({pool.index(index), bound(1 << 30)});
  origin = pool.apply<arith::MaxSIOp>({origin, bound(-(1 << 30))});
  origin = pool.apply<arith::IndexCastOp>(builder.getI32Type(), {origin});
  return arith::AddIOp::create(builder, spread(scalar(origin)),
                               createRamp(origin->type,
                                          coefficientOf(index, tile.vectorAxis),
                                          shiftOf(index, point)));
}

Value TileValues::createLaneByLane(Expr expr, ValueRange operands) {
  auto lanes = llvm::map_to_vector(llvm::seq(tile.lanes), [&](int64_t lane) {
    auto scalars = llvm::map_to_vector(operands, [&](Value operand) -> Value {
      return vector::ExtractOp::create(builder, operand, lane);
    });
    return refold::createApply(builder, builder.getLoc(), expr, expr->type,
                               scalars);
  });
  return vector::FromElementsOp::create(builder, vectorOf(expr->type), lanes);
}

std::optional<bool> TileValues::decide(Expr condition,
                                       const Point &point) const {
  AffineExpr index = matchNonNegative(condition);
  if (!index || inLanes(condition))
    return std::nullopt;
  Indices origin;
  for (auto [axis, first] : llvm::enumerate(tile.origin)) {
    std::optional<int64_t> known =
        condition->uses(axis) ? getConstantIntValue(first) : 0;
    if (!known)
      return std::nullopt;
    origin.push_back(builder.getAffineConstantExpr(*known + point[axis]));
  }
  auto value = dyn_cast<AffineConstantExpr>(index.replaceDims(origin));
  return value ? std::optional(value.getValue() >= 0) : std::nullopt;
}

Value TileValues::createApply(Expr expr, const Point &point) {
  if (expr->is<arith::SelectOp>())
    if (std::optional<bool> holds = decide(expr->operands[0], point))
      return get(expr->operands[*holds ? 1 : 2], point);
  if (Value words = loadWord(expr, point))
    return words;
  if (inLanes(expr) && hasSlack(expr, point.size()))
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                                 createSlack(expr, point),
                                 createRamp(builder.getI32Type(), 0));
  // A narrow index wraps in the same way if it never has lanes of 64 bits.
  if (Expr index = expr->operands[0];
      expr->is<arith::IndexCastOp>() && expr->type.isInteger(32) &&
      index->kind == ExprKind::Index && inLanes(index)) {
    int64_t step = coefficientOf(index->indices[0], tile.vectorAxis);
    if (llvm::isInt<32>(step * tile.lanes))
      return arith::AddIOp::create(
          builder,
          spread(builder.createOrFold<arith::IndexCastOp>(
              expr->type, firstLane(index, point))),
          createRamp(expr->type, step));
  }
  auto operands = llvm::map_to_vector(expr->operands,
                                      [&](Expr e) { return get(e, point); });
  if (llvm::none_of(ValueRange(operands).getTypes(), llvm::IsaPred<VectorType>))
    return refold::createApply(builder, builder.getLoc(), expr, expr->type,
                               operands);
  for (Value &operand : operands)
    operand = spread(operand);
  if (!expr->name->hasTrait<OpTrait::Vectorizable>())
    return createLaneByLane(expr, operands);
  // Where the processor cannot fuse, this op rounds twice. Sums and polynomials
  // can bear that, but not the long division of a remainder, which is in f64.
  if (expr->is<math::FmaOp>() &&
      (!expr->type.isF64() || expr->operands[2]->kind == ExprKind::Argument))
    return vector::FMAOp::create(builder, operands[0], operands[1],
                                 operands[2]);
  return refold::createApply(builder, builder.getLoc(), expr,
                             vectorOf(expr->type), operands);
}

Value TileValues::create(Expr expr, const Point &point) {
  if (Value decoded = decode(expr, point))
    return decoded;
  switch (expr->kind) {
  case ExprKind::Constant:
  case ExprKind::Outside:
    return scalar(expr);
  case ExprKind::Index:
    if (!inLanes(expr))
      return firstLane(expr, point);
    return arith::AddIOp::create(
        builder, spread(firstLane(expr, point)),
        createRamp(expr->type,
                   coefficientOf(expr->indices[0], tile.vectorAxis)));
  case ExprKind::Read:
  case ExprKind::Gather: {
    Value value = expr->isRead() ? load(expr, point) : gather(expr, point);
    if (getElementTypeOrSelf(value) == expr->type)
      return value;
    if (!expr->type.isInteger(1))
      return arith::TruncIOp::create(
          builder,
          isa<VectorType>(value.getType()) ? vectorOf(expr->type) : expr->type,
          value);
    Value zero = arith::ConstantOp::create(
        builder, builder.getZeroAttr(value.getType()));
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, value,
                                 zero);
  }
  case ExprKind::Apply:
    return createApply(expr, point);
  case ExprKind::Argument:
    break;
  }
  llvm_unreachable("arguments are set before they are used");
}
