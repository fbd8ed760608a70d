//===- TileMemory.cpp - Loads and stores of one register tile -------------===//

#include "Accesses.h"
#include "Borders.h"
#include "TileValues.h"
#include "Words.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "refold/Target/Common/Loops.h"

using namespace refold;
using namespace refold::cpu;

static Expr indexConstant(ExprPool &pool, int64_t value) {
  return pool.constant(Builder(pool.getContext()).getIndexAttr(value));
}

/// sum + a * b
static Expr addProduct(Expr sum, Expr a, Expr b) {
  ExprPool &pool = *sum->pool;
  return pool.apply<arith::AddIOp>({sum, pool.apply<arith::MulIOp>({a, b})});
}

FlatView::FlatView(ImplicitLocOpBuilder &builder, ExprPool &pool,
                   Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  auto lift = [&](OpFoldResult value) {
    return pool.index(pool.symbol(value));
  };
  offset = lift(layout.getConstifiedMixedOffset());
  strides = llvm::map_to_vector<2>(layout.getConstifiedMixedStrides(), lift);
  extents = llvm::map_to_vector<2>(layout.getConstifiedMixedSizes(), lift);

  elements = createFlatView(builder, layout.getBaseBuffer());
}

void FlatView::addFillRow(ImplicitLocOpBuilder &builder, const Stage &stage,
                          Expr read) {
  int64_t length =
      *boundOf(stage.axes[llvm::Log2_64(stage.reductionAxes())].extent);
  Value row = createFlatView(
      builder,
      memref::AllocOp::create(builder, MemRefType::get(length, read->type)));
  Value fill =
      arith::ConstantOp::create(builder, cast<TypedAttr>(read->attribute));
  createFor(builder, createIndexConstant(builder, 0),
            createIndexConstant(builder, length),
            createIndexConstant(builder, 1), {},
            [&](Value index, const SmallVector<Value> &none) {
              memref::StoreOp::create(builder, fill, row, index);
              return none;
            });
  fillRows[read] = row;
}

Expr TileValues::stepOf(Expr read, unsigned axis) const {
  ExprPool &pool = *read->pool;
  Expr step = indexConstant(pool, 0);
  for (auto [index, stride] :
       llvm::zip(read->indices, viewOf(read->source).strides))
    step = addProduct(step, stride,
                      indexConstant(pool, coefficientOf(index, axis)));
  return step;
}

Value TileValues::addressOf(Expr read, const Point &point, int64_t lane) {
  ExprPool &pool = *read->pool;
  const FlatView &view = viewOf(read->source);
  Expr origin = view.offset, shift = indexConstant(pool, 0);
  for (auto [index, stride] : llvm::zip(read->indices, view.strides))
    origin = addProduct(origin, pool.index(index), stride);
  for (auto [axis, position] : llvm::enumerate(point))
    if (int64_t steps = int(axis) == tile.vectorAxis
                            ? position * tile.lanes + lane
                            : position)
      shift = addProduct(shift, stepOf(read, axis), indexConstant(pool, steps));
  return builder.createOrFold<arith::AddIOp>(scalar(origin), scalar(shift));
}

Value TileValues::laneOffsets(Expr read) {
  return builder.createOrFold<arith::MulIOp>(
      createRamp(builder.getIndexType(), 1),
      spread(scalar(stepOf(read, tile.vectorAxis))));
}

Value TileValues::allLanesOr(Value mask) {
  return mask ? mask : spread(arith::ConstantIntOp::create(builder, 1, 1));
}

// Two vectors that overlap by one element end just where the lanes do.
Value TileValues::loadEveryOther(Value elements, Value address, Value mask,
                                 TypedAttr fill) {
  VectorType type = vectorOf(fill.getType());
  auto shuffle = [&](Value first, Value second, auto source) -> Value {
    return vector::ShuffleOp::create(
        builder, first, second,
        llvm::map_to_vector(llvm::seq(tile.lanes), source));
  };
  auto loadFrom = [&](int64_t first) -> Value {
    Value at = builder.createOrFold<arith::AddIOp>(
        address, arith::ConstantIndexOp::create(builder, first));
    if (!mask)
      return vector::LoadOp::create(builder, type, elements, at);
    Value wanted =
        shuffle(mask, spread(arith::ConstantIntOp::create(builder, 0, 1)),
                [&](int64_t lane) {
                  return (first + lane) % 2 ? tile.lanes : (first + lane) / 2;
                });
    return vector::MaskedLoadOp::create(
        builder, type, elements, at, wanted,
        spread(arith::ConstantOp::create(builder, fill)));
  };
  Value early = loadFrom(0), late = loadFrom(tile.lanes - 1);
  return shuffle(early, late, [&](int64_t lane) {
    return 2 * lane + (2 * lane >= tile.lanes);
  });
}

Value TileValues::loadWord(Expr word, const Point &point) {
  Exprs fields = inLanes(word) ? matchWord(word) : Exprs();
  if (fields.empty() || maskAt(point))
    return nullptr;
  ExprPool &pool = *word->pool;
  Expr first = fields[0];
  int64_t count = fields.size();
  if (stepOf(first, tile.vectorAxis) != indexConstant(pool, count))
    return nullptr;
  std::optional<unsigned> dim;
  for (auto [own, index] : llvm::enumerate(first->indices))
    if (index.isFunctionOfDim(tile.vectorAxis) &&
        viewOf(first->source).strides[own] == indexConstant(pool, 1))
      dim = own;
  if (!dim)
    return nullptr;
  for (Indices place = first->indices; Expr field : fields) {
    if (field != pool.read(first->source, place))
      return nullptr;
    place[*dim] = place[*dim] + 1;
  }
  Value elements = vector::LoadOp::create(
      builder, VectorType::get(tile.lanes * count, first->type),
      viewOf(first->source).elements, addressOf(first, point));
  return vector::BitCastOp::create(builder, vectorOf(word->type), elements);
}

// Neither choice depends on the innermost loop, so both move out of it.
Value TileValues::loadOrFill(Expr read, const Point &point, Value isInside) {
  ExprPool &pool = *read->pool;
  const FlatView &view = viewOf(read->source);
  unsigned terms = llvm::Log2_64(stage.reductionAxes());
  Indices first = stage.identity();
  first[terms] = builder.getAffineConstantExpr(0);
  Value elements = arith::SelectOp::create(builder, isInside, view.elements,
                                           view.fillRows.at(read));
  Value start = arith::SelectOp::create(
      builder, isInside, addressOf(substitute(read, first), point),
      createIndexConstant(builder, 0));
  return memref::LoadOp::create(
      builder, elements,
      builder.createOrFold<arith::AddIOp>(
          start, firstLane(pool.index(pool.axis(terms)), point)));
}

Value TileValues::load(Expr read, const Point &point) {
  if (std::optional<unsigned> axis = findRunAxis(read, point))
    return loadTransposed(read, point, *axis);
  ExprPool &pool = *read->pool;
  const FlatView &view = viewOf(read->source);
  Type element = getElementTypeOrSelf(view.elements);
  Value mask = inLanes(read) ? maskAt(point) : Value();
  TypedAttr fill = builder.getZeroAttr(element);
  if (read->attribute) {
    Expr inside = pool.boolean(true);
    for (auto [index, extent] : llvm::zip(read->indices, view.extents))
      inside = both(inside, isWithin(stage, index, extent->indices[0]));
    if (!inside->isBool(true)) {
      Value holds = get(inside, point);
      mask = mask ? arith::AndIOp::create(builder, mask, spread(holds)) : holds;
    }
    fill = element == read->type
               ? cast<TypedAttr>(read->attribute)
               : builder.getIntegerAttr(
                     element, cast<IntegerAttr>(read->attribute)
                                  .getValue()
                                  .zext(element.getIntOrFloatBitWidth()));
  }
  if (!inLanes(read) && !mask)
    return memref::LoadOp::create(builder, view.elements,
                                  addressOf(read, point));

  if (view.fillRows.contains(read))
    return loadOrFill(read, point, mask);

  auto type = VectorType::get(inLanes(read) ? tile.lanes : 1, element);
  auto otherwise = [&] {
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(type, Attribute(fill)));
  };
  if (!inLanes(read)) {
    mask =
        vector::BroadcastOp::create(builder, type.clone(mask.getType()), mask);
    Value one =
        vector::MaskedLoadOp::create(builder, type, view.elements,
                                     addressOf(read, point), mask, otherwise());
    return vector::ExtractOp::create(builder, one, 0);
  }
  if (stepOf(read, tile.vectorAxis) == indexConstant(pool, 1)) {
    if (!mask)
      return vector::LoadOp::create(builder, type, view.elements,
                                    addressOf(read, point));
    return vector::MaskedLoadOp::create(builder, type, view.elements,
                                        addressOf(read, point), spread(mask),
                                        otherwise());
  }
  if (stepOf(read, tile.vectorAxis) == indexConstant(pool, 2) &&
      tile.lanes % 2 == 0)
    return loadEveryOther(view.elements, addressOf(read, point),
                          mask ? spread(mask) : mask, fill);

  if (mask)
    return vector::GatherOp::create(builder, type, view.elements,
                                    addressOf(read, point), laneOffsets(read),
                                    spread(mask), otherwise());
  // Separate loads are faster than a gather instruction on most processors.
  SmallVector<Value> lanes;
  for (int64_t lane : llvm::seq(tile.lanes))
    lanes.push_back(memref::LoadOp::create(builder, view.elements,
                                           addressOf(read, point, lane)));
  return vector::FromElementsOp::create(builder, type, lanes);
}

Value TileValues::firstOfRow(Expr gather, const Point &point) {
  const FlatView &view = viewOf(gather->source);
  Value first = scalar(view.offset);
  for (auto [index, stride] : llvm::zip(gather->operands, view.strides))
    first = arith::AddIOp::create(builder, first,
                                  inLanes(index)
                                      ? firstLane(index, point)
                                      : builder.createOrFold<arith::MulIOp>(
                                            get(index, point), scalar(stride)));
  return first;
}

Value TileValues::loadRepeated(Expr gather, const Point &point) {
  ExprPool &pool = *gather->pool;
  const FlatView &view = viewOf(gather->source);
  if (!inLanes(gather) || !gather->operands.back()->is<arith::DivUIOp>())
    return nullptr;
  Expr quotient = gather->operands.back();
  Expr lanes = pool.index(pool.axis(tile.vectorAxis));
  int64_t repeats = 2;
  while (repeats <= tile.lanes &&
         quotient->operands[1] != indexConstant(pool, repeats))
    repeats *= 2;
  if (quotient->operands[0] != lanes || tile.lanes % repeats != 0 ||
      view.strides.back() != indexConstant(pool, 1) ||
      llvm::any_of(llvm::drop_end(gather->operands),
                   [&](Expr index) { return inLanes(index); }))
    return nullptr;

  // A tile starts at a multiple of its lanes.
  Value address = arith::DivUIOp::create(builder, firstLane(lanes, point),
                                         scalar(quotient->operands[1]));
  Expr row = view.offset;
  for (auto [index, stride] :
       llvm::zip(llvm::drop_end(gather->operands), view.strides))
    row = addProduct(row, index, stride);
  address = arith::AddIOp::create(builder, address, get(row, point));
  auto type = VectorType::get(tile.lanes / repeats,
                              getElementTypeOrSelf(view.elements));
  auto pick = [&](Value vector, int64_t count, auto source) -> Value {
    return vector::ShuffleOp::create(
        builder, vector, vector, llvm::map_to_vector(llvm::seq(count), source));
  };
  Value elements;
  if (Value mask = maskAt(point))
    elements = vector::MaskedLoadOp::create(
        builder, type, view.elements, address,
        pick(mask, type.getNumElements(),
             [&](int64_t at) { return at * repeats; }),
        arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
  else
    elements = vector::LoadOp::create(builder, type, view.elements, address);
  return pick(elements, tile.lanes,
              [&](int64_t lane) { return lane / repeats; });
}

Value TileValues::gather(Expr expr, const Point &point) {
  if (Value repeated = loadRepeated(expr, point))
    return repeated;
  const FlatView &view = viewOf(expr->source);
  Expr position = view.offset;
  for (auto [index, stride] : llvm::zip(expr->operands, view.strides))
    position = addProduct(position, index, stride);
  if (!inLanes(position))
    return memref::LoadOp::create(builder, view.elements, get(position, point));
  VectorType type = vectorOf(getElementTypeOrSelf(view.elements));
  Value zeros = arith::ConstantOp::create(builder, builder.getZeroAttr(type));

  // An embedding or a page is picked by data, and then read along a row.
  if (isContiguous(expr, tile.vectorAxis)) {
    Value first = firstOfRow(expr, point);
    if (Value mask = maskAt(point))
      return vector::MaskedLoadOp::create(builder, type, view.elements, first,
                                          mask, zeros);
    return vector::LoadOp::create(builder, type, view.elements, first);
  }
  return vector::GatherOp::create(
      builder, type, view.elements, scalar(indexConstant(*expr->pool, 0)),
      get(position, point), allLanesOr(maskAt(point)), zeros);
}

void TileValues::prefetch(Expr read) {
  int64_t vectorBytes = DataLayout().getTypeSize(read->type) * tile.lanes;
  for (const Point &point : pointsOf(tile, read->axes)) {
    int64_t lines = point[tile.vectorAxis] * vectorBytes % lineBytes == 0;
    if (!isContiguous(read, tile.vectorAxis)) {
      std::optional<unsigned> run = findRunAxis(read, point);
      lines = run && point[*run] == 0 ? tile.lanes : 0;
    }
    for (int64_t lane : llvm::seq(lines))
      memref::PrefetchOp::create(
          builder, viewOf(read->source).elements, addressOf(read, point, lane),
          /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
  }
}

void TileValues::prefetch(Expr access, int64_t bytes) {
  Point origin(stage.axes.size(), 0);
  Value first =
      access->isRead() ? addressOf(access, origin) : firstOfRow(access, origin);
  for (int64_t offset = 0; offset < bytes; offset += lineBytes) {
    Value line = builder.createOrFold<arith::AddIOp>(
        first, arith::ConstantIndexOp::create(builder,
                                              offset / bytesOf(access->type)));
    memref::PrefetchOp::create(builder, viewOf(access->source).elements, line,
                               /*isWrite=*/false,
                               /*localityHint=*/0,
                               /*isDataCache=*/true);
  }
}

void TileValues::store(const Output &output, Expr value,
                       ArrayRef<Point> points) {
  Expr place = value->pool->read(output.buffer, output.indices);
  for (const Point &point : points) {
    std::optional<unsigned> axis = findRunAxis(place, point);
    if (!axis)
      store(place, point, get(value, point));
    else if (point[*axis] == 0)
      storeTransposed(place, value, point, *axis);
  }
}

void TileValues::store(Expr place, const Point &point, Value value) {
  ExprPool &pool = *place->pool;
  Value elements = viewOf(place->source).elements,
        address = addressOf(place, point);
  Type element = getElementTypeOrSelf(elements);
  value = spread(value);
  if (element != place->type)
    value = arith::ExtUIOp::create(
        builder, tile.vectorAxis < 0 ? element : vectorOf(element), value);
  Value mask = maskAt(point);
  if (tile.vectorAxis < 0)
    memref::StoreOp::create(builder, value, elements, address);
  else if (stepOf(place, tile.vectorAxis) != indexConstant(pool, 1))
    vector::ScatterOp::create(builder, Type(), elements, address,
                              laneOffsets(place), allLanesOr(mask), value);
  else if (mask)
    vector::MaskedStoreOp::create(builder, elements, address, mask, value);
  else
    vector::StoreOp::create(builder, value, elements, address);
}
