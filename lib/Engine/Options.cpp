//===- Options.cpp - The user's choices for one compilation ---------------===//

#include "refold/Engine/Options.h"

#include "refold/Engine/Failure.h"
#include "refold/Target/GPU/Machine.h"
#include "refold/Tier/Tier.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace refold::engine;

namespace {
struct Key {
  bool accepts(StringRef value) const;
  std::string describeValues() const;

  StringRef name;
  /// The pass that takes it, if one does.
  StringRef pass;
  /// The words that it takes, with spaces between them.
  StringRef words;
  /// The least number that it takes, if it takes numbers.
  std::optional<int> least;
  /// What the pass calls it.
  StringRef option = name;
};
} // namespace

constexpr StringRef tier = "refold-tier";
constexpr StringRef attachTarget = "refold-attach-target";
constexpr StringRef noPass;
constexpr StringRef truths = "true false 1 0";

static ArrayRef<Key> allKeys() {
  static const std::string members =
      join(map_range(refold::standardMembers(),
                     std::mem_fn(&refold::TierMember::name)),
           " ");
  static const Key keys[] = {
      {"profile", tier, "reproducible balanced approximate"},
      {"split-seams", tier, truths},
      {"exchange-sums", tier, truths},
      {"online-softmax", tier, truths},
      {"online-softmax-block", tier, "auto", 0},
      {"winograd", tier, truths},
      {"winograd-tile", tier, "auto", 0},
      {"recurrence", tier, truths},
      {"recurrence-chunk", tier, "auto", 0},
      {"prefix-scan", tier, truths},
      {"prefix-scan-chunk", tier, "auto", 0},
      {"recompute", tier, truths},
      {"recompute-block", tier, "auto", 0},
      {"fp-contract", tier, truths},
      {"fp-reorder", tier, truths},
      {"fp-reassociate", tier, truths},
      {"fp-finite-math", tier, truths},
      {"tf32", tier, truths},
      {"training", tier, truths},
      {"max-rounds", tier, "", 1},
      {"explain", noPass, truths},
      {"require", tier, members},
      {"disable", tier, members},
      {"vector-bits", attachTarget, "128 256 512"},
      {"vector-registers", attachTarget, "", 8},
      {"l1-bytes", attachTarget, "", 1},
      {"l2-bytes", attachTarget, "", 1},
      {"cores", attachTarget, "", 1},
      {"block", attachTarget, "", 0},
      {"dot-terms", attachTarget, "1 2"},
      {"device-asserts", "refold-gpu-form-kernels", truths},
      {"autotune", "refold-autotune", "model timing", std::nullopt, "mode"},
      {"variants", noPass, truths},
      {"cache", noPass, truths},
      {"log-level", noPass, "", 0},
  };
  return keys;
}

bool Key::accepts(StringRef value) const {
  if (!value.empty() && is_contained(split(words, ' '), value))
    return true;
  // LLVM would read a leading zero as octal.
  int number;
  return least && to_integer(value, number, /*Base=*/10) && number >= *least &&
         value == itostr(number);
}

std::string Key::describeValues() const {
  SmallVector<StringRef> choices;
  SplitString(words, choices);
  std::string numbers;
  if (least) {
    numbers = formatv("a whole number from {0} to {1}", *least, INT_MAX);
    choices.push_back(numbers);
  }
  StringRef last = choices.pop_back_val();
  return choices.empty() ? last.str()
                         : join(choices, ", ") + " or " + last.str();
}

refold::engine::Target refold::engine::targetOf(StringRef arch) {
  return nvptx::isArch(arch) ? Target::Cuda : Target::Cpu;
}

Expected<Options>
Options::create(const std::map<std::string, std::string> &settings,
                Target target, StringRef arch, StringRef libdevice) {
  if (!all_of(arch, [](char c) {
        return isAlnum(c) || StringRef("-_.").contains(c);
      }))
    return Failure::create(Failure::Kind::Compile,
                           "arch '{0}' is not the name of a processor", arch);
  if (target == Target::Cpu && targetOf(arch) != Target::Cpu)
    return Failure::create(Failure::Kind::Compile,
                           "arch '{0}' needs the target cuda or cuda-sim",
                           arch);
  if (target != Target::Cpu && arch.empty())
    arch = "sm_80";

  Options options;
  options.arch = arch;
  options.target = target;
  // A worker may have started in another folder.
  SmallString<128> path(libdevice);
  if (!path.empty())
    std::ignore = sys::fs::make_absolute(path);
  options.libdevice = path.str();
  options.settings = settings;
  auto set = [&](StringRef pass, StringRef key, StringRef value) {
    options.passOptions[pass.str()] += formatv(" {0}={1}", key, value);
  };
  // The limits have to be those of the machine that the code is made for.
  set(attachTarget, "keep", "false");
  set(attachTarget, "arch", ("'" + arch + "'").str());

  ArrayRef<Key> keys = allKeys();
  for (const auto &[name, value] : settings) {
    const Key *key = std::ranges::find(keys, StringRef(name), &Key::name);
    if (key == keys.end())
      return Failure::create(
          Failure::Kind::Compile, "unknown key '{0}'; the keys are {1}", name,
          join(map_range(keys, [](const Key &k) { return k.name; }), ", "));
    if (!key->accepts(value))
      return Failure::create(Failure::Kind::Compile,
                             "{0} must be {1}, but is '{2}'", name,
                             key->describeValues(), value);
    if (!key->pass.empty())
      set(key->pass, key->option, value);
  }
  return options;
}

StringRef Options::get(const std::string &key) const {
  auto found = settings.find(key);
  return found == settings.end() ? StringRef() : found->second;
}

bool Options::isCached() const {
  // An entry's key does not tell the simulator's code from a GPU's.
  return target != Target::CudaSim && is_contained({"true", "1"}, get("cache"));
}

bool Options::hasVariants() const {
  // No call should stop to time candidates.
  return !is_contained({"false", "0"}, get("variants")) && startAfter.empty() &&
         get("autotune") != "timing";
}

unsigned Options::getLogLevel() const {
  unsigned level = 0;
  to_integer(get("log-level"), level);
  return level;
}

Options Options::with(const std::string &key, std::string value) const {
  std::map<std::string, std::string> changed = settings;
  changed[key] = std::move(value);
  return cantFail(create(changed, target, arch, libdevice))
      .startingAfter(startAfter);
}

Options Options::startingAfter(std::string phase) const {
  Options later = *this;
  later.startAfter = std::move(phase);
  return later;
}
