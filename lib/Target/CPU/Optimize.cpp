//===- Optimize.cpp - LLVM's passes, and ways round its faults ------------===//

#include "Intrinsics.h"
#include "refold/Support/Llvm.h"
#include "refold/Target/CPU/Chips.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/TargetParser/SubtargetFeature.h"

using namespace refold;
using namespace refold::cpu;
using llvm::TargetMachine;

/// Halves a masked load or store until it fits a register. If x86's instruction
/// selection is the first to find that a half's mask is false, it loads it all.
/// Before AVX-512 a masked store is slow, so one with a known mask is halved
/// until it needs none.
static void splitMasked(llvm::IntrinsicInst *access, uint64_t registerBits) {
  bool loads = access->getIntrinsicID() == llvm::Intrinsic::masked_load;
  // A load's data is what its masked lanes get.
  llvm::Value *address = access->getArgOperand(loads ? 0 : 1),
              *mask = access->getArgOperand(loads ? 1 : 2),
              *data = access->getArgOperand(loads ? 2 : 0);
  auto *type = cast<llvm::FixedVectorType>(data->getType());
  auto *known = dyn_cast<llvm::Constant>(mask);
  bool isSlow =
      !loads && registerBits < 512 && known && !known->getSplatValue();
  if (type->getPrimitiveSizeInBits() <= registerBits && !isSlow)
    return;
  llvm::IRBuilder<> builder(access);
  unsigned lanes = type->getNumElements(), half = llvm::bit_ceil(lanes) / 2;
  SmallVector<llvm::Value *> halves;
  for (auto [first, count] :
       {std::pair(0U, half), std::pair(half, lanes - half)}) {
    SmallVector<int, 16> own = llvm::createSequentialMask(first, count, 0);
    llvm::Value *at =
        builder.CreateConstGEP1_32(type->getElementType(), address, first);
    llvm::Value *ownMask = builder.CreateShuffleVector(mask, own),
                *ownData = builder.CreateShuffleVector(data, own);
    if (llvm::KnownBits bits =
            llvm::computeKnownBits(ownMask, access->getDataLayout());
        bits.isConstant())
      ownMask = llvm::ConstantInt::get(ownMask->getType(), bits.getConstant());
    halves.push_back(
        loads ? builder.CreateMaskedLoad(ownData->getType(), at, llvm::Align(),
                                         ownMask, ownData)
              : builder.CreateMaskedStore(ownData, at, llvm::Align(), ownMask));
  }
  if (loads)
    access->replaceAllUsesWith(llvm::concatenateVectors(builder, halves));
  access->eraseFromParent();
  for (llvm::Value *part : halves)
    splitMasked(cast<llvm::IntrinsicInst>(part), registerBits);
}

static void legalize(llvm::IntrinsicInst *call, const TargetMachine &machine) {
  switch (call->getIntrinsicID()) {
  case llvm::Intrinsic::masked_load:
  case llvm::Intrinsic::masked_store:
    return splitMasked(call, chipOf(machine).vectorBits);
  case llvm::Intrinsic::prefetch:
    return adaptPrefetch(call, machine);
  default:
    return expandIfMissing(call, machine);
  }
}

/// Whether `vector` has constants in all its lanes but the first.
static bool hasOneLiveLane(llvm::Instruction &vector) {
  auto isKnown = [](llvm::Value *value) {
    return isa<llvm::Constant>(value) && !isa<llvm::UndefValue>(value);
  };
  if (isa<llvm::InsertElementInst>(vector))
    return isKnown(vector.getOperand(0));
  auto *shuffle = dyn_cast<llvm::ShuffleVectorInst>(&vector);
  if (!shuffle)
    return false;
  int lanes = cast<llvm::FixedVectorType>(shuffle->getOperand(0)->getType())
                  ->getNumElements();
  return llvm::all_of(shuffle->getShuffleMask().drop_front(), [&](int lane) {
    return lane >= 0 && isKnown(shuffle->getOperand(lane >= lanes));
  });
}

/// For AVX-512, LLVM 22 takes the quotient of two vectors that are zero after
/// their first lane to be zero there too. A fence keeps it from seeing them.
static void hideZeroLanes(llvm::Function &function) {
  if (llvm::none_of(llvm::instructions(function), [](llvm::Instruction &op) {
        return op.getOpcode() == llvm::Instruction::FDiv;
      }))
    return;
  for (llvm::Instruction &op : llvm::instructions(function))
    if (op.getType()->isFPOrFPVectorTy() && hasOneLiveLane(op)) {
      llvm::CallInst *fence = llvm::IRBuilder<>(op.getNextNode())
                                  .CreateArithmeticFence(&op, op.getType());
      op.replaceAllUsesWith(fence);
      fence->setArgOperand(0, &op);
    }
}

/// Whether `op` only moves its data, and so can take it as any type.
static bool onlyMoves(llvm::Instruction &op) {
  using namespace llvm;
  if (auto *call = dyn_cast<IntrinsicInst>(&op))
    return is_contained({Intrinsic::masked_load, Intrinsic::masked_store,
                         Intrinsic::masked_gather, Intrinsic::masked_scatter},
                        call->getIntrinsicID());
  return isa<LoadInst, StoreInst, ShuffleVectorInst, InsertElementInst,
             ExtractElementInst, SelectInst, PHINode, FreezeInst>(op);
}

/// x86's instruction selection fails on some moves of bf16, such as a vector of
/// 9 with AVX512-BF16. It can move any integers. Says if anything changed.
static bool moveBFloatsAsIntegers(llvm::Function &function) {
  auto isBFloat = [](llvm::Value *value) {
    return value->getType()->getScalarType()->isBFloatTy();
  };
  llvm::IRBuilder<> builder(function.getContext());
  auto typeOfBits = [&](llvm::Value *value) {
    return isBFloat(value)
               ? value->getType()->getWithNewType(builder.getInt16Ty())
               : value->getType();
  };
  auto moves = llvm::filter_to_vector(
      llvm::make_pointer_range(llvm::instructions(function)),
      [&](llvm::Instruction *op) {
        return onlyMoves(*op) &&
               (isBFloat(op) || llvm::any_of(op->operands(), isBFloat));
      });
  for (llvm::Instruction *op : moves) {
    // A phi may name one block twice, and must then have one value for it.
    llvm::SmallDenseMap<std::pair<llvm::Value *, llvm::Instruction *>,
                        llvm::Value *>
        casts;
    for (llvm::Use &use : op->operands()) {
      auto *phi = dyn_cast<llvm::PHINode>(op);
      llvm::Instruction *at =
          phi ? phi->getIncomingBlock(use)->getTerminator() : op;
      builder.SetInsertPoint(at);
      llvm::Value *&bits = casts[{use.get(), at}];
      use = bits = bits ? bits : builder.CreateBitCast(use, typeOfBits(use));
    }
    if (llvm::Type *type = op->getType(); isBFloat(op)) {
      auto *back = new llvm::BitCastInst(llvm::PoisonValue::get(type), type, "",
                                         *op->getInsertionPointAfterDef());
      op->replaceAllUsesWith(back);
      op->clearSubclassOptionalData(); // Its fast-math flags.
      op->mutateType(typeOfBits(op));
      back->setOperand(0, op);
    }
    if (auto *call = dyn_cast<llvm::IntrinsicInst>(op)) {
      SmallVector<llvm::Value *> arguments(call->args());
      builder.SetInsertPoint(call);
      llvm::CallInst *retyped = builder.CreateIntrinsic(
          call->getType(), call->getIntrinsicID(), arguments);
      retyped->setAttributes(call->getAttributes());
      call->replaceAllUsesWith(retyped);
      call->eraseFromParent();
    }
  }
  return !moves.empty();
}

/// LLVM's schedulers compare the stores of a block in pairs, and the entry has
/// a few for each tensor. They compare none across a volatile one.
static void breakRunsOfStores(llvm::Function &entry) {
  constexpr unsigned longestRun = 64;
  for (llvm::BasicBlock &block : entry) {
    unsigned count = 0;
    for (llvm::Instruction &op : block)
      if (auto *store = dyn_cast<llvm::StoreInst>(&op);
          store && ++count % longestRun == 0)
        store->setVolatile(true);
  }
}

/// With these two features of x86, LLVM narrows to bf16 by an instruction that
/// flushes subnormals. So a function has them only if it calls for them.
static std::string featuresFor(llvm::Function &function,
                               const TargetMachine &machine) {
  llvm::SubtargetFeatures features(machine.getTargetFeatureString());
  if (machine.getTargetTriple().isX86() &&
      llvm::none_of(llvm::instructions(function), [](llvm::Instruction &op) {
        auto *call = dyn_cast<llvm::IntrinsicInst>(&op);
        return call &&
               call->getCalledFunction()->getName().contains("avx512bf16");
      }))
    for (StringRef name : {"avx512bf16", "avxneconvert"})
      features.AddFeature(name, /*Enable=*/false);
  return features.getString();
}

void cpu::optimize(llvm::Module &module, TargetMachine &machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    function.addFnAttr("target-features", featuresFor(function, machine));
    // Without it LLVM cannot align the stack, and spilled vectors straddle
    // lines.
    function.addFnAttr("frame-pointer", "all");
    function.setDoesNotThrow();
  }

  // The loops are tiled, unrolled and vectorized already. LLVM's own attempts
  // would take most of the compile time, and undo some of that.
  runLlvmPasses(
      module, machine,
      "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
      "loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg,adce)");

  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto *intrinsic = dyn_cast<llvm::IntrinsicInst>(&instruction))
        legalize(intrinsic, machine);
  if (chipOf(machine).vectorBits == 512)
    llvm::for_each(module, hideZeroLanes);
  for (llvm::Function &function : module)
    if (function.getName().starts_with("refold_"))
      breakRunsOfStores(function);
  if (llvm::count_if(module, moveBFloatsAsIntegers) > 0)
    runLlvmPasses(module, machine, "function(instsimplify,dce)");
}
