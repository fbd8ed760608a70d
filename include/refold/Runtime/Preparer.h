//===- Preparer.h - Running the preparing step of a kernel ------*- C++ -*-===//

#ifndef REFOLD_RUNTIME_PREPARER_H
#define REFOLD_RUNTIME_PREPARER_H

#include "refold/Runtime/Abi.h"

namespace refold::runtime {

struct Preparer {
  static constexpr char noMemory[] = "no memory to prepare the weights";

  /// Fills `block` from the weights among `inputs`, and looks at no others.
  /// Returns null or a static message. A null `block` gives `noMemory`.
  const char *fill(void *block, const RefoldTensor *inputs,
                   RefoldThreads &threads) const;
  /// `block` as the last input of the kernel. This must outlive the result.
  RefoldTensor describe(const void *block) const;

  /// The size of the block, or 0 if the kernel has no preparing step.
  int64_t bytes = 0;
  RefoldPlan plan = nullptr;
  RefoldRun run = nullptr;
};

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_PREPARER_H
