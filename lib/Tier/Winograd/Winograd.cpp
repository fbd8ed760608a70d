//===- Winograd.cpp - The member, and its choice of tile ------------------===//

#include "Convolution.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/Weights.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Tier/Tier.h"

using namespace refold;
using namespace refold::winograd;

/// The tiles that are tried when none is given.
constexpr std::array<int64_t, 4> automaticTiles{2, 4, 5, 6};

static int64_t largestTile(const Convolution &convolution) {
  int64_t taps = 0;
  for (const Window &window : convolution.windows)
    taps = std::max(taps, window.taps);
  return maxPoints - taps + 1;
}

/// The fastest tile, or 0 for the direct form.
static int64_t chooseTile(const Convolution &convolution,
                          const MachineModel &machine) {
  // The errors of the windows multiply.
  int64_t largest =
      largestTile(convolution) - (convolution.windows.size() > 2 ? 2 : 0);
  int64_t best = 0;
  double least = directCycles(convolution, machine);
  for (int64_t tile : automaticTiles)
    if (double cycles = winogradCycles(convolution, tile, machine);
        tile <= largest && cycles < least) {
      best = tile;
      least = cycles;
    }
  return best;
}

/// A target that stages its operands in a scratchpad has no preparing step.
static bool canPrepareFilter(StageOp op, const Convolution &convolution,
                             const MachineModel &machine) {
  auto function = op->getParentOfType<func::FuncOp>();
  if (machine.traits.hasScratchpad || !function ||
      !function.getBody().hasOneBlock())
    return false;
  std::optional<WeightFormulas::Origins> origins =
      WeightFormulas(function.front())
          .lookUp(convolution.stage, convolution.filter);
  return origins && !origins->empty();
}

namespace {
struct UseTiles : StagePattern {
  UseTiles(MLIRContext *context, const TierOptions &options, TargetAttr target)
      : StagePattern(context), options(options),
        machine(MachineModel::of(target)) {}

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    FailureOr<Convolution> convolution = findConvolution(rewriter, op, stage);
    if (failed(convolution))
      return failure();
    if (stage.pinned)
      return rewriter.notifyMatchFailure(
          op, "its value is computed in another place too");
    convolution->isPrepared = canPrepareFilter(op, *convolution, *machine);
    std::optional<int64_t> given = options.winogradTile;
    if (!given && machine->block == 0)
      return rewriter.notifyMatchFailure(
          op, "the target has no automatic sizes; set winograd-tile");
    int64_t tile = given ? *given : chooseTile(*convolution, *machine);
    if (!given && tile == 0)
      return rewriter.notifyMatchFailure(
          op, "the direct form is faster; set winograd-tile to insist");
    if (tile < 2 || tile > largestTile(*convolution))
      return rewriter.notifyMatchFailure(
          op, "with this filter a tile must have from 2 to " +
                  Twine(largestTile(*convolution)) + " outputs, not " +
                  Twine(tile));
    options.report(op.getLoc(), Remark::applied()
                                    << "a convolution runs in tiles of "
                                    << Remark::Figure{"tile", tile}
                                    << " outputs along each window");
    buildWinograd(rewriter, op, *convolution, tile);
    return success();
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
};
} // namespace

TierMember refold::winogradMember() {
  return {.name = "winograd",
          .enabled = std::mem_fn(&TierOptions::winograd),
          .patterns = [](RewritePatternSet &patterns,
                         const TierOptions &options, TargetAttr target) {
            patterns.add<UseTiles>(patterns.getContext(), options, target);
          }};
}
