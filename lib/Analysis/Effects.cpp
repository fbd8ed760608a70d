//===- Effects.cpp - Side effects of ops, and when ops may move -----------===//

#include "refold/Analysis/Effects.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Footprint.h"
#include "refold/Analysis/Regions.h"
#include "refold/Dialect/Refold/RefoldOps.h"

using namespace refold;
using Kind = Access::Kind;

//===----------------------------------------------------------------------===//
// One op, without what its regions hold
//===----------------------------------------------------------------------===//

static bool isThreadOrBlockId(Operation *op) {
  return isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
             gpu::GlobalIdOp, gpu::ClusterIdOp, gpu::ClusterDimOp,
             gpu::ClusterBlockIdOp, gpu::ClusterDimBlocksOp>(op);
}

static bool isSubgroupId(Operation *op) {
  return isa<gpu::LaneIdOp, gpu::SubgroupSizeOp, gpu::SubgroupIdOp,
             gpu::NumSubgroupsOp>(op);
}

/// Upstream calls many collectives pure, so a device's op is taken to involve
/// other threads unless it is known not to.
static bool involvesOtherThreads(Operation *op) {
  if (isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op) ||
      op->getName().getStringRef() == "llvm.inline_asm")
    return true;
  return llvm::is_contained(
             {"gpu", "nvgpu", "nvvm", "amdgpu", "rocdl", "spirv"},
             op->getName().getDialectNamespace()) &&
         !isThreadOrBlockId(op) && !isSubgroupId(op) &&
         !isa<gpu::DynamicSharedMemoryOp>(op) &&
         !op->hasTrait<OpTrait::IsTerminator>();
}

static bool isPositive(OpFoldResult value) {
  return LinearIndex::of(value).getBounds().min > 0;
}

static bool isSafeDivisor(Value divisor, bool isSigned) {
  auto isSafe = [&](const APInt &number) {
    return !number.isZero() && !(isSigned && number.isAllOnes());
  };
  APInt number;
  DenseIntElementsAttr lanes;
  if (matchPattern(divisor, m_ConstantInt(&number)))
    return isSafe(number);
  if (matchPattern(divisor, m_Constant(&lanes)))
    return llvm::all_of(lanes.getValues<APInt>(), isSafe);
  return isPositive(divisor);
}

static bool hasUnsafeDivisor(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return false;
  auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  bool divides = expr.getKind() != AffineExprKind::Add &&
                 expr.getKind() != AffineExprKind::Mul;
  return (divides && (!divisor || divisor.getValue() <= 0)) ||
         hasUnsafeDivisor(binary.getLHS()) || hasUnsafeDivisor(binary.getRHS());
}

/// Whether `op` is undefined for some operands: a divisor or a step of zero.
static bool mayBeUndefined(Operation *op) {
  if (isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
          arith::FloorDivSIOp, index::DivSOp, index::RemSOp, index::CeilDivSOp,
          index::FloorDivSOp>(op))
    return !isSafeDivisor(op->getOperand(1), /*isSigned=*/true);
  if (isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp, index::DivUOp,
          index::RemUOp, index::CeilDivUOp>(op))
    return !isSafeDivisor(op->getOperand(1), /*isSigned=*/false);
  if (isa<math::IPowIOp>(op))
    return LinearIndex::of(op->getOperand(1)).getBounds().min < 0;
  if (auto split = dyn_cast<affine::AffineDelinearizeIndexOp>(op))
    return !llvm::all_of(split.getDynamicBasis(), isPositive);
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
    if (auto steps = loop.getLoopSteps();
        steps && !llvm::all_of(*steps, isPositive))
      return true;
  if (!isa_and_nonnull<affine::AffineDialect>(op->getDialect()))
    return false;
  return llvm::any_of(op->getAttrDictionary(), [](NamedAttribute attribute) {
    if (auto map = dyn_cast<AffineMapAttr>(attribute.getValue()))
      return llvm::any_of(map.getValue().getResults(), hasUnsafeDivisor);
    auto set = dyn_cast<IntegerSetAttr>(attribute.getValue());
    return set &&
           llvm::any_of(set.getValue().getConstraints(), hasUnsafeDivisor);
  });
}

/// A branch to an earlier block may close a cycle.
static bool mayNotEnd(Operation *op) {
  if (isa<scf::WhileOp>(op))
    return true;
  for (Region &region : op->getRegions()) {
    SmallPtrSet<Block *, 8> earlier;
    for (Block &block : region) {
      earlier.insert(&block);
      if (llvm::any_of(block.getSuccessors(),
                       [&](Block *next) { return earlier.contains(next); }))
        return true;
    }
  }
  return false;
}

static bool isPrefetch(Operation *op) {
  return isa<memref::PrefetchOp, affine::AffinePrefetchOp>(op);
}

static void addOwnEffects(Operation *op, Effects &effects) {
  auto add = [&](Value buffer, Kind kind) {
    bool isBuffer = buffer && isa<BaseMemRefType>(buffer.getType());
    effects.accesses.push_back({op, isBuffer ? buffer : Value(), kind});
  };
  effects.mayTrap |= mayBeUndefined(op) || mayNotEnd(op);
  effects.isOrdered |= involvesOtherThreads(op);
  if (isa<cf::AssertOp>(op)) {
    effects.mayTrap = effects.isOrdered = true;
    return;
  }
  // It declares no effects. Its copy may be of a tensor that stands for a
  // buffer, but it writes to none that the program has.
  if (isa<bufferization::AllocTensorOp>(op)) {
    add({}, Kind::Read);
    effects.mayTrap = effects.isOrdered = true;
    return;
  }
  // These read, though they do not say so.
  if (isPrefetch(op) || isa<memref::ReallocOp>(op))
    add(op->getOperand(0), Kind::Read);
  if (auto yield = dyn_cast<YieldOp>(op))
    for (Value guard : yield.getGuards())
      if (isa<MemRefType>(guard.getType()))
        add(guard, Kind::Read);
  if (isPrefetch(op))
    return;

  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  if (!interface) {
    if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
        isa<tensor::ParallelInsertSliceOp>(op))
      return;
    add({}, Kind::Read);
    add({}, Kind::Write);
    effects.isOrdered = true;
    effects.mayTrap |= !isa<gpu::BarrierOp>(op);
    return;
  }
  SmallVector<MemoryEffects::EffectInstance> instances;
  interface.getEffects(instances);
  for (const MemoryEffects::EffectInstance &instance : instances) {
    MemoryEffects::Effect *effect = instance.getEffect();
    Value buffer = instance.getValue();
    if (isa<MemoryEffects::Allocate>(effect)) {
      effects.allocates = true;
    } else if (isa<MemoryEffects::Read>(effect)) {
      add(buffer, Kind::Read);
    } else {
      add(buffer, isa<MemoryEffects::Free>(effect) ? Kind::Free : Kind::Write);
      // Such an op declares a write only to avoid removal, and may read too.
      if (!buffer) {
        add({}, Kind::Read);
        effects.isOrdered = true;
      }
    }
  }
}

static bool isInBounds(tensor::ExtractOp extract) {
  return llvm::equal(extract.getIndices(),
                     extract.getTensor().getType().getShape(),
                     [](Value index, int64_t extent) {
                       Bounds bounds = LinearIndex::of(index).getBounds();
                       return bounds.min >= 0 && bounds.max < extent;
                     });
}

static bool isFreeItself(Operation *op, Subgroups subgroups) {
  if (isSubgroupId(op))
    return subgroups == Subgroups::Fixed;
  Effects effects;
  addOwnEffects(op, effects);
  if (!effects.accesses.empty() || effects.allocates || effects.mayTrap ||
      effects.isOrdered)
    return false;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return isInBounds(extract);
  // These are only valid where the program has put them.
  if (isa<memref::AssumeAlignmentOp, memref::DistinctObjectsOp,
          bufferization::ToBufferOp, gpu::DynamicSharedMemoryOp>(op))
    return false;
  // Their divisors and steps are known to be safe.
  if (llvm::is_contained({"affine", "arith", "index", "scf"},
                         op->getName().getDialectNamespace()))
    return true;
  auto speculatable = dyn_cast<ConditionallySpeculatable>(op);
  return speculatable &&
         speculatable.getSpeculatability() != Speculation::NotSpeculatable;
}

//===----------------------------------------------------------------------===//
// An op with all that it holds
//===----------------------------------------------------------------------===//

static bool holdsOnly(Operation *op, function_ref<bool(Operation *)> test) {
  return !op->hasTrait<OpTrait::IsTerminator>() &&
         !anyOp(op, std::not_fn(test));
}

bool refold::isObservablyFree(Operation *op) {
  return holdsOnly(op, [](Operation *nested) {
    return isFreeItself(nested, Subgroups::MayChange);
  });
}

bool refold::isFreeToReexecute(Operation *op, Subgroups subgroups) {
  return holdsOnly(op, [&](Operation *nested) {
    return isFreeItself(nested, subgroups) &&
           llvm::none_of(nested->getOperandTypes(),
                         llvm::IsaPred<BaseMemRefType>) &&
           llvm::none_of(nested->getResultTypes(),
                         llvm::IsaPred<BaseMemRefType>);
  });
}

bool refold::asksForSubgroup(Operation *op) { return anyOp(op, isSubgroupId); }

Effects::Effects(Operation *op) {
  op->walk<WalkOrder::PreOrder>(
      [&](Operation *nested) { addOwnEffects(nested, *this); });
}

bool Effects::writes() const {
  return llvm::any_of(accesses, std::mem_fn(&Access::writes));
}

bool refold::isRemovable(Operation *op) {
  return holdsOnly(op, [](Operation *nested) {
    Effects effects;
    addOwnEffects(nested, effects);
    return !effects.writes() && !effects.isOrdered && !mayNotEnd(nested) &&
           !isPrefetch(nested) && !isa<SymbolOpInterface>(nested);
  });
}

bool refold::isSpeculatable(Operation *op) {
  if (isObservablyFree(op))
    return true;
  if (op->getNumRegions())
    return false;
  Effects effects(op);
  if (effects.accesses.size() != 1 || effects.writes() || effects.mayTrap ||
      !getIndices(op))
    return false;
  Footprint footprint(effects.accesses.front());
  return footprint.isInBounds() &&
         !mayBeFreedBefore(footprint.elements.base, op);
}

/// Whether `later` may rely on `earlier` having run, or show that it has not.
static bool mayGuard(const Effects &earlier, Operation *op,
                     const Effects &later) {
  if (earlier.isOrdered)
    return !isObservablyFree(op);
  return earlier.mayTrap && (later.mayTrap || later.writes());
}

bool refold::mayConflict(Operation *a, Operation *b) {
  Effects first(a), second(b);
  if (mayGuard(first, b, second) || mayGuard(second, a, first))
    return true;
  if (first.accesses.empty() || (!first.writes() && !second.writes()))
    return false;
  Operation *varying = a->isAncestor(b) ? a : b->isAncestor(a) ? b : nullptr;
  std::vector<Footprint> others(second.accesses.begin(), second.accesses.end());
  return llvm::any_of(first.accesses, [&](const Access &access) {
    Footprint own(access);
    return llvm::any_of(llvm::zip(second.accesses, others), [&](auto other) {
      return (access.writes() || std::get<0>(other).writes()) &&
             own.mayOverlap(std::get<1>(other), varying);
    });
  });
}

static bool mayAccess(Operation *op, Value buffer, bool writes) {
  return llvm::any_of(Effects(op).accesses, [&](const Access &access) {
    if (access.writes() != writes)
      return false;
    Operation *top = op;
    while (top->getParentOp())
      top = top->getParentOp();
    return mayOverlap(access, {nullptr, buffer, Kind::Read}, top);
  });
}

bool refold::mayWrite(Operation *op, Value buffer) {
  return mayAccess(op, buffer, /*writes=*/true);
}

bool refold::mayRead(Operation *op, Value buffer) {
  return mayAccess(op, buffer, /*writes=*/false);
}
