//===- StageBuilder.cpp - From a stage to an op in normal form ------------===//

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Dialect/Refold/Stage.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace refold;

/// A reduction over no axis combines one term.
static void dropUnitAxes(Stage &stage) {
  SmallVector<Axis> kept;
  Indices indices;
  for (const Axis &axis : stage.axes) {
    bool unit = isOneInteger(axis.extent) && !stage.schedule;
    indices.push_back(unit ? getAffineConstantExpr(0, stage.pool->getContext())
                           : stage.pool->axis(kept.size()));
    if (!unit)
      kept.push_back(axis);
  }
  if (kept.size() != stage.axes.size())
    stage.reindex(kept, indices);
  if (stage.reductionAxes())
    return;
  Exprs arguments = stage.inits(), totals;
  arguments.append(stage.terms());
  for (const Accumulator &accumulator : stage.accumulators)
    totals.push_back(bind(accumulator.combine, arguments));
  stage.accumulators.clear();
  stage.rewrite([&](Expr value) { return bind(value, totals); });
}

/// A stage with no accumulator left loses its reduction axes too.
static void dropDeadAccumulators(Stage &stage) {
  unsigned count = stage.accumulators.size();
  llvm::SmallBitVector live(count);
  for (auto arguments = stage.liveArguments();
       unsigned position : arguments.set_bits())
    live.set(position % count);

  Exprs renamed(2 * count);
  SmallVector<Accumulator, 1> kept;
  for (unsigned old : live.set_bits()) {
    const Accumulator &accumulator = stage.accumulators[old];
    renamed[old] = stage.pool->argument(kept.size(), accumulator.init->type);
    renamed[count + old] = stage.pool->argument(live.count() + kept.size(),
                                                accumulator.term->type);
    kept.push_back(accumulator);
  }
  stage.accumulators = kept;
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.combine = bind(accumulator.combine, renamed);
  for (Output &output : stage.outputs)
    output.value = bind(output.value, renamed);
  for (Axis &axis : stage.axes)
    if (axis.reduces && kept.empty()) {
      axis.extent = getAsIndexOpFoldResult(stage.pool->getContext(), 1);
      stage.schedule = nullptr;
    }
}

namespace {
/// The access maps of an op, over just the symbols that they use.
class Accesses {
public:
  explicit Accesses(const Stage &stage) : stage(stage) {}

  void add(ArrayRef<AffineExpr> indices, Attribute fill = {}) {
    for (AffineExpr index : indices)
      index.walk([&](AffineExpr part) {
        auto symbol = dyn_cast<AffineSymbolExpr>(part);
        if (symbol && !renumbered.contains(part)) {
          renumbered[part] = getAffineSymbolExpr(symbols.size(), context());
          symbols.push_back(stage.pool->getSymbols()[symbol.getPosition()]);
        }
      });
    all.emplace_back(indices);
    fills.push_back(fill ? fill : UnitAttr::get(context()));
  }

  SmallVector<Value> addReads(ArrayRef<Expr> reads) {
    return llvm::map_to_vector(reads, [&](Expr read) {
      add(read->indices, read->attribute);
      return read->source;
    });
  }

  SmallVector<AffineMap> getMaps() {
    return llvm::map_to_vector(all, [&](Indices indices) {
      for (AffineExpr &index : indices)
        index = index.replace(renumbered);
      return AffineMap::get(stage.axes.size(), symbols.size(), indices,
                            context());
    });
  }

  SmallVector<Value> symbols;
  SmallVector<Attribute> fills;

private:
  MLIRContext *context() { return stage.pool->getContext(); }

  const Stage &stage;
  SmallVector<Indices> all;
  DenseMap<AffineExpr, AffineExpr> renumbered;
};
} // namespace

static void createBody(OpBuilder &builder, Region &region, Location loc,
                       unsigned axes, ArrayRef<Expr> arguments,
                       ArrayRef<Expr> results) {
  Block &body = region.emplaceBlock();
  for (unsigned axis = 0; axis < axes; ++axis)
    body.addArgument(builder.getIndexType(), loc);
  DenseMap<Expr, Value> values;
  for (Expr argument : arguments)
    values[argument] = body.addArgument(argument->type, loc);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&body);
  YieldOp::create(builder, loc, llvm::map_to_vector(results, [&](Expr result) {
                    return createScalar(builder, loc, result,
                                        body.getArguments(), values);
                  }));
}

/// The operand for an initial value, which is a scalar or a read.
static Value addInit(OpBuilder &builder, const Stage &stage, Expr init,
                     Accesses &accesses) {
  if (!init->axes && readsOf(init).empty()) {
    accesses.add({});
    return createScalar(builder, stage.loc, init);
  }
  return accesses.addReads(
      init->isRead() ? init : stage.materialize(builder, init))[0];
}

StageOp Stage::build(OpBuilder &builder) const {
  Stage stage = *this;
  dropDeadAccumulators(stage);
  dropUnitAxes(stage);

  Exprs mapped = stage.reduces() ? stage.terms() : stage.values();
  Exprs reads = readsOf(mapped), postReads, totals, combined;
  Accesses accesses(stage);
  SmallVector<Value> inputs = accesses.addReads(reads), initOperands, buffers;
  for (const Accumulator &accumulator : stage.accumulators) {
    initOperands.push_back(addInit(builder, stage, accumulator.init, accesses));
    totals.push_back(pool->argument(totals.size(), accumulator.init->type));
    combined.push_back(accumulator.combine);
  }
  if (stage.reduces())
    postReads = readsOf(stage.values());
  SmallVector<Value> postInputs = accesses.addReads(postReads);

  SmallVector<int64_t> extents = stage.staticExtents();
  SmallVector<Type> types;
  for (const Output &output : stage.outputs) {
    accesses.add(output.indices);
    if (output.buffer) {
      buffers.push_back(output.buffer);
      continue;
    }
    auto shape = llvm::map_to_vector(output.indices, [&](AffineExpr index) {
      return asAxis(index) ? extents[*asAxis(index)] : 1;
    });
    types.push_back(RankedTensorType::get(shape, output.value->type));
  }

  SmallVector<Value> dynamicExtents;
  SmallVector<bool> reductions;
  for (const Axis &axis : stage.axes) {
    reductions.push_back(axis.reduces);
    if (auto value = dyn_cast<Value>(axis.extent))
      dynamicExtents.push_back(value);
  }
  auto op = StageOp::create(builder, loc, types, extents, dynamicExtents,
                            reductions, accesses.symbols,
                            builder.getAffineMapArrayAttr(accesses.getMaps()),
                            builder.getArrayAttr(accesses.fills), licence,
                            pinned, wide && stage.reduces(), inputs,
                            initOperands, postInputs, buffers, stage.schedule);

  createBody(builder, op.getMap(), loc, extents.size(), reads, mapped);
  if (!stage.reduces())
    return op;
  Exprs arguments = totals;
  for (Expr term : mapped)
    arguments.push_back(pool->argument(arguments.size(), term->type));
  createBody(builder, op.getCombine(), loc, 0, arguments, combined);
  if (stage.values() != totals) {
    totals.append(postReads);
    createBody(builder, op.getPost(), loc, extents.size(), totals,
               stage.values());
  }
  return op;
}
