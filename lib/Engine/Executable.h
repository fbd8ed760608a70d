//===- Executable.h - A kernel's code in this process -----------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_EXECUTABLE_H
#define REFOLD_LIB_ENGINE_EXECUTABLE_H

#include "refold/Engine/Object.h"
#include "refold/Runtime/Cuda.h"
#include "refold/Runtime/Preparer.h"
#include "refold/Simulator/Simulator.h"
#include "refold/Support/LoadedObject.h"

namespace refold::engine {

class Executable {
public:
  static llvm::Expected<std::unique_ptr<Executable>> load(const Code &compiled);

  /// The functions of Runtime/Abi.h, whose types depend on the target.
  llvm::orc::ExecutorAddr plan, run;
  runtime::Preparer preparer;
  PreparingStep preparing;
  /// The device's code, for `Target::Cuda` and for `Target::CudaSim`.
  std::unique_ptr<runtime::CudaCode> cuda;
  std::unique_ptr<sim::Program> simulation;

private:
  llvm::Error link(const Code &compiled);

  LoadedObject code;
};

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_EXECUTABLE_H
