//===- Outline.cpp - Keeps a kernel cheap to compile ----------------------===//
//
// LLVM's fast instruction selector knows only plain operations on the host's
// own types. One other instruction sends the rest of its block to the general
// selector, which takes a second for an unrolled kernel. So narrow floats and
// vectors travel as integers, and each kind of other instruction is compiled
// once, in a function of its own:
//
//   %y = fptrunc float %x to half   ->   %y = call i16 @0(float %x)
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace refold;

static bool isWord(Type *type) {
  return type->isIntegerTy(32) || type->isIntegerTy(64);
}

static bool isReal(Type *type) {
  return type->isFloatTy() || type->isDoubleTy();
}

/// The "carrier" of `type`: the plain type that its values are passed in.
static Type *getCarrier(Type *type) {
  unsigned bits = type->getPrimitiveSizeInBits();
  if (isReal(type) || bits < 8 || bits > 128 || !isPowerOf2_32(bits))
    return type;
  if (bits == 128)
    return FixedVectorType::get(Type::getInt64Ty(type->getContext()), 2);
  return Type::getIntNTy(type->getContext(), bits);
}

/// Whether `type` is a vector of i1 that is too short to have a carrier.
static bool isShortMask(Type *type) {
  return type->isVectorTy() && type->getScalarSizeInBits() == 1 &&
         type->getPrimitiveSizeInBits() < 8;
}

/// With AVX-512, the fast selector crashes on a call that returns a short mask.
static Type *getResultType(Type *type) {
  return isShortMask(type) ? Type::getInt32Ty(type->getContext())
                           : getCarrier(type);
}

/// The fast selector cannot pass an i1 to a function.
static Type *getParameterType(Type *type) {
  return type->isIntegerTy(1) ? Type::getInt32Ty(type->getContext())
                              : getResultType(type);
}

/// Turns a parameter or a result into the value of `type` that it stands for.
static Value *narrow(IRBuilderBase &builder, Value *value, Type *type) {
  Type *bits = isShortMask(type)
                   ? builder.getIntNTy(type->getPrimitiveSizeInBits())
                   : getCarrier(type);
  return builder.CreateBitCast(builder.CreateTrunc(value, bits), type);
}

/// The reverse, where `type` is that of the parameter or result.
static Value *widen(IRBuilderBase &builder, Value *value, Type *type) {
  using namespace PatternMatch;
  if (!isShortMask(value->getType()))
    return builder.CreateZExt(
        builder.CreateBitCast(value, getCarrier(value->getType())), type);
  if (Value *wide; match(value, m_BitCast(m_Trunc(m_Value(wide)))) &&
                   wide->getType() == type)
    return wide;
  Type *bits = builder.getIntNTy(value->getType()->getPrimitiveSizeInBits());
  return builder.CreateZExt(builder.CreateBitCast(value, bits), type);
}

static bool isPlain(Type *type) {
  return isWord(type) || isReal(type) || type->isPointerTy();
}

/// Whether the fast selector takes `instruction`, or it cannot be moved.
static bool staysInPlace(Instruction &instruction) {
  if (instruction.isTerminator() || isa<AllocaInst>(instruction))
    return true;
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return call->isAssumeLikeIntrinsic();

  Type *to = instruction.getType();
  Type *from = instruction.getOperand(0)->getType();
  switch (instruction.getOpcode()) {
  case Instruction::Call:
    return getCarrier(to) == to &&
           all_of(instruction.operand_values(), [](Value *operand) {
             return getCarrier(operand->getType()) == operand->getType();
           });
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor:
    return isWord(to) || to->isIntegerTy(1);
  case Instruction::ZExt:
    return isWord(to) && (isWord(from) || from->isIntegerTy(1));
  case Instruction::ICmp:
  case Instruction::FCmp:
    return isPlain(from);
  case Instruction::Select:
    return to->isPointerTy();
  case Instruction::FRem:
  case Instruction::FPToUI:
  case Instruction::UIToFP:
    return false;
  default:
    return isPlain(to) && isPlain(from);
  }
}

/// Whether an operand is part of what its instruction does.
static bool isImmediate(const Use &operand) {
  if (!isa<Constant>(operand))
    return false;
  auto *user = cast<Instruction>(operand.getUser());
  if (auto *call = dyn_cast<CallInst>(user))
    return call->isCallee(&operand) ||
           call->paramHasAttr(operand.getOperandNo(), Attribute::ImmArg);
  return isa<ExtractElementInst, InsertElementInst>(user) &&
         &operand == user->op_end() - 1;
}

static bool doSame(const Instruction &left, const Instruction &right) {
  return left.isSameOperationAs(&right) &&
         std::equal(left.op_begin(), left.op_end(), right.op_begin(),
                    [](const Use &a, const Use &b) {
                      return a.get() == b.get() ||
                             (!isImmediate(a) && !isImmediate(b));
                    });
}

namespace {
class Outliner {
public:
  explicit Outliner(Module &module)
      : module(module), builder(module.getContext()) {}

  void run(Function &function);

private:
  Value *carry(Value *value);
  Function *getOutlined(Instruction &instruction);
  Value *rebuild(Instruction &instruction);

  Module &module;
  IRBuilder<> builder;
  /// The instructions that have a function of their own, by opcode and type.
  DenseMap<std::pair<unsigned, Type *>, SmallVector<Instruction *>> outlined;
};
} // namespace

Value *Outliner::carry(Value *value) {
  Type *carrier = getCarrier(value->getType());
  auto *constant = dyn_cast<Constant>(value);
  if (!constant)
    return builder.CreateBitCast(value, carrier);
  constant = ConstantFoldCastOperand(Instruction::BitCast, constant, carrier,
                                     module.getDataLayout());
  if (!carrier->isVectorTy() || isa<UndefValue>(constant))
    return constant;
  // The fast selector has no vector constants.
  return builder.CreateLoad(
      carrier, new GlobalVariable(module, carrier, /*isConstant=*/true,
                                  GlobalValue::PrivateLinkage, constant));
}

Function *Outliner::getOutlined(Instruction &instruction) {
  auto &similar = outlined[{instruction.getOpcode(), instruction.getType()}];
  for (Instruction *known : similar)
    if (doSame(*known, instruction))
      return known->getFunction();

  Instruction *copy = similar.emplace_back(instruction.clone());
  copy->dropPoisonGeneratingAnnotations();
  SmallVector<Use *> operands;
  SmallVector<Type *> parameters;
  for (Use &operand : copy->operands()) {
    if (!isImmediate(operand)) {
      operands.push_back(&operand);
      parameters.push_back(getParameterType(operand->getType()));
    }
  }
  Type *result = getResultType(copy->getType());
  Function *function = Function::Create(
      FunctionType::get(result, parameters, /*isVarArg=*/false),
      GlobalValue::PrivateLinkage, "", module);
  function->setDoesNotThrow();
  IRBuilder<> body(BasicBlock::Create(module.getContext(), "", function));
  for (auto [operand, argument] : zip_equal(operands, function->args()))
    operand->set(narrow(body, &argument, operand->get()->getType()));
  body.Insert(copy);
  body.CreateRet(result->isVoidTy() ? nullptr : widen(body, copy, result));
  return function;
}

/// Builds `instruction` on carriers, or returns null to leave it as it is.
Value *Outliner::rebuild(Instruction &instruction) {
  Type *carrier = getCarrier(instruction.getType());
  bool isCarried = carrier != instruction.getType();
  if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    store->setOperand(0, carry(store->getValueOperand()));
    return nullptr;
  }
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return isCarried ? builder.CreateAlignedLoad(
                           carrier, load->getPointerOperand(), load->getAlign())
                     : nullptr;
  if (isa<BitCastInst>(instruction))
    return builder.CreateBitCast(carry(instruction.getOperand(0)), carrier);
  if (auto *select = dyn_cast<SelectInst>(&instruction);
      select && carrier->isIntegerTy() && !carrier->isIntegerTy(1) &&
      !select->getCondition()->getType()->isVectorTy())
    return builder.CreateSelect(select->getCondition(),
                                carry(select->getTrueValue()),
                                carry(select->getFalseValue()));

  if (auto *phi = dyn_cast<PHINode>(&instruction)) {
    if (!isCarried && !carrier->isVectorTy())
      return nullptr;
    PHINode *carried = builder.CreatePHI(carrier, phi->getNumIncomingValues());
    for (auto [value, from] :
         zip_equal(phi->incoming_values(), phi->blocks())) {
      builder.SetInsertPoint(from->getTerminator());
      int earlier = carried->getBasicBlockIndex(from);
      carried->addIncoming(earlier < 0 ? carry(value)
                                       : carried->getIncomingValue(earlier),
                           from);
    }
    builder.SetInsertPoint(phi->getParent()->getFirstInsertionPt());
    return carried;
  }

  if (staysInPlace(instruction))
    return nullptr;
  SmallVector<Value *> arguments;
  for (Use &operand : instruction.operands())
    if (!isImmediate(operand))
      arguments.push_back(
          widen(builder, carry(operand), getParameterType(operand->getType())));
  Value *result = builder.CreateCall(getOutlined(instruction), arguments);
  return isShortMask(carrier) ? narrow(builder, result, carrier) : result;
}

/// Removes the casts from a carrier and straight back to it.
static void removeRoundTrips(Function &function) {
  SmallVector<Instruction *> casts;
  for (Instruction &instruction : instructions(function))
    if (isa<BitCastInst>(instruction))
      casts.push_back(&instruction);
  for (Instruction *cast : casts)
    if (auto *inner = dyn_cast<BitCastInst>(cast->getOperand(0)))
      if (inner->getSrcTy() == cast->getType())
        cast->replaceAllUsesWith(inner->getOperand(0));
  for (Instruction *cast : casts)
    if (cast->use_empty())
      cast->dropAllReferences();
  for (Instruction *cast : casts)
    if (cast->use_empty())
      cast->eraseFromParent();
}

void Outliner::run(Function &function) {
  SmallVector<Instruction *> original(
      make_pointer_range(instructions(function)));
  for (Instruction *instruction : original) {
    // The general selector takes the whole block of a switch.
    if (isa<SwitchInst>(instruction))
      instruction->getParent()->splitBasicBlock(instruction);
    builder.SetInsertPoint(instruction);
    if (Value *carried = rebuild(*instruction)) {
      instruction->replaceAllUsesWith(
          builder.CreateBitCast(carried, instruction->getType()));
      instruction->eraseFromParent();
    }
  }
  removeRoundTrips(function);
}

void sim::outline(Module &module, ArrayRef<Function *> functions) {
  Outliner outliner(module);
  for (Function *function : functions)
    outliner.run(*function);
}
