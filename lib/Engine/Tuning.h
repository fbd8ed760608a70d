//===- Tuning.h - A compilation that times its choices ----------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_TUNING_H
#define REFOLD_LIB_ENGINE_TUNING_H

#include "Program.h"
#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Engine/Options.h"
#include "refold/Engine/Source.h"
#include "refold/Schedule/Timing.h"

namespace refold::engine {

/// Lets `refold-autotune` time `program`, which is `source` before any pass.
/// The tier runs before that pass, so its block size is timed here, and the
/// result is `options` with that size.
llvm::Expected<Options> prepareTuning(Program &program, const Source &source,
                                      const Options &options);

/// The threads on which a trial for `target` runs.
int64_t countThreads(TargetAttr target);

/// Compiles `source` with the model's choices, and makes up its inputs.
llvm::Expected<Trial> loadTrial(Source source, const Options &options,
                                TargetAttr target);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_TUNING_H
