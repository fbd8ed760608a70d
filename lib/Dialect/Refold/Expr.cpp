//===- Expr.cpp - Building, searching and rewriting expressions -----------===//

#include "refold/Dialect/Refold/Expr.h"

using namespace refold;

std::optional<double> ExprNode::number() const {
  if (!isConstant() || !isa<FloatAttr>(attribute))
    return std::nullopt;
  return cast<FloatAttr>(attribute).getValueAsDouble();
}

bool ExprNode::isBool(bool value) const { return this == pool->boolean(value); }

Attribute ExprNode::property(StringRef key) const {
  return attribute ? cast<DictionaryAttr>(attribute).get(key) : Attribute();
}

Expr refold::select(Expr condition, Expr ifTrue, Expr ifFalse) {
  return condition->pool->apply<arith::SelectOp>({condition, ifTrue, ifFalse});
}

template <typename OpT>
static Expr compareWith(int64_t predicate, Expr left, Expr right) {
  Builder builder(left->type.getContext());
  NamedAttribute property("predicate", builder.getI64IntegerAttr(predicate));
  return left->pool->apply<OpT>(builder.getI1Type(), {left, right},
                                builder.getDictionaryAttr(property));
}

Expr refold::compare(arith::CmpFPredicate predicate, Expr left, Expr right) {
  return compareWith<arith::CmpFOp>(llvm::to_underlying(predicate), left,
                                    right);
}

Expr refold::compare(arith::CmpIPredicate predicate, Expr left, Expr right) {
  return compareWith<arith::CmpIOp>(llvm::to_underlying(predicate), left,
                                    right);
}

Expr refold::both(Expr left, Expr right) {
  return left->pool->apply<arith::AndIOp>({left, right});
}

Expr refold::either(Expr left, Expr right) {
  return left->pool->apply<arith::OrIOp>({left, right});
}

Expr refold::negate(Expr condition) {
  ExprPool &pool = *condition->pool;
  ArrayRef<Expr> operands = condition->operands;
  if (AffineExpr index = matchNonNegative(condition))
    return nonNegative(pool, -index - 1);
  if (condition->is<arith::AndIOp>())
    return either(negate(operands[0]), negate(operands[1]));
  if (condition->is<arith::OrIOp>())
    return both(negate(operands[0]), negate(operands[1]));
  if (condition->is<arith::XOrIOp>() && operands[1]->isBool(true))
    return operands[0];
  return pool.apply<arith::XOrIOp>({condition, pool.boolean(true)});
}

Expr refold::convert(Expr value, Type type) {
  if (value->type == type)
    return value;
  ExprPool &pool = *value->pool;
  unsigned from = value->type.getIntOrFloatBitWidth();
  if (from == type.getIntOrFloatBitWidth())
    return convert(convert(value, Float32Type::get(pool.getContext())), type);
  return from < type.getIntOrFloatBitWidth()
             ? pool.apply<arith::ExtFOp>(type, {value})
             : pool.apply<arith::TruncFOp>(type, {value});
}

Expr refold::withFlags(Expr value, arith::FastMathFlags flags) {
  if (!value->name || flags == arith::FastMathFlags::none)
    return value;
  MLIRContext *context = value->type.getContext();
  NamedAttrList properties(cast_or_null<DictionaryAttr>(value->attribute));
  properties.set("fastmath", arith::FastMathFlagsAttr::get(context, flags));
  return value->pool->apply(*value->name, value->type, value->operands,
                            properties.getDictionary(context));
}

bool refold::hasFlags(Expr value, arith::FastMathFlags flags) {
  auto given =
      cast_or_null<arith::FastMathFlagsAttr>(value->property("fastmath"));
  return given && bitEnumContainsAll(given.getValue(), flags);
}

Expr refold::nonNegative(ExprPool &pool, AffineExpr index) {
  return compare(arith::CmpIPredicate::sge, pool.index(index),
                 pool.index(getAffineConstantExpr(0, pool.getContext())));
}

AffineExpr refold::matchNonNegative(Expr condition) {
  if (!condition->is<arith::CmpIOp>() ||
      condition->operands[0]->kind != ExprKind::Index)
    return {};
  AffineExpr index = condition->operands[0]->indices[0];
  return nonNegative(*condition->pool, index) == condition ? index
                                                           : AffineExpr();
}

void refold::walk(ArrayRef<Expr> roots, function_ref<void(Expr)> visit) {
  llvm::SmallPtrSet<Expr, 16> seen;
  auto enter = [&](auto &enter, Expr expr) -> void {
    if (!seen.insert(expr).second)
      return;
    for (Expr operand : expr->operands)
      enter(enter, operand);
    visit(expr);
  };
  for (Expr root : roots)
    enter(enter, root);
}

bool refold::anyPart(ArrayRef<Expr> roots, function_ref<bool(Expr)> predicate) {
  bool found = false;
  walk(roots, [&](Expr part) { found = found || predicate(part); });
  return found;
}

Exprs refold::accessesOf(ArrayRef<Expr> roots) {
  Exprs accesses;
  walk(roots, [&](Expr part) {
    if (part->isRead() || part->kind == ExprKind::Gather)
      accesses.push_back(part);
  });
  return accesses;
}

Exprs refold::readsOf(ArrayRef<Expr> roots) {
  return llvm::filter_to_vector<2>(accessesOf(roots),
                                   std::mem_fn(&ExprNode::isRead));
}

/// `before` may replace a part whole. If it does not, `after` sees the part
/// with its new operands.
static Expr transform(Expr expr, function_ref<Expr(Expr)> before,
                      function_ref<Expr(Expr)> after,
                      DenseMap<Expr, Expr> &done) {
  if (Expr result = done.lookup(expr))
    return result;
  Expr result = before(expr);
  if (!result) {
    Exprs operands;
    for (Expr operand : expr->operands)
      operands.push_back(transform(operand, before, after, done));
    result = after(expr->pool->with(expr, operands));
  }
  return done[expr] = result;
}

Expr refold::replace(Expr root, function_ref<Expr(Expr)> replacement) {
  DenseMap<Expr, Expr> done;
  return transform(root, replacement, [](Expr part) { return part; }, done);
}

Expr refold::rewriteUp(Expr root, function_ref<Expr(Expr)> rewrite) {
  DenseMap<Expr, Expr> done;
  return transform(root, [](Expr) -> Expr { return nullptr; }, rewrite, done);
}

Expr refold::substitute(Expr root, ArrayRef<AffineExpr> indices) {
  return replace(root, [&](Expr part) -> Expr {
    if (!part->axes)
      return part;
    if (!part->isLeaf())
      return nullptr;
    Indices moved;
    for (AffineExpr index : part->indices)
      moved.push_back(index.replaceDims(indices));
    return part->isRead()
               ? part->pool->read(part->source, moved, part->attribute)
               : part->pool->index(moved[0]);
  });
}

Expr refold::bind(Expr root, ArrayRef<Expr> values) {
  return replace(root, [&](Expr part) {
    return part->kind == ExprKind::Argument ? values[part->position] : nullptr;
  });
}
