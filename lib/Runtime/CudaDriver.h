//===- CudaDriver.h - The part of cuda.h that the runtime uses --*- C++ -*-===//

#ifndef REFOLD_LIB_RUNTIME_CUDADRIVER_H
#define REFOLD_LIB_RUNTIME_CUDADRIVER_H

#include <cstddef>
#include <cstdint>
#include <string>

// The field, the symbol in libcuda, and its parameters. Each returns a
// `CUresult`. Handles and device addresses are `void *`, and enums are `int`.
// A `CUdevice` is the ordinal of its GPU.
// clang-format off
#define REFOLD_CUDA_FUNCTIONS(X)                                               \
  X(init, cuInit, unsigned)                                                    \
  X(getVersion, cuDriverGetVersion, int *)                                     \
  X(getErrorName, cuGetErrorName, int, const char **)                          \
  X(getErrorString, cuGetErrorString, int, const char **)                      \
  X(getGpuName, cuDeviceGetName, char *, int, int)                             \
  X(getGpuAttribute, cuDeviceGetAttribute, int *, int, int)                    \
  X(retainPrimaryContext, cuDevicePrimaryCtxRetain, void **, int)              \
  X(getContext, cuCtxGetCurrent, void **)                                      \
  X(getContextGpu, cuCtxGetDevice, int *)                                      \
  X(getContextId, cuCtxGetId, void *, unsigned long long *)                    \
  X(pushContext, cuCtxPushCurrent_v2, void *)                                  \
  X(popContext, cuCtxPopCurrent_v2, void **)                                   \
  X(synchronizeContext, cuCtxSynchronize, void)                                \
  X(synchronizeStream, cuStreamSynchronize, void *)                            \
  X(loadModule, cuModuleLoadDataEx, void **, const void *, unsigned, int *,    \
    void **)                                                                   \
  X(unloadModule, cuModuleUnload, void *)                                      \
  X(getFunction, cuModuleGetFunction, void **, void *, const char *)           \
  X(setFunctionAttribute, cuFuncSetAttribute, void *, int, int)                \
  X(launch, cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned,    \
    unsigned, unsigned, unsigned, void *, void **, void **)                    \
  X(encodeTensorMap, cuTensorMapEncodeTiled, void *, int, uint32_t, void *,    \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    int, int, int, int)                                                        \
  X(getPointerAttributes, cuPointerGetAttributes, unsigned, int *, void **,    \
    const void *)                                                              \
  X(allocate, cuMemAlloc_v2, void **, size_t)                                  \
  X(release, cuMemFree_v2, void *)                                             \
  X(createPool, cuMemPoolCreate, void **, const PoolProperties *)              \
  X(setPoolAttribute, cuMemPoolSetAttribute, void *, int, void *)              \
  X(allocateOnStream, cuMemAllocFromPoolAsync, void **, size_t, void *, void *)\
  X(releaseOnStream, cuMemFreeAsync, void *, void *)                           \
  X(copyToDevice, cuMemcpyHtoDAsync_v2, void *, const void *, size_t, void *)  \
  X(copyToHost, cuMemcpyDtoHAsync_v2, void *, const void *, size_t, void *)
// clang-format on

namespace refold::runtime {

struct CudaDriver {
  enum Constant {
    Success = 0,
    ErrorNoDevice = 100,
    ErrorUnsupportedPtxVersion = 222,
    GpuCapabilityMajor = 75,
    GpuCapabilityMinor = 76,
    JitErrorLog = 5,
    JitErrorLogBytes = 6,
    FunctionMaxDynamicSharedBytes = 8,
    PointerMemoryType = 2,
    PointerGpuOrdinal = 9,
    MemoryTypeHost = 1,
    MemoryTypeDevice = 2,
    PoolReleaseThreshold = 4,
    TensorOfUint16 = 1,
    PromoteToL2By128Bytes = 2,
  };

  /// A `CUmemPoolProps` for ordinary memory on one GPU.
  struct alignas(void *) PoolProperties {
    int allocationType = 1, handleTypes = 0, locationType = 1, gpu = 0;
    char defaults[72] = {};
  };

  /// Opens and initializes the driver on the first call. It is never closed.
  static const CudaDriver &get();

  /// Such as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
  std::string describe(int result) const;

  /// The ordinal of the GPU whose memory holds `data`, or -1.
  int findGpu(const void *data) const;

  /// Whether `data` is in the host's memory, and page-locked.
  bool isPageLocked(const void *data) const;

  /// Refold's own pool on `gpu`. The default one would give all that is freed
  /// back to the system at each wait.
  int getPool(void **pool, int gpu) const;

  /// The context that the CUDA runtime and PyTorch use on `gpu`. It is retained
  /// once, and for good.
  int getPrimaryContext(void **context, int gpu) const;

  /// Why none of the functions may be called, or nothing.
  std::string failure;

#define REFOLD_DECLARE(field, symbol, ...) int (*field)(__VA_ARGS__) = nullptr;
  REFOLD_CUDA_FUNCTIONS(REFOLD_DECLARE)
#undef REFOLD_DECLARE
};

} // namespace refold::runtime

#endif // REFOLD_LIB_RUNTIME_CUDADRIVER_H
