//===- Fibers.cpp - A coroutine for each GPU thread -----------------------===//
//
// Boost's `fiber` class throws through an unfinished stack, which compiled
// kernels cannot bear. So this uses the two functions beneath it.
//
//===----------------------------------------------------------------------===//

#include "Fibers.h"

#include "llvm/Support/Process.h"

#include <boost/context/detail/fcontext.hpp>

using namespace llvm;
using namespace refold::sim;
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

/// The threads of a warp use the same parts of their stacks. Staggered, those
/// do not compete for the same sets of the cache.
static size_t getStagger(unsigned fiber) { return fiber % 64 * 17 * 64; }

Error Fibers::reserve(unsigned count) {
  size_t guardBytes = sys::Process::getPageSizeEstimate();
  while (fibers.size() < count) {
    std::error_code error;
    sys::OwningMemoryBlock stack(sys::Memory::allocateMappedMemory(
        guardBytes + stackBytes + getStagger(fibers.size()), nullptr,
        sys::Memory::MF_READ | sys::Memory::MF_WRITE, error));
    if (!error)
      error = sys::Memory::protectMappedMemory({stack.base(), guardBytes},
                                               sys::Memory::MF_READ);
    if (error)
      return createStringError(error, "no memory for the threads' stacks");
    fibers.push_back({std::move(stack)});
  }
  return Error::success();
}

void Fibers::reset(unsigned index, void (*body)()) {
  Fiber &fiber = fibers[index];
  size_t bytes = fiber.stack.allocatedSize() - getStagger(index);
  fiber.body = body;
  fiber.context = make_fcontext(static_cast<char *>(fiber.stack.base()) + bytes,
                                bytes, [](transfer_t transfer) {
                                  auto &self =
                                      *static_cast<Fibers *>(transfer.data);
                                  *self.leaving = transfer.fctx;
                                  self.fibers[self.current].body();
                                });
}

void Fibers::passTurn(void *&from) {
  void *to = caller;
  if (!queue.empty()) {
    current = queue.consume_front();
    to = fibers[current].context;
  }
  leaving = &from;
  transfer_t transfer = jump_fcontext(to, this);
  *leaving = transfer.fctx;
}

void Fibers::run(ArrayRef<unsigned> order) {
  queue = order;
  if (!queue.empty())
    passTurn(caller);
}

void Fibers::yield() { passTurn(fibers[current].context); }

void Fibers::abandon() {
  queue = {};
  yield();
  llvm_unreachable("an abandoned fiber was resumed");
}
