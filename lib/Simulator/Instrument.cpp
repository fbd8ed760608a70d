//===- Instrument.cpp - Calls the simulator from device code --------------===//

#include "Hooks.h"
#include "Steps.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

constexpr uint64_t maxAccessBytes = 16;

static std::optional<Site::MmaType> getMmaType(const Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  switch (call ? call->getIntrinsicID() : Intrinsic::not_intrinsic) {
  case Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32:
    return Site::F16;
  case Intrinsic::nvvm_mma_m16n8k16_row_col_bf16:
    return Site::BF16;
  case Intrinsic::nvvm_mma_m16n8k8_row_col_tf32:
    return Site::TF32;
  default:
    return std::nullopt;
  }
}

namespace {
class Instrumenter {
public:
  Instrumenter(Function &function, Sites &sites)
      : function(function), sites(sites), builder(function.getContext()),
        loops(DominatorTree(function)) {}

  Error run();

private:
  template <typename T>
  Type *getType() {
    if constexpr (std::is_void_v<T>)
      return builder.getVoidTy();
    else if constexpr (std::is_pointer_v<T>)
      return builder.getPtrTy();
    else if constexpr (std::is_same_v<T, float>)
      return builder.getFloatTy();
    else
      return builder.getIntNTy(8 * sizeof(T));
  }

  /// The code runs in this process, so it can hold the host's addresses.
  template <typename T>
  Constant *getAddress(T *pointer) {
    return ConstantExpr::getIntToPtr(
        builder.getInt64(reinterpret_cast<uint64_t>(pointer)),
        builder.getPtrTy());
  }

  template <typename Result, typename... Params>
  Value *callHook(Result (*hook)(Params...), ArrayRef<Value *> operands = {}) {
    auto *type =
        FunctionType::get(getType<Result>(), {getType<Params>()...}, false);
    SmallVector<Value *> arguments;
    for (auto [operand, param] : zip_equal(operands, type->params()))
      arguments.push_back(builder.CreateBitOrPointerCast(operand, param));
    return builder.CreateCall(type, getAddress(hook), arguments);
  }

  /// Calls a hook with a site and the operands of `call`.
  template <typename Hook>
  Value *forward(Hook hook, const Site &site, CallInst &call) {
    SmallVector<Value *> operands = {addSite(site)};
    append_range(operands, call.args());
    return callHook(hook, operands);
  }

  Constant *addSite(Site site);
  Value *getIteration(Loop *loop);
  Value *getIteration() {
    return getIteration(loops.getLoopFor(builder.GetInsertBlock()));
  }

  void redirect(Use &pointer, Site::Kind kind, Value *bytes, Align alignment);
  void redirect(Instruction &access, Site::Kind kind, unsigned pointerIndex);
  Value *readRegister(StringRef name);
  void takeResults(CallInst &call, Value *address);
  bool replaceCall(CallInst &call, StringRef name);
  Error instrument(Instruction &instruction);

  Function &function;
  Sites &sites;
  IRBuilder<> builder;
  LoopInfo loops;
  SmallPtrSet<Loop *, 4> mainLoops;
  DenseMap<Loop *, Value *> iterations;
};
} // namespace

Constant *Instrumenter::addSite(Site site) {
  Loop *loop = loops.getLoopFor(builder.GetInsertBlock());
  site.inMainLoop = loop && mainLoops.contains(loop->getOutermostLoop());
  return getAddress(sites.add(site));
}

/// A hash of the iteration numbers of `loop` and of the loops around it.
Value *Instrumenter::getIteration(Loop *loop) {
  if (!loop)
    return builder.getInt64(0);
  if (Value *known = iterations.lookup(loop))
    return known;

  Value *first = getIteration(loop->getParentLoop());
  IRBuilderBase::InsertPointGuard guard(builder);
  if (Loop *parent = loop->getParentLoop()) {
    builder.SetInsertPoint(parent->getHeader()->getFirstInsertionPt());
    first = builder.CreateMul(first, builder.getInt64(0x9e3779b97f4a7c15));
  }
  BasicBlock *header = loop->getHeader();
  builder.SetInsertPoint(header->begin());
  PHINode *iteration = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.SetInsertPoint(header->getFirstInsertionPt());
  Value *next = builder.CreateAdd(iteration, builder.getInt64(1));
  for (BasicBlock *from : predecessors(header))
    iteration->addIncoming(loop->contains(from) ? next : first, from);
  return iterations[loop] = iteration;
}

/// Lets the simulator check the address of an access, and translate it.
void Instrumenter::redirect(Use &pointer, Site::Kind kind, Value *bytes,
                            Align alignment) {
  // NVPTX splits an access into the widest pieces that are surely aligned.
  alignment = std::min(alignment, Align(maxAccessBytes));
  auto *known = dyn_cast<ConstantInt>(bytes);
  Align width = commonAlignment(alignment, known ? known->getZExtValue() : 1);
  Type *type = pointer->getType();
  Constant *site = addSite({.kind = kind,
                            .space = Space(type->getPointerAddressSpace()),
                            .width = unsigned(width.value()),
                            .alignment = unsigned(alignment.value())});
  Value *address = callHook(Hooks::access,
                            {site, getIteration(), pointer,
                             builder.CreateZExt(bytes, builder.getInt64Ty())});
  pointer = builder.CreatePointerBitCastOrAddrSpaceCast(address, type);
}

void Instrumenter::redirect(Instruction &access, Site::Kind kind,
                            unsigned pointerIndex) {
  uint64_t bytes =
      function.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
  redirect(access.getOperandUse(pointerIndex), kind, builder.getInt64(bytes),
           getLoadStoreAlignment(&access));
  // The host's address need not be aligned as the device's is.
  setLoadStoreAlignment(&access, Align(1));
}

/// Grids and blocks have one dimension.
Value *Instrumenter::readRegister(StringRef name) {
  if (auto *hook = StringSwitch<uint32_t (*)()>(name)
                       .Case("tid.x", Hooks::getThread)
                       .Case("ntid.x", Hooks::getNumThreads)
                       .Case("ctaid.x", Hooks::getBlock)
                       .Case("nctaid.x", Hooks::getNumBlocks)
                       .Case("dynamic_smem_size", Hooks::getSharedBytes)
                       .Default(nullptr))
    return callHook(hook);
  if (name == "laneid")
    return builder.CreateAnd(callHook(Hooks::getThread), warpSize - 1);
  return StringSwitch<Value *>(name)
      .Cases({"tid.y", "tid.z", "ctaid.y", "ctaid.z"}, builder.getInt32(0))
      .Cases({"ntid.y", "ntid.z", "nctaid.y", "nctaid.z"}, builder.getInt32(1))
      .Case("warpsize", builder.getInt32(warpSize))
      .Default(nullptr);
}

/// Replaces the result of a collective with the words at `address`.
void Instrumenter::takeResults(CallInst &call, Value *address) {
  auto *type = dyn_cast<StructType>(call.getType());
  if (!type)
    return call.replaceAllUsesWith(builder.CreateLoad(call.getType(), address));

  SmallVector<Value *> results;
  for (auto [index, element] : enumerate(type->elements()))
    results.push_back(builder.CreateLoad(
        element,
        builder.CreateConstGEP1_64(builder.getInt32Ty(), address, index)));
  for (User *user : make_early_inc_range(call.users())) {
    if (auto *extract = dyn_cast<ExtractValueInst>(user)) {
      extract->replaceAllUsesWith(results[extract->getIndices().front()]);
      extract->eraseFromParent();
    }
  }
  if (call.use_empty())
    return;
  Value *whole = PoisonValue::get(type);
  for (auto [index, result] : enumerate(results))
    whole = builder.CreateInsertValue(whole, result, index);
  call.replaceAllUsesWith(whole);
}

/// Builds what stands for the intrinsic `llvm.nvvm.<name>`, if it is one that
/// reaches beyond its thread.
bool Instrumenter::replaceCall(CallInst &call, StringRef name) {
  if (name.consume_front("read.ptx.sreg.")) {
    Value *value = readRegister(name);
    if (value)
      call.replaceAllUsesWith(value);
    return value;
  }

  if (std::optional<Site::MmaType> type = getMmaType(call)) {
    takeResults(call,
                forward(Hooks::mma, {.kind = Site::Mma, .type = *type}, call));
  } else if (name.consume_front("shfl.sync.")) {
    auto mode = StringSwitch<Site::ShuffleMode>(name)
                    .StartsWith("up", Site::Up)
                    .StartsWith("down", Site::Down)
                    .StartsWith("bfly", Site::Butterfly)
                    .Default(Site::Index);
    takeResults(call, forward(Hooks::shuffle,
                              {.kind = Site::Shuffle, .mode = mode}, call));
  } else if (name.consume_front("ldmatrix.sync.aligned.m8n8.x")) {
    Site site = {.kind = Site::LoadMatrix,
                 .width = maxAccessBytes,
                 .alignment = maxAccessBytes,
                 .matrices = unsigned(name.front() - '0'),
                 .transposed = name.contains("trans")};
    takeResults(call, forward(Hooks::loadMatrices, site, call));
  } else if (unsigned width = 0;
             (name.consume_front("cp.async.ca.shared.global.") ||
              name.consume_front("cp.async.cg.shared.global.")) &&
             !name.consumeInteger(10, width)) {
    callHook(Hooks::startCopy,
             {addSite({.kind = Site::Copy, .width = width, .alignment = width}),
              getIteration(), call.getArgOperand(0), call.getArgOperand(1),
              name == ".s" ? call.getArgOperand(2) : builder.getInt32(width)});
  } else if (name == "cp.async.commit.group") {
    callHook(Hooks::commitCopies);
  } else if (name == "cp.async.wait.group") {
    forward(Hooks::waitForCopies, {Site::Wait}, call);
  } else if (name == "cp.async.wait.all") {
    callHook(Hooks::commitCopies);
    callHook(Hooks::waitForCopies,
             {addSite({Site::Wait}), builder.getInt32(0)});
  } else if (name == "barrier.cta.sync.aligned.all") {
    callHook(Hooks::barrier, {addSite({Site::Barrier})});
  } else {
    return false;
  }
  return true;
}

Error Instrumenter::instrument(Instruction &instruction) {
  builder.SetInsertPoint(&instruction);
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (instruction.isAtomic())
    return complain("atomics and fences are not supported");

  if (isa<LoadInst>(instruction)) {
    redirect(instruction, Site::Load, LoadInst::getPointerOperandIndex());
  } else if (isa<StoreInst>(instruction)) {
    redirect(instruction, Site::Store, StoreInst::getPointerOperandIndex());
  } else if (auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
    if (auto *copy = dyn_cast<MemTransferInst>(fill)) {
      redirect(copy->getRawSourceUse(), Site::Load, copy->getLength(),
               copy->getSourceAlign().valueOrOne());
      copy->setSourceAlignment(Align(1));
    }
    redirect(fill->getRawDestUse(), Site::Store, fill->getLength(),
             fill->getDestAlign().valueOrOne());
    fill->setDestAlignment(Align(1));
  } else if (isa<UnreachableInst>(instruction) ||
             (call && call->getIntrinsicID() == Intrinsic::trap)) {
    callHook(Hooks::trap);
  } else if (call) {
    StringRef name = call->getCalledFunction()->getName();
    if (name.consume_front("llvm.nvvm.") && replaceCall(*call, name))
      call->eraseFromParent();
    else if (call->mayReadOrWriteMemory() && !call->isAssumeLikeIntrinsic())
      return complain("the intrinsic {0} is not supported",
                      call->getCalledFunction()->getName());
  }
  return Error::success();
}

Error Instrumenter::run() {
  SmallVector<Instruction *> original;
  for (Instruction &instruction : instructions(function)) {
    Loop *loop = loops.getLoopFor(instruction.getParent());
    if (loop && getMmaType(instruction))
      mainLoops.insert(loop->getOutermostLoop());
    // `takeResults` erases these.
    if (!isa<ExtractValueInst>(instruction))
      original.push_back(&instruction);
  }
  for (Instruction *instruction : original)
    if (Error error = instrument(*instruction))
      return error;
  return Error::success();
}

Error sim::instrument(Module &module, Sites &sites) {
  for (Function &function : module)
    if (!function.isDeclaration())
      if (Error error = Instrumenter(function, sites).run())
        return error;
  return Error::success();
}
