//===- CudaLibrary.cpp - The functions of a library for a GPU -------------===//

#include "Call.h"
#include "refold/Runtime/Cuda.h"

#include <span>

using namespace refold::runtime;

/// A library holds one kernel, and a copy of this code. It is never unloaded.
static CudaCode &getCode(const CudaLibrary &library) {
  static auto &code = *new CudaCode(library.ptx);
  return code;
}

/// The memory that decides which GPU runs the call.
static const void *findDeviceData(const Call &call) {
  for (const Call::Region &region : call.getRegions())
    if (region.onDevice)
      return region.data;
  return nullptr;
}

/// A device that has failed reads zeros, so its message outranks the kernel's.
static const char *blame(const CudaDevice &device, const char *why = nullptr) {
  return device.getFailure().empty() ? why : refuse(device.getFailure());
}

static const char *checkPlaces(const CudaDevice &device,
                               std::span<const Call::Region> regions) {
  if (const char *why = blame(device))
    return why;
  for (const Call::Region &region : regions)
    if (region.onDevice != device.holds(region.data))
      return refuse(region.getName(),
                    region.onDevice
                        ? " is not in the memory of the GPU that runs the call"
                        : " is a scalar, and must be in the host's memory");
  return nullptr;
}

/// What `plan` and `run` share.
static const char *start(const CudaLibrary &library, Call &call,
                         CudaDevice &device) {
  const char *why = checkPlaces(device, call.getRegions());
  return why ? why : blame(device, call.plan(library.planKernel, &device));
}

const char *CudaLibrary::plan(const RefoldTensor *inputs, RefoldTensor *outputs,
                              int64_t *scratchBytes, void *stream) const {
  Call call(parameters);
  if (const char *why = call.takeInputs(inputs))
    return why;
  CudaDevice device(getCode(*this), stream, findDeviceData(call));
  const char *why = start(*this, call, device);
  return why ? why : call.report(outputs, scratchBytes);
}

const char *CudaLibrary::run(const RefoldTensor *inputs,
                             const RefoldTensor *outputs, void *scratch,
                             int64_t scratchBytes, void *stream) const {
  Call call(parameters);
  if (const char *why = call.takeInputs(inputs))
    return why;
  const void *data = findDeviceData(call);
  if (!data && outputs && parameters.outputs.size() > 0)
    data = outputs->data;
  CudaDevice device(getCode(*this), stream, data);
  if (const char *why = start(*this, call, device))
    return why;

  size_t checked = call.getRegions().size();
  if (const char *why = call.takeOutputs(outputs, scratch, scratchBytes,
                                         /*scratchOnDevice=*/true))
    return why;
  if (const char *why =
          checkPlaces(device, std::span(call.getRegions()).subspan(checked)))
    return why;
  return blame(
      device, runKernel(call.getInputs(), call.getOutputs(), scratch, &device));
}
