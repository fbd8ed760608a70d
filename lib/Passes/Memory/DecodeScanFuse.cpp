//===- DecodeScanFuse.cpp - A buffer between loops as one block -----------===//

#include "LoadOrStore.h"
#include "ToScf.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Regions.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

#define GEN_PASS_DEF_DECODESCANFUSEPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

namespace {
///   for i: t[i] = f(i)          for b by B:
///   for i: s = g(s, t[i])  ->     for i in b..b + B: t[i - b] = f(i)
///                                 for i in b..b + B: s = g(s, t[i - b])
struct Plan {
  TypedValue<MemRefType> buffer;
  CountedLoop producer, consumer;
  SmallVector<LoadOrStore> stores, loads;
  /// The threads of a workgroup fill it together, before a barrier.
  bool isShared;
  /// The dimension that both loops index by their counters.
  unsigned dim = 0;
  int64_t block = 0;
};
} // namespace

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

/// The outermost op around all of `own` that holds none of `others`, in a block
/// that holds them all.
static Operation *findStage(ArrayRef<LoadOrStore> own,
                            ArrayRef<LoadOrStore> others) {
  Operation *stage = own.front().op;
  while (!stage->getBlock()->findAncestorOpInBlock(*others.front().op))
    if (stage = stage->getParentOp(); !stage->getBlock())
      return nullptr;
  bool holdsAll = llvm::all_of(
      own, [&](const LoadOrStore &one) { return stage->isAncestor(one.op); });
  return holdsAll ? stage : nullptr;
}

static FailureOr<Plan> matchStages(TypedValue<MemRefType> buffer) {
  SmallVector<LoadOrStore> stores, loads;
  for (Operation *user : buffer.getUsers()) {
    if (isa<memref::DeallocOp>(user))
      continue;
    std::optional<LoadOrStore> access = LoadOrStore::match(user);
    if (!access || !access->isScalar())
      return failure();
    (access->isStore ? stores : loads).push_back(*access);
  }
  if (stores.empty() || loads.empty() ||
      !buffer.getType().getLayout().isIdentity())
    return failure();
  Operation *first = findStage(stores, loads),
            *second = findStage(loads, stores);
  if (!first || !second || first->getBlock() != second->getBlock() ||
      !first->isBeforeInBlock(second))
    return failure();
  auto producer = CountedLoop::match(first),
       consumer = CountedLoop::match(second);
  if (!producer || !consumer)
    return failure();
  bool isShared =
      gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(buffer.getType());
  if (!isShared && !isThreadPrivate(buffer, first))
    return failure();
  return Plan{buffer, *producer, *consumer, stores, loads, isShared};
}

static std::optional<unsigned> findScannedDim(const Plan &plan) {
  for (unsigned dim : llvm::seq<unsigned>(plan.buffer.getType().getRank())) {
    auto follow = [&](ArrayRef<LoadOrStore> accesses, CountedLoop loop) {
      return llvm::all_of(accesses, [&](const LoadOrStore &access) {
        return (*getIndices(access.op))[dim] ==
               LinearIndex::of(loop.getInductionVar());
      });
    };
    if (follow(plan.stores, plan.producer) && follow(plan.loads, plan.consumer))
      return dim;
  }
  return std::nullopt;
}

/// Whether all the threads of a workgroup have the same `bound`.
static bool isUniform(OpFoldResult bound, Operation *loop) {
  if (getConstantIntValue(bound))
    return true;
  auto launch = loop->getParentOfType<gpu::LaunchOp>();
  auto kernel = loop->getParentOfType<gpu::GPUFuncOp>();
  return launch ? !isDefinedInside(cast<Value>(bound), launch)
                : kernel && kernel.isKernel() && isArgument(cast<Value>(bound));
}

/// Whether blocks from zero cut both loops alike, though each thread may start
/// at its own index below the step.
static bool haveSameBlocks(CountedLoop a, CountedLoop b) {
  auto startsInFirstStep = [](CountedLoop loop) {
    OpFoldResult lower = loop.getLowerBound().getSingle();
    Bounds bounds = lower ? LinearIndex::of(lower).getBounds() : Bounds();
    return bounds.min >= 0 && bounds.max < *loop.getConstantStep();
  };
  OpFoldResult upper = a.getUpperBound().getSingle();
  OpFoldResult other = b.getUpperBound().getSingle();
  return startsInFirstStep(a) && startsInFirstStep(b) && upper && other &&
         isEqualConstantIntOrValue(upper, other) && isUniform(upper, a);
}

static bool areInStep(const Plan &plan) {
  Type type = plan.producer.getInductionVar().getType();
  for (CountedLoop loop : {plan.producer, plan.consumer})
    if (loop.isUnsigned() || !loop.getConstantStep() ||
        !llvm::isInt<16>(*loop.getConstantStep()) ||
        loop.getInductionVar().getType() != type)
      return false;
  if (widthOf(type) < 32)
    return false;
  return plan.isShared ? haveSameBlocks(plan.producer, plan.consumer)
                       : plan.producer.hasSameIterations(plan.consumer);
}

/// Whether a load may see what an earlier run of the producer has stored.
static bool mayReadOlderValues(const Plan &plan) {
  if (Value(plan.buffer).getParentBlock() == plan.producer->getBlock())
    return false;
  if (plan.isShared)
    return true;
  return !llvm::all_of(plan.loads, [&](const LoadOrStore &load) {
    return llvm::any_of(plan.stores, [&](const LoadOrStore &store) {
      auto read = *getIndices(load.op), written = *getIndices(store.op);
      read[plan.dim] = written[plan.dim];
      return store.op->getParentOp() == plan.producer && read == written;
    });
  });
}

static bool canInterleave(const Plan &plan) {
  Effects first(plan.producer), second(plan.consumer);
  if (first.isOrdered || second.isOrdered)
    return false;
  for (Effects *effects : {&first, &second})
    llvm::erase_if(effects->accesses, [&](const Access &access) {
      return access.buffer == plan.buffer;
    });
  if ((first.mayTrap && second.writes()) || (second.mayTrap && first.writes()))
    return false;
  for (const Access &a : first.accesses)
    for (const Access &b : second.accesses)
      if ((a.writes() || b.writes()) &&
          (plan.isShared ? mayAlias(a.buffer, b.buffer) : mayOverlap(a, b)))
        return false;
  return true;
}

/// Whether the producer can move down to the consumer.
static bool canSink(const Plan &plan) {
  Operation *consumer = plan.consumer;
  for (Operation *user : plan.producer->getUsers())
    if (Operation *later = consumer->getBlock()->findAncestorOpInBlock(*user);
        later && !consumer->isBeforeInBlock(later))
      return false;
  bool hasBarrier = false;
  for (Operation *op = plan.producer->getNextNode(); op != consumer;
       op = op->getNextNode()) {
    if (plan.isShared && isa<gpu::BarrierOp>(op))
      hasBarrier = true;
    else if (plan.isShared ? !isObservablyFree(op)
                           : mayConflict(plan.producer, op))
      return false;
  }
  return hasBarrier == plan.isShared;
}

/// The size of a block with one row, or 0 if that is not static.
static int64_t getRowBytes(MemRefType type, unsigned dim) {
  SmallVector<int64_t> row(type.getShape());
  row[dim] = std::max<int64_t>(getSizeInBytes(type.getElementType()), 1);
  return ShapedType::isStaticShape(row) ? llvm::product_of(row) : 0;
}

/// A multiple of both steps, or 0 if no block is smaller than the buffer.
static int64_t chooseBlock(const Plan &plan, int64_t rows, int64_t maxBytes) {
  MemRefType type = plan.buffer.getType();
  // A block is added to a counter that may have 32 bits.
  rows = std::min<int64_t>(rows, INT16_MAX);
  if (int64_t rowBytes = getRowBytes(type, plan.dim))
    rows = std::min(rows, maxBytes / rowBytes);
  int64_t extent = type.getDimSize(plan.dim);
  if (ShapedType::isStatic(extent))
    rows = std::min(rows, extent / 2);
  int64_t step = std::lcm(*plan.producer.getConstantStep(),
                          *plan.consumer.getConstantStep());
  int64_t block = std::max<int64_t>(rows / step, 1) * step;
  return ShapedType::isDynamic(extent) || block < extent ? block : 0;
}

static FailureOr<Plan> planFusion(TypedValue<MemRefType> buffer, int64_t rows,
                                  int64_t maxBytes) {
  FailureOr<Plan> plan = matchStages(buffer);
  std::optional<unsigned> dim =
      succeeded(plan) ? findScannedDim(*plan) : std::nullopt;
  if (!dim)
    return failure();
  plan->dim = *dim;
  if (!areInStep(*plan) || mayReadOlderValues(*plan) || !canInterleave(*plan) ||
      !canSink(*plan))
    return failure();
  plan->block = chooseBlock(*plan, rows, maxBytes);
  if (!plan->block)
    return failure();
  return plan;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// Where a stack allocation for `op` is made once, or null if that is not
/// known.
static Block *findFrame(Operation *op) {
  Region *region = op->getParentRegion();
  while (!startsThreads(region->getParentOp()))
    region = region->getParentRegion();
  return isa<FunctionOpInterface, gpu::LaunchOp>(region->getParentOp())
             ? &region->front()
             : nullptr;
}

static void shrinkBuffer(const Plan &plan, int64_t maxBytes) {
  Value buffer = plan.buffer;
  MemRefType whole = plan.buffer.getType();
  SmallVector<int64_t> shape(whole.getShape());
  shape[plan.dim] = plan.block;
  MemRefType type = whole.clone(shape);
  buffer.setType(type);
  Operation *alloc = buffer.getDefiningOp();
  if (!alloc)
    return;
  if (whole.isDynamicDim(plan.dim))
    TypeSwitch<Operation *>(alloc).Case<memref::AllocOp, memref::AllocaOp>(
        [&](auto op) {
          op.getDynamicSizesMutable().erase(whole.getDynamicDimIndex(plan.dim));
        });

  int64_t bytes = getRowBytes(type, plan.dim) * plan.block;
  Block *frame = findFrame(alloc);
  if (plan.isShared || !frame || !bytes || bytes > maxBytes)
    return;
  for (Operation *user : llvm::make_early_inc_range(buffer.getUsers()))
    if (isa<memref::DeallocOp>(user))
      user->erase();
  auto builder = OpBuilder::atBlockBegin(frame);
  buffer.replaceAllUsesWith(
      memref::AllocaOp::create(builder, alloc->getLoc(), type));
  alloc->erase();
}

static void fuse(const Plan &plan, scf::ForOp producer, scf::ForOp consumer) {
  ImplicitLocOpBuilder builder(consumer.getLoc(), consumer);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        builder, builder.getIntegerAttr(consumer.getStep().getType(), value));
  };
  Value block = constant(plan.block), upper = consumer.getUpperBound();
  SmallVector<Value> inits = producer.getInitArgs();
  llvm::append_range(inits, consumer.getInitArgs());
  auto blocks = scf::ForOp::create(
      builder, plan.isShared ? constant(0) : consumer.getLowerBound(), upper,
      block, inits, [](OpBuilder &, Location, Value, ValueRange) {});

  builder.setInsertionPointToStart(blocks.getBody());
  Value start = blocks.getInductionVar(), first = start;
  Value end = arith::MinSIOp::create(
      builder, arith::AddIOp::create(builder, start, block), upper);
  if (!start.getType().isIndex())
    first = arith::IndexCastOp::create(builder, builder.getIndexType(), start);
  SmallVector<Value> yielded;
  for (scf::ForOp loop : {producer, consumer}) {
    size_t at = yielded.size(), count = loop.getNumResults();
    loop->replaceAllUsesWith(blocks.getResults().slice(at, count));
    loop.getInitArgsMutable().assign(
        blocks.getRegionIterArgs().slice(at, count));
    loop.setLowerBound(plan.isShared ? builder.createOrFold<arith::AddIOp>(
                                           start, loop.getLowerBound())
                                     : start);
    loop.setUpperBound(end);
    loop->moveBefore(blocks.getBody(), blocks.getBody()->end());
    llvm::append_range(yielded, loop.getResults());
    // One barrier publishes a block, and the other keeps it until all have
    // read.
    if (plan.isShared)
      gpu::BarrierOp::create(builder);
  }
  scf::YieldOp::create(builder, yielded);

  for (OpOperand &use : plan.buffer.getUses()) {
    Operation *access = use.getOwner();
    if (isa<memref::DeallocOp>(access))
      continue;
    OpOperand &index =
        access->getOpOperand(use.getOperandNumber() + 1 + plan.dim);
    builder.setInsertionPoint(access);
    index.set(arith::SubIOp::create(builder, index.get(), first));
  }
}

namespace {
struct DecodeScanFuse : refold::impl::DecodeScanFusePassBase<DecodeScanFuse> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<TypedValue<MemRefType>> buffers;
    getOperation()->walk([&](Operation *op) {
      SmallVector<Value> own;
      if (isa<memref::AllocOp, memref::AllocaOp>(op))
        own.push_back(op->getResult(0));
      TypeSwitch<Operation *>(op).Case<gpu::LaunchOp, gpu::GPUFuncOp>(
          [&](auto kernel) {
            llvm::append_range(own, kernel.getWorkgroupAttributions());
          });
      for (Value buffer : own)
        buffers.push_back(cast<TypedValue<MemRefType>>(buffer));
    });
    for (TypedValue<MemRefType> buffer : buffers) {
      FailureOr<Plan> plan = planFusion(buffer, block, maxBytes);
      if (failed(plan))
        continue;
      scf::ForOp producer = convertToScf(plan->producer);
      scf::ForOp consumer = convertToScf(plan->consumer);
      if (!producer || !consumer)
        return signalPassFailure();
      fuse(*plan, producer, consumer);
      shrinkBuffer(*plan, maxBytes);
    }
  }
};
} // namespace
