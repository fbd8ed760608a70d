//===- Cuda.cpp - An NVIDIA GPU behind RefoldDevice -----------------------===//

#include "refold/Runtime/Cuda.h"

#include "CudaDriver.h"
#include "Message.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

using namespace refold::runtime;

CudaCode::~CudaCode() {
  for (auto &[id, module] : modules) {
    // A context that is gone, as all are at exit, took the module with it.
    const CudaDriver &driver = CudaDriver::get();
    unsigned long long idNow = 0;
    if (driver.getContextId(module.context, &idNow) != CudaDriver::Success ||
        idNow != id ||
        driver.pushContext(module.context) != CudaDriver::Success)
      continue;
    driver.synchronizeContext();
    for (auto [original, copy] : module.constants)
      driver.release(copy);
    driver.unloadModule(module.handle);
    driver.popContext(&module.context);
  }
}

/// Returns the result of `work`, which calls the driver in `context`.
template <typename Work>
static int inContext(void *context, Work work) {
  const CudaDriver &driver = CudaDriver::get();
  if (int result = driver.pushContext(context); result != CudaDriver::Success)
    return result;
  int result = work(driver);
  driver.popContext(&context);
  return result;
}

void CudaBuffer::Home::operator()(void *memory) const {
  inContext(context, [&](const CudaDriver &driver) {
    return driver.releaseOnStream(memory, stream);
  });
}

std::string CudaBuffer::synchronize() const {
  const Home &home = memory.get_deleter();
  if (!home.context)
    return "";
  int result = inContext(home.context, [&](const CudaDriver &driver) {
    return driver.synchronizeStream(home.stream);
  });
  if (result == CudaDriver::Success)
    return "";
  return concat("cannot finish the work on GPU ", home.gpu, ": ",
                CudaDriver::get().describe(result));
}

bool CudaDevice::fail(std::string message) {
  if (failure.empty())
    failure = std::move(message);
  return false;
}

template <typename... Parts>
bool CudaDevice::check(int result, const Parts &...action) {
  return result == CudaDriver::Success ||
         fail(concat("cannot ", action..., ": ", driver.describe(result)));
}

//===----------------------------------------------------------------------===//
// The context and the module
//===----------------------------------------------------------------------===//

/// The hook that calls `Method`.
template <auto Method, typename... Args>
static auto forward(RefoldDevice *self, Args... args) {
  return (static_cast<CudaDevice *>(self)->*Method)(args...);
}

CudaDevice::CudaDevice(CudaCode &code, void *stream, const void *data,
                       CudaAllocator *allocator)
    : RefoldDevice{.launch = forward<&CudaDevice::launchKernel>,
                   .read = forward<&CudaDevice::copyToHost>,
                   .write = forward<&CudaDevice::copyToDevice>,
                   .constant = forward<&CudaDevice::getConstant>,
                   .allocate = forward<&CudaDevice::allocateMemory>,
                   .release = forward<&CudaDevice::releaseMemory>,
                   .describe = forward<&CudaDevice::describeBox>},
      code(code), stream(stream), allocator(allocator),
      driver(CudaDriver::get()), failure(driver.failure) {
  if (failure.empty() && enterContext(data))
    loadModule();
}

CudaDevice::~CudaDevice() {
  while (!allocations.empty())
    releaseMemory(allocations.front());
  if (context)
    driver.popContext(&context);
}

bool CudaDevice::enterContext(const void *data) {
  void *chosen = nullptr;
  if (!check(driver.getContext(&chosen), "find the CUDA context") ||
      (chosen && !check(driver.getContextGpu(&gpu), "use the CUDA context")))
    return false;
  if (int holder = driver.findGpu(data);
      !chosen || (holder >= 0 && holder != gpu)) {
    gpu = std::max(holder, 0);
    if (!check(driver.getPrimaryContext(&chosen, gpu), "use GPU ", gpu))
      return false;
  }
  if (!check(driver.pushContext(chosen), "use GPU ", gpu))
    return false;
  context = chosen;
  return true;
}

bool CudaDevice::holds(const void *data) const {
  return context && driver.findGpu(data) == gpu;
}

/// PTX for `sm_90` runs on that arch and all later ones, but `sm_90a` only on
/// that one. `sm_100f` runs on the later ones of its family, which share the
/// major number.
bool CudaDevice::checkArch() {
  constexpr std::string_view directive = "\n.target sm_";
  size_t place = code.ptx.find(directive);
  if (place == std::string::npos)
    return fail("the kernel's PTX names no target");
  char *suffix = nullptr;
  long wanted = std::strtol(&code.ptx[place + directive.size()], &suffix, 10);

  int major = 0, minor = 0;
  char name[256] = "";
  if (!check(
          driver.getGpuAttribute(&major, CudaDriver::GpuCapabilityMajor, gpu),
          "query GPU ", gpu) ||
      !check(
          driver.getGpuAttribute(&minor, CudaDriver::GpuCapabilityMinor, gpu),
          "query GPU ", gpu) ||
      !check(driver.getGpuName(name, sizeof(name) - 1, gpu), "query GPU ", gpu))
    return false;
  int found = 10 * major + minor;
  bool isExact = *suffix == 'a', isFamily = *suffix == 'f';
  if (found >= wanted && (!isExact || found == wanted) &&
      (!isFamily || major == wanted / 10))
    return true;
  return fail(concat("the kernel needs sm_", wanted,
                     isExact    ? "a"
                     : isFamily ? "f or a later GPU of that family"
                                : " or later",
                     ", but GPU ", gpu, " (", name, ") is sm_", found));
}

bool CudaDevice::loadModule() {
  unsigned long long id = 0;
  if (!check(driver.getContextId(context, &id), "use GPU ", gpu))
    return false;
  std::lock_guard lock(code.mutex);
  if (auto found = code.modules.find(id); found != code.modules.end()) {
    module = &found->second;
    return true;
  }
  if (!checkArch())
    return false;

  char log[4096] = "";
  int options[] = {CudaDriver::JitErrorLog, CudaDriver::JitErrorLogBytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes it so.
  void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
  void *handle = nullptr;
  int result = driver.loadModule(&handle, code.ptx.c_str(), 2, options, values);
  if (result == CudaDriver::Success) {
    module = &(code.modules[id] = {context, handle});
    return true;
  }
  if (int version = 0; result == CudaDriver::ErrorUnsupportedPtxVersion &&
                       driver.getVersion(&version) == CudaDriver::Success)
    fail(concat("the NVIDIA driver is too old for the kernel's PTX: it "
                "supports CUDA ",
                version / 1000, ".", version % 1000 / 10));
  else
    check(result, "load the kernel's PTX");
  if (*log)
    failure += concat("\n", log);
  return false;
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

void *CudaDevice::getFunction(const char *name, int64_t sharedBytes) {
  std::lock_guard lock(code.mutex);
  auto found = module->functions.find(name);
  if (found == module->functions.end()) {
    void *handle = nullptr;
    if (!check(driver.getFunction(&handle, module->handle, name), "find ", name,
               " in the kernel's PTX"))
      return nullptr;
    found = module->functions.emplace(name, CudaCode::Function{handle}).first;
  }
  CudaCode::Function &function = found->second;
  if (sharedBytes > function.sharedLimit) {
    if (!check(driver.setFunctionAttribute(
                   function.handle, CudaDriver::FunctionMaxDynamicSharedBytes,
                   sharedBytes),
               "give ", name, " ", sharedBytes, " bytes of shared memory"))
      return nullptr;
    function.sharedLimit = sharedBytes;
  }
  return function.handle;
}

void CudaDevice::describeBox(void *map, const RefoldBox *box) {
  constexpr size_t mostRank = std::extent_v<decltype(box->dimensions)>;
  std::array<uint64_t, mostRank> extents, strides;
  std::array<uint32_t, mostRank> sizes, steps;
  for (int64_t number = 0; number < box->rank; ++number) {
    const RefoldBox::Dimension &dim = box->dimensions[number];
    // A copy's coordinates are signed, and have 32 bits.
    if (dim.extent > INT32_MAX)
      fail(concat("a tensor copy reaches extents up to ", INT32_MAX, ", not ",
                  dim.extent));
    if (!failure.empty() || dim.extent == 0)
      return;
    extents[number] = dim.extent;
    strides[number] = dim.stride;
    sizes[number] = dim.box;
    steps[number] = 1;
  }
  // Only halves are copied, and as bits. The swizzles of 32, 64 and 128 bytes
  // have the numbers 1, 2 and 3.
  check(driver.encodeTensorMap(
            map, CudaDriver::TensorOfUint16, box->rank, box->data,
            extents.data(), &strides[1], sizes.data(), steps.data(),
            /*interleave=*/0, std::bit_width(uint64_t(box->swizzleBytes / 32)),
            CudaDriver::PromoteToL2By128Bytes, /*fillsWithNan=*/0),
        "describe a tensor for its copies");
}

void CudaDevice::launchKernel(const char *name, int64_t blocks, int64_t threads,
                              int64_t sharedBytes, void **arguments) {
  if (!failure.empty() || blocks == 0)
    return;
  if (blocks < 0 || blocks > INT32_MAX)
    fail(concat("cannot launch ", name, ": a grid holds up to ", INT32_MAX,
                " blocks, not ", blocks));
  else if (void *function = getFunction(name, sharedBytes))
    check(driver.launch(function, blocks, 1, 1, threads, 1, 1, sharedBytes,
                        stream, arguments, /*extra=*/nullptr),
          "launch ", name, " with ", blocks, " blocks of ", threads,
          " threads");
}

void CudaDevice::synchronize() {
  if (failure.empty())
    check(driver.synchronizeStream(stream), "finish the work on GPU ", gpu);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void CudaDevice::copyToHost(void *to, const void *from, int64_t bytes) {
  if (bytes == 0)
    return;
  // Waiting first keeps a kernel's fault from being blamed on the copy.
  synchronize();
  if (failure.empty())
    check(driver.copyToHost(to, from, bytes, stream), "copy ", bytes,
          " bytes from GPU ", gpu);
  synchronize();
  if (!failure.empty())
    std::memset(to, 0, bytes);
}

/// The driver has taken its copy of pageable memory by the time it returns, but
/// reads pinned memory later.
void CudaDevice::copyToDevice(void *to, const void *from, int64_t bytes) {
  if (failure.empty() && bytes != 0 &&
      check(driver.copyToDevice(to, from, bytes, stream), "copy ", bytes,
            " bytes to GPU ", gpu) &&
      driver.isPageLocked(from))
    synchronize();
}

void *CudaDevice::getConstant(const void *data, int64_t bytes) {
  if (!failure.empty() || bytes == 0)
    return nullptr;
  std::lock_guard lock(code.mutex);
  if (auto found = module->constants.find({data, bytes});
      found != module->constants.end())
    return found->second;
  void *copy = nullptr;
  if (!check(driver.allocate(&copy, bytes), "allocate ", bytes,
             " bytes on GPU ", gpu))
    return nullptr;
  copyToDevice(copy, data, bytes);
  // The next call may come on another stream.
  synchronize();
  if (failure.empty())
    return module->constants[{data, bytes}] = copy;
  driver.release(copy);
  return nullptr;
}

void *CudaDevice::allocateMemory(int64_t bytes) {
  if (!failure.empty() || bytes == 0)
    return nullptr;
  void *memory = nullptr, *pool = nullptr;
  if (allocator)
    memory = allocator->allocate(bytes);
  else if (check(driver.getPool(&pool, gpu), "create a memory pool on GPU ",
                 gpu))
    check(driver.allocateOnStream(&memory, bytes, pool, stream), "allocate ",
          bytes, " bytes on GPU ", gpu);
  if (!memory)
    fail(concat("cannot allocate ", bytes, " bytes on GPU ", gpu));
  return failure.empty() ? allocations.emplace_back(memory) : nullptr;
}

void CudaDevice::releaseMemory(void *memory) {
  if (!std::erase(allocations, memory))
    return;
  if (allocator)
    allocator->release(memory);
  else
    check(driver.releaseOnStream(memory, stream), "free memory on GPU ", gpu);
}

CudaBuffer CudaDevice::keep(void *memory) {
  std::erase(allocations, memory);
  return {memory, {context, stream, gpu}};
}
