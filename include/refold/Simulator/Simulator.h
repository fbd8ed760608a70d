//===- Simulator.h - Runs a GPU's code on the CPU ---------------*- C++ -*-===//
//
// Runs the LLVM module from which PTX is printed, with one fiber a thread, and
// checks each access to memory. It knows nothing of the code generator, so it
// does not share its bugs. docs/simulator.md says what it checks and counts.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_SIMULATOR_SIMULATOR_H
#define REFOLD_SIMULATOR_SIMULATOR_H

#include "refold/Simulator/Statistics.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace refold::sim {

/// Device code, compiled for the host. Any number of devices may run it at
/// once.
class Program {
public:
  /// `module` is for NVPTX, with libdevice linked in. It is left as it is, and
  /// is not needed afterwards.
  static llvm::Expected<std::unique_ptr<Program>>
  compile(const llvm::Module &module);
  ~Program();

  /// How many barriers and waits the module's text holds. The waits are those
  /// for copies, mbarriers and `wgmma`, and the fences of the proxy and
  /// `wgmma`.
  unsigned getNumBarriers() const;
  unsigned getNumWaits() const;

private:
  friend class Device;
  struct Impl;

  Program();

  std::unique_ptr<Impl> impl;
};

struct Options {
  /// Chooses the order of blocks, warps and threads.
  uint64_t seed = 0;
  /// Runs as if the module lacked this barrier or wait, counted from 0 in its
  /// text. That shows whether the simulator would notice.
  std::optional<unsigned> dropBarrier;
  std::optional<unsigned> dropWait;
  /// Accepts unordered stores of one value to one place, which Triton makes.
  bool allowsEqualStores = false;
};

/// A GPU whose memory is the host's. It serves one thread at a time.
class Device {
public:
  /// `program` must outlive the device.
  explicit Device(const Program &program, Options options = {});
  ~Device();

  /// Lets kernels use these bytes. Reports call them `name`. Ranges that are
  /// not writable may overlap.
  void addMemory(const void *address, size_t bytes, bool writable,
                 llvm::StringRef name);
  /// Takes back the ranges that start at `address`.
  void removeMemory(const void *address);

  /// Runs a kernel to its end, or to its first fault. The arguments are those
  /// of `RefoldDevice::launch`.
  llvm::Expected<Statistics> launch(llvm::StringRef name, int64_t blocks,
                                    int64_t threads, int64_t sharedBytes,
                                    void **arguments);

private:
  struct Impl;

  std::unique_ptr<Impl> impl;
};

} // namespace refold::sim

#endif // REFOLD_SIMULATOR_SIMULATOR_H
