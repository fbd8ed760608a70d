//===- CudaCall.cpp - A call through the CUDA driver ----------------------===//

#include "Call.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

namespace {
class CudaCall : public GpuCall {
public:
  CudaCall(const Executable &executable, const Signature &signature,
           const CallOptions &options, std::optional<const void *> data)
      : GpuCall(executable, signature),
        device(*executable.cuda, options.stream, data.value_or(nullptr),
               options.allocator),
        keepsResults(data.has_value()) {}

  Expected<Tensor> allocateResult(const TensorSpec &type) override {
    if (!keepsResults || type.isScalar)
      return Tensor::allocate(type);
    void *memory = device.allocate(&device, type.getBytes());
    if (Error error = check())
      return error;
    return Tensor{.type = type, .deviceBuffer = device.keep(memory)};
  }

private:
  RefoldDevice &getDevice() override { return device; }
  StringRef getFailure() override { return device.getFailure(); }
  bool holds(const void *data) override { return device.holds(data); }
  void *reserve(size_t bytes, bool, StringRef) override {
    return device.allocate(&device, bytes);
  }

  runtime::CudaDevice device;
  bool keepsResults;
};
} // namespace

std::unique_ptr<Call> engine::createCudaCall(const Executable &executable,
                                             const Signature &signature,
                                             const CallOptions &options,
                                             std::optional<const void *> data) {
  return std::make_unique<CudaCall>(executable, signature, options, data);
}
