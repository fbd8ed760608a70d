//===- Memory.cpp - Memory for results and scratch ------------------------===//

#include "refold/Runtime/Memory.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <sys/mman.h>
#include <vector>

using namespace refold;
using runtime::Buffer;

constexpr size_t cacheLine = 64;
constexpr size_t hugePage = size_t{2} << 20;

namespace {

struct Block {
  void *memory = nullptr;
  size_t size = 0;
};

} // namespace

/// A large block is mapped by itself. From `malloc`, its pages might outlive
/// it, and the advice on them would reach whatever came next.
static Block acquire(size_t size) {
  if (size < hugePage)
    return {std::aligned_alloc(cacheLine, size), size};
  auto *start =
      static_cast<char *>(mmap(nullptr, size + hugePage, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED)
    return {};
  size_t skipped = -reinterpret_cast<uintptr_t>(start) % hugePage;
  if (skipped)
    munmap(start, skipped);
  munmap(start + skipped + size, hugePage - skipped);
  madvise(start + skipped, size, MADV_HUGEPAGE);
  return {start + skipped, size};
}

static void release(Block block) {
  if (block.size < hugePage)
    std::free(block.memory);
  else
    munmap(block.memory, block.size);
}

namespace {

/// Freed blocks whose pages are still mapped. Nobody waits for the lock, so it
/// does no harm if a fork leaves it held.
class Spares {
public:
  /// Never destroyed, since buffers may outlive `main`.
  static Spares &get() { return *instance; }

  /// The newest block that holds `size` bytes and wastes at most as many.
  Block take(size_t size) {
    if (!isWorthKeeping(size) || !mutex.try_lock())
      return {};
    std::lock_guard lock(mutex, std::adopt_lock);
    auto fit = std::ranges::find_if(blocks, [&](Block block) {
      return size <= block.size && block.size <= 2 * size;
    });
    if (fit == blocks.end())
      return {};
    Block block = *fit;
    blocks.erase(fit);
    total -= block.size;
    return block;
  }

  /// Keeps `block` in place of the oldest ones, or frees it.
  void give(Block block) {
    if (!isWorthKeeping(block.size) || !mutex.try_lock())
      return release(block);
    std::lock_guard lock(mutex, std::adopt_lock);
    blocks.insert(blocks.begin(), block);
    total += block.size;
    while (total > maxTotal || blocks.size() > maxBlocks) {
      total -= blocks.back().size;
      release(blocks.back());
      blocks.pop_back();
    }
  }

  void clear() {
    if (!mutex.try_lock())
      return;
    std::lock_guard lock(mutex, std::adopt_lock);
    std::ranges::for_each(std::exchange(blocks, {}), release);
    total = 0;
  }

private:
  /// `malloc` itself keeps the pages of smaller blocks.
  static constexpr size_t minSize = size_t{128} << 10;
  static constexpr size_t maxTotal = size_t{256} << 20;
  static constexpr size_t maxBlocks = 16;

  static bool isWorthKeeping(size_t size) {
    return minSize <= size && size <= maxTotal;
  }

  static Spares *const instance;

  std::mutex mutex;
  /// The newest first.
  std::vector<Block> blocks;
  size_t total = 0;
};

Spares *const Spares::instance = new Spares;

} // namespace

Buffer Buffer::allocate(size_t bytes) {
  if (bytes > PTRDIFF_MAX)
    return {};
  size_t alignment = bytes < hugePage ? cacheLine : hugePage;
  size_t size = (std::max<size_t>(bytes, 1) + alignment - 1) & -alignment;
  if (Block spare = Spares::get().take(size); spare.memory)
    return {spare.memory, spare.size};

  Block block = acquire(size);
  return block.memory ? Buffer(block.memory, block.size) : Buffer();
}

Buffer::~Buffer() { Spares::get().give({memory, size}); }

void runtime::releaseSpareBuffers() { Spares::get().clear(); }

void *runtime::getScratch(size_t bytes) {
  thread_local Buffer scratch;
  if (!scratch || scratch.capacity() < bytes) {
    // The old memory goes first, so that the two never add up.
    scratch = Buffer();
    scratch = Buffer::allocate(bytes);
  }
  return scratch.data();
}
