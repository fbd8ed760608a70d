//===- Autotune.cpp - refold-autotune -------------------------------------===//

#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Cost.h"
#include "refold/Passes/Specialization/Passes.h"
#include "refold/Passes/Specialization/Timing.h"
#include "refold/Schedule/Hints.h"
#include "refold/Schedule/Workgroup.h"
#include "refold/Support/Silence.h"

namespace refold {
#define GEN_PASS_DEF_AUTOTUNEPASS
#include "refold/Passes/Specialization/Passes.h.inc"
} // namespace refold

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
/// A hint, and what is still to be chosen for it: first a size for each extent,
/// and then the warps, where 0 leaves them to the model.
class Site {
public:
  Site(scf::ExecuteRegionOp op, Hint hint, StageCache &cache)
      : op(op), target(TargetAttr::lookUp(op)), hint(std::move(hint)),
        group(this->hint.ops, cache), model(chooseTiling(group, target)) {}

  double getCycles() const { return model.cycles; }

  SmallVector<Knob> getKnobs() const {
    SmallVector<Knob> knobs;
    if (!hint.sizes)
      for (auto [size, extent] : llvm::zip(model.sizes, group.extents))
        knobs.push_back(knobAround(size, estimate(extent)));
    if (choosesWarps()) {
      knobs.push_back(
          knobAround(warpsFor(hint.sizes ? hint.sizesFor(group) : model.sizes),
                     target.getWarps()));
      knobs.back().byModel = 0;
    }
    return knobs;
  }

  /// Takes the first values out of `choice`, and writes them into the IR.
  void record(ArrayRef<int64_t> &choice) const {
    Builder builder(op);
    SmallVector<int64_t> sizes = hint.sizesFor(group);
    if (!hint.sizes) {
      llvm::copy(choice.take_front(sizes.size()), sizes.begin());
      choice = choice.drop_front(sizes.size());
      op->setAttr(tileSizesName,
                  builder.getDenseI64ArrayAttr(hint.spell(group, sizes)));
    }
    if (!choosesWarps())
      return;
    int64_t warps = choice.consume_front();
    op->setAttr(warpsName,
                builder.getI64IntegerAttr(warps ? warps : warpsFor(sizes)));
  }

private:
  bool choosesWarps() const { return target.getWarps() && !hint.warps; }

  int64_t warpsFor(ArrayRef<int64_t> sizes) const {
    SmallVector<Stage, 0> tiles;
    for (const Group::Member &member : group.stages) {
      Stage &tile = tiles.emplace_back(*member.stage);
      for (auto [axis, cut] : llvm::zip(tile.axes, member.cuts))
        if (cut != Group::whole &&
            sizes[cut] < boundOf(axis.extent).value_or(INT64_MAX))
          axis.extent = Builder(op).getIndexAttr(sizes[cut]);
    }
    return chooseWarps(tiles, target);
  }

  Operation *op;
  TargetAttr target;
  Hint hint;
  Group group;
  Tiling model;
};

struct Autotune : refold::impl::AutotunePassBase<Autotune> {
  using Base::Base;

  void runOnOperation() override {
    if (mode != "model" && mode != "timing") {
      emitError(getOperation().getLoc())
          << "the mode must be model or timing, but is '" << mode << "'";
      return signalPassFailure();
    }
    IRRewriter rewriter(&getContext());
    SmallVector<scf::ExecuteRegionOp> ops = hintAllStages(rewriter);
    if (ops.empty())
      return;

    // The model looks at a copy, in which no region hides an op's neighbours.
    IRMapping copied;
    OwningOpRef<Operation *> copy = getOperation()->clone(copied);
    SmallVector<Hint> hints;
    for (scf::ExecuteRegionOp op : ops) {
      FailureOr<Hint> hint = Hint::dissolve(
          rewriter,
          cast<scf::ExecuteRegionOp>(copied.lookup(op.getOperation())),
          TargetAttr::lookUp(op));
      if (failed(hint))
        return signalPassFailure();
      hints.push_back(*hint);
    }
    StageCache cache(&getContext());
    SmallVector<Site, 0> sites;
    for (auto [op, hint] : llvm::zip(ops, hints)) {
      Site &site = sites.emplace_back(op, hint, cache);
      auto byModel =
          llvm::map_to_vector(site.getKnobs(), std::mem_fn(&Knob::byModel));
      ArrayRef<int64_t> choice = byModel;
      site.record(choice);
    }

    if (mode == "timing")
      if (llvm::Error error = chooseByTiming(sites)) {
        emitError(getOperation().getLoc())
            << cannotTime << llvm::toString(std::move(error));
        signalPassFailure();
      }
  }

  /// Gives each op that is in no group a hint of its own, and returns them all.
  SmallVector<scf::ExecuteRegionOp> hintAllStages(RewriterBase &rewriter) {
    SmallVector<scf::ExecuteRegionOp> ops;
    forEachBlockToSchedule(getOperation(), [&](Block &block) {
      for (Operation &op : llvm::make_early_inc_range(block))
        if (isGroupable(&op))
          ops.push_back(createHint(rewriter, &op));
        else if (isHint(&op))
          ops.push_back(cast<scf::ExecuteRegionOp>(op));
    });
    return ops;
  }

  llvm::Error chooseByTiming(ArrayRef<Site> sites) {
    ModuleOp module = getOperation();
    auto *timer = getContext()
                      .getLoadedDialect<RefoldDialect>()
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
      for (const Site *site : order)
        site->record(choice);
    };
    llvm::Expected<Tuned> tuned =
        tune("tiles", key, knobs,
             [&](ArrayRef<int64_t> choice) -> llvm::Expected<Trial> {
               record(choice);
               OwningOpRef<ModuleOp> tiles = module.clone();
               ScopedSilence silence(&getContext());
               if (failed(tileHints(*tiles)))
                 return llvm::createStringError("it cannot be tiled");
               return timer->load(*tiles);
             });
    if (!tuned)
      return tuned.takeError();
    record(tuned->choice);
    emitRemark(module.getLoc(), tuned->account);
    return llvm::Error::success();
  }
};
} // namespace
