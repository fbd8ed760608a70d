//===- Fibers.h - A coroutine for each GPU thread ---------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_FIBERS_H
#define REFOLD_LIB_SIMULATOR_FIBERS_H

#include "llvm/Support/Error.h"
#include "llvm/Support/Memory.h"

#include <vector>

namespace refold::sim {

/// A fiber can be left for good at any point. Nothing unwinds it, so it must
/// own nothing when it yields.
class Fibers {
public:
  explicit Fibers(size_t stackBytes) : stackBytes(stackBytes) {}

  /// Makes sure that there are at least `count` fibers.
  llvm::Error reserve(unsigned count);

  /// Makes a fiber start afresh at `body`, which must not return.
  void reset(unsigned fiber, void (*body)());

  /// Gives each of these fibers a turn, in order.
  void run(llvm::ArrayRef<unsigned> order);

  /// These are for the fiber whose turn it is.
  unsigned getCurrent() const { return current; }
  bool isOnStack(uint64_t address) const {
    const llvm::sys::OwningMemoryBlock &stack = fibers[current].stack;
    return address - reinterpret_cast<uint64_t>(stack.base()) <
           stack.allocatedSize();
  }
  void yield();
  /// Ends `run`, and no further fiber gets its turn.
  [[noreturn]] void abandon();

private:
  struct Fiber {
    llvm::sys::OwningMemoryBlock stack;
    void *context = nullptr;
    void (*body)() = nullptr;
  };

  /// Saves the running context in `from`, and resumes the next in the queue.
  void passTurn(void *&from);

  size_t stackBytes;
  std::vector<Fiber> fibers;
  llvm::ArrayRef<unsigned> queue;
  unsigned current = 0;
  void *caller = nullptr;
  /// Where the context that has just been left is to be kept.
  void **leaving = nullptr;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_FIBERS_H
