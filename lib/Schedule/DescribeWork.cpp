//===- DescribeWork.cpp - From a group to its workload --------------------===//

#include "Group.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

/// A guard is decided for the tile as a whole, and never stored.
static bool isGuard(StageOp op) {
  auto yield = dyn_cast<YieldOp>(op->getBlock()->getTerminator());
  return yield && llvm::is_contained(yield.getGuards(), op.getResult(0));
}

/// The reads of `stage`, of which those that differ only by constants count as
/// one. Each comes with how many places it has along each dimension.
static SmallVector<std::pair<Expr, SmallVector<int64_t>>>
findStencils(const Stage &stage) {
  llvm::MapVector<Expr, SmallVector<llvm::SmallDenseSet<int64_t>>> shifts;
  for (Expr read : readsOf(stage.roots())) {
    auto centre = llvm::map_to_vector(read->indices, [](AffineExpr index) {
      return index - constantOf(index);
    });
    auto &dims = shifts[stage.pool->read(read->source, centre)];
    dims.resize(centre.size());
    for (auto [dim, index] : llvm::zip(dims, read->indices))
      dim.insert(constantOf(index));
  }
  return llvm::map_to_vector(shifts, [](const auto &stencil) {
    return std::pair(stencil.first,
                     llvm::map_to_vector(stencil.second, [](const auto &dim) {
                       return int64_t(dim.size());
                     }));
  });
}

/// Narrow factors are widened or decoded once, when they are packed.
static void countTermOps(Work &work) {
  const Stage &stage = *work.stage;
  Expr term = stage.accumulators[0].term;
  work.termOps = countOps(stage.terms());
  if (decodesPanels(stage)) {
    work.termOps = 1;
    for (Expr factor : term->operands)
      work.decodings.emplace_back(factor->axes, countOps(factor));
  } else if (work.contraction &&
             work.contraction->unit == Contraction::Unit::Halves) {
    work.termOps -= countOps(term->operands);
  }
}

static Work describe(const Group &group, const Group::Member &member) {
  const Stage &stage = *member.stage;
  Work work{member.op, &stage, member.cuts, matchContraction(stage)};
  auto loop = dyn_cast<LoopOp>(member.op->getParentOp());
  if (loop && group.contains(loop)) {
    work.inLoop = true;
    work.sharesLoop =
        llvm::any_of(group.stages, [&](const Group::Member &other) {
          return &other != &member && other.op->getParentOp() == loop &&
                 other.stage->reduces();
        });
    for (LoopOp outer = loop; outer && group.contains(outer);
         outer = outer->getParentOfType<LoopOp>())
      work.repeats *= tripsOf(outer);
    work.skippable = !loop.getYield().getGuards().empty();
  }
  if (stage.reduces())
    countTermOps(work);
  work.outputOps = countOutputOps(stage);
  work.reorders = mayReorder(stage);

  auto add = [&](Value array, ArrayRef<AffineExpr> indices, bool local,
                 double repeats, ArrayRef<int64_t> widths = {}) {
    auto type = cast<ShapedType>(array.getType());
    Work::Access access{
        {}, double(bytesOf(type.getElementType())), local, repeats};
    for (auto [position, index, extent] :
         llvm::enumerate(indices, type.getShape())) {
      Work::Access::Dim dim{extent < 0 ? typicalExtent : extent,
                            {},
                            widths.empty() ? 1 : widths[position],
                            hasSymbols(index)};
      for (unsigned axis : llvm::seq(stage.axes.size()))
        if (int64_t factor = coefficientOf(index, axis))
          dim.axes.emplace_back(axis, std::abs(factor));
      access.dims.push_back(dim);
    }
    work.accesses.push_back(access);
  };
  // A gather is taken to move along every axis that its indices use.
  walk(stage.roots(), [&](Expr part) {
    if (part->kind == ExprKind::Gather)
      add(part->source,
          llvm::map_to_vector(part->operands,
                              [&](Expr index) {
                                return llvm::accumulate(
                                    stage.indicesOf(index->axes),
                                    getAffineConstantExpr(
                                        0, index->type.getContext()),
                                    std::plus());
                              }),
          group.locals.contains(part->source), work.repeats);
  });
  for (const auto &[read, widths] : findStencils(stage)) {
    bool local = group.locals.contains(read->source);
    bool moves = llvm::any_of(read->indices, hasSymbols);
    add(read->source, read->indices, local, local || moves ? work.repeats : 1,
        widths);
    work.accesses.back().read = read;
  }
  for (auto [result, output] :
       llvm::zip(member.op->getResults(), stage.outputs))
    add(result, output.indices, !llvm::is_contained(group.results, result),
        work.repeats);
  return work;
}

/// The values that the results depend on. A loop may carry a state only for the
/// sake of its merge, and a tile then leaves that out.
static llvm::SetVector<Value> findNeeded(const Group &group) {
  llvm::SetVector<Value> needed(llvm::from_range, group.results);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (!group.locals.contains(value))
      continue;
    auto result = dyn_cast<OpResult>(value);
    Operation *op =
        result ? result.getOwner() : value.getParentBlock()->getParentOp();
    auto loop = dyn_cast<LoopOp>(op);
    if (!loop) {
      needed.insert_range(op->getOperands());
      getUsedValuesDefinedAbove(op->getRegions(), needed);
      continue;
    }
    size_t number = result ? result.getResultNumber()
                           : llvm::find(loop.getCarried(), value) -
                                 loop.getCarried().begin();
    needed.insert(loop.getInits()[number]);
    needed.insert(loop.getYield().getValues()[number]);
    needed.insert_range(loop.getYield().getGuards());
  }
  return needed;
}

Workload refold::describeWork(const Group &group) {
  Workload load;
  load.locals.insert_range(group.locals.keys());
  llvm::SetVector<Value> needed = findNeeded(group);
  for (const Group::Member &member : group.stages) {
    if (!needed.empty() &&
        llvm::none_of(member.op->getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    if (!isGuard(member.op)) {
      load.works.push_back(describe(group, member));
      continue;
    }
    for (auto [axis, cut] : llvm::enumerate(member.cuts))
      if (cut != uncut && member.stage->outputs[0].value->uses(axis))
        load.masked.insert(cut);
  }
  return load;
}
