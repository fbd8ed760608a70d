//===- GpuCall.cpp - A call on a real or a simulated GPU ------------------===//

#include "Call.h"

#include "refold/Engine/Failure.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

Error GpuCall::check(const char *message) {
  if (getFailure().empty())
    return toError(message);
  return make_error<Failure>(Failure::Kind::Device, getFailure().str());
}

static bool isCopied(const TensorView &view, const TensorSpec &type) {
  return !type.isScalar && !view.onDevice && !view.isEmpty();
}

Expected<void *> GpuCall::place(const TensorView &view, const TensorSpec &type,
                                bool isOutput, size_t index) {
  if (view.isEmpty())
    return nullptr;
  std::string name = formatv("{0} {1}", isOutput ? "output" : "input", index);
  if (isCopied(view, type))
    return reserve(view.getSpanBytes(), isOutput, name);
  if (view.onDevice && !holds(view.data))
    return Failure::create(Failure::Kind::Value,
                           "{0} is not in the memory of the GPU that runs the "
                           "kernel",
                           name);
  return view.data;
}

Error GpuCall::callPlan(ArrayRef<TensorView> views) {
  RefoldDevice &device = getDevice();
  if (Error error = check())
    return error;
  for (auto [index, input, view, type] :
       enumerate(inputs, views, signature.inputs)) {
    if (Error error =
            place(view, type, /*isOutput=*/false, index).moveInto(input.data))
      return error;
    if (isCopied(view, type))
      device.write(&device, input.data, view.data, view.getSpanBytes());
  }
  return check(executable.plan.toPtr<RefoldDevicePlan>()(
      inputs.data(), outputs.data(), &device, &scratchBytes));
}

Error GpuCall::callRun(ArrayRef<TensorView> views) {
  RefoldDevice &device = getDevice();
  for (auto [index, output, view, type] :
       enumerate(outputs, views, signature.outputs))
    if (Error error =
            place(view, type, /*isOutput=*/true, index).moveInto(output.data))
      return error;
  void *scratch = reserve(scratchBytes, /*writable=*/true, "scratch memory");
  if (Error error = check(executable.run.toPtr<RefoldDeviceRun>()(
          inputs.data(), outputs.data(), scratch, &device)))
    return error;
  for (auto [output, view, type] : zip_equal(outputs, views, signature.outputs))
    if (isCopied(view, type))
      device.read(&device, view.data, output.data, view.getSpanBytes());
  return check();
}
