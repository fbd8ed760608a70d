//===- Cuda.h - An NVIDIA GPU behind RefoldDevice ---------------*- C++ -*-===//
//
// The driver is opened on first use, so nothing here needs CUDA to build or to
// be loaded.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_RUNTIME_CUDA_H
#define REFOLD_RUNTIME_CUDA_H

#include "refold/Runtime/Abi.h"

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace refold::runtime {

struct CudaDriver;

/// A kernel's PTX, and the module loaded from it in each CUDA context. Several
/// threads may use it at once.
class CudaCode {
public:
  explicit CudaCode(std::string ptx) : ptx(std::move(ptx)) {}
  /// Waits for each context that has run the code, and unloads it there.
  ~CudaCode();

private:
  friend class CudaDevice;

  struct Function {
    void *handle = nullptr;
    int64_t sharedLimit = 48 << 10;
  };
  struct Module {
    void *context = nullptr;
    void *handle = nullptr;
    std::map<std::string, Function, std::less<>> functions;
    std::map<std::pair<const void *, int64_t>, void *> constants;
  };

  std::string ptx;
  std::mutex mutex;
  /// By the number of the context, which unlike its address is never reused.
  std::map<unsigned long long, Module> modules;
};

/// Device memory that outlives the call that allocated it. Any thread may
/// destroy it. It is freed in the order of its stream, which must still exist.
class CudaBuffer {
public:
  CudaBuffer() = default;

  void *data() const { return memory.get(); }
  int getGpu() const { return memory.get_deleter().gpu; }
  void *getStream() const { return memory.get_deleter().stream; }

  /// Waits for the stream, and returns why that failed, or nothing.
  std::string synchronize() const;

private:
  friend class CudaDevice;

  struct Home {
    void operator()(void *memory) const;

    void *context, *stream;
    int gpu;
  };

  CudaBuffer(void *memory, Home home) : memory(memory, home) {}

  std::unique_ptr<void, Home> memory{nullptr, Home{}};
};

/// Memory that a framework lends to one call, in place of the runtime's pool.
/// The framework must reuse it only in the order of the call's stream.
class CudaAllocator {
public:
  /// Null if that fails.
  virtual void *allocate(int64_t bytes) = 0;
  virtual void release(void *memory) = 0;

protected:
  ~CudaAllocator() = default;
};

/// The `RefoldDevice` for one call of a kernel, on one stream and one thread.
/// Callers also use its `allocate`, `write` and `read` to transfer host arrays.
class CudaDevice : public RefoldDevice {
public:
  /// Works on the GPU that holds `data`: in the thread's current context if
  /// that is on this GPU, and otherwise in the GPU's primary context. Without
  /// `data`, any current context will do, and else the first GPU's. `stream` is
  /// a `CUstream` of that context, or null for its default stream.
  CudaDevice(CudaCode &code, void *stream, const void *data = nullptr,
             CudaAllocator *allocator = nullptr);
  CudaDevice(const CudaDevice &) = delete;
  /// Releases what is still allocated, and restores the thread's context. It
  /// does not wait for the stream.
  ~CudaDevice();

  /// Why this device has stopped working, or nothing. Construction can fail.
  const std::string &getFailure() const { return failure; }

  /// Whether `data` points into the memory of this GPU.
  bool holds(const void *data) const;

  /// Waits for the stream. A fault inside a kernel shows only now.
  void synchronize();

  /// Takes over what `allocate` returned, which may be null. It must come from
  /// the runtime's pool.
  CudaBuffer keep(void *memory);

private:
  bool enterContext(const void *data);
  bool loadModule();
  bool checkArch();
  void *getFunction(const char *name, int64_t sharedBytes);

  void launchKernel(const char *name, int64_t blocks, int64_t threads,
                    int64_t sharedBytes, void **arguments);
  void copyToHost(void *to, const void *from, int64_t bytes);
  void copyToDevice(void *to, const void *from, int64_t bytes);
  void *getConstant(const void *data, int64_t bytes);
  void *allocateMemory(int64_t bytes);
  void releaseMemory(void *memory);
  void describeBox(void *map, const RefoldBox *box);

  /// Keeps the first message, and returns false.
  bool fail(std::string message);
  /// Fails with "cannot <action>" unless `result` is the driver's success.
  template <typename... Parts>
  bool check(int result, const Parts &...action);

  CudaCode &code;
  void *stream;
  CudaAllocator *allocator;
  const CudaDriver &driver;
  /// Null until it has been made current.
  void *context = nullptr;
  int gpu = -1;
  CudaCode::Module *module = nullptr;
  std::vector<void *> allocations;
  std::string failure;
};

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_CUDA_H
