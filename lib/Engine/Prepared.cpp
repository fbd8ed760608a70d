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

Expected<const void *>
Prepared::findOrCreate(const PreparingStep &step,
                       function_ref<Expected<runtime::Buffer>()> create) {
  {
    std::lock_guard lock(preparedMutex);
    if (auto found = blocks.find(step.hash); found != blocks.end())
      return found->second.data();
  }

  // A spare buffer may be twice as large as is asked for, and the step's own
  // scratch is not needed again.
  runtime::releaseSpareBuffers();
  Expected<runtime::Buffer> block = create();
  runtime::releaseSpareBuffers();
  if (!block)
    return block.takeError();

  // If two calls have made one, the first is kept.
  std::lock_guard lock(preparedMutex);
  auto [entry, isNew] = blocks.try_emplace(step.hash, std::move(*block));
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
