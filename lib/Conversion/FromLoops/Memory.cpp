//===- Memory.cpp - Between a nest's buffers and tensors ------------------===//

#include "Memory.h"
#include "Rows.h"
#include "Views.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Effects.h"

using namespace refold;
using namespace refold::nests;
using Kind = Formula::Kind;

bool nests::mayWriteFrom(Operation *op, Value buffer) {
  return llvm::any_of(
      llvm::make_range(op->getIterator(), op->getBlock()->end()),
      [&](Operation &later) { return mayWrite(&later, buffer); });
}

void Memory::declare(Value allocation, Indices extents) {
  locals[allocation] = std::move(extents);
}

const Buffer &Memory::createCell(Value root) {
  Array &array = storage.emplace_back();
  array.root = root;
  array.element = root.getType();
  return *(arrays[root] = &array);
}

void Memory::release(Value root, Summary &summary) {
  const Buffer *buffer = arrays.lookup(root);
  llvm::erase_if(summary.writes,
                 [&](const Write &write) { return write.buffer == buffer; });
  llvm::erase_if(summary.reads, [&](const Read &read) {
    if (read.buffer == buffer)
      read.result->kind = Kind::Undefined;
    return read.buffer == buffer;
  });
  arrays.erase(root);
  locals.erase(root);
}

/// All the `get_global` ops of one global share a root, which is outside the
/// nest.
Value Memory::findCanonicalRoot(Value root) {
  auto global = root.getDefiningOp<memref::GetGlobalOp>();
  if (!global)
    return root;
  for (Value known : roots)
    if (auto other = known.getDefiningOp<memref::GetGlobalOp>();
        other && other.getName() == global.getName())
      return known;
  return global->getBlock() == builder.getBlock()
             ? root
             : builder.clone(*global)->getResult(0);
}

Memory::Array &Memory::createArray(Value root, ArrayRef<AffineExpr> rows) {
  Array &array = storage.emplace_back();
  arrays[root] = &array;
  auto type = cast<ShapedType>(root.getType());
  array.root = root;
  array.element = type.getElementType();
  array.isFlat = isFlattened(root);
  array.rows = Indices(rows);
  if (locals.contains(root))
    array.shape = locals[root];
  else
    for (unsigned dim : llvm::seq(type.getRank()))
      array.shape.push_back(integers.extentOf(root, dim));
  array.extents = array.shape;
  if (array.isFlat && type.getRank() != 1)
    array.extents = {builder.getAffineConstantExpr(type.getNumElements())};

  if (!rows.empty()) {
    auto asExtent = [&](Expr count) {
      return asAffine(
          integers.asIndex(count, boxOf(pool), Wrapping::Kept, root.getLoc()));
    };
    Expr count = pool.index(array.extents[0]);
    // Then no subscript that lies in the rows wraps.
    integers.require(boxOf(pool), INT32_MAX - array.extents[0], root.getLoc(),
                     "an index overflows 32 bits");
    for (AffineExpr row : rows) {
      array.extents.push_back(asExtent(
          pool.apply<arith::MaxSIOp>({pool.index(row), literal(pool, 1)})));
      count = pool.apply<arith::CeilDivSIOp>(
          {count, pool.index(array.extents.back())});
    }
    array.extents[0] = asExtent(count);
  }
  if (locals.contains(root))
    return array;

  roots.push_back(root);
  bool isFresh = contents.contains(root) && !contents.lookup(root);
  array.initial = &formulas.add(isFresh ? Kind::Undefined : Kind::Memory,
                                root.getLoc(), array.extents, array.element);
  array.initial->open = [this, &array, tensor = contents.lookup(root)] {
    return buildInitial(array, tensor);
  };
  return array;
}

/// Checks the corners that an access is sure to reach, and returns whether it
/// is then in bounds all over its box.
bool Memory::requireInside(const Domain &domain, ArrayRef<Expr> indices,
                           const Buffer &buffer, Location loc) {
  bool isInside = true;
  for (auto [subscript, extent] : llvm::zip_equal(indices, buffer.extents)) {
    AffineExpr index = asAffine(subscript);
    if (!index) {
      isInside = false;
      continue;
    }
    for (AffineExpr room : {index, pool.simplify(extent - 1 - index)}) {
      if (facts.holds(domain.box(), nonNegative(pool, room)))
        continue;
      bool isReached = facts.attainsGreatest(domain, pool.simplify(-room));
      // What uses no axis may move out of a loop that never runs.
      isInside &= isReached && subscript->axes;
      if (!isReached)
        continue;
      if (isa<AffineConstantExpr>(greatestOf(pool, -room, domain.extents)))
        dataflow.refuse(loc, "an access is out of bounds");
      integers.require(domain, room, loc, "an access is out of bounds");
    }
  }
  return isInside;
}

Memory::Element Memory::locate(Value array, ArrayRef<Expr> indices,
                               const Domain &domain,
                               function_ref<Expr(Value)> valueOf,
                               Location loc) {
  Value root = findCanonicalRoot(rootOf(array));
  Array *known = arrays.lookup(root);
  bool isFlat = known ? known->isFlat : isFlattened(root);
  if (!isFlat && rootOf(array) != root && isFlattened(rootOf(array))) {
    dataflow.refuse(loc, "a global is seen in two shapes");
    return {};
  }
  Exprs subscripts =
      indicesInRoot(pool, array, Exprs(indices), isFlat, valueOf);

  // The first access to a flat buffer decides whether it is cut into rows.
  std::optional<Polynomial> sum;
  if (subscripts.size() == 1 && (!known || !known->rows.empty()))
    sum = Polynomial::match(subscripts[0], domain, integers, loc);
  Indices rows = known ? known->rows : sum ? sum->guessRows() : Indices();
  Exprs split = sum && !rows.empty() ? sum->split(rows) : Exprs();
  if (!split.empty() &&
      facts.holds(domain, isWithin(pool, ArrayRef(split).drop_front(), rows))) {
    subscripts = split;
  } else if (known && !rows.empty()) {
    dataflow.refuse(loc, "a subscript does not fit the rows that the other "
                         "accesses to its buffer have");
    return {};
  } else {
    rows.clear();
    for (Expr &subscript : subscripts)
      subscript = integers.asIndex(subscript, domain, Wrapping::Checked, loc);
  }
  Array &buffer = known ? *known : createArray(root, rows);
  if (buffer.initial)
    requireInside(domain, subscripts, buffer, loc);
  return {&buffer, subscripts};
}

void Memory::readInitial(const Read &read) {
  Formula &load = *read.result, &initial = *arrays[read.buffer->root]->initial;
  if (initial.kind == Kind::Undefined) {
    load.kind = Kind::Undefined;
    return;
  }
  load.kind = Kind::Load;
  Exprs indices = read.indices;
  if (llvm::all_of(indices, asAffine)) {
    bool isInside =
        read.isInSource
            ? requireInside(read.domain, indices, *read.buffer, load.loc)
            : facts.holds(read.domain.box(),
                          isWithin(pool, indices, initial.extents));
    load.value = pool.read(
        initial.handle, llvm::map_to_vector(indices, asAffine),
        isInside ? Attribute() : builder.getZeroAttr(read.buffer->element));
    return;
  }
  for (auto [index, extent] : llvm::zip_equal(indices, initial.extents))
    if (!facts.holds(read.domain.box(), isWithin(index, extent)))
      index = select(read.domain.guard, index, literal(pool, 0));
  load.value = initial.at(indices);
}

TypedAttr nests::constantIn(Value root) {
  auto use = root.getDefiningOp<memref::GetGlobalOp>();
  if (!use)
    return {};
  return dyn_cast_or_null<TypedAttr>(
      Attribute(SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
                    use, use.getNameAttr())
                    .getConstantInitValue()));
}

Value Memory::buildInitial(const Array &array, Value tensor) {
  Value root = array.root;
  Location loc = root.getLoc();
  if (isa<TensorType>(root.getType()))
    tensor = root;
  if (TypedAttr constant = constantIn(root); constant && !tensor)
    tensor = arith::ConstantOp::create(builder, loc, constant);
  if (!tensor) {
    auto type = cast<RankedTensorType>(
        memref::getTensorTypeFromMemRefType(root.getType()));
    tensor = bufferization::ToTensorOp::create(builder, loc, type, root,
                                               /*restrict=*/true);
    // Copy it, since a stage may move past a store unseen by bufferization.
    if (written.contains(root) ||
        mayWriteFrom(&*builder.getInsertionPoint(), root))
      tensor = bufferization::AllocTensorOp::create(builder, loc, type,
                                                    ValueRange(), tensor);
  }
  if (array.isFlat)
    tensor = collapse(builder, tensor);
  if (array.rows.empty())
    return tensor;

  // The last row may hang over the end.
  SmallVector<Value> extents;
  Expr size = literal(pool, 1);
  for (Expr extent : asExprs(pool, array.extents)) {
    extents.push_back(createScalar(builder, loc, extent));
    size = pool.apply<arith::MulIOp>({size, extent});
  }
  Value padded = createFill(
      builder, loc, {createScalar(builder, loc, size)},
      pool.read(tensor, pool.axis(0), builder.getZeroAttr(array.element)));
  return tensor::ReshapeOp::create(
      builder, loc, array.initial->handle.getType(), padded,
      tensor::FromElementsOp::create(builder, loc, extents));
}

Value Memory::buildFinal(const Buffer &buffer, const Summary &writes) {
  const Array &array = *arrays[buffer.root];
  auto type = cast<RankedTensorType>(
      memref::getTensorTypeFromMemRefType(array.root.getType()));
  Location loc = llvm::find_if(llvm::reverse(writes.writes), [&](auto &write) {
                   return write.buffer == &buffer;
                 })->loc;
  Domain all = boxOf(pool, array.rows.empty() ? array.shape : array.extents);
  Exprs point = pointOf(pool, all.extents);
  if (array.isFlat && array.rows.empty())
    point = {flatten(pool, point, type.getShape())};
  Read read = dataflow.createRead(buffer, all, point, loc);
  Summary summary = writes;
  dataflow.append(summary, {{read}, {}}, boxOf(pool));
  for (const Read &rest : summary.reads)
    readInitial(rest);
  Value tensor = tensors.build(*read.result, /*keepsUnits=*/true);
  if (!array.rows.empty()) {
    Stage stage = stageLike(builder, pool, loc, array.root);
    stage.outputs[0].value = pool.gather(
        collapse(builder, tensor),
        flatten(pool, asExprs(pool, stage.identity()), type.getShape()));
    tensor = stage.build(builder).getResult(0);
  }
  return castTo(builder, tensor, type);
}
