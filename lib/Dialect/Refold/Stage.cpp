//===- Stage.cpp - Lifting and editing stages -----------------------------===//

#include "refold/Dialect/Refold/Stage.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace refold;

Stage::Stage(ExprPool &pool, StageOp op)
    : pool(&pool), loc(op.getLoc()), licence(op.getLicence()),
      pinned(op.getPinned()), wide(op.getWide()),
      schedule(op.getScheduleAttr()) {
  for (auto [extent, reduces] :
       llvm::zip_equal(getMixedValues(op.getStaticExtents(),
                                      op.getDynamicExtents(), op.getContext()),
                       op.getReductions())) {
    std::optional<int64_t> constant = getConstantIntValue(extent);
    axes.push_back({constant && *constant >= 0
                        ? getAsIndexOpFoldResult(op.getContext(), *constant)
                        : extent,
                    reduces});
  }

  // The accesses come in the order of the operands.
  Indices symbols;
  for (Value symbol : op.getSymbols())
    symbols.push_back(pool.symbol(symbol));
  unsigned access = 0;
  auto nextIndices = [&] {
    Indices indices;
    for (AffineExpr index :
         cast<AffineMapAttr>(op.getMaps()[access++]).getValue().getResults())
      indices.push_back(pool.simplify(index.replaceSymbols(symbols)));
    return indices;
  };
  auto appendReads = [&](Exprs &list, ValueRange operands) {
    for (Value operand : operands) {
      Attribute fill = dyn_cast<TypedAttr>(op.getFills()[access]);
      Indices indices = nextIndices();
      list.push_back(isa<ShapedType>(operand.getType())
                         ? pool.read(operand, indices, fill)
                         : pool.outside(operand));
    }
  };
  Exprs axisValues, starts;
  for (AffineExpr axis : identity())
    axisValues.push_back(pool.index(axis));

  Exprs arguments = axisValues;
  appendReads(arguments, op.getInputs());
  Exprs results = liftBody(pool, op.getMap().front(), arguments);

  appendReads(starts, op.getInits());
  if (!starts.empty()) {
    Block &body = op.getCombine().front();
    arguments.clear();
    for (BlockArgument argument : body.getArguments())
      arguments.push_back(
          pool.argument(argument.getArgNumber(), argument.getType()));
    for (auto [init, term, combine] :
         llvm::zip_equal(starts, results, liftBody(pool, body, arguments)))
      accumulators.push_back({init, term, combine});
    results.assign(arguments.begin(), arguments.begin() + starts.size());
  }

  if (!op.getPost().empty()) {
    llvm::append_range(axisValues, results);
    appendReads(axisValues, op.getPostInputs());
    results = liftBody(pool, op.getPost().front(), axisValues);
  }
  for (auto [number, value] : llvm::enumerate(results))
    outputs.push_back(
        {value, nextIndices(),
         op.getOutputs().empty() ? Value() : op.getOutputs()[number]});
}

Stage Stage::over(AxisSet kept, Expr value) const {
  Stage result(*pool, loc);
  result.licence = licence;
  Indices renumbered = identity();
  for (auto [position, axis] : llvm::enumerate(axes))
    if (kept & axisBit(position)) {
      renumbered[position] = pool->axis(result.axes.size());
      result.axes.push_back({axis.extent});
    }
  result.outputs.push_back({substitute(value, renumbered), result.identity()});
  return result;
}

Expr Stage::materialize(OpBuilder &builder, Expr value) const {
  return pool->read(over(value->axes, value).build(builder).getResult(0),
                    indicesOf(value->axes));
}

Value Stage::createState(OpBuilder &builder, Expr value) const {
  return over(parallelAxes(), value).build(builder).getResult(0);
}

StageOp Stage::replace(RewriterBase &rewriter, Operation *old) const {
  rewriter.setInsertionPoint(old);
  StageOp op = build(rewriter);
  replaceWithCasts(rewriter, old, op.getResults());
  return op;
}

void Stage::replaceSplit(RewriterBase &rewriter, Operation *old,
                         ArrayRef<Indices> parts) const {
  Stage split = *this;
  split.schedule = nullptr;
  SmallVector<SmallVector<ReassociationIndices>> collapses;
  for (Output &output : split.outputs) {
    SmallVector<ReassociationIndices> &groups = collapses.emplace_back();
    for (AffineExpr index : std::exchange(output.indices, {})) {
      int64_t first = output.indices.size();
      output.indices.append(asAxis(index) ? parts[*asAxis(index)]
                                          : Indices{index});
      groups.push_back(
          llvm::to_vector<2>(llvm::seq<int64_t>(first, output.indices.size())));
    }
  }
  rewriter.setInsertionPoint(old);
  SmallVector<Value> results = split.build(rewriter).getResults();
  for (auto [result, groups] : llvm::zip(results, collapses))
    result =
        rewriter.createOrFold<tensor::CollapseShapeOp>(loc, result, groups);
  replaceWithCasts(rewriter, old, results);
}

Expr Stage::valueAt(unsigned number, ArrayRef<AffineExpr> indices) const {
  Indices point(axes.size(), getAffineConstantExpr(0, pool->getContext()));
  for (auto [own, given] : llvm::zip_equal(outputs[number].indices, indices))
    if (std::optional<unsigned> axis = asAxis(own))
      point[*axis] = given;
  return substitute(outputs[number].value, point);
}

bool Stage::rewrite(function_ref<Expr(Expr)> rewrite) {
  Exprs before = roots();
  for (Accumulator &accumulator : accumulators) {
    accumulator.init = rewrite(accumulator.init);
    accumulator.term = rewrite(accumulator.term);
  }
  for (Output &output : outputs)
    output.value = rewrite(output.value);
  return roots() != before;
}

void Stage::reindex(ArrayRef<Axis> newAxes, ArrayRef<AffineExpr> indices) {
  rewrite([&](Expr root) { return substitute(root, indices); });
  for (Output &output : outputs)
    for (AffineExpr &index : output.indices)
      index = pool->simplify(index.replaceDims(indices));
  axes = llvm::to_vector(newAxes);
}

Exprs Stage::terms() const {
  return llvm::map_to_vector<2>(accumulators, std::mem_fn(&Accumulator::term));
}

Exprs Stage::inits() const {
  return llvm::map_to_vector<2>(accumulators, std::mem_fn(&Accumulator::init));
}

Exprs Stage::values() const {
  return llvm::map_to_vector<2>(outputs, std::mem_fn(&Output::value));
}

Exprs Stage::roots() const {
  Exprs all = terms();
  all.append(inits());
  all.append(values());
  return all;
}

llvm::SmallBitVector Stage::liveArguments() const {
  llvm::SmallBitVector live(2 * accumulators.size());
  for (Exprs pending = values(); !pending.empty();)
    walk(std::exchange(pending, {}), [&](Expr part) {
      if (part->kind != ExprKind::Argument || live[part->position])
        return;
      live.set(part->position);
      pending.push_back(
          accumulators[part->position % accumulators.size()].combine);
    });
  return live;
}

Indices Stage::identity() const {
  return identityIndices(axes.size(), pool->getContext());
}

Indices Stage::indicesOf(AxisSet set) const {
  Indices indices;
  for (unsigned axis : llvm::seq(axes.size()))
    if (set & axisBit(axis))
      indices.push_back(pool->axis(axis));
  return indices;
}

AxisSet Stage::reductionAxes() const {
  AxisSet set = 0;
  for (auto [position, axis] : llvm::enumerate(axes))
    set |= axis.reduces ? axisBit(position) : 0;
  return set;
}

SmallVector<int64_t> Stage::staticExtents() const {
  return llvm::map_to_vector(axes, [](const Axis &axis) {
    return isa<Value>(axis.extent) ? ShapedType::kDynamic
                                   : *getConstantIntValue(axis.extent);
  });
}

std::pair<AffineExpr, AffineExpr> refold::extremesOf(AffineExpr index,
                                                     const Stage &stage) {
  ExprPool &pool = *stage.pool;
  Indices least, greatest;
  AffineExpr first = getAffineConstantExpr(0, pool.getContext());
  for (auto [position, axis] : llvm::enumerate(stage.axes)) {
    AffineExpr last = pool.symbol(axis.extent) - 1;
    bool rises = coefficientOf(index, position) > 0;
    least.push_back(rises ? first : last);
    greatest.push_back(rises ? last : first);
  }
  return {pool.simplify(index.replaceDims(least)),
          pool.simplify(index.replaceDims(greatest))};
}

Stage refold::stageOver(ExprPool &pool, Location loc,
                        ArrayRef<OpFoldResult> extents) {
  Stage stage(pool, loc);
  for (OpFoldResult extent : extents)
    stage.axes.push_back({extent});
  stage.outputs.push_back({nullptr, stage.identity()});
  return stage;
}

Stage refold::stageLike(OpBuilder &builder, ExprPool &pool, Location loc,
                        Value array) {
  return stageOver(pool, loc, extentsOf(builder, array));
}

Value refold::createFill(OpBuilder &builder, Location loc,
                         ArrayRef<OpFoldResult> extents, Expr value) {
  Stage stage = stageOver(*value->pool, loc, extents);
  stage.outputs[0].value = value;
  return stage.build(builder).getResult(0);
}

Value refold::castTo(OpBuilder &builder, Value value, Type type) {
  return builder.createOrFold<tensor::CastOp>(value.getLoc(), type, value);
}

void refold::replaceWithCasts(RewriterBase &rewriter, Operation *old,
                              ValueRange values) {
  SmallVector<Value> casts;
  for (auto [value, type] : llvm::zip_equal(values, old->getResultTypes()))
    casts.push_back(castTo(rewriter, value, type));
  rewriter.replaceOp(old, casts);
}
