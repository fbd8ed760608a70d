//===- SpecializeWarps.cpp - refold-gpu-specialize-warps ------------------===//
//
// A task gets one more group of warps, which only fetches. One of its threads
// runs the task's loops with nothing in them but the tensor copies. Each tile
// becomes a ring of slots, and each slot has two mbarriers:
//
//   the fetcher, for block t             the workers, for block t
//     wait until slot t mod n is free      wait until slot t mod n is full
//     start the copies that fill it        read it, and then free it
//
// So the workers need no barrier among themselves, and their groups may drift
// apart. An mbarrier counts its rounds modulo 2, and a wait names the round.
//
//===----------------------------------------------------------------------===//

#include "Model.h"
#include "Parameters.h"
#include "Slots.h"
#include "TensorCopy.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Cost.h"

#define GEN_PASS_DEF_GPUSPECIALIZEWARPSPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

constexpr int64_t groupThreads = 1 << groupBits;

namespace {
/// Fetches whose tiles are first needed by the same op, and last by the same.
struct Channel {
  SmallVector<StageOp, 2> fetches;
  Operation *firstReader, *lastReader;
  /// What one block's copies bring, and what its tiles take.
  int64_t bytes = 0, tileBytes = 0;
  bool isReadByThreads = false;
  int64_t slots = 1;
  /// The number of its first mbarrier. Those for "full" come before those for
  /// "free".
  int64_t barriers = 0;
  SmallVector<Value, 2> rings;
};

/// Where a role is in a ring.
struct Turn {
  Value slot, round;
};

class Specializer {
public:
  Specializer(LoopOp kernel, const Model &machine)
      : kernel(kernel), machine(machine), units(*machine.getAsyncUnits()),
        builder(kernel.getLoc(), kernel) {}

  void run() {
    if (!findChannels() || !chooseSlots() || !hasRoomForMaps())
      return;
    Block &body = *kernel.getBody();
    Operation *firstWork = &body.front();
    builder.setInsertionPoint(firstWork);
    createMemory();
    Value warp = createWarpStart(builder, createThreadId(builder));
    auto roles = scf::IfOp::create(
        builder, compare(arith::CmpIPredicate::uge, warp, workers),
        /*withElseRegion=*/true);
    Block &work = *roles.elseBlock();
    work.getOperations().splice(work.begin(), body.getOperations(),
                                firstWork->getIterator(),
                                body.getTerminator()->getIterator());

    builder.setInsertionPoint(roles.thenYield());
    NVVM::SetMaxRegisterOp::create(builder, units.fetchRegisters,
                                   NVVM::SetMaxRegisterAction::decrease);
    createIf(builder, compare(arith::CmpIPredicate::eq, warp, workers), [&] {
      createIf(builder,
               NVVM::ElectSyncOp::create(builder, builder.getI1Type(), Value()),
               [&] { createFetcher(work); });
    });
    builder.setInsertionPointToStart(&work);
    NVVM::SetMaxRegisterOp::create(builder, countWorkerRegisters(),
                                   NVVM::SetMaxRegisterAction::increase);
    createWorkers();
  }

private:
  //===--------------------------------------------------------------------===//
  // Planning
  //===--------------------------------------------------------------------===//

  /// Whether the fetcher can have `value` without the workers.
  bool isKnown(Value value) const {
    return kernel->getRegion(0).isAncestor(value.getParentRegion())
               ? known.contains(value)
               : isSteady(kernel, value);
  }
  bool knowsOperands(Operation *op) const {
    return llvm::all_of(op->getOperands(),
                        [&](Value operand) { return isKnown(operand); });
  }

  /// The op before which the fetcher can make the fetch `op`, or null. One
  /// under a branch on the workers' data is made whether or not that is taken.
  Operation *findPlace(StageOp op) const {
    Operation *place = op;
    bool onlyBranches = true;
    for (Operation *around = op->getParentOp(); around != kernel;
         around = around->getParentOp()) {
      onlyBranches &= isa<scf::IfOp>(around);
      if (isa<LoopOp, scf::IfOp>(around) && knowsOperands(around))
        continue;
      if (!onlyBranches)
        return nullptr;
      place = around;
    }
    return place;
  }

  /// Returns whether there is one.
  bool findChannels() {
    KernelUses uses(kernel);
    // With a buffer in global memory, a block runs task after task.
    if (llvm::any_of(uses.allocs, [](memref::AllocOp alloc) {
          return spaceOf(alloc) == Space::Global;
        }))
      return false;
    SmallVector<StageOp> stages;
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto stage = dyn_cast<StageOp>(op)) {
        stages.push_back(stage);
        return WalkResult::skip();
      }
      if (auto loop = dyn_cast<LoopOp>(op); loop && knowsOperands(op))
        known.insert_range(loop.getBody()->getArguments());
      else if (isScalarOp(op) && knowsOperands(op))
        known.insert(op->getResult(0));
      return WalkResult::advance();
    });
    for (StageOp op : stages)
      addFetch(op, uses);
    spareBytes = uses.spareSharedBytes();
    return !channels.empty() && workers <= 2 * groupThreads;
  }

  void addFetch(StageOp op, const KernelUses &uses) {
    memref::AllocOp tile = findFetchedTile(op, uses);
    std::optional<TensorCopy> copy = TensorCopy::match(op, uses);
    Operation *place = findPlace(op);
    if (!tile || !copy || !place || tile->getBlock() != op->getBlock())
      return;
    llvm::SetVector<Value> inputs = inputsOf(op);
    inputs.remove(tile);
    inputs.insert_range(tile.getDynamicSizes());
    if (!llvm::all_of(inputs, [&](Value input) { return isKnown(input); }) ||
        llvm::any_of(tile->getUsers(), [&](Operation *user) {
          return op->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(
              op);
        }))
      return;
    if (place != op)
      hoist(op, place);

    SmallVector<Operation *> readers;
    for (Operation *user : tile->getUsers())
      if (user != op)
        readers.push_back(op->getBlock()->findAncestorOpInBlock(*user));
    auto [first, last] =
        std::ranges::minmax(readers, std::mem_fn(&Operation::isBeforeInBlock));
    Channel *channel = llvm::find_if(channels, [&](const Channel &other) {
      return other.firstReader == first && other.lastReader == last;
    });
    if (channel == channels.end())
      channel = &channels.emplace_back(Channel{{}, first, last});
    channel->fetches.push_back(op);
    channel->isReadByThreads |= uses.isReadByThreads(tile);
    channel->bytes += copy->getBytes();
    channel->tileBytes += *uses.sharedBytesOf(tile);
    workers = 1 << op.getScheduleAttr().getThreads().size();
  }

  /// Moves `op` before `place`, with its tile and the scalars that they need.
  static void hoist(Operation *op, Operation *place) {
    for (Value input : inputsOf(op))
      if (Operation *source = input.getDefiningOp();
          source && place->isAncestor(source))
        hoist(source, place);
    op->moveBefore(place);
  }

  /// A tensor map has to be among the launch's own parameters.
  bool hasRoomForMaps() {
    SmallVector<Type> types;
    for (Value input : inputsOf(kernel)) {
      auto buffer = dyn_cast<MemRefType>(input.getType());
      types.append(buffer ? 3 + (2 * buffer.getRank()) : 1,
                   builder.getI64Type());
    }
    for (const Channel &channel : channels)
      types.append(channel.fetches.size(), tensorMapType(builder.getContext()));
    // The launch adds a few, such as the counts of its tasks.
    types.append(8 * kernel.getRank(), builder.getI64Type());
    return !ParameterBlock::layOut(types);
  }

  /// A core has room for two tasks with one group of workers, or else for one.
  int64_t countResidentTasks() const { return workers == groupThreads ? 2 : 1; }

  /// The workers get the registers that the fetcher's group gives up.
  int64_t countWorkerRegisters() const {
    constexpr int64_t unit = 8;
    int64_t threads = workers + groupThreads;
    int64_t atLaunch = llvm::alignDown(
        units.coreRegisters / countResidentTasks() / threads, unit);
    return llvm::alignDown(
        ((atLaunch * threads) - (units.fetchRegisters * groupThreads)) /
            workers,
        unit);
  }

  bool repeats(const Channel &channel) const {
    return channel.firstReader->getParentOfType<LoopOp>() != kernel;
  }

  /// All rings grow together. Returns false if the mbarriers have no room.
  bool chooseSlots() {
    // The driver keeps as much for each task as these take at most.
    constexpr int64_t barrierBytes = 1024;
    int64_t spare = spareBytes - barrierBytes, moving = 0;
    for (const Channel &channel : channels)
      moving += repeats(channel) ? channel.tileBytes : 0;
    // A third slot must not cost the core a second task.
    int64_t forOthers = (machine.memory[Chip::L1].bytes + barrierBytes) *
                        (countResidentTasks() - 1) / countResidentTasks();
    int64_t slots = moving <= spare ? 2 : 1;
    while (slots < units.slots && slots * moving <= spare - forOthers)
      ++slots;
    for (Channel &channel : channels) {
      channel.slots = repeats(channel) ? slots : 1;
      channel.barriers =
          std::exchange(numBarriers, numBarriers + (2 * channel.slots));
    }
    return spare >= 0 && numBarriers * int64_t(sizeof(int64_t)) <= barrierBytes;
  }

  //===--------------------------------------------------------------------===//
  // Building
  //===--------------------------------------------------------------------===//

  Value compare(arith::CmpIPredicate predicate, Value left, int64_t right) {
    return arith::CmpIOp::create(builder, predicate, left,
                                 createInt(builder, right));
  }

  Value barrierOf(const Channel &channel, Value slot, bool isFree) {
    return createSharedPointer(
        builder, barriers,
        builder.createOrFold<arith::AddIOp>(
            slot,
            createIndexConstant(builder, channel.barriers +
                                             (isFree ? channel.slots : 0))));
  }

  void createMemory() {
    barriers = memref::AllocOp::create(
        builder, MemRefType::get(numBarriers, builder.getI64Type()));
    moveTo(Space::Shared, barriers);
    for (Channel &channel : channels) {
      for (StageOp op : channel.fetches)
        channel.rings.push_back(
            createSlots(builder, tileOf(op), channel.slots));
      Value &counter = counters[channel.firstReader->getBlock()];
      if (counter || !repeats(channel))
        continue;
      counter = memref::AllocaOp::create(
          builder, MemRefType::get({}, builder.getI32Type()));
      memref::StoreOp::create(builder, createInt(builder, 0), counter);
    }

    Value isFirst =
        compare(arith::CmpIPredicate::eq, createThreadId(builder), 0);
    createIf(builder, isFirst, [&] {
      for (const Channel &channel : channels)
        for (int64_t slot : llvm::seq(channel.slots))
          for (bool isFree : {false, true})
            if (!isFree || repeats(channel))
              NVVM::MBarrierInitOp::create(
                  builder,
                  barrierOf(channel, createIndexConstant(builder, slot),
                            isFree),
                  createInt(builder, isFree ? workers >> laneBits : 1),
                  Value());
      NVVM::FenceMbarrierInitOp::create(builder);
    });
    gpu::BarrierOp::create(builder);
  }

  /// Counts one more pass through the block of `channel`.
  Turn takeTurn(const Channel &channel) {
    Value count = createInt(builder, 0), one = createInt(builder, 1);
    if (Value counter = counters.lookup(channel.firstReader->getBlock())) {
      count = memref::LoadOp::create(builder, counter);
      memref::StoreOp::create(
          builder, arith::AddIOp::create(builder, count, one), counter);
    }
    Value slots = createInt(builder, channel.slots);
    return {builder.createOrFold<arith::IndexCastUIOp>(
                builder.getIndexType(),
                builder.createOrFold<arith::RemUIOp>(count, slots)),
            builder.createOrFold<arith::AndIOp>(
                builder.createOrFold<arith::DivUIOp>(count, slots), one)};
  }

  void wait(Value barrier, Value round) {
    // The wait tries again after so many nanoseconds.
    constexpr int64_t patience = 10'000'000;
    NVVM::MBarrierTryWaitParityOp::create(builder, barrier, round,
                                          createInt(builder, patience));
  }

  /// Copies the scalars, loops and branches of `block` that lead to fetches.
  void createFetcher(Block &block) {
    std::optional<Turn> turn;
    for (Operation &op : block) {
      if (op.getNumResults() == 1 && known.contains(op.getResult(0)))
        builder.clone(op, mapping);
      for (const Channel &channel : channels)
        if (channel.fetches.back() == &op)
          fetch(channel, *(turn = turn ? turn : takeTurn(channel)));
      if (llvm::none_of(channels, [&](const Channel &channel) {
            return op.isProperAncestor(channel.fetches.back());
          }))
        continue;
      Operation *copy = builder.cloneWithoutRegions(op, mapping);
      OpBuilder::InsertionGuard guard(builder);
      for (auto [from, to] : llvm::zip(op.getRegions(), copy->getRegions()))
        for (Block &inner : from) {
          Block *body = builder.createBlock(&to);
          for (Value index : inner.getArguments())
            mapping.map(index, body->addArgument(index.getType(), op.getLoc()));
          builder.setInsertionPoint(builder.clone(*inner.getTerminator()));
          createFetcher(inner);
        }
    }
  }

  void fetch(const Channel &channel, Turn turn) {
    // A new mbarrier counts as having ended the round before its first.
    if (repeats(channel))
      wait(barrierOf(channel, turn.slot, /*isFree=*/true),
           arith::XOrIOp::create(builder, turn.round, createInt(builder, 1)));
    NVVM::MBarrierArriveExpectTxOp::create(
        builder, Type(), barrierOf(channel, turn.slot, /*isFree=*/false),
        createInt(builder, channel.bytes), NVVM::MemScopeKind::CTA,
        /*relaxed=*/false, /*predicate=*/Value());
    for (auto [op, ring] : llvm::zip(channel.fetches, channel.rings)) {
      IRMapping own = mapping;
      fetchIntoSlot(builder, cast<StageOp>(builder.clone(*op, own)), ring,
                    turn.slot);
    }
  }

  void createWorkers() {
    DenseMap<Block *, Turn> turns;
    for (const Channel &channel : channels) {
      Block *block = channel.firstReader->getBlock();
      if (!turns.contains(block)) {
        builder.setInsertionPointToStart(block);
        turns[block] = takeTurn(channel);
      }
      Turn turn = turns[block];
      builder.setInsertionPoint(channel.firstReader);
      wait(barrierOf(channel, turn.slot, /*isFree=*/false), turn.round);
      if (!repeats(channel))
        continue;
      builder.setInsertionPointAfter(channel.lastReader);
      // One lane speaks for its warp. A wait has seen `wgmma` finish reading.
      if (channel.isReadByThreads) {
        createUnitFence(builder);
        NVVM::SyncWarpOp::create(builder, createInt(builder, -1));
      }
      createIf(builder,
               NVVM::ElectSyncOp::create(builder, builder.getI1Type(), Value()),
               [&] {
                 NVVM::MBarrierArriveOp::create(
                     builder, Type(),
                     barrierOf(channel, turn.slot, /*isFree=*/true), Value());
               });
    }
    // This replaces the readers, so it comes last.
    for (const Channel &channel : channels)
      for (auto [op, ring] : llvm::zip(channel.fetches, channel.rings)) {
        memref::AllocOp tile = tileOf(op);
        Value slot = turns[op->getBlock()].slot;
        op->erase();
        readFromSlot(tile, ring, slot);
      }
  }

  LoopOp kernel;
  const Model &machine;
  const AsyncUnits &units;
  ImplicitLocOpBuilder builder;

  DenseSet<Value> known;
  SmallVector<Channel, 4> channels;
  int64_t workers = 0, spareBytes = 0, numBarriers = 0;

  memref::AllocOp barriers;
  /// Each thread counts its passes through each block with a fetch.
  DenseMap<Block *, Value> counters;
  IRMapping mapping;
};

struct GpuSpecializeWarps
    : refold::impl::GpuSpecializeWarpsPassBase<GpuSpecializeWarps> {
  void runOnOperation() override {
    Model machine(TargetAttr::lookUp(getOperation()));
    if (!machine.getAsyncUnits())
      return;
    for (LoopOp kernel : findKernels(getOperation())) {
      if (failed(checkScheduled(kernel)))
        return signalPassFailure();
      Specializer(kernel, machine).run();
    }
  }
};
} // namespace
