//===- Tuning.cpp - A compilation that times its choices ------------------===//

#include "Tuning.h"
#include "Compilation.h"

#include "refold/Engine/Timer.h"

using namespace refold;
using namespace refold::engine;
using llvm::Error;
using llvm::Expected;

static Expected<Compilation> derive(const Source &source,
                                    const Options &options) {
  Expected<Compilation> compilation =
      Compilation::start(source, options.with("autotune", "model"));
  if (compilation)
    if (Error error = compilation->runTo(Phase::Algorithms))
      return error;
  return compilation;
}

/// Without the target, which holds the block size.
static std::string printFunctions(Compilation &compilation) {
  std::string text;
  for (auto function :
       compilation.getProgram().getModule().getOps<func::FuncOp>())
    llvm::raw_string_ostream(text) << function;
  return text;
}

/// None if the tier does not use the size.
static Expected<std::optional<Tuned>> tuneBlock(const TimerInterface &timer,
                                                const Source &source,
                                                const Options &options) {
  // The compilation that follows reports an error in the source.
  std::optional<Compilation> byModel =
      llvm::expectedToOptional(derive(source, options));
  if (!byModel)
    return std::nullopt;
  ModuleOp module = byModel->getProgram().getModule();
  TargetAttr target = TargetAttr::lookUp(module);
  int64_t block = target.getBlock();
  auto withBlock = [&](int64_t size) {
    return options.with("block", std::to_string(size));
  };
  auto matters = [&](int64_t size) {
    std::optional<Compilation> other =
        llvm::expectedToOptional(derive(source, withBlock(size)));
    return other && printFunctions(*other) != printFunctions(*byModel);
  };
  if (block < 4 || block > INT_MAX / 4 ||
      !(matters(block / 2) || matters(2 * block)))
    return std::nullopt;

  Expected<std::string> key = timer.identify(module);
  if (!key)
    return key.takeError();
  return tune("block", "block\n" + *key,
              Knob{block, {block / 2, block / 4}, {2 * block, 4 * block}},
              [&](ArrayRef<int64_t> choice) -> Expected<Trial> {
                if (choice[0] != block && !matters(choice[0]))
                  return Trial();
                return loadTrial(source, withBlock(choice[0]), target);
              });
}

Expected<Options> engine::prepareTuning(Program &program, const Source &source,
                                        const Options &options) {
  ModuleOp module = program.getModule();
  const TimerInterface &timer = addTimer(module.getContext(), options);
  // The size of a block decides how its sums round.
  if (options.get("profile") == "reproducible" || !options.get("block").empty())
    return options;
  Expected<std::optional<Tuned>> tuned = tuneBlock(timer, source, options);
  if (!tuned) {
    emitError(module.getLoc())
        << cannotTime << llvm::toString(tuned.takeError());
    return program.takeError();
  }
  if (!*tuned)
    return options;
  (*tuned)->account.emit(module.getLoc(), /*explain=*/true);
  return options.with("block", std::to_string((*tuned)->choice[0]));
}
