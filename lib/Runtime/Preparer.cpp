//===- Preparer.cpp - Running the preparing step of a kernel --------------===//

#include "refold/Runtime/Preparer.h"
#include "refold/Runtime/Memory.h"

using namespace refold::runtime;

const char *Preparer::fill(void *block, const RefoldTensor *inputs,
                           RefoldThreads &threads) const {
  int64_t extent = 0, scratchBytes = 0;
  RefoldTensor output{block, &extent, nullptr};
  if (const char *why = plan(inputs, &output, threads.count, &scratchBytes))
    return why;
  Buffer scratch = Buffer::allocate(scratchBytes);
  if (!block || !scratch)
    return noMemory;
  return run(inputs, &output, scratch.data(), &threads);
}

RefoldTensor Preparer::describe(const void *block) const {
  return {const_cast<void *>(block), const_cast<int64_t *>(&bytes), nullptr};
}
