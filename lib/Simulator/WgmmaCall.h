//===- WgmmaCall.h - The intrinsic that wgmma lacks -------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_WGMMACALL_H
#define REFOLD_LIB_SIMULATOR_WGMMACALL_H

#include "Site.h"

#include "llvm/IR/IRBuilder.h"

namespace refold::sim {

/// A call that stands for a `wgmma.mma_async` between the steps that translate
/// a module. It returns the new accumulators as a struct.
class WgmmaCall {
public:
  struct Operands {
    /// Floats.
    llvm::ArrayRef<llvm::Value *> accumulators;
    /// Four words, which are zero unless A is in registers.
    llvm::ArrayRef<llvm::Value *> a;
    llvm::Value *aDescriptor;
    llvm::Value *bDescriptor;
    llvm::Value *accumulates;
  };

  static llvm::CallInst *create(llvm::IRBuilderBase &builder, const Site &site,
                                const Operands &operands);
  static std::optional<WgmmaCall> match(llvm::Value *value);

  Site getSite() const;
  auto getAccumulators() const {
    return llvm::drop_begin(call->args(), firstAccumulator);
  }
  auto getA() const {
    return llvm::make_range(call->arg_begin(), call->arg_begin() + 4);
  }
  /// The operands of `Hooks::wgmma` that follow the accumulators.
  auto getInputs() const {
    return llvm::make_range(call->arg_begin(),
                            call->arg_begin() + firstSetting);
  }

  llvm::CallInst *call;

private:
  explicit WgmmaCall(llvm::CallInst *call) : call(call) {}

  static constexpr unsigned firstSetting = 7, firstAccumulator = 13;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_WGMMACALL_H
