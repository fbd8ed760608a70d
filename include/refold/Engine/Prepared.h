//===- Prepared.h - What a kernel has made of its weights -------*- C++ -*-===//

#ifndef REFOLD_ENGINE_PREPARED_H
#define REFOLD_ENGINE_PREPARED_H

#include "refold/Runtime/Memory.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <set>

namespace refold::engine {

struct PreparingStep;

/// Keeps the results of preparing steps, for one set of weights. It starts
/// empty, and a call fills in what it needs. The variants of a kernel share a
/// block if they pack alike, and so do other kernels that have the same weights
/// at the same positions. Several threads may use it at once.
class Prepared {
public:
  Prepared() = default;
  Prepared(const Prepared &) = delete;
  ~Prepared();

  /// Sets memory aside for the block of `step`, unless it has some. Returns
  /// false if that would leave the process too little, and then always does.
  bool reserve(const PreparingStep &step);

  /// The block of `step`. If there is none yet, `fill` is given the memory for
  /// it, or null if there is none.
  llvm::Expected<const void *>
  findOrFill(const PreparingStep &step,
             llvm::function_ref<llvm::Error(void *)> fill);

  /// The positions of the inputs that the blocks so far were made from. A
  /// change to any other weight needs no new preparation.
  std::set<int64_t> getSources() const;
  int64_t getBytes() const;

private:
  /// By the hashes of their steps. A reserved one is null if it was refused.
  std::map<std::string, runtime::Buffer> blocks, reserved;
  std::set<int64_t> sources;
  int64_t bytes = 0;
};

} // namespace refold::engine

#endif // REFOLD_ENGINE_PREPARED_H
