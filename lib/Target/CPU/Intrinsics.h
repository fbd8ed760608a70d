//===- Intrinsics.h - x86 instructions on any machine -----------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_INTRINSICS_H
#define REFOLD_LIB_TARGET_CPU_INTRINSICS_H

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::cpu {

/// A target may claim dot products or permutations that `machine` lacks, which
/// is how they are tested anywhere. This spells such a `call` out.
void expandIfMissing(llvm::IntrinsicInst *call, const llvm::TargetMachine &machine);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_INTRINSICS_H
