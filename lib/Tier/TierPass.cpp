//===- TierPass.cpp - refold-tier: its members, keys and profiles ---------===//

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "refold/Tier/Tier.h"
#include "llvm/ADT/StringExtras.h"

#define GEN_PASS_DEF_TIERPASS
#include "refold/Tier/Passes.h"

using namespace refold;

SmallVector<TierMember> refold::standardMembers() {
  return {
#define REFOLD_TIER_MEMBER(function) function(),
#include "refold/Tier/Members.def"
  };
}

namespace {
struct Tier : refold::impl::TierPassBase<Tier> {
  using Base::Base;

  void runOnOperation() override {
    // Each profile includes the one before it.
    bool approximate = profile == "approximate";
    bool balanced = approximate || profile == "balanced";
    if (!balanced && profile != "reproducible")
      return refuse(profile, "reproducible, balanced or approximate");

    TierOptions options{.recurrence = readSwitch(recurrence, balanced),
                        .recurrenceChunk = readSize(recurrenceChunk),
                        .splitSeams = readSwitch(splitSeams, balanced),
                        .exchangeSums = readSwitch(exchangeSums, balanced),
                        .onlineSoftmax = readSwitch(onlineSoftmax, balanced),
                        .onlineSoftmaxBlock = readSize(onlineSoftmaxBlock),
                        .winograd = readSwitch(winograd, approximate),
                        .winogradTile = readSize(winogradTile),
                        .prefixScan = readSwitch(prefixScan, balanced),
                        .prefixScanChunk = readSize(prefixScanChunk),
                        .recompute = readSwitch(recompute, balanced),
                        .recomputeBlock = readSize(recomputeBlock),
                        .fpContract = readSwitch(fpContract, balanced),
                        .fpContractMaps = readSwitch(fpContract, approximate),
                        .fpReorder = readSwitch(fpReorder, balanced),
                        .fpReassociate = readSwitch(fpReassociate, approximate),
                        .fpFiniteMath = readSwitch(fpFiniteMath, approximate),
                        .tf32 = readSwitch(tf32, /*inProfile=*/false),
                        .training = readSwitch(training, /*inProfile=*/false),
                        .maxRounds = maxRounds,
                        .explain = explain,
                        .require = llvm::to_vector(require),
                        .disable = llvm::to_vector(disable)};
    if (refused || failed(runTier(getOperation(), standardMembers(), options)))
      signalPassFailure();
  }

private:
  using Key = Option<std::string>;

  void refuse(const Key &key, StringRef expected) {
    emitError(getOperation().getLoc()) << key.ArgStr << " must be " << expected
                                       << ", not '" << key.getValue() << "'";
    refused = true;
    signalPassFailure();
  }

  bool readSwitch(const Key &key, bool inProfile) {
    std::string value = StringRef(key).lower();
    if (llvm::is_contained({"", "true", "1"}, value))
      return true;
    if (!llvm::is_contained({"false", "0", "profile"}, value))
      refuse(key, "true or false");
    return value == "profile" && inProfile;
  }

  std::optional<int64_t> readSize(const Key &key) {
    int32_t size = 0;
    if (key == "auto")
      return std::nullopt;
    if (!llvm::to_integer(key, size, 10) || size < 0)
      refuse(key, "auto, 0 or a size");
    return size;
  }

  bool refused = false;
};
} // namespace
