//===- Copies.cpp - Code that repeats a loop's iteration ------------------===//

#include "Copies.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IntegerSet.h"

using namespace refold;
using namespace refold::nests;

std::optional<ScalarAccess> ScalarAccess::match(Operation *op) {
  auto linear = [](ValueRange indices) {
    return llvm::map_to_vector<2>(
        indices, [](Value index) { return LinearIndex::of(index); });
  };
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return ScalarAccess{op, load.getMemRef(), linear(load.getIndices())};
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return ScalarAccess{op, store.getMemRef(), linear(store.getIndices()),
                        store.getValue()};
  if (auto load = dyn_cast<affine::AffineLoadOp>(op))
    return ScalarAccess{op, load.getMemRef(),
                        LinearIndex::of(load.getMap(), load.getIndices())};
  if (auto store = dyn_cast<affine::AffineStoreOp>(op))
    return ScalarAccess{op, store.getMemRef(),
                        LinearIndex::of(store.getMap(), store.getIndices()),
                        store.getValue()};
  return std::nullopt;
}

bool Copy::attempt(function_ref<bool()> proof) {
  size_t knownValues = values.size(), knownOps = ops.size();
  if (proof())
    return true;
  while (values.size() > knownValues)
    values.pop_back();
  while (ops.size() > knownOps)
    ops.pop_back();
  return false;
}

bool Copy::match(Value pattern, Value own) {
  return attempt([&] { return isSame(pattern, own); });
}

bool Copy::match(Operation *pattern, Operation *own) {
  return attempt([&] { return isSame(pattern, own); });
}

bool Copy::isSame(Value pattern, Value own) {
  if (pattern.getType() != own.getType())
    return false;
  return pattern.getType().isIntOrIndex() && widthOf(pattern.getType()) <= 64
             ? isSame(LinearIndex::of(pattern), LinearIndex::of(own))
             : isSameSource(pattern, own);
}

bool Copy::isSame(ArrayRef<LinearIndex> pattern, ArrayRef<LinearIndex> own) {
  return llvm::equal(
      pattern, own,
      [&](const LinearIndex &a, const LinearIndex &b) { return isSame(a, b); });
}

// The parts whose values in the copy are known are taken off first. Each of the
// others has to match one of what is left.
bool Copy::isSame(const LinearIndex &pattern, const LinearIndex &own) {
  LinearIndex rest = own - pattern.constant;
  SmallVector<LinearIndex::Term, 1> open;
  for (const LinearIndex::Term &term : pattern.terms) {
    std::optional<int64_t> factor = LinearIndex(term.factor).getConstant();
    if (!factor)
      return false;
    if (term.value == loop.getInductionVar())
      rest = rest - position * *factor;
    else if (Value known = term.value ? values.lookup(term.value) : Value())
      rest = rest - LinearIndex::of(known) * *factor;
    else
      open.push_back(term);
  }
  for (const LinearIndex::Term &term : open) {
    auto *partner = llvm::find_if(rest.terms, [&](const auto &other) {
      return other.factor == term.factor &&
             attempt([&] { return isSamePart(term, other); });
    });
    if (partner == rest.terms.end())
      return false;
    rest.terms.erase(partner);
  }
  return rest.getConstant() == 0;
}

bool Copy::isSamePart(const LinearIndex::Term &pattern,
                      const LinearIndex::Term &own) {
  if (pattern.value || own.value)
    return pattern.value && own.value &&
           pattern.value.getType() == own.value.getType() &&
           isSameSource(pattern.value, own.value);
  return pattern.operands && own.operands && pattern.kind == own.kind &&
         isSame(pattern.operands->first, own.operands->first) &&
         isSame(pattern.operands->second, own.operands->second);
}

static Operation *makerOf(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

static unsigned numberOf(Value value) {
  auto result = dyn_cast<OpResult>(value);
  return result ? result.getResultNumber()
                : cast<BlockArgument>(value).getArgNumber() - 1;
}

bool Copy::isSameSource(Value pattern, Value own) {
  if (Value known = values.lookup(pattern))
    return known == own;
  if (!loop->getRegion(0).isAncestor(pattern.getParentRegion()))
    return pattern == own;
  Operation *first = makerOf(pattern), *second = makerOf(own);
  if (first == loop || isa<OpResult>(pattern) != isa<OpResult>(own) ||
      !isSame(first, second))
    return false;
  if (Value known = values.lookup(pattern))
    return known == own;
  unsigned mine = numberOf(pattern), theirs = numberOf(own);
  if (first->getNumRegions() == 0)
    return mine == theirs && values.insert({pattern, own}).second;

  // Jammed copies share an inner loop, in which each has its own carried
  // values. Those are equal by induction.
  if (theirs >= second->getNumResults())
    return false;
  assume(first->getResult(mine), second->getResult(theirs));
  if (std::optional<CountedLoop> inner = CountedLoop::match(first)) {
    CountedLoop other = *CountedLoop::match(second);
    assume(inner->getCarried()[mine], other.getCarried()[theirs]);
    if (!isSame(inner->getInits()[mine], other.getInits()[theirs]))
      return false;
  }
  return llvm::equal(
      first->getRegions(), second->getRegions(), [&](Region &a, Region &b) {
        return isSame(a.front().getTerminator()->getOperand(mine),
                      b.front().getTerminator()->getOperand(theirs));
      });
}

/// Whether the same loops and branches lie around the two.
bool Copy::isSamePlace(Operation *pattern, Operation *own) {
  if (pattern->getParentOp() == loop || own->getBlock() == home)
    return pattern->getParentOp() == loop && own->getBlock() == home;
  return pattern->getParentRegion()->getRegionNumber() ==
             own->getParentRegion()->getRegionNumber() &&
         isSame(pattern->getParentOp(), own->getParentOp());
}

/// Whether two loops or branches run their regions alike.
bool Copy::isSameControl(Operation *pattern, Operation *own) {
  if (auto branch = dyn_cast<scf::IfOp>(pattern))
    return isSame(branch.getCondition(), own->getOperand(0));
  if (auto branch = dyn_cast<affine::AffineIfOp>(pattern)) {
    auto sidesOf = [](affine::AffineIfOp op) {
      IntegerSet set = op.getIntegerSet();
      return LinearIndex::of(
          AffineMap::get(set.getNumDims(), set.getNumSymbols(),
                         set.getConstraints(), op.getContext()),
          op.getOperands());
    };
    auto other = cast<affine::AffineIfOp>(own);
    return branch.getIntegerSet().getEqFlags() ==
               other.getIntegerSet().getEqFlags() &&
           isSame(sidesOf(branch), sidesOf(other));
  }
  std::optional<CountedLoop> first = CountedLoop::match(pattern),
                             second = CountedLoop::match(own);
  auto isSameBound = [&](CountedLoop::Bound a, CountedLoop::Bound b) {
    return isSame(LinearIndex::of(a.map, a.operands),
                  LinearIndex::of(b.map, b.operands));
  };
  if (!first || !second || first->isUnsigned() || second->isUnsigned() ||
      !first->getConstantStep() ||
      first->getConstantStep() != second->getConstantStep() ||
      first->getInductionVar().getType() != second->getInductionVar().getType())
    return false;
  assume(first->getInductionVar(), second->getInductionVar());
  return isSameBound(first->getLowerBound(), second->getLowerBound()) &&
         isSameBound(first->getUpperBound(), second->getUpperBound());
}

bool Copy::isSame(Operation *pattern, Operation *own) {
  if (Operation *known = ops.lookup(pattern))
    return known == own;
  if (--stepsLeft < 0 || pattern->getName() != own->getName())
    return false;
  ops[pattern] = own;
  if (pattern->getNumRegions() != 0)
    return isSamePlace(pattern, own) && isSameControl(pattern, own);
  if (std::optional<ScalarAccess> first = ScalarAccess::match(pattern)) {
    ScalarAccess second = *ScalarAccess::match(own);
    return first->buffer == second.buffer && isSamePlace(pattern, own) &&
           isSame(first->subscripts, second.subscripts) &&
           (!first->stored || isSame(first->stored, second.stored));
  }
  return isMemoryEffectFree(pattern) &&
         pattern->getAttrDictionary() == own->getAttrDictionary() &&
         llvm::equal(pattern->getOperands(), own->getOperands(),
                     [&](Value a, Value b) { return isSame(a, b); });
}
