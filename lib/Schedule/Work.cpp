//===- Work.cpp - What the models of a tiling's time look at --------------===//

#include "Work.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

/// A guard is decided for the tile as a whole, and never stored.
static bool isGuard(StageOp op) {
  auto yield = dyn_cast<YieldOp>(op->getBlock()->getTerminator());
  return yield && llvm::is_contained(yield.getGuards(), op.getResult(0));
}

bool refold::hasSymbols(AffineExpr index) {
  return AffineMap::inferFromExprList({index}, index.getContext())[0]
      .getNumSymbols();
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

/// The axis that a contraction will have along the lanes, if it is the only one
/// in its loop. Others would have a say.
static std::optional<unsigned> findLaneAxis(const Group &group,
                                            const Work &work) {
  const Group::Member &own = *work.member;
  bool isInLoop = !llvm::is_contained(group.ops, own.op);
  auto competes = [&](const Group::Member &other) {
    return &other != &own && other.op->getBlock() == own.op->getBlock() &&
           other.stage->reduces();
  };
  if (!work.contraction || (isInLoop && llvm::any_of(group.stages, competes)))
    return std::nullopt;
  const Stage &stage = *own.stage;
  std::optional<unsigned> last = asAxis(stage.outputs[0].indices.back());
  if (!last)
    return last;
  // Where an operand has to be transposed, a few rows are cheaper.
  constexpr double fewRows = 32;
  Contraction product = work.contraction->rows & axisBit(*last)
                            ? work.contraction->transposed()
                            : *work.contraction;
  if (product.right->isRead() && product.right->uses(*last) &&
      !product.right->indices.back().isFunctionOfDim(*last) &&
      volumeOf(stage, product.rows) <=
          std::min(fewRows, volumeOf(stage, product.columns)))
    return longestOf(stage, product.rows);
  return last;
}

static Work describe(const Group &group, const Group::Member &member) {
  const Stage &stage = *member.stage;
  Work work{&member, matchContraction(stage)};
  auto loop = dyn_cast<LoopOp>(member.op->getParentOp());
  if (loop && llvm::is_contained(group.ops, loop)) {
    work.repeats = tripsOf(loop);
    work.skippable = !loop.getYield().getGuards().empty();
  }
  work.termCycles = stage.reduces() ? arithmeticCycles(stage.terms()) : 0;
  // Halves are widened once, when they are packed.
  if (work.contraction && work.contraction->unit == Contraction::Unit::Halves)
    work.termCycles -=
        arithmeticCycles({work.contraction->left, work.contraction->right});
  work.outputCycles = outputCycles(stage);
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
  std::optional<unsigned> lanes = findLaneAxis(group, work);
  for (const auto &[read, widths] : findStencils(stage)) {
    bool local = group.locals.contains(read->source);
    bool moves = llvm::any_of(read->indices, hasSymbols);
    add(read->source, read->indices, local, local || moves ? work.repeats : 1,
        widths);
    if (!(read->axes & stage.reductionAxes()))
      continue;
    Work::Access &access = work.accesses.back();
    if (matchPattern(read->source, m_Constant())) {
      access.inPanels = work.contraction.has_value();
    } else if (lanes && read->uses(*lanes) && !local) {
      access.packed = true;
      access.transposed = !read->indices.back().isFunctionOfDim(*lanes);
    }
  }
  for (auto [result, output] :
       llvm::zip(member.op->getResults(), stage.outputs))
    add(result, output.indices, !llvm::is_contained(group.results, result),
        work.repeats);
  return work;
}

SmallVector<double> Work::extentsIn(ArrayRef<int64_t> sizes) const {
  SmallVector<double> extents;
  for (auto [axis, cut] : llvm::zip(member->stage->axes, member->cuts))
    extents.push_back(cut == Group::whole ? estimate(axis.extent) : sizes[cut]);
  return extents;
}

Workload::Workload(const Group &group) : group(group) {
  for (const Group::Member &member : group.stages) {
    if (!isGuard(member.op)) {
      works.push_back(describe(group, member));
      continue;
    }
    for (auto [axis, cut] : llvm::enumerate(member.cuts))
      if (cut != Group::whole && member.stage->outputs[0].value->uses(axis))
        masked.insert(cut);
  }
}

double Workload::wasteOf(const Work &work, ArrayRef<int64_t> sizes) const {
  double points = 1;
  for (int cut : masked)
    points *= sizes[cut];
  return work.skippable ? points / 512 : 0;
}
