//===- Timing.cpp - Choosing between programs by running them -------------===//

#include "refold/Schedule/Timing.h"
#include "refold/Support/CacheFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace refold;

constexpr unsigned maxCandidates = 24;
/// A candidate has to take less than this share of the time, in two races.
constexpr double clearlyFaster = 0.95;

/// An entry counts only if the search could have ended in it.
static std::optional<SmallVector<int64_t>> readEntry(const CacheFile &file,
                                                     ArrayRef<Knob> knobs) {
  auto choice = expectedToOptional(
      json::parse<std::vector<int64_t>>(file.read().value_or("")));
  auto allows = [](const Knob &knob, int64_t value) {
    return value == knob.byModel || is_contained(knob.smaller, value) ||
           is_contained(knob.larger, value);
  };
  if (!choice || !equal(knobs, *choice, allows))
    return std::nullopt;
  return to_vector_of<int64_t>(*choice);
}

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
  CacheFile file("autotune", key);
  Remark remark = Remark::note("autotune") << label << ": ";
  if (std::optional<SmallVector<int64_t>> known = readEntry(file, knobs))
    return Tuned{*known, remark << "from the cache"};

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

  remark << "timed " << Remark::Figure{"timed", search.timed}
         << " beside the model's, ";
  if (search.speedup == 1)
    remark << "which stays";
  else
    remark << formatv("and took one {0:F2} times as fast", search.speedup);
  if (Error error = file.write(
          formatv("{0}", json::Value(json::Array(search.choice))).str()))
    remark << "; not cached: " << toString(std::move(error));
  return Tuned{search.choice, remark};
}
