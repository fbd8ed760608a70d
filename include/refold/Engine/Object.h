//===- Object.h - A kernel's code, ready to link ----------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_OBJECT_H
#define REFOLD_ENGINE_OBJECT_H

#include "refold/Engine/Options.h"
#include "refold/Engine/Source.h"
#include "refold/Engine/Tensor.h"

#include <vector>

namespace refold::engine {

/// The preparing step of Runtime/Abi.h.
struct PreparingStep {
  /// The size of its block, or 0 if the code has no such step.
  int64_t bytes = 0;
  /// Steps with equal hashes make the same block of the same inputs.
  std::string hash;
  /// The inputs that it reads, and those of them that nothing else reads.
  std::vector<int64_t> sources, replaced;
};

/// All that a compilation leaves.
struct Code {
  /// An object file that defines `refold_plan` and `refold_run`.
  std::string object;
  /// The device's code: PTX for `Cuda`, and LLVM's bitcode for `CudaSim`.
  std::string device;
  Signature signature;
  Remarks remarks;
  PreparingStep preparing;
};

/// The code for calls whose inputs have the ranges of `layouts`.
struct Variant {
  std::string object;
  Layouts layouts;
};

struct Object : Code {
  /// A call takes the first that fits, or else the general code. The functions
  /// of each end in its position, as in `refold_run_0`.
  std::vector<Variant> variants;
  /// LLVM's name for the processor or the GPU.
  std::string arch;
  /// LLVM's names for the processor's features that it may use.
  std::vector<std::string> features;
};

/// Compiles `source` for dense inputs. The host need not be able to run the
/// code, but must have its instruction set, for the sake of the linker.
llvm::Expected<Object> emitObject(const Source &source, const Options &options);

} // namespace refold::engine

#endif // REFOLD_ENGINE_OBJECT_H
