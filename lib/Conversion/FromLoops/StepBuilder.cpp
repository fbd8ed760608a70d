//===- StepBuilder.cpp - A recurrence of a nest as a loop over time -------===//
//
// The next states are first built for all steps at once, from placeholders for
// the states. Each stage that needs a placeholder is then copied into a loop,
// for one step. The loop's series finally take the places of the placeholders.
//
//===----------------------------------------------------------------------===//

#include "TensorBuilder.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/StepLoop.h"

using namespace refold;
using namespace refold::nests;

namespace {
/// Cuts tensors that have all the steps down to the current one.
class Slicer {
public:
  Slicer(OpBuilder &builder, ExprPool &pool, LoopOp loop)
      : builder(builder), pool(pool), step(pool.symbol(loop.getOffset(0))) {}

  /// `slice` is `whole` without its dimension `dim`, which is the step.
  void map(Value whole, unsigned dim, Value slice) {
    slices[whole] = {dim, slice};
  }

  /// Creates one step of `stage`, which has the steps along `axis`.
  Value create(Stage stage, unsigned axis) {
    Indices point = stage.identity();
    point[axis] = step;
    stage.axes[axis].extent = builder.getIndexAttr(1);
    llvm::erase(stage.outputs[0].indices, pool.axis(axis));
    stage.rewrite([&](Expr root) {
      return replace(substitute(root, point), [&](Expr part) -> Expr {
        auto found = slices.find(part->source);
        if (found == slices.end())
          return nullptr;
        auto [dim, slice] = found->second;
        Indices indices = part->indices;
        indices.erase(indices.begin() + dim);
        return pool.read(slice, indices, part->attribute);
      });
    });
    return stage.build(builder).getResult(0);
  }

  /// The same for an op that reads a tensor that has a slice.
  void add(StageOp op) {
    Stage stage(pool, op);
    Exprs reads = readsOf(stage.roots());
    Expr read = *llvm::find_if(
        reads, [&](Expr one) { return slices.contains(one->source); });
    AffineExpr along = read->indices[slices.at(read->source).first];
    const Indices &written = stage.outputs[0].indices;
    map(op.getResult(0), llvm::find(written, along) - written.begin(),
        create(stage, *asAxis(along)));
  }

private:
  OpBuilder &builder;
  ExprPool &pool;
  AffineExpr step;
  DenseMap<Value, std::pair<unsigned, Value>> slices;
};
} // namespace

Value TensorBuilder::buildSteps(Formula &first) {
  Location loc = first.loc;
  unsigned axis = first.axis;
  SmallVector<Formula *> states = formulas.statesOf(first);
  llvm::erase_if(states,
                 [&](Formula *state) { return tensors.contains(state); });

  SmallVector<Stage, 1> stages;
  SmallVector<UnrealizedConversionCastOp> placeholders;
  SmallVector<Value> inits;
  for (Formula *state : states) {
    Stage start = stageOf(*state, lower(state->init, state->extents),
                          /*keepsUnits=*/false);
    SmallVector<OpFoldResult> extents;
    for (AffineExpr index : start.outputs[0].indices)
      extents.push_back(start.axes[*asAxis(index)].extent);
    auto type = RankedTensorType::get(decomposeMixedValues(extents).first,
                                      state->init->type);
    stages.push_back(start);
    placeholders.push_back(
        UnrealizedConversionCastOp::create(builder, loc, type, ValueRange()));
    start.axes[axis].extent = builder.getIndexAttr(1);
    llvm::erase(start.outputs[0].indices, pool.axis(axis));
    inits.push_back(start.build(builder).getResult(0));
  }
  for (auto [state, placeholder] : llvm::zip(states, placeholders))
    tensors[state] = placeholder.getResult(0);
  for (auto [state, stage] : llvm::zip(states, stages))
    stage.outputs[0].value = lower(state->value, state->extents);
  llvm::SetVector<Operation *> waiting;
  for (UnrealizedConversionCastOp placeholder : placeholders)
    waiting.insert_range(llvm::drop_begin(
        usersOf(placeholder, [](Operation *) { return true; })));
  auto ordered = waiting.takeVector();
  llvm::sort(ordered, std::mem_fn(&Operation::isBeforeInBlock));

  auto loop = LoopOp::create(builder, loc, stages[0].axes[axis].extent,
                             /*steps=*/1, /*parallel=*/false, inits);
  builder.setInsertionPointToEnd(loop.getBody());
  Slicer slicer(builder, pool, loop);
  auto stepDimOf = [&](const Stage &stage) -> unsigned {
    const Indices &indices = stage.outputs[0].indices;
    return llvm::find(indices, pool.axis(axis)) - indices.begin();
  };
  SmallVector<Value> carried(loop.getCarried());
  for (auto [stage, placeholder, state] :
       llvm::zip(stages, placeholders, carried))
    slicer.map(placeholder.getResult(0), stepDimOf(stage), state);
  for (Operation *op : ordered)
    slicer.add(cast<StageOp>(op));
  YieldOp::create(builder, loc,
                  llvm::map_to_vector(stages, [&](const Stage &stage) {
                    return slicer.create(stage, axis);
                  }));

  IRRewriter rewriter(builder);
  StepLoop steps = *StepLoop::match(loop);
  SmallVector<Value> series = steps.record(rewriter, carried);
  builder.setInsertionPointAfter(steps);
  for (auto [stage, placeholder, all] :
       llvm::zip(stages, placeholders, series)) {
    Indices indices = stage.outputs[0].indices;
    llvm::erase(indices, pool.axis(axis));
    indices.insert(indices.begin(), pool.axis(axis));
    stage.outputs[0].value = pool.read(all, indices);
    // The cast, which formulas still name, is now one that folds.
    placeholder->setOperands(castTo(builder, stage.build(builder).getResult(0),
                                    placeholder.getType(0)));
    placeholder->moveBefore(builder.getInsertionBlock(),
                            builder.getInsertionPoint());
  }
  for (Operation *op : ordered)
    op->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
  return tensors.at(&first);
}
