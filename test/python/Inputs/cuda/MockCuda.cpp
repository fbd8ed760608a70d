//===- MockCuda.cpp - A libcuda.so.1 for two GPUs that run nothing --------===//
//
// It is compiled against NVIDIA's own cuda.h, which fixes its symbols and
// constants. It refuses what the driver would, and prints each call that
// changes something. The host cannot read its device addresses.
//
// While a stream is captured, it refuses each call that waits, and each copy. A
// graph would repeat a copy from host memory that is gone by then.
//
//   MOCK_CUDA_ARCH=75            The GPUs' compute capability, instead of 90.
//   MOCK_CUDA_FAIL="cuInit 100"  That function returns that result.
//
//===----------------------------------------------------------------------===//

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr)

struct CUctx_st {
  CUdevice gpu;
  unsigned long long id;
};

struct CUstream_st {
  CUcontext context;
  int number;
};

struct CUmemPoolHandle_st {
  CUdevice gpu;
  cuuint64_t keptBytes = 0;
};

struct CUmod_st {
  CUcontext context;
  std::string ptx;
};

struct CUfunc_st {
  CUcontext context;
  std::string name, parameters;
  unsigned sharedLimit = 48 << 10;
};

namespace {
struct Block {
  CUdevice gpu;
  std::vector<char> bytes;
};

struct State {
  std::mutex mutex;
  bool isInitialized = false, isCapturing = false;
  CUctx_st primaries[2] = {{0, 1}, {1, 2}};
  unsigned long long contexts = 2;
  int streams = 0;
  CUdeviceptr allocations = 0;
  std::map<CUdeviceptr, Block> blocks;
  std::set<CUdeviceptr> pinned;
};
} // namespace

static State &state = *new State;
static thread_local std::vector<CUcontext> stack;

enum class Needs { Nothing, Init, Context, NoCapture };

static CUresult admit(const char *function, Needs needs, CUstream stream) {
  char name[64];
  const char *failure = std::getenv("MOCK_CUDA_FAIL");
  if (failure && std::sscanf(failure, "%63s", name) == 1 &&
      std::strcmp(name, function) == 0)
    return CUresult(std::strtol(failure + std::strlen(name), nullptr, 10));
  if (needs >= Needs::Init && !state.isInitialized)
    return CUDA_ERROR_NOT_INITIALIZED;
  if (needs >= Needs::Context && stack.empty())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (needs >= Needs::NoCapture && state.isCapturing)
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream && stream->context != stack.back())
    return CUDA_ERROR_INVALID_HANDLE;
  return CUDA_SUCCESS;
}

#define ENTER_ON(needs, stream)                                                \
  std::lock_guard lock(state.mutex);                                           \
  if (CUresult result = admit(__func__, Needs::needs, stream))                 \
  return result
#define ENTER(needs) ENTER_ON(needs, nullptr)

template <typename... Args>
static CUresult log(const char *format, Args... args) {
  std::printf("cuda: context %llu: ", stack.back()->id);
  std::printf(format, args...);
  std::puts("");
  return CUDA_SUCCESS;
}

template <typename T, typename U>
static CUresult answer(T *where, U value) {
  *where = value;
  return CUDA_SUCCESS;
}

static int getNumber(CUstream stream) { return stream ? stream->number : 0; }

//===----------------------------------------------------------------------===//
// GPUs, contexts and streams
//===----------------------------------------------------------------------===//

CUresult cuInit(unsigned) {
  ENTER(Nothing);
  return answer(&state.isInitialized, true);
}

CUresult cuDriverGetVersion(int *version) { return answer(version, 12020); }

CUresult cuGetErrorName(CUresult error, const char **name) {
  thread_local std::string text;
  text = "ERROR_" + std::to_string(error);
  return answer(name, text.c_str());
}

CUresult cuGetErrorString(CUresult, const char **text) {
  return answer(text, "the mock refuses");
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
  std::snprintf(name, size, "Mock");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice) {
  ENTER(Init);
  const char *given = std::getenv("MOCK_CUDA_ARCH");
  int arch = given ? std::stoi(given) : 90;
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    return answer(value, arch / 10);
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    return answer(value, arch % 10);
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu) {
  ENTER(Init);
  return gpu == 0 || gpu == 1 ? answer(context, &state.primaries[gpu])
                              : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *, unsigned,
                     CUdevice gpu) {
  ENTER(Init);
  return answer(context,
                stack.emplace_back(new CUctx_st{gpu, ++state.contexts}));
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  ENTER(Init);
  return answer(context, stack.empty() ? nullptr : stack.back());
}

CUresult cuCtxGetDevice(CUdevice *gpu) {
  ENTER(Context);
  return answer(gpu, stack.back()->gpu);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
  ENTER(Init);
  return answer(id, context->id);
}

CUresult cuCtxPushCurrent(CUcontext context) {
  ENTER(Init);
  stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  ENTER(Context);
  *context = stack.back();
  stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  ENTER(NoCapture);
  return log("wait for %s", "all");
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  ENTER(Context);
  return answer(stream, new CUstream_st{stack.back(), ++state.streams});
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER_ON(NoCapture, stream);
  return log("stream %d: wait", getNumber(stream));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  ENTER_ON(NoCapture, stream);
  return answer(&state.isCapturing, true);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *) {
  ENTER_ON(Context, stream);
  return answer(&state.isCapturing, false);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// A block starts at a multiple of this, which is no address of the host.
constexpr CUdeviceptr spacing = 1ULL << 32, firstAddress = 1ULL << 62;

static Block *findBlock(CUdeviceptr address) {
  auto found = state.blocks.find(address / spacing * spacing);
  return found != state.blocks.end() &&
                 address % spacing < found->second.bytes.size()
             ? &found->second
             : nullptr;
}

static char *findBytes(CUdeviceptr address, size_t size) {
  Block *block = findBlock(address);
  return block && address % spacing + size <= block->bytes.size()
             ? &block->bytes[address % spacing]
             : nullptr;
}

static unsigned long long getNumber(CUdeviceptr address) {
  return (address - firstAddress) / spacing;
}

static CUresult allocate(CUdeviceptr *address, size_t size) {
  if (size == 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (size >= spacing)
    return CUDA_ERROR_OUT_OF_MEMORY;
  *address = firstAddress + ++state.allocations * spacing;
  state.blocks[*address] = {stack.back()->gpu, std::vector<char>(size)};
  return log("allocate block %llu", getNumber(*address));
}

static CUresult release(CUdeviceptr address) {
  return state.blocks.erase(address)
             ? log("free block %llu", getNumber(address))
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  ENTER(NoCapture);
  return allocate(address, size);
}

CUresult cuMemHostRegister(void *memory, size_t, unsigned) {
  ENTER(Context);
  state.pinned.insert(reinterpret_cast<CUdeviceptr>(memory));
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *given) {
  ENTER(Init);
  CUmemPoolProps plain = {};
  plain.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  plain.location = {CU_MEM_LOCATION_TYPE_DEVICE, {given->location.id}};
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding.
  return std::memcmp(given, &plain, sizeof(plain)) == 0
             ? answer(pool, new CUmemPoolHandle_st{given->location.id})
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute which,
                               void *value) {
  ENTER(Init);
  return which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
             ? answer(&pool->keptBytes, *static_cast<cuuint64_t *>(value))
             : CUDA_ERROR_INVALID_VALUE;
}

/// The driver would accept a pool that keeps nothing, and be slow.
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size,
                                 CUmemoryPool pool, CUstream stream) {
  ENTER_ON(Context, stream);
  return pool->gpu == stack.back()->gpu && pool->keptBytes > 0
             ? allocate(address, size)
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER(NoCapture);
  return release(address);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  ENTER_ON(Context, stream);
  return release(address);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size,
                           CUstream stream) {
  ENTER_ON(NoCapture, stream);
  char *bytes = findBytes(to, size);
  if (!bytes)
    return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(bytes, from, size);
  return log("stream %d: write block %llu", getNumber(stream), getNumber(to));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ENTER_ON(NoCapture, stream);
  char *bytes = findBytes(from, size);
  if (!bytes)
    return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(to, bytes, size);
  return log("stream %d: read block %llu", getNumber(stream), getNumber(from));
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which,
                                void **values, CUdeviceptr address) {
  ENTER(Init);
  Block *block = findBlock(address);
  for (unsigned i = 0; i < count; ++i) {
    int *value = static_cast<int *>(values[i]);
    if (which[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *value = block                         ? CU_MEMORYTYPE_DEVICE
               : state.pinned.count(address) ? CU_MEMORYTYPE_HOST
                                             : 0;
    else if (which[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      *value = block ? block->gpu : CU_DEVICE_INVALID;
    else
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

//===----------------------------------------------------------------------===//
// Code
//===----------------------------------------------------------------------===//

CUresult cuModuleLoadDataEx(CUmodule *module, const void *ptx, unsigned count,
                            CUjit_option *options, void **values) {
  std::map<CUjit_option, void *> given;
  for (unsigned i = 0; i < count; ++i)
    given[options[i]] = values[i];
  if (std::getenv("MOCK_CUDA_FAIL"))
    std::snprintf(
        static_cast<char *>(given[CU_JIT_ERROR_LOG_BUFFER]),
        reinterpret_cast<size_t>(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]),
        "the JIT's log");
  ENTER(Context);
  *module = new CUmod_st{stack.back(), static_cast<const char *>(ptx)};
  return log("load %s", "PTX");
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER(NoCapture);
  delete module;
  return log("unload %s", "PTX");
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  ENTER(Context);
  const std::string &ptx = module->ptx;
  size_t start = ptx.find(std::string(".entry ") + name + "(");
  if (start == std::string::npos)
    return CUDA_ERROR_NOT_FOUND;
  return answer(function,
                new CUfunc_st{module->context, name,
                              ptx.substr(start, ptx.find(')', start) - start)});
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which,
                            int value) {
  ENTER(Context);
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value > 99 << 10)
    return CUDA_ERROR_INVALID_VALUE;
  function->sharedLimit = value;
  return log("allow %s %d bytes", function->name.c_str(), value);
}

/// The blocks that the 64-bit arguments point into.
static std::string listBlocks(CUfunction function, void **arguments) {
  const std::string &text = function->parameters;
  std::string list;
  for (size_t at = text.find(".param "); at != std::string::npos;
       at = text.find(".param ", at + 1), ++arguments)
    if (text.compare(at + std::strlen(".param .u"), 2, "64") == 0)
      if (auto address = *static_cast<CUdeviceptr *>(*arguments);
          findBlock(address))
        list += " " + std::to_string(getNumber(address));
  return list;
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  ENTER(Context);
  unsigned width = swizzle == CU_TENSOR_MAP_SWIZZLE_128B  ? 128
                   : swizzle == CU_TENSOR_MAP_SWIZZLE_64B ? 64
                   : swizzle == CU_TENSOR_MAP_SWIZZLE_32B ? 32
                                                          : 0;
  if (uintptr_t(map) % 64 || uintptr_t(address) % 16 || 2 * box[0] != width ||
      type != CU_TENSOR_MAP_DATA_TYPE_UINT16 ||
      interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      promotion != CU_TENSOR_MAP_L2_PROMOTION_L2_128B ||
      fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
    return CUDA_ERROR_INVALID_VALUE;
  std::string text;
  for (cuuint32_t dim = 0; dim < rank; ++dim) {
    cuuint64_t stride = dim ? strides[dim - 1] : 2;
    if (steps[dim] != 1 || (dim && stride % 16) || !extents[dim])
      return CUDA_ERROR_INVALID_VALUE;
    text += " " + std::to_string(box[dim]) + " of " +
            std::to_string(extents[dim]) + " by " + std::to_string(stride);
  }
  std::memset(map, 0, sizeof(*map));
  return log("describe%s", text.c_str());
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **arguments, void **extra) {
  ENTER_ON(Context, stream);
  if (function->context != stack.back())
    return CUDA_ERROR_INVALID_HANDLE;
  if (gridX == 0 || blockX == 0 || blockX > 1024 || extra ||
      gridY * gridZ * blockY * blockZ != 1 ||
      sharedBytes > function->sharedLimit)
    return CUDA_ERROR_INVALID_VALUE;
  return log("stream %d: launch %s<%u, %u, %u> on blocks%s", getNumber(stream),
             function->name.c_str(), gridX, blockX, sharedBytes,
             listBlocks(function, arguments).c_str());
}

// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr)
