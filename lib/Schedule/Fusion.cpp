//===- Fusion.cpp - Merging maps into their neighbours --------------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Regions.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Schedule/Schedule.h"

using namespace refold;

/// A longer body would only spill, and slow the compiler.
constexpr size_t maxBodyOps = 128;
/// So would the addresses of more tensors.
constexpr size_t maxTensors = 32;

/// Such a stage stays where it is, because a store may follow it.
static bool readsMemory(StageOp op) { return !Effects(op).accesses.empty(); }

/// The producer of `read`, if nothing else needs it and it runs as often as
/// `reader` does.
static StageOp soleProducer(Expr read, StageOp reader) {
  StageOp producer = producerOf(read);
  if (!producer || producer.getNumResults() != 1 || !producer->hasOneUse() ||
      producer->getBlock() != reader->getBlock() || readsMemory(producer) ||
      producer.getMap().front().getOperations().size() +
              reader.getMap().front().getOperations().size() >
          maxBodyOps)
    return nullptr;
  // A producer of one tensor only takes the place of its result.
  SmallPtrSet<Value, 8> tensors(llvm::from_range, producer.getInputs());
  bool addsTensors = tensors.size() > 1;
  tensors.insert_range(reader.getInputs());
  return addsTensors && tensors.size() > maxTensors ? nullptr : producer;
}

/// Whether `read` meets a new element at each point of `axes`.
static bool hasNoReuse(Expr read, AxisSet axes) {
  return read->axes == axes &&
         llvm::all_of(read->indices, [&](AffineExpr index) {
           return llvm::popcount(read->pool->index(index)->axes) <= 1;
         });
}

/// g(t[i]), t[i] = f(x[i])  ->  g(f(x[i]))
static LogicalResult inlineProducer(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  auto inlineInto = [&](Expr root, AxisSet axes) {
    return replace(root, [&](Expr part) {
      StageOp producer = soleProducer(part, op);
      return producer && producer.getInits().empty() && hasNoReuse(part, axes)
                 ? inlineRead(part)
                 : nullptr;
    });
  };
  Exprs before = stage.roots();
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.term = inlineInto(accumulator.term, stage.allAxes());
  for (Output &output : stage.outputs)
    output.value = inlineInto(output.value, stage.parallelAxes());
  if (stage.roots() == before)
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// g(t[i, j]), h(t[i, j]), t[i, j] = x[i, j] - m[i]
///   ->  g(x[i, j] - m[i]), h(x[i, j] - m[i])
///
/// Where `x` is stored anyway, it is as quick to read as a large `t`, which
/// then need not be written.
static LogicalResult inlineCheapMap(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  constexpr double fewOps = 2, manyBytes = 1 << 20;
  ExprPool &pool = *stage.pool;
  auto isCheap = [&](Expr read) {
    StageOp map = producerOf(read);
    if (!map || !map.getInits().empty() || map.getNumResults() != 1 ||
        map->hasOneUse() || map->getParentOfType<LoopOp>() ||
        readsMemory(map) || read->attribute ||
        !hasNoReuse(read, stage.allAxes()) ||
        volumeOf(stage, read->axes) * bytesOf(read->type) < manyBytes)
      return false;
    Expr value = inlineRead(read);
    auto large = llvm::filter_to_vector<2>(
        accessesOf(value), [&](Expr one) { return one->axes == read->axes; });
    if (countOps(value) > fewOps || large.size() != 1 || !large[0]->isRead() ||
        large[0]->type != read->type ||
        (producerOf(large[0]) && large[0]->source.hasOneUse()))
      return false;
    // A sum would fuse a product that was its whole term, and round otherwise.
    return llvm::all_of(map->getUsers(), [&](Operation *user) {
      if (!isa<StageOp>(user) || user->getBlock() != map->getBlock())
        return false;
      Stage reader(pool, cast<StageOp>(user));
      auto isOwn = [&](Expr one) { return one->source == read->source; };
      return !matchContraction(reader) &&
             llvm::none_of(reader.terms(), isOwn) &&
             !anyPart(reader.roots(), [&](Expr one) {
               return isOwn(one) && (!one->isRead() || one->attribute ||
                                     !hasNoReuse(one, reader.allAxes()));
             });
    });
  };
  if (!stage.rewrite([&](Expr root) {
        return replace(root, [&](Expr part) {
          return isCheap(part) ? inlineRead(part) : nullptr;
        });
      }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// The element `read` of a sum of a few terms, spelt out, or null. It has the
/// bits that a back end gives a pinned sum.
static Expr spellOutSum(Expr read, const Stage &sum) {
  constexpr int64_t fewTerms = 4;
  std::optional<Contraction> pairs = matchContraction(sum);
  if (!summandOf(sum) || !llvm::has_single_bit(sum.reductionAxes()) ||
      sum.wide || sum.accumulators[0].init->number() != 0.0 || !pairs ||
      pairs->unit != Contraction::Unit::None || read->attribute)
    return nullptr;
  unsigned axis = llvm::countr_zero(sum.reductionAxes());
  int64_t count = sum.staticExtents()[axis];
  if (ShapedType::isDynamic(count) || count > fewTerms)
    return nullptr;

  Expr total = sum.accumulators[0].init;
  Indices point = sum.identity();
  for (int64_t position : llvm::seq(count)) {
    point[axis] = getAffineConstantExpr(position, sum.pool->getContext());
    Expr term = substitute(summandOf(sum), point);
    total = sum.allows(Licence::Contract) && term->is<arith::MulFOp>()
                ? sum.pool->apply<math::FmaOp>(
                      {term->operands[0], term->operands[1], total})
                : plus(total, term);
  }
  Stage map = sum;
  map.accumulators.clear();
  map.outputs[0].value = bind(map.outputs[0].value, total);
  return map.valueAt(0, read->indices);
}

/// reduce_j g(t[i, j]), t[i, j] = sum_(d < 3) f(i, j, d)
///   ->  reduce_j g(f(i, j, 0) + f(i, j, 1) + f(i, j, 2))
///
/// Storing and loading a tile of such sums would cost as much as their terms.
static LogicalResult inlineShortSum(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  for (Expr read : readsOf(stage.terms())) {
    StageOp producer = soleProducer(read, op);
    if (!producer || !hasNoReuse(read, stage.allAxes()))
      continue;
    if (Expr sum = spellOutSum(read, Stage(*stage.pool, producer))) {
      stage.rewrite([&](Expr root) { return replacePart(root, read, sum); });
      stage.replace(rewriter, op);
      return success();
    }
  }
  return failure();
}

/// g(x[i, j], trunc(f(w[i])))  ->  t[i] = trunc(f(w[i])), g(x[i, j], t[i])
///
/// The tier may have inlined `t`. But with a read of 64 bits, such as the seed
/// of a row's random numbers, all of `g` would have half as many lanes.
static LogicalResult hoistNarrowing(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  constexpr double leastReuse = 8, leastOps = 8;
  auto hoist = [&](Expr part) -> Expr {
    if (!part->is<arith::TruncIOp>() || part->hasArgument ||
        volumeOf(stage, stage.allAxes() & ~part->axes) < leastReuse ||
        countOps(part) < leastOps ||
        llvm::none_of(readsOf(part),
                      [](Expr read) { return read->type.isInteger(64); }))
      return nullptr;
    return stage.materialize(rewriter, part);
  };
  // A guard has to stay a formula, which a block's corners can decide.
  bool isCondition = stage.outputs[0].value->type.isInteger(1);
  if (isCondition || readsMemory(op) ||
      !stage.rewrite([&](Expr root) { return replace(root, hoist); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// sum(t[i] * b), t[i] = ext(x[i])  ->  sum(ext(x[i]) * b)      for a half x
///
/// A matrix instruction takes the half as it is, however often that is reused.
/// It has to keep denormals, as a product that is written in f32 does.
static LogicalResult inlineWidening(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  std::optional<Contraction> contraction = matchContraction(stage);
  if (!contraction)
    return failure();
  for (Expr factor : {contraction->left, contraction->right}) {
    StageOp producer = producerOf(factor);
    if (!producer || !producer.getInits().empty() || readsMemory(producer) ||
        producer.getNumResults() != 1 || !extendsHalf(inlineRead(factor)))
      continue;
    Expr half = inlineRead(factor)->operands[0];
    if (!half->isRead()) {
      Stage narrow(*stage.pool, producer);
      narrow.outputs[0].value = narrow.outputs[0].value->operands[0];
      rewriter.setInsertionPoint(producer);
      half = stage.pool->read(narrow.build(rewriter).getResult(0),
                              factor->indices);
    }
    Expr wide = convert(half, factor->type);
    stage.rewrite([&](Expr root) { return replacePart(root, factor, wide); });
    stage.replace(rewriter, op);
    return success();
  }
  return failure();
}

/// The producer's axis for each of the reader's, if it reads all of it once.
static std::optional<Indices> matchAxes(const Stage &reader, Expr read,
                                        const Stage &producer) {
  Indices point(reader.axes.size());
  for (auto [index, written] :
       llvm::zip(read->indices, producer.outputs[0].indices)) {
    if (index == 0 && written == 0)
      continue;
    std::optional<unsigned> own = asAxis(index), theirs = asAxis(written);
    if (!own || !theirs || point[*own] ||
        reader.axes[*own].extent != producer.axes[*theirs].extent)
      return std::nullopt;
    point[*own] = written;
  }
  return point;
}

/// Whether `map` applies a mask of indices in a loop that skips blocks. It then
/// gets a second copy, for the tiles that the mask leaves whole.
static bool masksBlocks(StageOp map, Expr value) {
  auto loop = dyn_cast<LoopOp>(map->getParentOp());
  return loop && !loop.getYield().getGuards().empty() &&
         anyPart(value, [](Expr part) { return bool(matchNonNegative(part)); });
}

/// g(t[i]), t[i] = reduce(...)  ->  reduce(...) post g
static LogicalResult makeEpilogue(StageOp op, Stage &stage,
                                  PatternRewriter &rewriter) {
  // An epilogue runs while a whole tile of sums is in registers.
  auto spills = [](Expr part) {
    return part->kind == ExprKind::Gather || isHeavy(part);
  };
  Output output = stage.outputs[0];
  if (stage.reduces() || op.getNumResults() != 1 ||
      anyPart(output.value, spills))
    return failure();
  for (Expr read : readsOf(output.value)) {
    StageOp source = soleProducer(read, op);
    if (!source || source.getInits().empty() ||
        !hasNoReuse(read, stage.allAxes()))
      continue;
    Stage fused(*stage.pool, source);
    std::optional<Indices> point = matchAxes(stage, read, fused);
    // A product that stages its operands must not be copied with the map.
    if (!point || (masksBlocks(op, output.value) && matchContraction(fused) &&
                   MachineModel::of(op)->traits.hasScratchpad))
      continue;
    Expr value =
        replacePart(output.value, read, stage.pool->argument(0, read->type));
    output.value = bind(substitute(value, *point), fused.outputs[0].value);
    for (AffineExpr &index : output.indices)
      index = index.replaceDims(*point);
    fused.outputs = {output};
    fused.replace(rewriter, op);
    return success();
  }
  return failure();
}

/// Whether each axis runs along one dimension, and all of it. Of those that
/// are joined, the extents have to be static.
static bool readsWhole(const Stage &stage, Expr read,
                       tensor::CollapseShapeOp collapse) {
  if (read->attribute || read->indices.empty() ||
      !hasNoReuse(read, stage.allAxes()))
    return false;
  AxisSet seen = 0;
  OpBuilder builder(collapse);
  for (auto [index, group, extent] :
       llvm::zip(read->indices, collapse.getReassociationIndices(),
                 collapse.getType().getShape())) {
    std::optional<unsigned> axis = asAxis(index);
    if (index == 0 && extent == 1)
      continue;
    if (!axis || (seen & axisBit(*axis)) ||
        (ShapedType::isDynamic(extent)
             ? group.size() > 1 ||
                   stage.axes[*axis].extent !=
                       extentOf(builder, collapse.getSrc(), group[0])
             : stage.staticExtents()[*axis] != extent))
      return false;
    seen |= axisBit(*axis);
  }
  return true;
}

static void sink(PatternRewriter &rewriter, StageOp op, Stage &stage, Expr read,
                 tensor::CollapseShapeOp collapse) {
  ExprPool &pool = *stage.pool;
  Indices joined(stage.axes.size());
  SmallVector<Indices> parts(stage.axes.size());
  for (auto [index, group] :
       llvm::zip(read->indices, collapse.getReassociationIndices())) {
    std::optional<unsigned> axis = asAxis(index);
    if (!axis)
      continue;
    for (int64_t dim : group)
      parts[*axis].push_back(pool.axis(dim));
    joined[*axis] = pool.axis(group.front());
    for (int64_t dim : llvm::drop_begin(group))
      joined[*axis] = joined[*axis] * collapse.getSrcType().getDimSize(dim) +
                      pool.axis(dim);
  }
  stage.axes = stageLike(rewriter, pool, stage.loc, collapse.getSrc()).axes;
  Expr &value = stage.outputs[0].value;
  value = replacePart(value, read, pool.argument(0, read->type));
  value = bind(substitute(value, joined),
               pool.read(collapse.getSrc(), stage.identity()));
  stage.replaceSplit(rewriter, op, parts);
}

/// g(collapse(t)[p])  ->  collapse(g(t[u, i]))      at p = m * u + i
///
/// The map can then fuse with the stage that makes `t`.
static LogicalResult sinkCollapse(StageOp op, Stage &stage,
                                  PatternRewriter &rewriter) {
  if (stage.reduces() || op.getNumResults() != 1)
    return failure();
  for (Expr read : readsOf(stage.values())) {
    auto collapse = read->source.getDefiningOp<tensor::CollapseShapeOp>();
    if (collapse && collapse->hasOneUse() && collapse.getSrc().hasOneUse() &&
        collapse.getSrc().getDefiningOp<StageOp>() &&
        collapse.getSrcType().getRank() <= maxAxes &&
        readsWhole(stage, read, collapse)) {
      sink(rewriter, op, stage, read, collapse);
      return success();
    }
  }
  return failure();
}

/// Maps merge first, so that an epilogue is judged whole.
static LogicalResult fuse(Operation *function) {
  MLIRContext *context = function->getContext();
  bool takesHalves =
      llvm::any_of(MachineModel::of(function)->instructions,
                   std::mem_fn(&MatrixInstruction::keepsDenormals));
  for (bool epilogues : {false, true}) {
    RewritePatternSet patterns(context);
    populateNormalFormPatterns(patterns);
    patterns.add<OnStage<inlineProducer>, OnStage<inlineShortSum>,
                 OnStage<hoistNarrowing>>(context);
    if (takesHalves)
      patterns.add<OnStage<inlineWidening>>(context);
    if (epilogues && !MachineModel::of(function)->traits.hasScratchpad)
      patterns.add<OnStage<inlineCheapMap>>(context);
    if (epilogues)
      patterns.add<OnStage<makeEpilogue>, OnStage<sinkCollapse>>(context);
    if (failed(simplify(function, std::move(patterns))))
      return failure();
  }
  return success();
}

LogicalResult refold::fuseStages(Operation *root) {
  WalkResult walk = root->walk([](FunctionOpInterface function) -> WalkResult {
    bool holdsStages = anyOp(function, llvm::IsaPred<StageOp, MapReduceOp>);
    return holdsStages ? fuse(function) : success();
  });
  return failure(walk.wasInterrupted());
}
