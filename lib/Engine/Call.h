//===- Call.h - One call of an executable -----------------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_CALL_H
#define REFOLD_LIB_ENGINE_CALL_H

#include "Executable.h"
#include "refold/Engine/Kernel.h"

namespace refold::engine {

/// Holds the arguments of `refold_plan` and `refold_run`. Each target has a
/// subclass, which lends what they need.
class Call {
public:
  Call(const Call &) = delete;
  virtual ~Call() = default;

  /// Comes first. The views have been checked, and must outlive the call.
  llvm::Error plan(llvm::ArrayRef<TensorView> views);

  llvm::ArrayRef<TensorSpec> getOutputTypes() const { return outputTypes; }
  int64_t getScratchBytes() const { return scratchBytes; }

  virtual llvm::Expected<Tensor> allocateResult(const TensorSpec &type) {
    return Tensor::allocate(type);
  }
  llvm::Error run(llvm::ArrayRef<TensorView> views);

protected:
  Call(const Executable &executable, const Signature &signature)
      : executable(executable), signature(signature),
        outputTypes(signature.outputs) {}

  /// The `views` are those that `inputs` or `outputs` has been filled from.
  virtual llvm::Error callPlan(llvm::ArrayRef<TensorView> views) = 0;
  virtual llvm::Error callRun(llvm::ArrayRef<TensorView> views) = 0;

  /// What generated code has returned, as an error.
  static llvm::Error toError(const char *message);

  const Executable &executable;
  const Signature &signature;
  llvm::SmallVector<RefoldTensor, 8> inputs;
  llvm::SmallVector<RefoldTensor, 2> outputs;
  int64_t scratchBytes = 0;

private:
  llvm::SmallVector<TensorSpec, 1> outputTypes;
};

/// A call on a GPU. Tensors in the host's memory are copied there and back.
class GpuCall : public Call {
protected:
  using Call::Call;

  virtual RefoldDevice &getDevice() = 0;
  /// Empty while the device works.
  virtual llvm::StringRef getFailure() = 0;
  /// Whether kernels can use memory that the caller has on a GPU.
  virtual bool holds(const void *data) = 0;
  /// Device memory that lasts for the call. Messages call it `name`.
  virtual void *reserve(size_t bytes, bool writable, llvm::StringRef name) = 0;

  /// The device's failure, or else `message`, which that may have caused.
  llvm::Error check(const char *message = nullptr);

private:
  llvm::Error callPlan(llvm::ArrayRef<TensorView> views) final;
  llvm::Error callRun(llvm::ArrayRef<TensorView> views) final;

  /// Where generated code finds `view`.
  llvm::Expected<void *> place(const TensorView &view, const TensorSpec &type,
                               bool isOutput, size_t index);
};

/// Runs on the threads that are `lent`, or else on that many of the runtime's.
/// Without `prepared`, it prepares the weights for itself.
std::unique_ptr<Call> createCpuCall(const Executable &executable,
                                    const Signature &signature, int64_t threads,
                                    RefoldThreads *lent, Prepared *prepared);

/// Runs on the GPU that holds `data`, and leaves its results there. Without
/// `data` they go to the host.
std::unique_ptr<Call> createCudaCall(const Executable &executable,
                                     const Signature &signature,
                                     const CallOptions &options,
                                     std::optional<const void *> data);

std::unique_ptr<Call> createSimulatedCall(const Executable &executable,
                                          const Signature &signature,
                                          const CallOptions &options);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_CALL_H
