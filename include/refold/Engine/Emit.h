//===- Emit.h - A program's text at each phase ------------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_EMIT_H
#define REFOLD_ENGINE_EMIT_H

#include "refold/Engine/Options.h"
#include "refold/Engine/Source.h"

namespace refold::engine {

enum class Phase {
  /// The source, with the script that would compile it.
  Pipeline,
  /// After import.
  Formulas,
  /// After the tier.
  Algorithms,
  /// After the schedule.
  Tiles,
  /// Loops of vector ops on buffers. Only for a CPU.
  Loops,
  /// With `gpu.launch` ops. Only for a GPU.
  Launches,
  /// Optimized LLVM IR. For a GPU, that of the device.
  Llvm,
  /// For a GPU, that of the host.
  Assembly,
  /// Only for a GPU.
  Ptx,
};

struct Listing {
  std::string text;
  /// What the compiler applied and declined.
  Remarks remarks;
};

/// Compiles `source` for dense inputs, as far as `phase`. The host need not be
/// able to run the code.
llvm::Expected<Listing> emit(const Source &source, const Options &options,
                             Phase phase);

/// The facts of `refold-describe` about the entry at `phase`, as a JSON object.
/// The phase must be one of values, from `Formulas` to `Tiles`.
llvm::Expected<std::string> describe(const Source &source,
                                     const Options &options, Phase phase,
                                     bool details);

} // namespace refold::engine

#endif // REFOLD_ENGINE_EMIT_H
