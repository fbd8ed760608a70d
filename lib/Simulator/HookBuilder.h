//===- HookBuilder.h - Builds calls of the simulator ------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_HOOKBUILDER_H
#define REFOLD_LIB_SIMULATOR_HOOKBUILDER_H

#include "llvm/IR/IRBuilder.h"

namespace refold::sim {

class HookBuilder : public llvm::IRBuilder<> {
public:
  using IRBuilder::IRBuilder;

  /// The code runs in this process, so it can hold the host's addresses.
  template <typename T>
  llvm::Constant *getAddress(T *pointer) {
    return llvm::ConstantExpr::getIntToPtr(
        getInt64(reinterpret_cast<uint64_t>(pointer)), getPtrTy());
  }

  template <typename Result, typename... Params>
  llvm::Value *callHook(Result (*hook)(Params...),
                        llvm::ArrayRef<llvm::Value *> operands = {}) {
    auto *type = llvm::FunctionType::get(getType<Result>(),
                                         {getType<Params>()...}, false);
    llvm::SmallVector<llvm::Value *> arguments;
    for (auto [operand, param] : llvm::zip_equal(operands, type->params()))
      arguments.push_back(convert(operand, param));
    return CreateCall(type, getAddress(hook), arguments);
  }

  /// The bits of `value` as a `type`, cut off or padded with zeros.
  llvm::Value *convert(llvm::Value *value, llvm::Type *type);

  /// Replaces the uses of `call` with `results`, which has one value for each
  /// member if the call returns a struct.
  void replaceResults(llvm::CallInst &call,
                      llvm::ArrayRef<llvm::Value *> results);

  /// Stack space for 32-bit words, which lasts as long as the function.
  llvm::Value *allocateWords(unsigned count);

private:
  template <typename T>
  llvm::Type *getType() {
    if constexpr (std::is_void_v<T>)
      return getVoidTy();
    else if constexpr (std::is_pointer_v<T>)
      return getPtrTy();
    else if constexpr (std::is_same_v<T, float>)
      return getFloatTy();
    else
      return getIntNTy(8 * sizeof(T));
  }
};

/// The members of what `call` returns: none, one, or those of its struct.
llvm::SmallVector<llvm::Type *> getResultTypes(const llvm::CallInst &call);

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_HOOKBUILDER_H
