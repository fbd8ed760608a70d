//===- HookBuilder.cpp - Builds calls of the simulator --------------------===//

#include "HookBuilder.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

Value *HookBuilder::convert(Value *value, Type *type) {
  if (value->getType() == type)
    return value;
  const DataLayout &layout = GetInsertBlock()->getDataLayout();
  auto getBits = [&](Type *of) {
    return getIntNTy(layout.getTypeSizeInBits(of));
  };
  Value *bits = CreateBitOrPointerCast(value, getBits(value->getType()));
  return CreateBitOrPointerCast(CreateZExtOrTrunc(bits, getBits(type)), type);
}

void HookBuilder::replaceResults(CallInst &call, ArrayRef<Value *> results) {
  if (results.empty())
    return;
  if (!call.getType()->isStructTy())
    return call.replaceAllUsesWith(results.front());
  for (User *user : make_early_inc_range(call.users())) {
    if (auto *extract = dyn_cast<ExtractValueInst>(user)) {
      extract->replaceAllUsesWith(results[extract->getIndices().front()]);
      extract->eraseFromParent();
    }
  }
  if (call.use_empty())
    return;
  Value *whole = PoisonValue::get(call.getType());
  for (auto [index, result] : enumerate(results))
    whole = CreateInsertValue(whole, result, index);
  call.replaceAllUsesWith(whole);
}

Value *HookBuilder::allocateWords(unsigned count) {
  InsertPointGuard guard(*this);
  SetInsertPointPastAllocas(GetInsertBlock()->getParent());
  return CreateAlloca(ArrayType::get(getInt32Ty(), count));
}

SmallVector<Type *> sim::getResultTypes(const CallInst &call) {
  Type *type = call.getType();
  if (type->isVoidTy() || type->isStructTy())
    return to_vector(type->subtypes());
  return {type};
}
