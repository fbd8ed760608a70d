//===- Program.h - Device code, compiled for the host -----------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_PROGRAM_H
#define REFOLD_LIB_SIMULATOR_PROGRAM_H

#include "Block.h"
#include "refold/Support/LoadedObject.h"

#include "llvm/ADT/StringMap.h"

namespace refold::sim {

struct Program::Impl {
  struct Kernel {
    Entry entry;
    /// What its `maxntid` or `reqntid` allows.
    int64_t maxThreads;
    /// The most that its launch bounds leave for each thread.
    unsigned registers;
  };

  llvm::Error build(const llvm::Module &source);
  llvm::Error translate(llvm::Module &module);
  llvm::Error load(llvm::StringRef object);

  Sites sites;
  llvm::StringMap<Kernel> kernels;
  /// The module's own variables, such as libdevice's tables.
  std::vector<Range> tables;
  size_t stackBytes = 0;

  LoadedObject code;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_PROGRAM_H
