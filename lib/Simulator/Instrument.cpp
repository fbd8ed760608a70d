//===- Instrument.cpp - Calls the simulator from device code --------------===//

#include "HookBuilder.h"
#include "Hooks.h"
#include "Steps.h"
#include "WgmmaCall.h"
#include "refold/Simulator/TensorMap.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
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
  /// Calls a hook with a site and the operands of `call`.
  template <typename Hook>
  Value *forward(Hook hook, const Site &site, CallInst &call) {
    SmallVector<Value *> operands = {addSite(site)};
    append_range(operands, call.args());
    return builder.callHook(hook, operands);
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
  Value *spill(ArrayRef<Value *> words);
  bool replaceCollective(CallInst &call, StringRef name);
  bool replaceBarrier(CallInst &call, StringRef name);
  bool replaceMbarrier(CallInst &call, StringRef name);
  bool replaceCopy(CallInst &call, StringRef name);
  bool replaceTensorCopy(CallInst &call, StringRef name);
  bool replaceWarpgroup(CallInst &call, StringRef name);
  void replaceWgmma(WgmmaCall wgmma);
  bool replaceCall(CallInst &call, StringRef name);
  Error instrument(Instruction &instruction);

  Function &function;
  Sites &sites;
  HookBuilder builder;
  LoopInfo loops;
  SmallPtrSet<Loop *, 4> mainLoops;
  DenseMap<Loop *, Value *> iterations;
  Value *scratch = nullptr;
};
} // namespace

Constant *Instrumenter::addSite(Site site) {
  Loop *loop = loops.getLoopFor(builder.GetInsertBlock());
  site.inMainLoop = loop && mainLoops.contains(loop->getOutermostLoop());
  return builder.getAddress(sites.add(site));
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
  Value *address = builder.callHook(
      Hooks::access, {site, getIteration(), pointer,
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
    return builder.callHook(hook);
  if (name == "laneid")
    return builder.CreateAnd(builder.callHook(Hooks::getThread), warpSize - 1);
  return StringSwitch<Value *>(name)
      .Cases({"tid.y", "tid.z", "ctaid.y", "ctaid.z"}, builder.getInt32(0))
      .Cases({"ntid.y", "ntid.z", "nctaid.y", "nctaid.z"}, builder.getInt32(1))
      .Case("warpsize", builder.getInt32(warpSize))
      .Default(nullptr);
}

/// Replaces the result of a collective with the words at `address`.
void Instrumenter::takeResults(CallInst &call, Value *address) {
  SmallVector<Value *> results;
  for (auto [index, type] : enumerate(getResultTypes(call)))
    results.push_back(builder.CreateLoad(
        type,
        builder.CreateConstGEP1_64(builder.getInt32Ty(), address, index)));
  builder.replaceResults(call, results);
}

/// Stores 32-bit values one after another for a hook, and returns the address.
Value *Instrumenter::spill(ArrayRef<Value *> words) {
  constexpr unsigned mostAccumulators = 128;
  if (!scratch)
    scratch = builder.allocateWords(mostAccumulators);
  for (auto [index, word] : enumerate(words))
    builder.CreateStore(
        word, builder.CreateConstGEP1_64(builder.getInt32Ty(), scratch, index));
  return scratch;
}

/// `name` goes on from the "x" of "x4.trans".
static Site getMatrixSite(Site::Kind kind, StringRef name) {
  return {.kind = kind,
          .width = maxAccessBytes,
          .alignment = maxAccessBytes,
          .matrices = unsigned(name.front() - '0'),
          .transposed = name.contains("trans")};
}

bool Instrumenter::replaceCollective(CallInst &call, StringRef name) {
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
  } else if (name == "elect.sync") {
    takeResults(call, forward(Hooks::elect, {Site::Elect}, call));
  } else if (name.consume_front("ldmatrix.sync.aligned.m8n8.x")) {
    takeResults(call, forward(Hooks::loadMatrices,
                              getMatrixSite(Site::LoadMatrix, name), call));
  } else if (name.consume_front("stmatrix.sync.aligned.m8n8.x")) {
    SmallVector<Value *> operands = {
        addSite(getMatrixSite(Site::StoreMatrix, name))};
    append_range(operands, call.args());
    operands.resize(6, builder.getInt32(0));
    builder.callHook(Hooks::storeMatrices, operands);
  } else {
    return false;
  }
  return true;
}

bool Instrumenter::replaceBarrier(CallInst &call, StringRef name) {
  if (name == "bar.warp.sync")
    return forward(Hooks::warpBarrier, {Site::WarpBarrier}, call);
  if (name.starts_with("barrier.cta.arrive."))
    return forward(Hooks::barrier, {Site::BarrierArrival}, call);
  if (!name.consume_front("barrier.cta.sync."))
    return false;
  if (name.ends_with("count"))
    return forward(Hooks::barrier, {Site::Barrier}, call);
  Value *wholeWarps = builder.CreateAnd(
      builder.CreateAdd(builder.callHook(Hooks::getNumThreads),
                        builder.getInt32(warpSize - 1)),
      ~(warpSize - 1));
  return builder.callHook(
      Hooks::barrier,
      {addSite({.kind = Site::Barrier, .isUniform = name == "aligned.all"}),
       call.getArgOperand(0), wholeWarps});
}

constexpr Site mbarrierSite = {.kind = Site::Mbarrier, .alignment = 8};

/// `name` goes on from "mbarrier.". A block is a cluster of its own, so the
/// scope makes no difference.
bool Instrumenter::replaceMbarrier(CallInst &call, StringRef name) {
  name.consume_back(".shared");
  name = name.split(".scope.").first;
  if (name == "init")
    return forward(Hooks::initMbarrier, mbarrierSite, call);
  if (name == "inval")
    return forward(Hooks::invalidateMbarrier, mbarrierSite, call);
  if (name == "try.wait.parity" || name == "try.wait.parity.tl") {
    call.replaceAllUsesWith(builder.getTrue());
    return builder.callHook(Hooks::waitForMbarrier,
                            {addSite({Site::MbarrierWait}),
                             call.getArgOperand(0), call.getArgOperand(1)});
  }
  if (!is_contained({"arrive", "arrive.expect.tx", "expect.tx"}, name))
    return false;

  Value *arrivals = builder.getInt32(name != "expect.tx");
  Value *bytes = builder.getInt32(0);
  if (call.arg_size() == 2)
    (name == "arrive" ? arrivals : bytes) = call.getArgOperand(1);
  // Only the waits without a parity, which are refused, read the state.
  if (!call.use_empty())
    call.replaceAllUsesWith(Constant::getNullValue(call.getType()));
  return builder.callHook(
      Hooks::updateMbarrier,
      {addSite(mbarrierSite), call.getArgOperand(0), arrivals, bytes});
}

/// `name` goes on from "cp.async.".
bool Instrumenter::replaceCopy(CallInst &call, StringRef name) {
  if (unsigned width = 0; (name.consume_front("ca.shared.global.") ||
                           name.consume_front("cg.shared.global.")) &&
                          !name.consumeInteger(10, width))
    return builder.callHook(
        Hooks::startCopy,
        {addSite({.kind = Site::Copy, .width = width, .alignment = width}),
         getIteration(), call.getArgOperand(0), call.getArgOperand(1),
         name == ".s" ? call.getArgOperand(2) : builder.getInt32(width)});
  if (name == "commit.group")
    return builder.callHook(Hooks::commitCopies);
  if (name == "wait.group")
    return forward(Hooks::waitForCopies, {Site::CopyWait}, call);
  if (name == "wait.all") {
    builder.callHook(Hooks::commitCopies);
    return builder.callHook(Hooks::waitForCopies,
                            {addSite({Site::CopyWait}), builder.getInt32(0)});
  }
  // Without `noinc`, it adds the arrival that it makes to those expected.
  if (name.starts_with("mbarrier.arrive"))
    return builder.callHook(Hooks::signalCopies,
                            {addSite(mbarrierSite), call.getArgOperand(0),
                             builder.getInt32(name.contains("noinc"))});
  if (name == "bulk.commit.group")
    return builder.callHook(Hooks::commitTensorStores);
  if (name.consume_front("bulk.wait.group"))
    return builder.callHook(Hooks::waitForTensorStores,
                            {addSite({Site::BulkWait}), call.getArgOperand(0),
                             builder.getInt32(name == ".read")});
  return name.consume_front("bulk.tensor.") && replaceTensorCopy(call, name);
}

/// The operands are the tile, a load's mbarrier, the map and the corner.
bool Instrumenter::replaceTensorCopy(CallInst &call, StringRef name) {
  bool stores = name.consume_front("s2g.tile.");
  bool toCluster = name.consume_front("g2s.tile.");
  unsigned rank;
  if (!(stores || toCluster || name.consume_front("g2s.cta.tile.")) ||
      name.consumeInteger(10, rank))
    return false;
  SmallVector<Value *> given(call.args());
  if (toCluster && !cast<Constant>(given[rank + 5])->isNullValue())
    return false; // It multicasts.

  unsigned map = stores ? 1 : 2;
  SmallVector<Value *> operands = {
      addSite({.kind = Site::TensorCopy, .alignment = maxAccessBytes}),
      given[0], given[map], builder.getInt32(rank),
      spill(ArrayRef(given).slice(map + 1, rank))};
  if (stores)
    return builder.callHook(Hooks::storeTensor, operands);
  operands.push_back(given[1]);
  return builder.callHook(Hooks::loadTensor, operands);
}

bool Instrumenter::replaceWarpgroup(CallInst &call, StringRef name) {
  auto kind = StringSwitch<std::optional<Site::Kind>>(name)
                  .StartsWith("wgmma.fence.", Site::WgmmaFence)
                  .StartsWith("wgmma.commit_group.", Site::WgmmaCommit)
                  .StartsWith("wgmma.wait_group.", Site::WgmmaWait)
                  .StartsWith("setmaxnreg.inc.", Site::GrowRegisters)
                  .StartsWith("setmaxnreg.dec.", Site::ShrinkRegisters)
                  .Default(std::nullopt);
  return kind && builder.callHook(Hooks::joinWarpgroup,
                                  {addSite({*kind}),
                                   call.arg_empty() ? builder.getInt32(0)
                                                    : call.getArgOperand(0)});
}

void Instrumenter::replaceWgmma(WgmmaCall wgmma) {
  Value *d = spill(SmallVector<Value *>(wgmma.getAccumulators()));
  SmallVector<Value *> operands = {addSite(wgmma.getSite()), d};
  append_range(operands, wgmma.getInputs());
  builder.callHook(Hooks::wgmma, operands);
  takeResults(*wgmma.call, d);
  wgmma.call->eraseFromParent();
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
  if (name.consume_front("cp.async."))
    return replaceCopy(call, name);
  if (name.consume_front("mbarrier."))
    return replaceMbarrier(call, name);
  if (name == "fence.proxy.async" ||
      name.starts_with("fence.proxy.async.shared"))
    return forward(Hooks::fenceProxy, {Site::ProxyFence}, call);
  // The first is only a hint, and the second is for other blocks of a cluster.
  if (name.starts_with("prefetch.tensormap") ||
      name.starts_with("fence.mbarrier_init"))
    return true;
  return replaceCollective(call, name) || replaceBarrier(call, name) ||
         replaceWarpgroup(call, name);
}

/// A tensor map must not be copied to the thread's local memory, as NVPTX does
/// with a parameter whose address is taken and that is no grid constant.
static Error checkTensorMaps(const IntrinsicInst &call) {
  if (!call.getCalledFunction()->getName().contains("bulk.tensor"))
    return Error::success();
  for (const Value *operand : call.args()) {
    const Value *object = getUnderlyingObject(operand);
    const auto *parameter = dyn_cast<Argument>(object);
    if (isa<AllocaInst>(object) ||
        (parameter && parameter->hasByValAttr() &&
         !(parameter->hasAttribute("nvvm.grid_constant") &&
           parameter->getParamAlign().valueOrOne() >= tensorMapAlignment)))
      return complain("a tensor map must be in global memory, or be a grid "
                      "constant with an alignment of {0}",
                      tensorMapAlignment);
  }
  return Error::success();
}

static bool isAssertionFailure(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledOperand()->getName() == "__assertfail" &&
         call->arg_size() >= 3;
}

Error Instrumenter::instrument(Instruction &instruction) {
  builder.SetInsertPoint(&instruction);
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (instruction.isAtomic())
    return complain("atomics and fences are not supported");

  if (isa_and_present<AllocaInst>(getLoadStorePointerOperand(&instruction)))
    return Error::success();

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
    builder.callHook(Hooks::trap);
  } else if (isAssertionFailure(instruction)) {
    builder.callHook(Hooks::failAssertion,
                     {instruction.getOperand(0), instruction.getOperand(1),
                      instruction.getOperand(2)});
    instruction.eraseFromParent();
  } else if (std::optional<WgmmaCall> wgmma = WgmmaCall::match(&instruction)) {
    replaceWgmma(*wgmma);
  } else if (call) {
    if (Error error = checkTensorMaps(*call))
      return error;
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
    if (loop && (getMmaType(instruction) || WgmmaCall::match(&instruction)))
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
