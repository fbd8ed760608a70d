//===- TensorBuilder.cpp - From formulas to stages and scans --------------===//

#include "TensorBuilder.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Conversion/Assertions.h"
#include "refold/Conversion/Terms.h"

using namespace refold;
using namespace refold::nests;
using Kind = Formula::Kind;

bool TensorBuilder::isUndefined(Expr value) {
  Formula *formula = formulas.readBy(value);
  return formula &&
         (formula->kind == Kind::Undefined ||
          (formula->kind == Kind::Choice && isUndefined(formula->value)));
}

Value nests::collapse(OpBuilder &builder, Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  if (type.getRank() == 0)
    return tensor::ExpandShapeOp::create(builder, tensor.getLoc(),
                                         type.clone({1}), tensor,
                                         ArrayRef<ReassociationIndices>());
  if (type.getRank() == 1)
    return tensor;
  ReassociationIndices all = llvm::to_vector<2>(llvm::seq(type.getRank()));
  return tensor::CollapseShapeOp::create(builder, tensor.getLoc(), tensor, all);
}

/// The row-major position of `point` in a static box, if that is linear.
static AffineExpr positionOf(ArrayRef<Expr> point,
                             ArrayRef<AffineExpr> extents) {
  AffineExpr position = getAffineConstantExpr(0, extents[0].getContext());
  // The factor of each part that is not linear. They all have to cancel.
  DenseMap<Expr, int64_t> others;
  auto add = [&](auto &add, Expr index, int64_t factor) -> void {
    ArrayRef<Expr> operands = index->operands;
    if (AffineExpr linear = asAffine(index)) {
      position = position + linear * factor;
    } else if (index->is<arith::AddIOp, arith::SubIOp>()) {
      add(add, operands[0], factor);
      add(add, operands[1], index->is<arith::AddIOp>() ? factor : -factor);
    } else if (int64_t scaled = 0;
               index->is<arith::MulIOp>() &&
               isa_and_present<AffineConstantExpr>(asAffine(operands[1])) &&
               !llvm::MulOverflow(factor, constantOf(asAffine(operands[1])),
                                  scaled)) {
      add(add, operands[0], scaled);
    } else {
      others[index] += factor;
    }
  };
  int64_t stride = 1;
  for (auto [index, extent] : llvm::reverse(llvm::zip_equal(point, extents))) {
    if (!isa<AffineConstantExpr>(extent) || constantOf(extent) < 1)
      return {};
    add(add, index, stride);
    stride *= constantOf(extent);
  }
  return llvm::all_of(llvm::make_second_range(others), std::logical_not())
             ? position
             : AffineExpr();
}

/// The tensor of `formula`, or a copy that is sure to have an element 0.
Value TensorBuilder::buildNonEmpty(Formula &formula, const Domain &box) {
  Value tensor = build(formula);
  if (facts.holds(box, isNonEmpty(pool, formula.extents)))
    return tensor;
  Stage copy = stageLike(builder, pool, formula.loc, tensor);
  for (Axis &axis : copy.axes)
    axis.extent = getAsOpFoldResult(createScalar(
        builder, formula.loc,
        pool.apply<arith::MaxSIOp>(
            {pool.index(pool.symbol(axis.extent)), literal(pool, 1)})));
  copy.outputs[0].value =
      pool.read(tensor, copy.identity(),
                builder.getZeroAttr(getElementTypeOrSelf(tensor)));
  return copy.build(builder).getResult(0);
}

Expr TensorBuilder::lowerRead(Formula &formula, Exprs point,
                              const Domain &box) {
  Type type = getElementTypeOrSelf(formula.handle);
  if (formula.kind == Kind::Undefined)
    return zeroOf(pool, type);
  bool isLinear = llvm::all_of(point, asAffine);
  bool isInside = facts.holds(box, isWithin(pool, point, formula.extents));
  if (formula.kind == Kind::Choice || formula.kind == Kind::Load) {
    Expr value = lowerValue(formula);
    if (value->isConstant() || (isLinear && isInside))
      return evaluateAt(value, point);
  }

  // Indices such as [k / n, k % n] become a linear read of the flat tensor.
  if (AffineExpr position =
          isLinear ? AffineExpr() : positionOf(point, formula.extents)) {
    Value flat = collapse(builder, build(formula));
    return pool.read(flat, position,
                     isInside ? Attribute() : builder.getZeroAttr(type));
  }

  Exprs indices;
  for (auto [index, extent] : llvm::zip_equal(point, formula.extents))
    if (extent != 1)
      indices.push_back(
          isLinear || isInside
              ? index
              : select(facts.simplify(box, isWithin(index, extent)), index,
                       literal(pool, 0)));
  Value tensor = build(formula);
  if (isInside)
    return pool.gather(tensor, indices);
  if (!llvm::all_of(indices, asAffine))
    return pool.gather(buildNonEmpty(formula, box), indices);
  return pool.read(tensor, llvm::map_to_vector(indices, asAffine),
                   builder.getZeroAttr(type));
}

Expr TensorBuilder::lower(Expr value, ArrayRef<AffineExpr> extents) {
  Domain box = boxOf(pool, extents);
  return replace(value, [&](Expr part) -> Expr {
    if (part->is<arith::SelectOp>())
      for (unsigned arm : {1, 2})
        if (isUndefined(part->operands[arm]))
          return lower(part->operands[3 - arm], extents);
    Formula *formula = formulas.readBy(part);
    if (!formula)
      return nullptr;
    Exprs point = asExprs(pool, part->indices);
    for (Expr index : part->operands)
      point.push_back(lower(index, extents));
    return lowerRead(*formula, point, box);
  });
}

Expr TensorBuilder::lowerValue(Formula &formula) {
  if (Expr known = lowered.lookup(&formula))
    return known;
  Expr value = formula.value;
  if (formula.kind != Kind::Load)
    return lowered[&formula] = lower(value, formula.extents);
  Formula &memory = *formulas.readBy(value);
  if (value->isRead())
    return lowered[&formula] =
               pool.read(build(memory), value->indices, value->attribute);
  bool isGuarded = llvm::any_of(
      value->operands, [](Expr index) { return index->is<arith::SelectOp>(); });
  Value tensor = isGuarded ? buildNonEmpty(memory, boxOf(pool, formula.extents))
                           : build(memory);
  value =
      pool.gather(tensor, llvm::map_to_vector(value->operands, [&](Expr index) {
                    return lower(index, formula.extents);
                  }));
  assertInBounds(builder, stageOf(formula, value, /*keepsUnits=*/false));
  return lowered[&formula] = value;
}

OpFoldResult TensorBuilder::buildExtent(Location loc, AffineExpr extent) {
  if (isa<AffineConstantExpr>(extent))
    return builder.getIndexAttr(std::max<int64_t>(0, constantOf(extent)));
  OpFoldResult &built = builtExtents[extent];
  if (built)
    return built;
  Expr count = pool.index(extent);
  if (!facts.holds(boxOf(pool), atLeastZero(count)))
    count = pool.apply<arith::MaxSIOp>({count, literal(pool, 0)});
  return built = createScalar(builder, loc, count);
}

/// The axes that index the tensor of `formula`.
static Indices dimensionsOf(const Formula &formula, bool keepsUnits) {
  Indices indices;
  for (auto [axis, extent] : llvm::enumerate(formula.extents))
    if (keepsUnits || extent != 1)
      indices.push_back(formula.pool->axis(axis) * (extent != 1));
  return indices;
}

Stage TensorBuilder::stageOf(Formula &formula, Expr value, bool keepsUnits) {
  Stage stage(pool, formula.loc);
  for (AffineExpr extent : formula.extents)
    stage.axes.push_back({buildExtent(formula.loc, extent)});
  stage.outputs.push_back({value, dimensionsOf(formula, keepsUnits)});
  return stage;
}

Value TensorBuilder::buildReduction(Formula &formula) {
  const Formula::Fold &fold = formula.fold;
  Stage stage(pool, formula.loc);
  Indices renumbered(fold.extents.size());
  for (bool reduces : {false, true})
    for (auto [axis, extent] : llvm::enumerate(fold.extents))
      if (bool(fold.reduced & axisBit(axis)) == reduces) {
        renumbered[axis] = pool.axis(stage.axes.size());
        stage.axes.push_back({buildExtent(formula.loc, extent), reduces});
      }
  Exprs inits, steps;
  for (auto [number, init, step] : llvm::enumerate(fold.inits, fold.steps)) {
    inits.push_back(substitute(lower(init, formula.extents), renumbered));
    steps.push_back(
        moveMasksToTerms(substitute(lower(step, fold.extents), renumbered),
                         pool.argument(number, step->type), inits.back()));
  }
  separateTerms(stage, inits, steps);
  Output &output = stage.outputs.emplace_back(
      Output{pool.argument(0, inits[0]->type),
             dimensionsOf(formula, /*keepsUnits=*/false)});
  for (AffineExpr &index : output.indices)
    index = index.replaceDims(renumbered);
  return stage.build(builder).getResult(0);
}

Value TensorBuilder::buildScan(Formula &formula) {
  Expr op = formula.fold.steps[0];
  Expr term = lower(formula.value, formula.extents);
  Expr init = lower(formula.init, formula.extents);
  // A scan starts from a scalar, so any other start joins the first term.
  if (!init->isConstant()) {
    term = select(nonNegative(pool, -pool.axis(formula.axis)),
                  bind(op, {init, term}), term);
    init = lawOf(op)->identity();
  }
  Value terms =
      stageOf(formula, term, /*keepsUnits=*/false).build(builder).getResult(0);
  Value start = createScalar(builder, formula.loc, init);
  Indices dimensions = dimensionsOf(formula, /*keepsUnits=*/false);
  auto scan = ScanOp::create(
      builder, formula.loc, terms.getType(), terms, start,
      llvm::find(dimensions, pool.axis(formula.axis)) - dimensions.begin());
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&scan.getCombine());
  DenseMap<Expr, Value> values;
  for (unsigned position : {0, 1})
    values[pool.argument(position, op->type)] =
        body->addArgument(op->type, formula.loc);
  YieldOp::create(builder, formula.loc,
                  createScalar(builder, formula.loc, op, {}, values));
  return scan.getResult(0);
}

Value TensorBuilder::build(Formula &formula, bool keepsUnits) {
  if (Value known = tensors.lookup(&formula))
    return known;
  auto create = [&]() -> Value {
    if (formula.kind == Kind::Memory)
      return formula.open();
    if (formula.kind == Kind::Reduction)
      return buildReduction(formula);
    if (formula.kind == Kind::Scan)
      return buildScan(formula);
    if (formula.kind == Kind::Sequential)
      return buildSteps(formula);
    Expr value = lowerValue(formula);
    // Import cannot tell that a copy with dynamic extents is whole.
    Indices dimensions = dimensionsOf(formula, keepsUnits);
    if (value->isRead() && value->indices == dimensions &&
        llvm::all_of(llvm::enumerate(dimensions), [&](auto dim) {
          std::optional<unsigned> axis = asAxis(dim.value());
          return axis && extentOf(builder, value->source, dim.index()) ==
                             buildExtent(formula.loc, formula.extents[*axis]);
        }))
      return value->source;
    return stageOf(formula, value, keepsUnits).build(builder).getResult(0);
  };
  Value tensor = create();
  return tensors[&formula] = tensor;
}
