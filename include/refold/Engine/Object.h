//===- Object.h - A kernel's code, ready to link ----------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_OBJECT_H
#define REFOLD_ENGINE_OBJECT_H

#include "refold/Engine/Options.h"
#include "refold/Engine/Source.h"
#include "refold/Engine/Tensor.h"

#include <vector>

namespace refold::engine {

struct Object {
  /// An object file that defines `refold_plan` and `refold_run`.
  std::string bytes;
  /// The device code, for a GPU.
  std::string ptx;
  /// LLVM's name for the processor or the GPU.
  std::string arch;
  /// LLVM's names for the processor's features that it may use.
  std::vector<std::string> features;
  Signature signature;
  /// What the tier said, each as "file:line:col: text".
  Remarks remarks;
};

/// Compiles `source` for dense inputs. The host need not be able to run the
/// code, but must have its instruction set, for the sake of the linker.
llvm::Expected<Object> emitObject(const Source &source, const Options &options);

} // namespace refold::engine

#endif // REFOLD_ENGINE_OBJECT_H
