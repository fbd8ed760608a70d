//===- StageToLinalg.cpp - Stages as linalg.generic -----------------------===//
//
// A reduction takes up to three ops: its initial values, the reduction itself,
// and its epilogue. The first and the last run over the parallel axes only.
//
//===----------------------------------------------------------------------===//

#include "Export.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

/// Reads one element, in the body of an op whose loops are `axes`.
static Value createExtract(OpBuilder &builder, Location loc, Expr read,
                           ValueRange axes) {
  auto indices = llvm::map_to_vector(read->indices, [&](AffineExpr index) {
    return createIndex(builder, loc, *read->pool, index, axes);
  });
  if (!read->attribute)
    return tensor::ExtractOp::create(builder, loc, read->source, indices);

  // As an unsigned number, a negative index is past any extent.
  Value inside = arith::ConstantIntOp::create(builder, loc, true, 1);
  for (auto [index, extent] :
       llvm::zip_equal(indices, extentsOf(builder, read->source))) {
    Value below = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::ult, index,
        getValueOrCreateConstantIndexOp(builder, loc, extent));
    inside = arith::AndIOp::create(builder, loc, inside, below);
  }
  auto element = [&](OpBuilder &builder, Location loc) {
    Value value =
        tensor::ExtractOp::create(builder, loc, read->source, indices);
    scf::YieldOp::create(builder, loc, value);
  };
  auto fill = [&](OpBuilder &builder, Location loc) {
    Value value = arith::ConstantOp::create(builder, loc,
                                            cast<TypedAttr>(read->attribute));
    scf::YieldOp::create(builder, loc, value);
  };
  return scf::IfOp::create(builder, loc, inside, element, fill).getResult(0);
}

/// Computes `values` over the domain of `stage`, into `outs`. Argument `n` in
/// them is the element that `outs[n]` holds so far.
static SmallVector<Value> createGeneric(OpBuilder &builder, const Stage &stage,
                                        ArrayRef<Expr> values,
                                        ArrayRef<Window> outs) {
  ExprPool &pool = *stage.pool;
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  auto addOperand = [&](const Window &window) {
    tensors.push_back(window.tensor);
    maps.push_back(AffineMap::get(stage.axes.size(), 0, window.indices,
                                  builder.getContext()));
  };

  Exprs arguments, extracted;
  for (Expr read : readsOf(values)) {
    std::optional<Window> window = createWindow(builder, stage, read);
    (window ? arguments : extracted).push_back(read);
    if (window)
      addOperand(*window);
  }
  SmallVector<utils::IteratorType> iterators;
  for (auto [axis, index] : llvm::zip_equal(stage.axes, stage.identity())) {
    iterators.push_back(axis.reduces ? utils::IteratorType::reduction
                                     : utils::IteratorType::parallel);
    // linalg takes each extent from an operand, which the body need not read.
    if (axis.reduces && llvm::none_of(maps, [&](AffineMap map) {
          return map.getResultPosition(index).has_value();
        }))
      addOperand({tensor::EmptyOp::create(builder, stage.loc, axis.extent,
                                          builder.getI1Type()),
                  {index}});
  }
  llvm::for_each(outs, addOperand);

  auto createBody = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    SmallVector<Value> axes;
    for (unsigned axis : llvm::seq(stage.axes.size()))
      axes.push_back(linalg::IndexOp::create(builder, loc, axis));
    DenseMap<Expr, Value> known;
    for (auto [read, element] : llvm::zip(arguments, elements))
      known[read] = element;
    for (auto [n, total] : llvm::enumerate(elements.take_back(outs.size())))
      known[pool.argument(n, total.getType())] = total;
    for (Expr read : extracted)
      known[read] = createExtract(builder, loc, read, axes);
    linalg::YieldOp::create(
        builder, loc, llvm::map_to_vector(values, [&](Expr value) {
          return createScalar(builder, loc, value, axes, known);
        }));
  };
  ValueRange inputs = ValueRange(tensors).drop_back(outs.size());
  ValueRange inits = ValueRange(tensors).take_back(outs.size());
  return linalg::GenericOp::create(builder, stage.loc, inits.getTypes(), inputs,
                                   inits, maps, iterators, createBody)
      .getResults();
}

static Value createEmpty(OpBuilder &builder, const Stage &stage,
                         const Output &output) {
  auto extents = llvm::map_to_vector(output.indices, [&](AffineExpr index) {
    return asAxis(index) ? stage.axes[*asAxis(index)].extent
                         : OpFoldResult(builder.getIndexAttr(1));
  });
  return tensor::EmptyOp::create(builder, stage.loc, extents,
                                 output.value->type);
}

/// Computes outputs that use no reduction axis of `stage`.
static SmallVector<Value> createMap(OpBuilder &builder, Stage stage,
                                    ArrayRef<Output> outputs) {
  SmallVector<Axis> axes;
  Indices indices;
  for (const Axis &axis : stage.axes) {
    indices.push_back(stage.pool->axis(axes.size()));
    if (!axis.reduces)
      axes.push_back(axis);
  }
  stage.accumulators.clear();
  stage.outputs = llvm::to_vector<1>(outputs);
  stage.reindex(axes, indices);

  auto outs = llvm::map_to_vector(stage.outputs, [&](const Output &output) {
    return Window{createEmpty(builder, stage, output), output.indices};
  });
  return createGeneric(builder, stage, stage.values(), outs);
}

static Value createInit(OpBuilder &builder, const Stage &stage,
                        const Output &init) {
  if (init.value->isRead())
    return createMap(builder, stage, init).front();
  Value scalar = createScalar(builder, stage.loc, init.value);
  return linalg::FillOp::create(builder, stage.loc, scalar,
                                createEmpty(builder, stage, init))
      .getResult(0);
}

static SmallVector<Value> createReduction(OpBuilder &builder,
                                          const Stage &stage) {
  ExprPool &pool = *stage.pool;
  const Indices &layout = stage.outputs[0].indices;
  SmallVector<Window> inits;
  Exprs arguments, combined, totals;
  for (Expr init : stage.inits()) {
    inits.push_back({createInit(builder, stage, {init, layout}), layout});
    arguments.push_back(pool.argument(arguments.size(), init->type));
  }
  arguments.append(stage.terms());
  for (const Accumulator &accumulator : stage.accumulators)
    combined.push_back(bind(accumulator.combine, arguments));
  SmallVector<Value> reduced = createGeneric(builder, stage, combined, inits);
  for (Value total : reduced)
    totals.push_back(pool.read(total, layout));

  return llvm::map_to_vector(stage.outputs, [&](const Output &output) {
    if (output.value->kind == ExprKind::Argument && output.indices == layout)
      return reduced[output.value->position];
    Output epilogue{bind(output.value, totals), output.indices};
    return createMap(builder, stage, epilogue).front();
  });
}

void refold::exportOp(RewriterBase &rewriter, StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  replaceWithCasts(rewriter, op,
                   stage.reduces() ? createReduction(rewriter, stage)
                                   : createMap(rewriter, stage, stage.outputs));
}
