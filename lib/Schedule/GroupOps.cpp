//===- GroupOps.cpp - Making groups, and taking them apart ----------------===//

#include "Group.h"
#include "Loops.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/RegionKindInterface.h"

using namespace refold;

GroupOp refold::createGroup(RewriterBase &rewriter,
                            ArrayRef<Operation *> members) {
  auto isOutside = [&](OpOperand &use) {
    return llvm::none_of(members, [&](Operation *member) {
      return member->isAncestor(use.getOwner());
    });
  };
  SmallVector<Value> results;
  for (Operation *member : members)
    for (Value result : member->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);

  Location loc = members.back()->getLoc();
  rewriter.setInsertionPointAfter(members.back());
  auto group = GroupOp::create(rewriter, loc, ValueRange(results).getTypes(),
                               /*tile=*/nullptr, /*warps=*/nullptr);
  rewriter.replaceUsesWithIf(results, group.getResults(), isOutside);
  Block *body = rewriter.createBlock(&group.getRegion());
  for (Operation *member : members)
    rewriter.moveOpBefore(member, body, body->end());
  YieldOp::create(rewriter, loc, results);
  return group;
}

constexpr StringLiteral tileSizesName = "refold.tile_sizes";

/// A source that has only upstream's dialects asks for a group like this:
///
///   scf.execute_region no_inline { ... } {refold.tile_sizes = array<i64: 32>}
static LogicalResult adoptRegion(scf::ExecuteRegionOp op) {
  if (!op.getNoInline() || !op.getRegion().hasOneBlock() ||
      !isa<scf::YieldOp>(op.getRegion().front().back()) ||
      !GroupOp::admits(op.getRegion().front()))
    return success();
  Attribute tile = op->getAttr(tileSizesName),
            warps = op->getAttr(LoopOp::warpsName);
  if (tile && !isa<DenseI64ArrayAttr>(tile))
    return emitError(op.getLoc())
           << tileSizesName << " must be an array<i64>, but is " << tile;
  if (warps && !isa<IntegerAttr>(warps))
    return emitError(op.getLoc())
           << LoopOp::warpsName << " must be an integer, but is " << warps;

  IRRewriter rewriter(op);
  auto group = GroupOp::create(rewriter, op.getLoc(), op.getResultTypes(),
                               cast_or_null<DenseI64ArrayAttr>(tile), nullptr);
  if (warps)
    group.setWarps(
        cast<IntegerAttr>(warps).getValue().getLimitedValue(INT64_MAX));
  group.getRegion().takeBody(op.getRegion());
  rewriter.replaceOp(op, group);
  Operation *yield = group.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<YieldOp>(yield, yield->getOperands());
  return group.verifyRegions();
}

static LogicalResult prepareGroups(Block &block) {
  for (auto op :
       llvm::make_early_inc_range(block.getOps<scf::ExecuteRegionOp>()))
    if (failed(adoptRegion(op)))
      return failure();
  IRRewriter rewriter(block.getParentOp()->getContext());
  for (GroupOp group : llvm::to_vector(block.getOps<GroupOp>()))
    if (!GroupOp::admits(*group.getBody()))
      group.dissolve(rewriter);
    else if (failed(MachineModel::of(group)->verify(group)))
      return failure();
  return success();
}

LogicalResult
refold::forEachBlockToSchedule(Operation *root,
                               function_ref<LogicalResult(Block &)> visit) {
  auto loop = dyn_cast<LoopOp>(root);
  if ((loop && loop.getParallel()) || GroupOp::admits(root) ||
      isa<GroupOp>(root))
    return success();
  for (Region &region : root->getRegions())
    for (Block &block : region) {
      if (!mayBeGraphRegion(region) &&
          (failed(prepareGroups(block)) || failed(visit(block))))
        return failure();
      for (Operation &op : block)
        if (failed(forEachBlockToSchedule(&op, visit)))
          return failure();
    }
  return success();
}

DissolvedGroup::DissolvedGroup(RewriterBase &rewriter, GroupOp op)
    : tile(op.getTileAttr()), warps(op.getWarps().value_or(0)) {
  for (Operation &inner : *op.getBody())
    if (GroupOp::admits(&inner))
      members.push_back(&inner);
  if (op.getNumResults())
    last = op.getBody()->getTerminator()->getOperands().back();
  op.dissolve(rewriter);
}

SmallVector<int64_t> DissolvedGroup::sizesFor(const Group &group) const {
  SmallVector<int64_t> sizes(group.extents.size(), INT64_MAX);
  if (tile && last)
    for (auto [cut, size] : llvm::zip(group.locals.at(last), tile.asArrayRef()))
      if (cut != uncut && size != 0)
        sizes[cut] = size;
  return sizes;
}

SmallVector<int64_t> DissolvedGroup::toTile(const Group &group,
                                            ArrayRef<int64_t> sizes) const {
  if (!last)
    return {};
  return llvm::map_to_vector(group.locals.at(last), [&](int cut) {
    return cut == uncut ? 0 : sizes[cut];
  });
}

static void warnOfUnusedSizes(const DissolvedGroup &given, const Group &group) {
  if (!given.tile || !given.last)
    return;
  for (auto [dim, cut, size, extent] :
       llvm::enumerate(group.locals.at(given.last), given.tile.asArrayRef(),
                       cast<ShapedType>(given.last.getType()).getShape()))
    if (cut == uncut && size != 0 && (extent < 0 || size < extent))
      emitWarning(given.last.getLoc())
          << "dimension " << dim
          << " stays whole, because not all of the group can be cut along it";
}

static void tile(RewriterBase &rewriter, const DissolvedGroup &given) {
  StageCache cache(rewriter.getContext());
  Group group(given.members, cache);
  // A later group may have made its own copy of a fill.
  if (group.results.empty()) {
    for (Operation *op : llvm::reverse(given.members))
      rewriter.eraseOp(op);
    return;
  }
  warnOfUnusedSizes(given, group);
  int64_t warps =
      std::min(given.warps, MachineModel::of(given.members.back())->warps);
  ValueRange results = tileGroup(rewriter, group, {given.sizesFor(group)});
  if (warps && !results.empty())
    results.front().getDefiningOp()->setAttr(LoopOp::warpsName,
                                             rewriter.getI64IntegerAttr(warps));
}

LogicalResult refold::tileGroups(Operation *root) {
  dropMerges(root);
  IRRewriter rewriter(root->getContext());
  return forEachBlockToSchedule(root, [&](Block &block) {
    SmallVector<DissolvedGroup> groups;
    for (Operation &op : llvm::make_early_inc_range(block))
      if (GroupOp::admits(&op))
        groups.emplace_back(&op);
      else if (auto group = dyn_cast<GroupOp>(op))
        groups.emplace_back(rewriter, group);
      else if (op.hasAttr(tileSizesName))
        emitWarning(op.getLoc()) << tileSizesName
                                 << " is ignored, because this is no no_inline "
                                    "region of stages alone";
    for (const DissolvedGroup &group : llvm::reverse(groups))
      tile(rewriter, group);
    return success();
  });
}
