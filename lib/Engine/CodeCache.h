//===- CodeCache.h - Compiled code on disk ----------------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_CODECACHE_H
#define REFOLD_LIB_ENGINE_CODECACHE_H

#include "Compilation.h"

namespace refold::engine {

/// Performs `job`, unless its options use the cache and its code is there. Then
/// the source is not even parsed. `machine` is that of `createHostMachine`.
llvm::Expected<Code> findOrCompile(const CompileJob &job,
                                   const llvm::TargetMachine &machine);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_CODECACHE_H
