//===- forks.cpp - Forks amid the calls of a kernel -----------------------===//
//
// Python could not show a lock that is left held: its other threads wait for
// the GIL while one forks.
//
//===----------------------------------------------------------------------===//

#include "refold/Engine/Kernel.h"

#include "llvm/Support/MemoryBuffer.h"

#include <array>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace refold::engine;
using llvm::cantFail;

/// An input that is not dense makes the call look for its layout's code.
static bool doublesTransposed(Kernel &kernel) {
  std::array<float, 4> x{1, 2, 3, 4}, wanted{2, 6, 4, 8};
  std::array<int64_t, 2> extents{2, 2}, strides{1, 2};
  auto results = cantFail(kernel.run(
      TensorView{x.data(), {ElementType::Kind::Float, 32}, extents, strides}));
  return std::equal(wanted.begin(), wanted.end(),
                    static_cast<float *>(results[0].getData()));
}

int main(int argc, char **argv) {
  auto file = cantFail(errorOrToExpected(llvm::MemoryBuffer::getFile(argv[1])));
  std::unique_ptr<Kernel> kernel = cantFail(Kernel::compile(
      {.bytes = file->getBuffer().str()},
      cantFail(Options::create({}, Target::Cpu, "", "")), /*threads=*/1));
  if (!doublesTransposed(*kernel))
    return 1;

  std::jthread caller([&](const std::stop_token &stop) {
    while (!stop.stop_requested())
      doublesTransposed(*kernel);
  });
  for (int child = 0; child < 1000; ++child) {
    if (fork() == 0) {
      // This ends a child that hangs.
      alarm(600);
      _exit(!doublesTransposed(*kernel));
    }
    if (int status = 0; wait(&status) < 0 || status != 0)
      return 1;
  }
}
