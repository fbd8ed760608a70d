//===- Winograd.cpp - The member, and its choice of tile ------------------===//

#include "Convolution.h"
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
static int64_t chooseTile(const Convolution &convolution, TargetAttr target) {
  // The errors of the windows multiply.
  int64_t largest =
      largestTile(convolution) - (convolution.windows.size() > 2 ? 2 : 0);
  int64_t best = 0;
  double least = directCycles(convolution, target);
  for (int64_t tile : automaticTiles)
    if (double cycles = winogradCycles(convolution, tile, target);
        tile <= largest && cycles < least) {
      best = tile;
      least = cycles;
    }
  return best;
}

namespace {
struct UseTiles : StagePattern {
  /// With a `target`, the tile has to be the fastest way.
  UseTiles(MLIRContext *context, int64_t tile, TargetAttr target)
      : StagePattern(context), tile(tile), target(target) {
    setDebugName(StringAttr::get(context, "a convolution runs in tiles of " +
                                              Twine(tile) +
                                              " outputs along each window"));
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    FailureOr<Convolution> convolution = findConvolution(rewriter, op, stage);
    if (failed(convolution))
      return failure();
    if (stage.pinned)
      return rewriter.notifyMatchFailure(
          op, "its value is computed in another place too");
    if (target && target.getBlock() == 0)
      return rewriter.notifyMatchFailure(
          op, "the target has no automatic sizes; set winograd-tile");
    int64_t chosen = target ? chooseTile(*convolution, target) : tile;
    if (target && chosen == 0)
      return rewriter.notifyMatchFailure(
          op, "the direct form is faster; set winograd-tile to insist");
    if (chosen != tile)
      return failure();
    if (tile < 2 || tile > largestTile(*convolution))
      return rewriter.notifyMatchFailure(
          op, "with this filter a tile must have from 2 to " +
                  Twine(largestTile(*convolution)) + " outputs, not " +
                  Twine(tile));
    buildWinograd(rewriter, op, *convolution, tile);
    return success();
  }

  int64_t tile;
  TargetAttr target;
};
} // namespace

static void populate(RewritePatternSet &patterns, const TierOptions &options,
                     TargetAttr target) {
  if (options.winogradTile)
    patterns.add<UseTiles>(patterns.getContext(), *options.winogradTile,
                           nullptr);
  else
    for (int64_t tile : automaticTiles)
      patterns.add<UseTiles>(patterns.getContext(), tile, target);
}

TierMember refold::winogradMember() {
  return {.name = "winograd",
          .enabled = std::mem_fn(&TierOptions::winograd),
          .patterns = populate};
}
