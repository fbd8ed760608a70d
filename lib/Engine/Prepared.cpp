//===- Prepared.cpp - What a kernel has made of its weights ---------------===//

#include "refold/Engine/Prepared.h"

#include "refold/Engine/Object.h"

#include <mutex>
#include <pthread.h>

using namespace llvm;
using namespace refold;
using namespace refold::engine;

/// Guards all objects. A fork waits for it, since no thread of the child would
/// release it.
static std::mutex preparedMutex;
[[maybe_unused]] static const int forksWait =
    pthread_atfork([] { preparedMutex.lock(); }, [] { preparedMutex.unlock(); },
                   [] { preparedMutex.unlock(); });

Prepared::~Prepared() {
  if (blocks.empty())
    return;
  blocks.clear();
  runtime::releaseSpareBuffers();
}

bool Prepared::reserve(const PreparingStep &step) {
  constexpr size_t spareBytes = 256 << 20;
  std::lock_guard lock(preparedMutex);
  if (blocks.contains(step.hash))
    return true;
  auto [entry, isNew] = reserved.try_emplace(step.hash);
  if (isNew) {
    // A buffer that was kept for reuse may be twice as large as is asked for.
    runtime::releaseSpareBuffers();
    if (auto spare = runtime::Buffer::allocate(spareBytes))
      entry->second = runtime::Buffer::allocate(step.bytes);
    runtime::releaseSpareBuffers();
  }
  return bool(entry->second);
}

Expected<const void *> Prepared::findOrFill(const PreparingStep &step,
                                            function_ref<Error(void *)> fill) {
  runtime::Buffer block;
  {
    std::lock_guard lock(preparedMutex);
    if (auto found = blocks.find(step.hash); found != blocks.end())
      return found->second.data();
    if (auto node = reserved.extract(step.hash))
      block = std::move(node.mapped());
  }
  if (!block)
    block = runtime::Buffer::allocate(step.bytes);
  if (Error error = fill(block.data()))
    return error;
  // The step's own scratch is not needed again.
  runtime::releaseSpareBuffers();

  // If two calls have made one, the first is kept.
  std::lock_guard lock(preparedMutex);
  auto [entry, isNew] = blocks.try_emplace(step.hash, std::move(block));
  reserved.erase(step.hash);
  sources.insert(step.sources.begin(), step.sources.end());
  bytes += isNew ? step.bytes : 0;
  return entry->second.data();
}

std::set<int64_t> Prepared::getSources() const {
  std::lock_guard lock(preparedMutex);
  return sources;
}

int64_t Prepared::getBytes() const {
  std::lock_guard lock(preparedMutex);
  return bytes;
}
