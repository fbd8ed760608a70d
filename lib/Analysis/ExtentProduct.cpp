//===- ExtentProduct.cpp - Comparing dynamic extents ----------------------===//

#include "refold/Analysis/ExtentProduct.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace refold;

SmallVector<Value> refold::sourcesOf(Value value) {
  auto op = dyn_cast_or_null<RegionBranchOpInterface>(
      isa<OpResult>(value) ? value.getDefiningOp()
                           : value.getParentBlock()->getParentOp());
  if (!op)
    return {};
  RegionBranchInverseSuccessorMapping operands;
  op.getSuccessorInputOperandMapping(operands);
  return llvm::map_to_vector(operands.lookup(value),
                             [](OpOperand *operand) { return operand->get(); });
}

Value refold::initialValueOf(Value value) {
  if (auto loop = value.getDefiningOp<LoopOp>())
    return loop.getInits()[cast<OpResult>(value).getResultNumber()];
  if (auto loop = dyn_cast<LoopOp>(value.getParentBlock()->getParentOp()))
    for (auto [carried, init] : llvm::zip(loop.getCarried(), loop.getInits()))
      if (carried == value)
        return init;
  return nullptr;
}

std::optional<Extent> refold::measuredBy(tensor::DimOp op) {
  std::optional<int64_t> dim = op.getConstantIndex();
  TensorType type = op.getSource().getType();
  if (!dim || !type.hasRank() || *dim < 0 || *dim >= type.getRank())
    return std::nullopt;
  return Extent(Value(op.getSource()), *dim);
}

/// The extents that `extent` is a copy of, on one path or another.
static SmallVector<Extent> predecessorsOf(Builder &builder, Extent extent) {
  auto value = dyn_cast<Value>(extent.first);
  int64_t dim = extent.second;
  if (!value)
    return {};
  if (auto op = value.getDefiningOp<tensor::DimOp>(); op && measuredBy(op))
    return {*measuredBy(op)};
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return {};
  if (!type.isDynamicDim(dim))
    return {{builder.getIndexAttr(type.getDimSize(dim)), 0}};
  if (value.getDefiningOp<StageOp>()) {
    OpBuilder unused(builder.getContext());
    return {{extentOf(unused, value, dim), 0}};
  }
  if (auto op = value.getDefiningOp<ScanOp>())
    return {{op.getInputs().front(), dim}};
  if (Value init = initialValueOf(value))
    return {{init, dim}};
  if (auto op = value.getDefiningOp<ScatterOp>())
    return {{Value(op.getDest()), dim}};
  if (auto op = value.getDefiningOp<tensor::ExpandShapeOp>())
    return {{op.getMixedOutputShape()[dim], 0}};
  if (auto op = value.getDefiningOp<tensor::CastOp>();
      op && op.getSource().getType().hasRank())
    return {{Value(op.getSource()), dim}};
  if (auto op = value.getDefiningOp<DestinationStyleOpInterface>())
    return {{op.getTiedOpOperand(cast<OpResult>(value))->get(), dim}};
  SmallVector<Extent> found;
  for (Value source : sourcesOf(value))
    found.emplace_back(source, dim);
  return found;
}

std::optional<Extent> refold::originOf(Builder &builder, Extent extent) {
  SmallVector<Extent> seen{extent}, origins;
  for (unsigned next = 0; next < seen.size(); ++next) {
    SmallVector<Extent> predecessors = predecessorsOf(builder, seen[next]);
    if (predecessors.empty())
      origins.push_back(seen[next]);
    for (Extent predecessor : predecessors)
      if (!llvm::is_contained(seen, predecessor))
        seen.push_back(predecessor);
  }
  return origins.size() == 1 ? std::optional(origins[0]) : std::nullopt;
}

/// The `assert(n == dim(array, dim))` that runs before `user`, or null.
static cf::AssertOp findAssertion(Value array, int64_t dim, Operation *user) {
  for (Operation *reader : array.getUsers())
    if (auto size = dyn_cast<tensor::DimOp>(reader);
        size && size.getConstantIndex() == dim)
      for (Operation *test : size->getUsers())
        if (auto equal = dyn_cast<arith::CmpIOp>(test);
            equal && equal.getPredicate() == arith::CmpIPredicate::eq &&
            equal.getRhs() == size)
          for (Operation *check : equal->getUsers())
            if (isa<cf::AssertOp>(check) &&
                check->getBlock() == user->getBlock() &&
                check->isBeforeInBlock(user))
              return cast<cf::AssertOp>(check);
  return nullptr;
}

/// The extents whose product is dimension `dim` of `value`, or none.
static SmallVector<Extent> factorsOf(Value value, int64_t dim) {
  SmallVector<Extent> factors;
  Operation *op = value.getDefiningOp();
  if (auto collapse = dyn_cast_or_null<tensor::CollapseShapeOp>(op))
    for (int64_t own :
         ReassociationIndices(collapse.getReassociationIndices()[dim]))
      factors.emplace_back(Value(collapse.getSrc()), own);
  // Narrower integers may wrap.
  if (isa_and_nonnull<arith::IndexCastOp, arith::MulIOp>(op) &&
      (value.getType().isIndex() || value.getType().isInteger(64)))
    for (Value operand : op->getOperands())
      factors.emplace_back(operand, 0);
  auto apply = dyn_cast_or_null<affine::AffineApplyOp>(op);
  if (!apply)
    return factors;
  auto visit = [&](AffineExpr part) {
    if (auto constant = dyn_cast<AffineConstantExpr>(part))
      factors.emplace_back(Builder(op).getIndexAttr(constant.getValue()), 0);
    else if (auto symbol = dyn_cast<AffineSymbolExpr>(part))
      factors.emplace_back(apply.getSymbolOperands()[symbol.getPosition()], 0);
    else if (part.getKind() != AffineExprKind::Mul)
      return WalkResult::interrupt();
    return WalkResult::advance();
  };
  if (apply.getMap().getResult(0).walk(visit).wasInterrupted())
    factors.clear();
  return factors;
}

ExtentProduct &ExtentProduct::times(OpFoldResult value, int64_t dim) {
  Builder builder(value.getContext());
  Extent extent = originOf(builder, {value, dim}).value_or(Extent(value, dim));
  std::optional<int64_t> number = getConstantIntValue(extent.first);
  if (int64_t result;
      number && *number >= 0 && !llvm::MulOverflow(constant, *number, result)) {
    constant = result;
    return *this;
  }
  auto origin = dyn_cast<Value>(extent.first);
  if (cf::AssertOp assertion = origin && user
                                   ? findAssertion(origin, extent.second, user)
                                   : nullptr) {
    // Each step leads to an earlier assertion, so this ends.
    llvm::SaveAndRestore<Operation *> earlier(user, assertion);
    return times(assertion.getArg().getDefiningOp()->getOperand(0));
  }
  SmallVector<Extent> parts =
      origin ? factorsOf(origin, extent.second) : SmallVector<Extent>();
  // Repeated squaring would give exponentially many factors.
  if (parts.empty() || factors.size() > maxAxes)
    factors.push_back(extent);
  else
    for (auto [part, own] : parts)
      times(part, own);
  return *this;
}

bool ExtentProduct::operator==(const ExtentProduct &other) const {
  return constant != 0 && constant == other.constant &&
         std::ranges::is_permutation(factors, other.factors);
}
