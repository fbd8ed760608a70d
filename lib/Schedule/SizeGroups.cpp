//===- SizeGroups.cpp - Recording tile sizes and warps --------------------===//

#include "Group.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Cost.h"
#include "refold/Schedule/Schedule.h"
#include "refold/Schedule/Timing.h"
#include "refold/Support/Silence.h"

using namespace refold;

/// The powers of two next to `value`, up to `limit`, which counts as one.
static Knob knobAround(int64_t value, int64_t limit) {
  constexpr unsigned reach = 3;
  Knob knob{value};
  for (uint64_t next = value; next > 1 && knob.smaller.size() < reach;)
    knob.smaller.push_back(next = llvm::bit_ceil(next) / 2);
  for (uint64_t next = value;
       int64_t(next) < limit && knob.larger.size() < reach;)
    knob.larger.push_back(
        next = std::min<uint64_t>(2 * llvm::bit_floor(next), limit));
  return knob;
}

namespace {
/// A group, and what is still to be chosen for it: first a size for each
/// extent, and then the warps, where 0 leaves them to the model.
class Site {
public:
  Site(GroupOp op, DissolvedGroup given, StageCache &cache)
      : op(op), machine(MachineModel::of(op)), given(std::move(given)),
        group(this->given.members, cache),
        model(chooseTiling(group, *machine)) {
    if (!this->given.warps)
      modelWarps = warpsFor(this->given.tile ? this->given.sizesFor(group)
                                             : model.sizes);
  }

  double getCycles() const { return model.cycles; }

  SmallVector<Knob> getKnobs() const {
    SmallVector<Knob> knobs;
    if (!given.tile)
      for (auto [size, extent] : llvm::zip(model.sizes, group.extents))
        knobs.push_back(knobAround(size, estimate(extent)));
    if (modelWarps) {
      knobs.push_back(knobAround(modelWarps, machine->warps));
      knobs.back().byModel = 0;
    }
    return knobs;
  }

  /// Takes the first values out of `choice`, and writes them into the IR.
  void record(ArrayRef<int64_t> &choice) {
    SmallVector<int64_t> sizes = given.sizesFor(group);
    if (!given.tile) {
      llvm::copy(choice.take_front(sizes.size()), sizes.begin());
      choice = choice.drop_front(sizes.size());
      op.setTile(given.toTile(group, sizes));
    }
    if (!modelWarps)
      return;
    int64_t warps = choice.consume_front();
    op.setWarps(warps ? warps : warpsFor(sizes));
  }

private:
  int64_t warpsFor(ArrayRef<int64_t> sizes) const {
    SmallVector<Stage, 0> tiles;
    for (const Group::Member &member : group.stages) {
      Stage &tile = tiles.emplace_back(*member.stage);
      for (auto [axis, cut] : llvm::zip(tile.axes, member.cuts))
        if (cut != uncut &&
            sizes[cut] < boundOf(axis.extent).value_or(INT64_MAX))
          axis.extent = Builder(op->getContext()).getIndexAttr(sizes[cut]);
    }
    return machine->chooseWarps(tiles);
  }

  GroupOp op;
  std::unique_ptr<MachineModel> machine;
  DissolvedGroup given;
  Group group;
  Tiling model;
  /// 0 if there are no warps to choose.
  int64_t modelWarps = 0;
};
} // namespace

static llvm::Error chooseByTiming(ModuleOp module,
                                  MutableArrayRef<Site> sites) {
  auto *timer = module.getContext()
                    ->getLoadedDialect<RefoldDialect>()
                    ->getRegisteredInterface<TimerInterface>();
  if (!timer)
    return llvm::createStringError(
        "this tool runs no code; tensor-opt and tensor-run do");
  std::string key;
  if (llvm::Error error = timer->identify(module).moveInto(key))
    return error;

  // The slowest groups go first, and a gain in a tiny one would not show.
  auto order = llvm::to_vector(llvm::make_pointer_range(sites));
  llvm::sort(order, [](const Site *a, const Site *b) {
    return std::pair(b->getCycles(), a) < std::pair(a->getCycles(), b);
  });
  double slowest = order.front()->getCycles();
  llvm::erase_if(order, [&](const Site *site) {
    return site->getCycles() < 0.05 * slowest;
  });
  SmallVector<Knob> knobs;
  for (const Site *site : order)
    knobs.append(site->getKnobs());

  auto record = [&](ArrayRef<int64_t> choice) {
    for (Site *site : order)
      site->record(choice);
  };
  llvm::Expected<Tuned> tuned =
      tune("tiles", key, knobs,
           [&](ArrayRef<int64_t> choice) -> llvm::Expected<Trial> {
             record(choice);
             OwningOpRef<ModuleOp> tiles = module.clone();
             ScopedSilence silence(module.getContext());
             if (failed(tileGroups(*tiles)))
               return llvm::createStringError("it cannot be tiled");
             return timer->load(*tiles);
           });
  if (!tuned)
    return tuned.takeError();
  record(tuned->choice);
  tuned->account.emit(module.getLoc(), /*explain=*/true);
  return llvm::Error::success();
}

LogicalResult refold::sizeGroups(ModuleOp module, bool byTiming) {
  IRRewriter rewriter(module.getContext());
  SmallVector<GroupOp> ops;
  auto collect = [&](Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block))
      if (GroupOp::admits(&op))
        ops.push_back(createGroup(rewriter, &op));
      else if (auto group = dyn_cast<GroupOp>(op))
        ops.push_back(group);
    return success();
  };
  if (failed(forEachBlockToSchedule(module, collect)))
    return failure();
  if (ops.empty())
    return success();

  // The model looks at a copy, in which no group hides an op's neighbours.
  IRMapping copied;
  OwningOpRef<Operation *> copy = module->clone(copied);
  auto dissolved = llvm::map_to_vector(ops, [&](Operation *op) {
    return DissolvedGroup(rewriter, cast<GroupOp>(copied.lookup(op)));
  });
  StageCache cache(module.getContext());
  SmallVector<Site, 0> sites;
  for (auto [op, given] : llvm::zip(ops, dissolved)) {
    Site &site = sites.emplace_back(op, given, cache);
    auto byModel =
        llvm::map_to_vector(site.getKnobs(), std::mem_fn(&Knob::byModel));
    ArrayRef<int64_t> choice = byModel;
    site.record(choice);
  }
  if (byTiming)
    if (llvm::Error error = chooseByTiming(module, sites))
      return emitError(module.getLoc())
             << cannotTime << llvm::toString(std::move(error));
  return success();
}
