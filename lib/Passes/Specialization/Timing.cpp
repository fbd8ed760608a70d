//===- Timing.cpp - Choosing between programs by running them -------------===//

#include "refold/Passes/Specialization/Timing.h"
#include "refold/Support/CacheFolder.h"
#include "refold/Support/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace refold;

constexpr unsigned maxCandidates = 24;
/// A candidate has to take less than this share of the time, in two races.
constexpr double clearlyFaster = 0.95;

//===----------------------------------------------------------------------===//
// The cache
//===----------------------------------------------------------------------===//

static SmallString<128> pathOfEntry(StringRef key) {
  SmallString<128> path = getCacheFolder("autotune");
  if (!path.empty())
    sys::path::append(path, toHex(BLAKE3::hash(arrayRefFromStringRef(key)),
                                  /*LowerCase=*/true) +
                                ".json");
  return path;
}

/// An entry counts only if the search could have ended in it.
static std::optional<SmallVector<int64_t>> readEntry(StringRef path,
                                                     ArrayRef<Knob> knobs) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return std::nullopt;
  auto choice = expectedToOptional(
      json::parse<std::vector<int64_t>>((*file)->getBuffer()));
  auto allows = [](const Knob &knob, int64_t value) {
    return value == knob.byModel || is_contained(knob.smaller, value) ||
           is_contained(knob.larger, value);
  };
  if (!choice || !equal(knobs, *choice, allows))
    return std::nullopt;
  return to_vector_of<int64_t>(*choice);
}

/// A reader finds the old entry or the new one, and never a part.
static Error writeEntry(StringRef path, ArrayRef<int64_t> choice) {
  if (path.empty())
    return createStringError("there is no folder for caches");
  StringRef folder = sys::path::parent_path(path);
  if (std::error_code code = sys::fs::create_directories(folder))
    return createFileError(folder, code);
  std::string text = formatv("{0}\n", json::Value(json::Array(choice)));
  return errorCodeToError(replaceFile(path, text));
}

//===----------------------------------------------------------------------===//
// The search
//===----------------------------------------------------------------------===//

/// The best time of `challenger` over that of `holder`. They take turns, so
/// that a change in the machine's load meets both.
static Expected<double> race(Trial &holder, Trial &challenger) {
  constexpr unsigned leastRounds = 4, mostRounds = 500;
  constexpr double enoughSeconds = 0.1;
  double held = INFINITY, challenged = INFINITY, spent = 0;
  for (unsigned round = 0;
       round < leastRounds || (round < mostRounds && spent < enoughSeconds);
       ++round)
    for (auto [trial, best] :
         {std::pair(&holder, &held), std::pair(&challenger, &challenged)}) {
      Expected<double> seconds = (*trial)();
      if (!seconds)
        return seconds.takeError();
      *best = std::min(*best, *seconds);
      spent += *seconds;
    }
  return challenged / held;
}

namespace {
/// One line of a terminal, which is wiped at the end.
class ProgressBar {
public:
  ProgressBar(StringRef label, size_t total) : label(label), total(total) {
    draw();
  }
  ProgressBar(const ProgressBar &) = delete;
  ~ProgressBar() {
    if (isShown)
      errs() << "\r\x1b[K";
  }

  void advance() {
    ++done;
    draw();
  }

private:
  void draw() const {
    constexpr size_t width = 24;
    size_t filled = width * done / total;
    if (isShown)
      errs() << formatv("\rautotune: {0} [{1}{2}] {3}/{4}", label,
                        std::string(filled, '#'),
                        std::string(width - filled, '.'), done, total);
  }

  StringRef label;
  size_t total, done = 0;
  bool isShown = sys::Process::StandardErrIsDisplayed();
};

struct Search {
  /// Whether `value` for knob `number` is clearly faster. If so, it stays.
  Expected<bool> adopt(size_t number, int64_t value) {
    if (tried++ >= maxCandidates)
      return false;
    SmallVector<int64_t> candidate = choice;
    candidate[number] = value;
    std::optional<Trial> challenger = expectedToOptional(load(candidate));
    if (!challenger || !*challenger)
      return false;
    ++timed;
    double share = 0;
    for (unsigned races = 0; races < 2; ++races) {
      if (Error error = race(holder, *challenger).moveInto(share))
        return error;
      if (!(share < clearlyFaster))
        return false;
    }
    speedup /= share;
    choice = candidate;
    holder = std::move(*challenger);
    return true;
  }

  Error turn(size_t number, const Knob &knob) {
    for (ArrayRef<int64_t> values : {knob.larger, knob.smaller}) {
      for (int64_t value : values) {
        Expected<bool> isFaster = adopt(number, value);
        if (!isFaster)
          return isFaster.takeError();
        if (!*isFaster)
          break;
      }
      if (choice[number] != knob.byModel)
        break;
    }
    return Error::success();
  }

  function_ref<Expected<Trial>(ArrayRef<int64_t>)> load;
  SmallVector<int64_t> choice;
  Trial holder;
  unsigned tried = 0, timed = 0;
  double speedup = 1;
};
} // namespace

Expected<Tuned>
refold::tune(StringRef label, StringRef key, ArrayRef<Knob> knobs,
             function_ref<Expected<Trial>(ArrayRef<int64_t>)> load) {
  SmallString<128> path = pathOfEntry(key);
  if (std::optional<SmallVector<int64_t>> known = readEntry(path, knobs))
    return Tuned{*known, formatv("autotune: {0}: from the cache", label)};

  ProgressBar bar(label, 1 + knobs.size());
  Search search{load, map_to_vector(knobs, std::mem_fn(&Knob::byModel))};
  if (Error error = load(search.choice).moveInto(search.holder))
    return error;
  bar.advance();
  for (auto [number, knob] : enumerate(knobs)) {
    if (Error error = search.turn(number, knob))
      return error;
    bar.advance();
  }

  std::string account = formatv("autotune: {0}: timed {1} beside the model's, ",
                                label, search.timed);
  account +=
      search.speedup == 1
          ? "which stays"
          : formatv("and took one {0:F2} times as fast", search.speedup).str();
  if (Error error = writeEntry(path, search.choice))
    account += "; not cached: " + toString(std::move(error));
  return Tuned{search.choice, account};
}
