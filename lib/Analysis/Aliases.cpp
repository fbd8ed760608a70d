//===- Aliases.cpp - Alias analysis of buffers and accesses ---------------===//

#include "refold/Analysis/Aliases.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Footprint.h"
#include "refold/Analysis/Regions.h"
#include "refold/Dialect/Refold/RefoldOps.h"

using namespace refold;

//===----------------------------------------------------------------------===//
// How buffers flow
//===----------------------------------------------------------------------===//

/// The operands that `buffer` is a view of, or a choice between. Empty if it is
/// an origin.
static SmallVector<OpOperand *> getSources(Value buffer) {
  Operation *op = buffer.getDefiningOp();
  if (auto view = dyn_cast_or_null<ViewLikeOpInterface>(op))
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get() == view.getViewSource())
        return {&operand};
  if (isa_and_nonnull<memref::TransposeOp>(op))
    return {&op->getOpOperand(0)};
  if (isa_and_nonnull<memref::DistinctObjectsOp>(op))
    return {&op->getOpOperand(cast<OpResult>(buffer).getResultNumber())};
  if (isa_and_nonnull<arith::SelectOp>(op))
    return {&op->getOpOperand(1), &op->getOpOperand(2)};

  Block *block = buffer.getParentBlock();
  if (!op && !block->isEntryBlock()) {
    SmallVector<OpOperand *> sources;
    for (BlockOperand &edge : block->getUses()) {
      auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
      if (!branch)
        return {};
      SuccessorOperands passed =
          branch.getSuccessorOperands(edge.getOperandNumber());
      unsigned position = cast<BlockArgument>(buffer).getArgNumber();
      if (passed.isOperandProduced(position))
        return {};
      sources.push_back(
          &branch->getOpOperand(passed.getOperandIndex(position)));
    }
    return sources;
  }
  Operation *owner = op ? op : block->getParentOp();
  if (!hasKnownFlow(owner))
    return {};
  RegionBranchInverseSuccessorMapping sources;
  cast<RegionBranchOpInterface>(owner).getSuccessorInputOperandMapping(sources);
  return sources.lookup(buffer);
}

/// The buffers that have `use` among their sources.
static SmallVector<Value> getDerived(OpOperand &use) {
  Operation *user = use.getOwner();
  SmallVector<Value> derived(user->getResults());
  for (Block *successor : user->getSuccessors())
    llvm::append_range(derived, successor->getArguments());
  Operation *owner =
      user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
  if (hasKnownFlow(owner)) {
    if (owner != user)
      llvm::append_range(derived, owner->getResults());
    for (Region &region : owner->getRegions())
      llvm::append_range(derived, region.getArguments());
  }
  llvm::erase_if(derived, [&](Value value) {
    return !isa<BaseMemRefType>(value.getType()) ||
           !llvm::is_contained(getSources(value), &use);
  });
  return derived;
}

SmallVector<Value> refold::getOrigins(Value buffer) {
  SmallVector<Value> origins;
  llvm::SmallSetVector<Value, 8> seen;
  seen.insert(buffer);
  for (size_t i = 0; i < seen.size(); ++i) {
    SmallVector<OpOperand *> sources = getSources(seen[i]);
    if (sources.empty())
      origins.push_back(seen[i]);
    for (OpOperand *source : sources)
      seen.insert(source->get());
  }
  return origins;
}

/// Whether `use` only reads, writes or frees the buffer, and cannot capture it.
static bool isPlainUse(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<memref::DimOp, memref::RankOp, memref::PrefetchOp,
          affine::AffinePrefetchOp, linalg::LinalgOp, YieldOp>(user))
    return true;
  auto interface = dyn_cast<MemoryEffectOpInterface>(user);
  if (!interface ||
      !llvm::is_contained({"affine", "memref", "refold", "vector"},
                          user->getName().getDialectNamespace()))
    return false;
  SmallVector<MemoryEffects::EffectInstance> effects;
  interface.getEffects(effects);
  return llvm::any_of(effects, [&](MemoryEffects::EffectInstance &effect) {
    return effect.getValue() == use.get();
  });
}

/// Whether `test` holds for a use of `buffer`, or of a view of it, that makes
/// no further view.
static bool anyFinalUse(Value buffer, function_ref<bool(OpOperand &)> test) {
  llvm::SmallSetVector<Value, 8> views;
  views.insert(buffer);
  for (size_t i = 0; i < views.size(); ++i)
    for (OpOperand &use : views[i].getUses()) {
      SmallVector<Value> derived = getDerived(use);
      views.insert_range(derived);
      if (derived.empty() && test(use))
        return true;
    }
  return false;
}

bool refold::mayEscape(Value allocation) {
  return anyFinalUse(allocation, std::not_fn(isPlainUse));
}

static bool mayFree(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<CallOpInterface, bufferization::DeallocOp>(user) ||
         !user->isRegistered() ||
         hasEffect<MemoryEffects::Free>(user, use.get());
}

bool refold::mayBeFreedBefore(Value origin, Operation *op) {
  if (isa_and_nonnull<memref::AllocaOp, memref::GetGlobalOp>(
          origin.getDefiningOp()))
    return false;
  // Each execution of the origin's block allocates a new buffer.
  Block *block = origin.getParentBlock();
  Operation *here = block->findAncestorOpInBlock(*op);
  return anyFinalUse(origin, [&](OpOperand &use) {
    if (!mayFree(use))
      return false;
    Operation *there = block->findAncestorOpInBlock(*use.getOwner());
    return !here || !there || !here->isBeforeInBlock(there);
  });
}

//===----------------------------------------------------------------------===//
// Origins
//===----------------------------------------------------------------------===//

bool refold::isArgument(Value origin) {
  auto argument = dyn_cast<BlockArgument>(origin);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return false;
  auto function =
      dyn_cast_or_null<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return function && argument.getArgNumber() < function.getNumArguments();
}

bool refold::isAllocation(Value origin) {
  if (Operation *op = origin.getDefiningOp())
    return isa<memref::AllocOp, memref::AllocaOp, gpu::AllocOp>(op);
  Block *block = origin.getParentBlock();
  return isa_and_nonnull<gpu::LaunchOp, gpu::GPUFuncOp>(block->getParentOp()) &&
         block->isEntryBlock() && !isArgument(origin);
}

static bool isNoAlias(Value origin) {
  if (!isArgument(origin))
    return false;
  auto argument = cast<BlockArgument>(origin);
  return bool(cast<FunctionOpInterface>(argument.getOwner()->getParentOp())
                  .getArgAttr(argument.getArgNumber(), "llvm.noalias"));
}

/// Null unless `origin` is a global. Empty ones may all name dynamic memory.
static Attribute getGlobalName(Value origin) {
  auto global = origin.getDefiningOp<memref::GetGlobalOp>();
  return global && global.getType().getNumElements() ? global.getNameAttr()
                                                     : Attribute();
}

static bool mayBeSameMemory(Value a, Value b) {
  if (a == b)
    return true;
  if (getGlobalName(a) && getGlobalName(b))
    return getGlobalName(a) == getGlobalName(b);
  for (auto [own, other] : {std::pair(a, b), {b, a}})
    if (isAllocation(own) || isNoAlias(own))
      return !isAllocation(other) && !isArgument(other) &&
             !getGlobalName(other) && mayEscape(own);
  return true;
}

bool refold::mayShareOrigin(ArrayRef<Value> a, ArrayRef<Value> b) {
  return llvm::any_of(a, [&](Value first) {
    return llvm::any_of(
        b, [&](Value second) { return mayBeSameMemory(first, second); });
  });
}

bool refold::startsThreads(Operation *op) {
  if (auto loop = dyn_cast<LoopOp>(op))
    return loop.getParallel();
  return op->getNumRegions() && !hasKnownFlow(op) &&
         !isa<linalg::LinalgOp, MapReducePostOp, vector::MaskOp,
              memref::GenericAtomicRMWOp>(op);
}

bool refold::isThreadPrivate(Value buffer, Operation *user) {
  return ThreadPrivacy().isPrivate(buffer, user);
}

/// Until it becomes a launch, a task on a GPU stands for a block of threads.
static bool isInTaskOfThreads(Operation *scope) {
  return (isa<LoopOp>(scope) || scope->getParentOfType<LoopOp>()) &&
         TargetAttr::lookUp(scope).isGpu();
}

bool ThreadPrivacy::isPrivate(Value buffer, Operation *user) {
  return buffer && llvm::all_of(getOrigins(buffer), [&](Value origin) {
           if (!isAllocation(origin))
             return false;
           Attribute space =
               cast<BaseMemRefType>(origin.getType()).getMemorySpace();
           auto named = dyn_cast_or_null<gpu::AddressSpaceAttr>(space);
           if (named ? named.getValue() != gpu::AddressSpace::Private
                     : space || isa<BlockArgument>(origin))
             return false;
           Operation *scope = origin.getParentBlock()->getParentOp();
           for (Operation *op = user->getParentOp(); op != scope;
                op = op->getParentOp())
             if (!op || startsThreads(op))
               return false;
           auto [known, isNew] = escapes.try_emplace(origin);
           if (isNew)
             known->second = mayEscape(origin) || isInTaskOfThreads(scope);
           return !known->second;
         });
}

//===----------------------------------------------------------------------===//
// Views and accesses
//===----------------------------------------------------------------------===//

/// `buffer` without the views that leave each element at its indices.
static Value skipIdentities(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>()) {
    auto subview = dyn_cast<memref::SubViewOp>(*view);
    bool isIdentity =
        subview ? subview.getDroppedDims().none() &&
                      areAllConstantIntValue(subview.getMixedOffsets(), 0) &&
                      areAllConstantIntValue(subview.getMixedStrides(), 1)
                : isa<memref::CastOp, memref::AssumeAlignmentOp,
                      memref::MemorySpaceCastOp>(*view);
    if (!isIdentity)
      break;
    buffer = view.getViewSource();
  }
  return buffer;
}

bool refold::isSameView(Value a, Value b) {
  if (a == b)
    return true;
  a = skipIdentities(a);
  b = skipIdentities(b);
  if (a == b)
    return true;
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  if (!isa_and_nonnull<memref::GetGlobalOp, memref::SubViewOp, memref::ViewOp,
                       memref::ReinterpretCastOp, memref::CollapseShapeOp,
                       memref::ExpandShapeOp, memref::TransposeOp,
                       gpu::DynamicSharedMemoryOp>(first) ||
      !second || first->getName() != second->getName() ||
      a.getType() != b.getType() ||
      first->getPropertiesAsAttribute() != second->getPropertiesAsAttribute())
    return false;
  return llvm::equal(
      first->getOperands(), second->getOperands(), [](Value x, Value y) {
        return x.getType().isIndex()
                   ? LinearIndex::of(x) == LinearIndex::of(y)
                   : x.getType() == y.getType() && isSameView(x, y);
      });
}

bool refold::mayAlias(Value a, Value b) {
  if (!a || !b || a == b)
    return true;
  Operation *top = a.getParentBlock()->getParentOp();
  while (top && top->getParentOp())
    top = top->getParentOp();
  return mayOverlap({nullptr, a, Access::Kind::Read},
                    {nullptr, b, Access::Kind::Read}, top);
}

bool refold::mayOverlap(const Access &a, const Access &b, Operation *varying) {
  if (!a.buffer || !b.buffer)
    return true;
  return mayShareOrigin(getOrigins(a.buffer), getOrigins(b.buffer)) &&
         Footprint(a).mayOverlap(Footprint(b), varying);
}

bool refold::covers(const Access &a, const Access &b) {
  return Footprint(a).covers(Footprint(b));
}
