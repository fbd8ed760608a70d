//===- MemoryPlan.cpp - Placing buffers ahead of a run --------------------===//

#include "refold/Target/Common/MemoryPlan.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace refold;

constexpr int64_t alignment = 64;
constexpr int64_t tooManyBytes = int64_t{1} << 48;

LogicalResult Prologue::hoist(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return success(value.getParentBlock() == end->getBlock());
  if (op->getBlock() == end->getBlock() && op->isBeforeInBlock(end))
    return success();
  // Arguments are never written, so one of their elements is a scalar too.
  auto load = dyn_cast<memref::LoadOp>(op);
  bool movable = load ? load.getMemRefType().hasStaticShape() &&
                            llvm::all_of(load.getIndices(),
                                         [](Value i) {
                                           return matchPattern(i, m_Constant());
                                         })
                      : isMemoryEffectFree(op) && op->getNumRegions() == 0;
  if (!movable || refused.contains(op) ||
      llvm::any_of(op->getOperands(),
                   [&](Value v) { return failed(hoist(v)); })) {
    refused.insert(op);
    return failure();
  }
  op->moveBefore(end);
  return success();
}

memref::AllocOp refold::findResultBuffer(Value result) {
  while (isa_and_nonnull<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp>(result.getDefiningOp()))
    result = result.getDefiningOp()->getOperand(0);
  auto alloc = result.getDefiningOp<memref::AllocOp>();
  return alloc && alloc.getType().getLayout().isIdentity() ? alloc : nullptr;
}

namespace {
struct Placement {
  memref::AllocOp alloc;
  Value offset;
  /// In a parallel loop, how far apart the copies of two threads lie.
  Value stride;
};

struct Arena {
  Value bytes;
  SmallVector<Placement> buffers;
};

/// Memory that is needed from one op of a block to another.
struct Request {
  Arena memory;
  Operation *first, *last;
};

struct Slot {
  Value bytes;
  SmallVector<const Request *> requests;
};
} // namespace

static int64_t getStaticBytes(memref::AllocOp alloc) {
  uint64_t bytes =
      DataLayout::closest(alloc).getTypeSize(alloc.getType().getElementType());
  for (int64_t extent : alloc.getType().getShape())
    if (ShapedType::isStatic(extent))
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, extent);
  return std::min<uint64_t>(bytes, tooManyBytes);
}

Value refold::isAddressable(ImplicitLocOpBuilder &builder,
                            memref::AllocOp alloc) {
  // In f64 the product cannot wrap.
  auto constant = [&](double n) -> Value {
    return arith::ConstantOp::create(builder, builder.getF64FloatAttr(n));
  };
  Value bytes = constant(getStaticBytes(alloc));
  for (Value extent : alloc.getDynamicSizes())
    bytes = arith::MulFOp::create(
        builder, bytes,
        arith::UIToFPOp::create(
            builder, builder.getF64Type(),
            arith::IndexCastOp::create(builder, builder.getI64Type(), extent)));
  return builder.createOrFold<arith::CmpFOp>(arith::CmpFPredicate::OLT, bytes,
                                             constant(tooManyBytes));
}

/// A size that would wrap becomes one that no caller can provide.
static Value createSize(ImplicitLocOpBuilder &builder, memref::AllocOp alloc) {
  auto constant = [&](int64_t n) {
    return arith::ConstantIndexOp::create(builder, n);
  };
  Value bytes = constant(getStaticBytes(alloc));
  for (Value extent : alloc.getDynamicSizes())
    bytes = builder.createOrFold<arith::MulIOp>(bytes, extent);
  if (!alloc.getDynamicSizes().empty())
    bytes = arith::SelectOp::create(builder, isAddressable(builder, alloc),
                                    bytes, constant(tooManyBytes));
  bytes = builder.createOrFold<arith::AddIOp>(bytes, constant(alignment - 1));
  return builder.createOrFold<arith::AndIOp>(bytes, constant(-alignment));
}

/// The last op of its own block that may use `alloc`. Null if another block
/// does, or if it is made in a region and yielded.
static Operation *findLastUse(memref::AllocOp alloc,
                              const BufferViewFlowAnalysis &flow) {
  // The analysis does not follow the cast through which i1 is seen as bytes.
  auto aliases = llvm::to_vector(flow.resolve(alloc));
  for (Value alias : flow.resolve(alloc))
    for (Operation *user : alias.getUsers())
      if (isa<UnrealizedConversionCastOp>(user))
        llvm::append_range(aliases, flow.resolve(user->getResult(0)));

  Operation *last = alloc;
  bool isNested = !isa<FunctionOpInterface>(alloc->getParentOp());
  for (Value alias : aliases)
    for (Operation *user : alias.getUsers()) {
      Operation *top = alloc->getBlock()->findAncestorOpInBlock(*user);
      if (!top || (isNested && user->hasTrait<OpTrait::IsTerminator>()))
        return nullptr;
      last = last->isBeforeInBlock(top) ? top : last;
    }
  return last;
}

/// Gives each request, in their order, the free slot that is nearest its size.
static Arena overlay(ImplicitLocOpBuilder &builder,
                     ArrayRef<Request> requests) {
  SmallVector<Slot> slots;
  for (const Request &request : requests) {
    auto misfit = [&](const Slot &slot) {
      return std::pair(
          !slot.requests.back()->last->isBeforeInBlock(request.first),
          std::abs(getConstantIntValue(slot.bytes).value_or(0) -
                   getConstantIntValue(request.memory.bytes).value_or(0)));
    };
    Slot *slot = llvm::min_element(slots, [&](const Slot &a, const Slot &b) {
      return misfit(a) < misfit(b);
    });
    if (slot == slots.end() || misfit(*slot).first)
      slot = &slots.emplace_back(Slot{request.memory.bytes});
    slot->bytes =
        builder.createOrFold<arith::MaxSIOp>(slot->bytes, request.memory.bytes);
    slot->requests.push_back(&request);
  }

  Arena all{arith::ConstantIndexOp::create(builder, 0)};
  for (const Slot &slot : slots) {
    for (const Request *request : slot.requests)
      for (auto [alloc, offset, stride] : request->memory.buffers)
        all.buffers.push_back(
            {alloc, builder.createOrFold<arith::AddIOp>(all.bytes, offset),
             stride});
    all.bytes = builder.createOrFold<arith::AddIOp>(all.bytes, slot.bytes);
  }
  return all;
}

/// A copy of a task's memory for each thread.
static Arena repeat(ImplicitLocOpBuilder &builder, Arena task, Value threads) {
  for (Placement &buffer : task.buffers) {
    assert(!buffer.stride && "parallel loops do not nest");
    buffer.stride = task.bytes;
  }
  task.bytes = builder.createOrFold<arith::MulIOp>(task.bytes, threads);
  return task;
}

/// Places the buffers of `block` and of the blocks within it. Each of those is
/// planned by itself, so a task's buffers share places too, and stay in cache.
static Arena planBlock(ImplicitLocOpBuilder &builder, Block &block,
                       Prologue &prologue, const BufferViewFlowAnalysis &flow,
                       Value threads) {
  SmallVector<Request> requests;
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &inner : region) {
        Arena memory = planBlock(builder, inner, prologue, flow, threads);
        if (!memory.buffers.empty())
          requests.push_back(
              {isa<LoopOp>(op) ? repeat(builder, memory, threads) : memory, &op,
               &op});
      }
    auto alloc = dyn_cast<memref::AllocOp>(op);
    Operation *last = alloc ? findLastUse(alloc, flow) : nullptr;
    if (!last || !alloc.getType().getLayout().isIdentity() ||
        llvm::any_of(alloc.getDynamicSizes(), [&](Value extent) {
          return failed(prologue.hoist(extent));
        }))
      continue;
    Placement place{alloc, arith::ConstantIndexOp::create(builder, 0)};
    requests.push_back({{createSize(builder, alloc), {place}}, alloc, last});
  }
  return requests.empty() ? Arena() : overlay(builder, requests);
}

Value refold::planMemory(Prologue &prologue, Value scratch, Value threads,
                         function_ref<Value(LoopOp)> threadIn) {
  ImplicitLocOpBuilder builder(prologue.end->getLoc(), prologue.end);
  Block &entry = *prologue.end->getBlock();
  BufferViewFlowAnalysis flow(entry.getParentOp());
  Arena all = planBlock(builder, entry, prologue, flow, threads);
  for (auto [alloc, offset, stride] : all.buffers) {
    ImplicitLocOpBuilder here(alloc.getLoc(), alloc);
    if (stride)
      offset = arith::AddIOp::create(
          here, offset,
          arith::MulIOp::create(here, stride,
                                threadIn(alloc->getParentOfType<LoopOp>())));
    alloc.replaceAllUsesWith(memref::ViewOp::create(here, alloc.getType(),
                                                    scratch, offset,
                                                    alloc.getDynamicSizes())
                                 .getResult());
    alloc.erase();
  }
  return all.bytes ? all.bytes : arith::ConstantIndexOp::create(builder, 0);
}
