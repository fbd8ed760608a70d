//===- Memory.h - Memory for results and scratch ----------------*- C++ -*-===//

#ifndef REFOLD_RUNTIME_MEMORY_H
#define REFOLD_RUNTIME_MEMORY_H

#include <cstddef>
#include <utility>

namespace refold::runtime {

/// Owns uninitialized memory that is aligned to 64 bytes. Large buffers lie on
/// huge pages, and the last few to be destroyed are kept for reuse: touching
/// fresh pages takes longer than many a kernel.
class Buffer {
public:
  Buffer() = default;
  Buffer(Buffer &&other) noexcept { swap(other); }
  Buffer &operator=(Buffer &&other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  /// The buffer is null if the system has too little memory.
  static Buffer allocate(size_t bytes);

  explicit operator bool() const { return memory; }
  void *data() const { return memory; }
  size_t capacity() const { return size; }

private:
  Buffer(void *memory, size_t size) : memory(memory), size(size) {}

  void swap(Buffer &other) noexcept {
    std::swap(memory, other.memory);
    std::swap(size, other.size);
  }

  void *memory = nullptr;
  size_t size = 0;
};

/// Returns the buffers that are kept for reuse to the system.
void releaseSpareBuffers();

/// The calling thread's scratch memory, grown to at least `bytes`, or null if
/// it cannot be. All kernels share it, and it lasts as long as the thread.
void *getScratch(size_t bytes);

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_MEMORY_H
