//===- WgmmaCall.cpp - The intrinsic that wgmma lacks ---------------------===//

#include "WgmmaCall.h"

#include "llvm/IR/Module.h"

using namespace llvm;
using namespace refold::sim;

constexpr StringLiteral calleeName = "simulated.wgmma";

CallInst *WgmmaCall::create(IRBuilderBase &builder, const Site &site,
                            const Operands &operands) {
  SmallVector<Value *> arguments(operands.a);
  arguments.append({operands.aDescriptor, operands.bDescriptor,
                    operands.accumulates, builder.getInt32(site.type)});
  for (bool flag : {site.a.inRegisters, site.a.transposed, site.a.negated,
                    site.b.transposed, site.b.negated})
    arguments.push_back(builder.getInt1(flag));
  append_range(arguments, operands.accumulators);

  SmallVector<Type *> results(operands.accumulators.size(),
                              builder.getFloatTy());
  auto *type = FunctionType::get(StructType::get(builder.getContext(), results),
                                 /*isVarArg=*/true);
  Module &module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(calleeName, type),
                            arguments);
}

std::optional<WgmmaCall> WgmmaCall::match(Value *value) {
  auto *call = dyn_cast<CallInst>(value);
  if (!call || call->getCalledOperand()->getName() != calleeName)
    return std::nullopt;
  return WgmmaCall(call);
}

Site WgmmaCall::getSite() const {
  auto get = [&](unsigned setting) {
    return cast<ConstantInt>(call->getArgOperand(firstSetting + setting))
        ->getZExtValue();
  };
  return {.kind = Site::Wgmma,
          .alignment = 16,
          .type = Site::MmaType(get(0)),
          .columns = 2 * (call->arg_size() - firstAccumulator),
          .a = {get(1) != 0, get(2) != 0, get(3) != 0},
          .b = {false, get(4) != 0, get(5) != 0}};
}
