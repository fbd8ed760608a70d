//===- ExprBody.cpp - Converting expressions to and from scalar ops -------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Expr.h"

using namespace refold;

Value refold::createApply(OpBuilder &builder, Location loc, Expr expr,
                          Type type, ValueRange operands) {
  OperationState state(loc, *expr->name, operands, type);
  state.propertiesAttr = expr->attribute;
  return builder.create(state)->getResult(0);
}

Value refold::createIndex(OpBuilder &builder, Location loc,
                          const ExprPool &pool, AffineExpr index,
                          ValueRange axes) {
  // Symbols are passed as dims, because an affine symbol may not vary in a
  // loop.
  SmallVector<Value> operands;
  DenseMap<AffineExpr, AffineExpr> dims;
  index.walk([&](AffineExpr part) {
    if (!isa<AffineDimExpr, AffineSymbolExpr>(part) ||
        !dims.try_emplace(part, pool.axis(operands.size())).second)
      return;
    auto symbol = dyn_cast<AffineSymbolExpr>(part);
    operands.push_back(symbol ? pool.getSymbols()[symbol.getPosition()]
                              : axes[*asAxis(part)]);
  });
  return builder.createOrFold<affine::AffineApplyOp>(
      loc, AffineMap::get(operands.size(), 0, index.replace(dims)), operands);
}

Value refold::createScalar(OpBuilder &builder, Location loc, Expr root,
                           ValueRange axes, DenseMap<Expr, Value> &values) {
  if (Value value = values.lookup(root))
    return value;
  SmallVector<Value> operands;
  for (Expr operand : root->operands)
    operands.push_back(createScalar(builder, loc, operand, axes, values));

  auto create = [&]() -> Value {
    switch (root->kind) {
    case ExprKind::Constant:
      return arith::ConstantOp::create(builder, loc,
                                       cast<TypedAttr>(root->attribute));
    case ExprKind::Outside:
      return root->source;
    case ExprKind::Index:
      return createIndex(builder, loc, *root->pool, root->indices[0], axes);
    case ExprKind::Gather:
      if (isa<MemRefType>(root->source.getType()))
        return memref::LoadOp::create(builder, loc, root->source, operands);
      return tensor::ExtractOp::create(builder, loc, root->source, operands);
    case ExprKind::Apply:
      return createApply(builder, loc, root, root->type, operands);
    case ExprKind::Argument:
    case ExprKind::Read:
      break;
    }
    llvm_unreachable("the caller supplies reads and arguments");
  };
  return values[root] = create();
}

Value refold::createScalar(OpBuilder &builder, Location loc, Expr root) {
  DenseMap<Expr, Value> values;
  return createScalar(builder, loc, root, /*axes=*/{}, values);
}

bool refold::isScalarOp(Operation *op) {
  auto isScalar = [](Type type) { return type.isSignlessIntOrIndexOrFloat(); };
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      !isScalar(op->getResult(0).getType()))
    return false;
  return isa<tensor::ExtractOp, memref::LoadOp>(op) ||
         (isMemoryEffectFree(op) &&
          llvm::all_of(op->getOperandTypes(), isScalar));
}

Expr refold::liftOp(ExprPool &pool, Operation *op,
                    function_ref<Expr(Value)> lookUp) {
  if (isa<tensor::ExtractOp, memref::LoadOp>(op))
    return pool.gather(
        op->getOperand(0),
        llvm::map_to_vector(op->getOperands().drop_front(), lookUp));
  if (isa<arith::ConstantOp>(op))
    return pool.outside(op->getResult(0));
  auto operands = llvm::map_to_vector(op->getOperands(), lookUp);
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return pool.affine(
        apply.getMap().getResult(0), operands,
        ArrayRef(operands).drop_front(apply.getMap().getNumDims()));
  return pool.like(op, operands);
}

Exprs refold::liftBody(ExprPool &pool, Block &body, ArrayRef<Expr> arguments,
                       DenseMap<Value, Expr> known) {
  for (auto [argument, expr] : llvm::zip_equal(body.getArguments(), arguments))
    known[argument] = expr;
  auto lookUp = [&](Value value) {
    Expr expr = known.lookup(value);
    return expr ? expr : pool.outside(value);
  };
  for (Operation &op : body.without_terminator())
    if (!known.contains(op.getResult(0))) {
      Expr expr = liftOp(pool, &op, lookUp);
      known[op.getResult(0)] = expr;
    }
  return llvm::map_to_vector<2>(body.getTerminator()->getOperands(), lookUp);
}
