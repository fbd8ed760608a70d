//===- Library.h - The runtime inside an emitted library --------*- C++ -*-===//
//
// An emitted library describes its kernel with one of these structs, and its
// exported functions forward to the members. Generated code trusts its
// arguments, so these check all that can be checked.
//
// Each returns null, or a message that lasts until the thread's next call.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_RUNTIME_LIBRARY_H
#define REFOLD_RUNTIME_LIBRARY_H

#include "refold/Runtime/Preparer.h"

#include <initializer_list>

namespace refold::runtime {

struct Parameter {
  int elementBytes;
  int rank;
  /// Whether it lies in a GPU's memory.
  bool onDevice;
  /// Whether the preparing step reads it, and whether nothing else does.
  bool isSource = false, isReplaced = false;
};

struct Parameters {
  std::initializer_list<Parameter> inputs, outputs;
};

struct CpuLibrary {
  /// With 0 `threads`, both use all the CPUs that the process may.
  const char *plan(const RefoldTensor *inputs, RefoldTensor *outputs,
                   int64_t *scratchBytes, int64_t threads) const;
  const char *run(const RefoldTensor *inputs, const RefoldTensor *outputs,
                  void *scratch, int64_t scratchBytes, int64_t threads) const;

  /// The two halves of `run`, for a caller that keeps the prepared block.
  const char *prepare(const RefoldTensor *inputs, void *prepared,
                      int64_t threads) const;
  const char *runPrepared(const RefoldTensor *inputs, const void *prepared,
                          const RefoldTensor *outputs, void *scratch,
                          int64_t scratchBytes, int64_t threads) const;

  Parameters parameters;
  RefoldPlan planKernel;
  RefoldRun runKernel;
  /// LLVM's names for what the code may use, each between two spaces.
  const char *features;
  Preparer preparer;
};

struct CudaLibrary {
  const char *plan(const RefoldTensor *inputs, RefoldTensor *outputs,
                   int64_t *scratchBytes, void *stream) const;
  const char *run(const RefoldTensor *inputs, const RefoldTensor *outputs,
                  void *scratch, int64_t scratchBytes, void *stream) const;

  /// A GPU's kernel has no preparing step, so its block is empty.
  const char *prepare(const RefoldTensor *, void *, void *) const {
    return nullptr;
  }
  const char *runPrepared(const RefoldTensor *inputs, const void *,
                          const RefoldTensor *outputs, void *scratch,
                          int64_t scratchBytes, void *stream) const {
    return run(inputs, outputs, scratch, scratchBytes, stream);
  }

  Parameters parameters;
  RefoldDevicePlan planKernel;
  RefoldDeviceRun runKernel;
  const char *ptx;
};

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_LIBRARY_H
