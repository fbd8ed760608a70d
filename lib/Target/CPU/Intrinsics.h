//===- Intrinsics.h - x86 instructions on any machine -----------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_INTRINSICS_H
#define REFOLD_LIB_TARGET_CPU_INTRINSICS_H

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::cpu {

/// A target may claim dot products or permutations that `machine` lacks, which
/// is how they are tested anywhere. This spells such a `call` out.
void expandIfMissing(llvm::IntrinsicInst *call,
                     const llvm::TargetMachine &machine);

/// Only AMD's processors are known to stream at full speed past their outer
/// caches. On others, this makes such a `prefetch` an ordinary one.
void adaptPrefetch(llvm::IntrinsicInst *prefetch,
                   const llvm::TargetMachine &machine);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_INTRINSICS_H
