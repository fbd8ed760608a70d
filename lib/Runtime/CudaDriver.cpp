//===- CudaDriver.cpp - The part of cuda.h that the runtime uses ----------===//

#include "CudaDriver.h"

#include "Message.h"

#include <cstdint>
#include <dlfcn.h>
#include <map>
#include <mutex>

using namespace refold::runtime;

/// Fills in the functions of `driver`, or says why it cannot be used.
static std::string open(CudaDriver &driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return concat("cannot load the NVIDIA driver: ", dlerror());

#define REFOLD_FIND(field, symbol, ...)                                        \
  driver.field =                                                               \
      reinterpret_cast<decltype(driver.field)>(dlsym(library, #symbol));       \
  if (!driver.field)                                                           \
    return "the NVIDIA driver is too old: it lacks " #symbol                   \
           ", and must support CUDA 12.0";
  REFOLD_CUDA_FUNCTIONS(REFOLD_FIND)
#undef REFOLD_FIND

  int result = driver.init(/*flags=*/0);
  if (result == CudaDriver::ErrorNoDevice)
    return "the NVIDIA driver finds no GPU";
  if (result != CudaDriver::Success)
    return concat("cannot start the NVIDIA driver: ", driver.describe(result));
  return "";
}

const CudaDriver &CudaDriver::get() {
  // Never destroyed, since kernels may outlive `main`.
  static const CudaDriver *instance = [] {
    auto *driver = new CudaDriver;
    driver->failure = open(*driver);
    return driver;
  }();
  return *instance;
}

std::string CudaDriver::describe(int result) const {
  const char *name = nullptr, *text = nullptr;
  if (getErrorName(result, &name) != Success ||
      getErrorString(result, &text) != Success)
    return concat("CUDA error ", result);
  return concat(text, " (", name, ")");
}

int CudaDriver::findGpu(const void *data) const {
  // The driver leaves the type 0 for an address that it does not know.
  unsigned type = 0;
  int ordinal = -1;
  int attributes[] = {PointerMemoryType, PointerGpuOrdinal};
  void *values[] = {&type, &ordinal};
  if (!data || getPointerAttributes(2, attributes, values, data) != Success)
    return -1;
  return type == MemoryTypeDevice ? ordinal : -1;
}

bool CudaDriver::isPageLocked(const void *data) const {
  unsigned type = 0;
  int attribute = PointerMemoryType;
  void *value = &type;
  return getPointerAttributes(1, &attribute, &value, data) == Success &&
         type == MemoryTypeHost;
}

/// Calls `create` until it succeeds for `gpu`, and keeps that handle for good.
/// Each type of `create` has its own handles.
template <typename Create>
static int getOnce(void **handle, int gpu, Create create) {
  static std::mutex mutex;
  static auto &handles = *new std::map<int, void *>;
  std::lock_guard lock(mutex);
  if (auto found = handles.find(gpu); found != handles.end()) {
    *handle = found->second;
    return CudaDriver::Success;
  }
  int result = create();
  if (result == CudaDriver::Success)
    handles[gpu] = *handle;
  return result;
}

int CudaDriver::getPool(void **pool, int gpu) const {
  return getOnce(pool, gpu, [&] {
    PoolProperties properties;
    properties.gpu = gpu;
    uint64_t keptBytes = 1 << 30;
    int result = createPool(pool, &properties);
    return result == Success
               ? setPoolAttribute(*pool, PoolReleaseThreshold, &keptBytes)
               : result;
  });
}

int CudaDriver::getPrimaryContext(void **context, int gpu) const {
  return getOnce(context, gpu,
                 [&] { return retainPrimaryContext(context, gpu); });
}
