//===- ExprPool.cpp - Making and folding expressions ----------------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "refold/Dialect/Refold/Expr.h"

using namespace refold;

void ExprNode::Profile(llvm::FoldingSetNodeID &key) const {
  key.AddInteger(llvm::to_underlying(kind));
  key.AddInteger(position);
  key.AddPointer(type.getAsOpaquePointer());
  key.AddPointer(source.getAsOpaquePointer());
  key.AddPointer(attribute.getAsOpaquePointer());
  key.AddPointer(name ? name->getAsOpaquePointer() : nullptr);
  for (AffineExpr index : indices)
    key.AddPointer(index.getAsOpaquePointer());
  for (Expr operand : operands)
    key.AddPointer(operand);
}

Expr ExprPool::intern(ExprNode node) {
  for (AffineExpr &index : node.indices) {
    index = simplify(index);
    index.walk([&](AffineExpr part) {
      if (std::optional<unsigned> axis = asAxis(part))
        node.axes |= axisBit(*axis);
    });
  }
  node.hasArgument = node.kind == ExprKind::Argument;
  for (Expr operand : node.operands) {
    node.axes |= operand->axes;
    node.hasArgument |= operand->hasArgument;
  }
  node.pool = this;
  node.id = nodes.size();
  nodes.push_back(std::move(node));
  ExprNode *unique = known.GetOrInsertNode(&nodes.back());
  if (unique != &nodes.back())
    nodes.pop_back();
  return unique;
}

AffineExpr ExprPool::axis(unsigned position) const {
  return getAffineDimExpr(position, context);
}

AffineExpr ExprPool::symbol(OpFoldResult value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return getAffineConstantExpr(*constant, context);
  unsigned position = llvm::find(symbols, cast<Value>(value)) - symbols.begin();
  if (position == symbols.size())
    symbols.push_back(cast<Value>(value));
  return getAffineSymbolExpr(position, context);
}

AffineExpr ExprPool::simplify(AffineExpr index) const {
  if (!isa<AffineBinaryOpExpr>(index))
    return index;
  return simplifyAffineExpr(index, 2 * maxAxes, symbols.size());
}

Expr ExprPool::constant(TypedAttr value) {
  // Small indices are linear forms. Huge ones would overflow in them.
  if (auto integer = dyn_cast<IntegerAttr>(value);
      integer && value.getType().isIndex() && llvm::isInt<48>(integer.getInt()))
    return index(getAffineConstantExpr(integer.getInt(), context));
  return intern({.kind = ExprKind::Constant,
                 .type = value.getType(),
                 .attribute = value});
}

Expr ExprPool::number(Type type, double value) {
  return constant(FloatAttr::get(type, value));
}

Expr ExprPool::boolean(bool value) {
  return constant(IntegerAttr::get(IntegerType::get(context, 1), value));
}

Expr ExprPool::outside(Value scalar) {
  if (Attribute value; matchPattern(scalar, m_Constant(&value)) &&
                       isa<IntegerAttr, FloatAttr>(value))
    return constant(cast<TypedAttr>(value));
  if (scalar.getType().isIndex())
    return index(symbol(scalar));
  return intern(
      {.kind = ExprKind::Outside, .type = scalar.getType(), .source = scalar});
}

Expr ExprPool::index(AffineExpr value) {
  return intern({.kind = ExprKind::Index,
                 .type = IndexType::get(context),
                 .indices = {value}});
}

Expr ExprPool::argument(unsigned position, Type type) {
  return intern(
      {.kind = ExprKind::Argument, .type = type, .position = position});
}

/// The array behind any casts between ranked shapes.
static Value skipCasts(Value array) {
  auto op = array.getDefiningOp<tensor::CastOp>();
  return op && op.getSource().getType().hasRank() ? skipCasts(op.getSource())
                                                  : array;
}

Expr ExprPool::read(Value array, ArrayRef<AffineExpr> indices, Attribute fill) {
  return intern({.kind = ExprKind::Read,
                 .type = getElementTypeOrSelf(array),
                 .source = skipCasts(array),
                 .attribute = fill,
                 .indices = Indices(indices)});
}

Expr ExprPool::gather(Value array, ArrayRef<Expr> indices) {
  if (llvm::all_of(indices, [](Expr e) { return e->kind == ExprKind::Index; }))
    return read(array, llvm::map_to_vector(
                           indices, [](Expr e) { return e->indices[0]; }));
  return intern({.kind = ExprKind::Gather,
                 .type = getElementTypeOrSelf(array),
                 .source = skipCasts(array),
                 .operands = Exprs(indices)});
}

/// The linear form of `+`, `-` or `*` on linear forms, or null.
static AffineExpr foldLinear(const ExprNode &node) {
  if (!node.is<arith::AddIOp, arith::SubIOp, arith::MulIOp>() ||
      llvm::any_of(node.operands,
                   [](Expr e) { return e->kind != ExprKind::Index; }))
    return {};
  AffineExpr left = node.operands[0]->indices[0];
  AffineExpr right = node.operands[1]->indices[0];
  if (!node.is<arith::MulIOp>())
    return node.is<arith::AddIOp>() ? left + right : left - right;
  if (isa<AffineConstantExpr>(left))
    std::swap(left, right);
  // Products that might wrap stay ops.
  bool small = isa<AffineConstantExpr>(right);
  (small ? left * right : left).walk([&](AffineExpr part) {
    if (auto constant = dyn_cast<AffineConstantExpr>(part))
      small &= llvm::isInt<32>(constant.getValue());
  });
  return small ? left * right : AffineExpr();
}

/// The attribute of a constant of any type, or null.
static TypedAttr valueOf(Expr expr) {
  if (expr->isConstant())
    return cast<TypedAttr>(expr->attribute);
  if (expr->kind == ExprKind::Index)
    if (auto constant = dyn_cast<AffineConstantExpr>(expr->indices[0]))
      return IntegerAttr::get(expr->type, constant.getValue());
  return {};
}

Expr ExprPool::fold(const ExprNode &node) {
  if (AffineExpr linear = foldLinear(node))
    return index(linear);
  if (llvm::none_of(node.operands, valueOf) &&
      !llvm::all_equal(ArrayRef(node.operands).take_back(2)))
    return nullptr;

  // Build the op in a scratch block, and call its own folder.
  Block block;
  auto builder = OpBuilder(context);
  builder.setInsertionPointToEnd(&block);
  Location loc = builder.getUnknownLoc();
  llvm::SmallDenseMap<Expr, Value> values;
  auto operands = llvm::map_to_vector(node.operands, [&](Expr operand) {
    Value &value = values[operand];
    if (TypedAttr constant = valueOf(operand); constant && !value)
      value = arith::ConstantOp::create(builder, loc, constant);
    return value ? value : value = block.addArgument(operand->type, loc);
  });
  Value result = createApply(builder, loc, &node, node.type, operands);
  SmallVector<OpFoldResult> folded;
  if (failed(result.getDefiningOp()->fold(folded)) || folded.empty())
    return nullptr;
  if (auto value = dyn_cast<Attribute>(folded[0]))
    return isa<IntegerAttr, FloatAttr>(value) ? constant(cast<TypedAttr>(value))
                                              : nullptr;
  auto *operand = llvm::find(operands, cast<Value>(folded[0]));
  return operand == operands.end() ? nullptr
                                   : node.operands[operand - operands.begin()];
}

Expr ExprPool::apply(OperationName name, Type type, ArrayRef<Expr> operands,
                     Attribute properties) {
  ExprNode node{.kind = ExprKind::Apply,
                .type = type,
                .attribute = properties,
                .name = name,
                .operands = Exprs(operands)};
  auto rank = [](Expr e) { return std::pair(bool(valueOf(e)), e->id); };
  if (name.hasTrait<OpTrait::IsCommutative>())
    llvm::sort(node.operands,
               [&](Expr a, Expr b) { return rank(a) < rank(b); });
  Expr folded = fold(node);
  return folded ? folded : intern(std::move(node));
}

Expr ExprPool::affine(AffineExpr map, ArrayRef<Expr> dims,
                      ArrayRef<Expr> symbols) {
  if (auto dim = dyn_cast<AffineDimExpr>(map))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(map))
    return symbols[symbol.getPosition()];
  auto binary = dyn_cast<AffineBinaryOpExpr>(map);
  if (!binary)
    return index(map);
  Expr left = affine(binary.getLHS(), dims, symbols);
  Expr right = affine(binary.getRHS(), dims, symbols);
  switch (map.getKind()) {
  case AffineExprKind::Add:
    return apply<arith::AddIOp>({left, right});
  case AffineExprKind::Mul:
    return apply<arith::MulIOp>({left, right});
  case AffineExprKind::CeilDiv:
    return apply<arith::CeilDivSIOp>({left, right});
  case AffineExprKind::FloorDiv:
    return apply<arith::FloorDivSIOp>({left, right});
  default:
    Expr quotient = apply<arith::FloorDivSIOp>({left, right});
    return apply<arith::SubIOp>(
        {left, apply<arith::MulIOp>({quotient, right})});
  }
}

Expr ExprPool::like(Operation *op, ArrayRef<Expr> operands) {
  // Flags that make some values poison would not survive a change of operands.
  NamedAttrList properties(
      dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()));
  properties.erase("overflowFlags");
  properties.erase("isExact");
  auto flags =
      cast_or_null<arith::FastMathFlagsAttr>(properties.erase("fastmath"));
  Expr result =
      apply(op->getName(), op->getResult(0).getType(), operands,
            properties.empty() ? nullptr : properties.getDictionary(context));
  if (!flags || result->name != op->getName())
    return result;
  using arith::FastMathFlags;
  return withFlags(result, flags.getValue() &
                               (FastMathFlags::afn | FastMathFlags::nsz));
}

Expr ExprPool::with(Expr expr, ArrayRef<Expr> operands) {
  if (llvm::equal(expr->operands, operands))
    return expr;
  if (expr->kind == ExprKind::Gather)
    return gather(expr->source, operands);
  return apply(*expr->name, expr->type, operands, expr->attribute);
}
