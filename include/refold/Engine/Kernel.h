//===- Kernel.h - A compiled function ---------------------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_KERNEL_H
#define REFOLD_ENGINE_KERNEL_H

#include "refold/Engine/Options.h"
#include "refold/Engine/Prepared.h"
#include "refold/Engine/Source.h"
#include "refold/Engine/Tensor.h"
#include "refold/Runtime/Threads.h"
#include "refold/Simulator/Simulator.h"

#include "llvm/ADT/FunctionExtras.h"

#include <atomic>
#include <map>
#include <vector>

namespace refold::engine {

class Call;
class Executable;

/// What a call can be told beside its tensors.
struct CallOptions {
  /// A `CUstream`, or null for the default one.
  void *stream = nullptr;
  sim::Options simulator;
  /// If it is given, the simulator adds what it counts in each launch.
  std::vector<sim::Statistics> *launches = nullptr;
  /// If they are given, a CPU runs on these in place of the kernel's own.
  RefoldThreads *threads = nullptr;
  /// If it is given, it supplies a GPU's scratch memory and temporary buffers.
  /// The caller must then provide the outputs.
  runtime::CudaAllocator *allocator = nullptr;
  /// If it is given, it keeps what is made of the weights, which must be as in
  /// each earlier call that had it. Otherwise the call prepares them for
  /// itself.
  Prepared *prepared = nullptr;
};

/// Several threads may call one kernel at once, and so may a forked child.
///
/// Inputs are read where they lie. The code for dense ones is compiled at once,
/// and that for each other layout when a call first brings it. No stride may be
/// negative. Likewise, each range of the dynamic extents gets its code when a
/// call first falls in it.
///
/// A GPU gets copies of the tensors that are in the host's memory. If any input
/// is on the GPU already, so are the results, and the call does not wait for
/// them.
class Kernel {
public:
  static constexpr int64_t maxThreads = runtime::maxThreads;

  /// Without `threads`, the kernel uses all the CPUs that the process may. It
  /// compiles even for a processor whose code the host cannot run, but then
  /// refuses to be called.
  static llvm::Expected<std::unique_ptr<Kernel>>
  compile(Source source, Options options, std::optional<int64_t> threads);
  ~Kernel();

  const Signature &getSignature() const { return signature; }
  int64_t getThreads() const { return threads; }
  /// What the compiler applied and declined.
  const Remarks &getRemarks() const { return remarks; }

  /// Whether any of its code so far has a preparing step that reads a weight.
  bool preparesWeights() const { return prepares; }

  Target getTarget() const { return options.getTarget(); }
  /// The code for dense inputs, if the target is `CudaSim`, and otherwise null.
  const sim::Program *getSimulation() const;

  llvm::Expected<int64_t> getScratchBytes(llvm::ArrayRef<TensorView> inputs,
                                          const CallOptions &how = {});

  llvm::Expected<llvm::SmallVector<Tensor, 1>>
  run(llvm::ArrayRef<TensorView> inputs, const CallOptions &how = {});

  /// The outputs must be dense, and overlap neither an input nor each other.
  llvm::Error runInto(llvm::ArrayRef<TensorView> inputs,
                      llvm::ArrayRef<TensorView> outputs,
                      const CallOptions &how = {});

  /// Memory for one output, which overlaps nothing. If the result has
  /// `refold.overwrites`, it may instead be that of the dense input.
  struct Room {
    void *data;
    size_t bytes;
    bool onDevice;
  };
  using PlannedCall = llvm::unique_function<llvm::Error()>;
  /// Does all of `runInto` that needs no elements, for a caller that knows only
  /// the outputs' sizes. The arguments must outlive the result.
  llvm::Expected<PlannedCall> planAt(llvm::ArrayRef<TensorView> inputs,
                                     llvm::ArrayRef<Room> outputs,
                                     const CallOptions &how);

  /// Copies a dense tensor to the GPU of a kernel for `Target::Cuda`.
  llvm::Expected<Tensor> upload(const TensorView &view, void *stream);

private:
  Kernel(Source source, Options options, int64_t threads);

  /// Null if the host cannot run it. The first, with no `layouts`, also gives
  /// the signature and the remarks.
  llvm::Expected<std::unique_ptr<Executable>> build(const Layouts &layouts);
  llvm::Expected<const Executable *>
  getExecutable(llvm::ArrayRef<TensorView> inputs, const Ranges &ranges,
                bool ignoresWeights);
  llvm::Expected<std::unique_ptr<Call>> plan(llvm::ArrayRef<TensorView> inputs,
                                             llvm::ArrayRef<TensorView> outputs,
                                             const CallOptions &how);

  Source source;
  Options options;
  int64_t threads;
  Signature signature;
  Remarks remarks;
  std::atomic<bool> prepares = false;
  /// What is made of constants alone serves every call.
  Prepared constants;

  /// Null if the host cannot run it.
  std::unique_ptr<Executable> dense;
  /// The ranges that `dense` is for.
  Ranges firstRanges;
  /// Null for ranges that could not be compiled.
  std::map<Layouts, std::unique_ptr<Executable>> variants;
};

} // namespace refold::engine

#endif // REFOLD_ENGINE_KERNEL_H
