//===- Retarget.cpp - Rewrites what only a GPU has ------------------------===//

#include "Steps.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

/// Points each variable in dynamic shared memory at its start.
static Error placeVariables(Module &module) {
  Constant *window =
      ConstantInt::get(Type::getInt64Ty(module.getContext()), sharedWindow);
  for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
    if (variable.getName().starts_with("llvm.")) {
      variable.eraseFromParent();
      continue;
    }
    convertUsersOfConstantsToInstructions(&variable);
    if (Space(variable.getAddressSpace()) != Space::Shared) {
      if (variable.isDeclaration())
        return complain("the variable {0} is not defined", variable.getName());
      continue;
    }
    if (!variable.getValueType()->isEmptyTy() && !variable.isDeclaration())
      return complain("static shared memory, such as {0}, is not supported",
                      variable.getName());
    variable.replaceAllUsesWith(
        ConstantExpr::getIntToPtr(window, variable.getType()));
    variable.eraseFromParent();
  }
  return Error::success();
}

/// A function that does what an NVVM intrinsic or inline assembly does.
static Expected<Function *> defineStandIn(CallInst &call) {
  Function *function =
      Function::Create(call.getFunctionType(), GlobalValue::PrivateLinkage, "",
                       call.getModule());
  function->setDoesNotThrow();
  IRBuilder<> builder(BasicBlock::Create(call.getContext(), "", function));
  SmallVector<Value *> operands(make_pointer_range(function->args()));

  Value *result;
  if (auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    StringRef text = assembly->getAsmString();
    result = buildInlineAsm(builder, text, operands, call.getType());
    if (!result)
      return complain("the inline assembly \"{0}\" is not supported", text);
  } else {
    StringRef name = call.getCalledOperand()->getName();
    result = buildScalar(builder, name.substr(strlen("llvm.nvvm.")), operands,
                         call.getType());
    if (!result)
      return complain("the intrinsic {0} is not supported", name);
  }
  builder.CreateRet(result);
  return function;
}

/// A GPU's division gives some value where the host's would trap, and a lane
/// that discards its result may divide by anything.
static void guardDivision(Instruction &division) {
  IRBuilder<> builder(&division);
  Value *dividend = division.getOperand(0), *divisor = division.getOperand(1);
  auto *known = dyn_cast<ConstantInt>(divisor);
  if (known && !known->isZero() && !known->isMinusOne())
    return;
  Type *type = division.getType();
  Value *traps = builder.CreateIsNull(divisor);
  if (is_contained({Instruction::SDiv, Instruction::SRem},
                   division.getOpcode())) {
    APInt least = APInt::getSignMask(type->getScalarSizeInBits());
    traps = builder.CreateOr(
        traps,
        builder.CreateAnd(
            builder.CreateICmpEQ(dividend, ConstantInt::get(type, least)),
            builder.CreateIsNull(builder.CreateNot(divisor))));
  }
  division.setOperand(
      1, builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

static bool isShared(Type *pointer) {
  return is_contained({Space::Shared, Space::Cluster},
                      Space(pointer->getPointerAddressSpace()));
}

/// All address spaces are one on the host.
static void replaceCast(AddrSpaceCastInst &cast) {
  IRBuilder<> builder(&cast);
  Value *address = builder.CreatePtrToInt(
      cast.getPointerOperand(),
      cast.getDataLayout().getIntPtrType(cast.getType()));
  if (isShared(cast.getSrcTy()))
    address = builder.CreateOr(address, sharedWindow);
  cast.replaceAllUsesWith(builder.CreateIntToPtr(address, cast.getType()));
  cast.eraseFromParent();
}

/// As a number, an address in shared memory is its offset.
static void hideWindow(PtrToIntInst &cast) {
  if (!isShared(cast.getSrcTy()) || cast.getType()->getScalarSizeInBits() <= 32)
    return;
  IRBuilder<> builder(cast.getNextNode());
  Value *offset = builder.CreateAnd(&cast, UINT32_MAX);
  cast.replaceUsesWithIf(offset,
                         [&](Use &use) { return use.getUser() != offset; });
}

static Error retargetCall(CallInst &call,
                          DenseMap<Value *, Function *> &standIns) {
  call.setCallingConv(CallingConv::C);
  call.setTailCall(false);
  Function *callee = call.getCalledFunction();
  if (call.isInlineAsm() ||
      (callee && callee->getName().starts_with("llvm.nvvm."))) {
    Function *&standIn = standIns[call.getCalledOperand()];
    if (!standIn)
      if (Error error = defineStandIn(call).moveInto(standIn))
        return error;
    call.setCalledFunction(standIn);
  } else if (callee && callee->isDeclaration() && !callee->isIntrinsic()) {
    return complain("the function {0} is not defined", callee->getName());
  }
  return Error::success();
}

Error sim::retarget(Module &module) {
  if (Error error = placeVariables(module))
    return error;

  SmallVector<Instruction *> original;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setCallingConv(CallingConv::C);
    function.setAttributes(
        function.getAttributes().removeFnAttributes(module.getContext()));
    function.setDoesNotThrow();
    append_range(original, make_pointer_range(instructions(function)));
  }

  DenseMap<Value *, Function *> standIns;
  for (Instruction *instruction : original) {
    // The host would use these licences in other ways than a GPU does.
    if (isa<FPMathOperator>(instruction))
      instruction->copyFastMathFlags(FastMathFlags());
    if (instruction->isIntDivRem())
      guardDivision(*instruction);
    else if (auto *cast = dyn_cast<AddrSpaceCastInst>(instruction))
      replaceCast(*cast);
    else if (auto *cast = dyn_cast<PtrToIntInst>(instruction))
      hideWindow(*cast);
    else if (auto *call = dyn_cast<CallInst>(instruction))
      if (Error error = retargetCall(*call, standIns))
        return error;
  }
  return Error::success();
}
