//===- Trial.h - Timing a kernel on made-up inputs --------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_TRIAL_H
#define REFOLD_LIB_ENGINE_TRIAL_H

#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Engine/Options.h"
#include "refold/Engine/Source.h"
#include "refold/Schedule/Timing.h"

namespace refold::engine {

/// The threads on which a trial for `target` runs.
int64_t countThreads(TargetAttr target);

/// Compiles `source` with the model's choices, and makes up its inputs.
llvm::Expected<Trial> loadTrial(Source source, const Options &options,
                                TargetAttr target);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_TRIAL_H
