//===- Tier.h - The rewrites that change the algorithm ----------*- C++ -*-===//

#ifndef REFOLD_TIER_TIER_H
#define REFOLD_TIER_TIER_H

#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Support/Remark.h"

namespace refold {

/// The keys of `refold-tier`, with the profile applied.
struct TierOptions {
  bool recurrence = false;
  /// Automatic if there is none. 0 keeps the loop.
  std::optional<int64_t> recurrenceChunk;
  bool splitSeams = false;
  bool exchangeSums = false;
  bool onlineSoftmax = false;
  /// Automatic if there is none. 0 asks for one pass with no blocks.
  std::optional<int64_t> onlineSoftmaxBlock;
  bool winograd = false;
  /// The outputs along each edge of a tile. Automatic if there is none.
  std::optional<int64_t> winogradTile;
  bool prefixScan = false;
  /// Automatic if there is none.
  std::optional<int64_t> prefixScanChunk;
  bool recompute = false;
  /// Automatic if there is none.
  std::optional<int64_t> recomputeBlock;
  /// Whether a product may be fused into the accumulator of a reduction, and
  /// whether into any sum.
  bool fpContract = false, fpContractMaps = false;
  bool fpReorder = false;
  bool fpReassociate = false;
  bool fpFiniteMath = false;
  bool tf32 = false;
  /// Whether gradients will be computed from the same inputs.
  bool training = false;

  unsigned maxRounds = 8;
  bool explain = false;
  /// The names of members that have to fire, and of those that may not run.
  SmallVector<std::string> require, disable;
  /// Takes a pattern's remark, if that has figures. The driver sets this, and
  /// adds the member's name.
  std::function<void(Location, Remark)> report;

  /// Whether the member `recompute` will run, and may make loops.
  bool recomputes() const {
    return recompute && recomputeBlock != 0 &&
           !llvm::is_contained(disable, "recompute");
  }

  /// Whether a rewrite may cancel or overflow where the source does not, or the
  /// reverse.
  bool approximates() const { return fpReassociate && fpFiniteMath; }
};

/// A pattern with this label leaves a remark when it applies, whose text is the
/// pattern's debug name.
constexpr StringLiteral explainedLabel = "explained";

/// A set of patterns, which is idempotent on its own output. A pattern reports
/// a near miss with `notifyMatchFailure`, and fails silently on anything else.
struct TierMember {
  StringRef name;
  std::function<bool(const TierOptions &)> enabled;
  std::function<void(RewritePatternSet &, const TierOptions &, TargetAttr)>
      patterns;
  /// Drops what the member remembers of an earlier compilation. May be empty.
  std::function<void()> reset;
  /// Marks ops before each round, ahead of any member's patterns. May be empty.
  std::function<void(Operation *, const TierOptions &)> annotate;
  /// Whether each `refold.assume_equal` stays while the member runs. Its
  /// formula would otherwise look like work that has to be done.
  bool keepsAssumptions = false;
};

#define REFOLD_TIER_MEMBER(function) TierMember function();
#include "refold/Tier/Members.def"

/// Refold's own members, in the order in which they run.
SmallVector<TierMember> standardMembers();

/// Runs the enabled members in order, round after round, until a round leaves
/// `root` structurally unchanged.
LogicalResult runTier(Operation *root, ArrayRef<TierMember> members,
                      const TierOptions &options);

} // namespace refold

#endif // REFOLD_TIER_TIER_H
