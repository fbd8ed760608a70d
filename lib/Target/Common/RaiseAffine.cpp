//===- RaiseAffine.cpp - refold-raise-affine ------------------------------===//
//
//   scf.for %i = %c0 to %n step %c8 {
//     %at = arith.addi %row, %i
//     vector.load %x[%at]
//   }
//
// becomes
//
//   affine.for %i = 0 to %n step 8 {
//     affine.vector_load %x[%i + symbol(%row)]
//   }
//
// The back ends emit the first form, since whether an index is affine depends
// on all the loops around it. Upstream's pass for this takes only scalar
// accesses, and no loops.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Regions.h"
#include "refold/Target/Common/Loops.h"
#include "llvm/ADT/TypeSwitch.h"

#define GEN_PASS_DEF_RAISEAFFINEPASS
#include "refold/Target/Common/Passes.h"

using namespace refold;
using namespace mlir::affine;

namespace {
/// Indices at one op, as an affine map and its operands.
class AffineForm {
public:
  AffineForm(Operation *user, ValueRange indices)
      : scope(getAffineScope(user)) {
    SmallVector<AffineExpr> results;
    for (Value index : indices)
      if (!results.emplace_back(express(index)))
        return;
    map = AffineMap::get(dims.size(), symbols.size(), results,
                         user->getContext());
    operands = llvm::to_vector(llvm::concat<const Value>(dims, symbols));
  }

  /// Null if an index is not affine.
  AffineMap map;
  SmallVector<Value> operands;

private:
  /// Whether `value` is computed once in the scope, or outside it.
  bool isFixed(Value value) const {
    return !scope->isProperAncestor(value.getParentRegion());
  }

  AffineExpr express(Value value) {
    MLIRContext *context = value.getContext();
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return getAffineConstantExpr(*constant, context);
    Operation *op = value.getDefiningOp();
    if (op && !isFixed(value) && --budget >= 0) {
      if (AffineExpr result = expressResult(op))
        return result;
      // A cast of a thread's number, say, is a symbol once it leaves the loops.
      if (isPure(op) && op->getNumRegions() == 0 &&
          llvm::all_of(op->getOperands(), [&](Value x) { return isFixed(x); }))
        op->moveBefore(scope->findAncestorOpInRegion(*op));
    }
    auto positionIn = [&](llvm::SetVector<Value> &values) {
      values.insert(value);
      return llvm::find(values, value) - values.begin();
    };
    if (isFixed(value))
      return getAffineSymbolExpr(positionIn(symbols), context);
    if (isAffineInductionVar(value))
      return getAffineDimExpr(positionIn(dims), context);
    return {};
  }

  AffineExpr expressResult(Operation *op) {
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, AffineApplyOp>(op))
      return {};
    SmallVector<AffineExpr> parts;
    for (Value operand : op->getOperands())
      if (!parts.emplace_back(express(operand)))
        return {};
    if (auto apply = dyn_cast<AffineApplyOp>(op)) {
      AffineExpr result = apply.getMap().getResult(0);
      unsigned count = apply.getMap().getNumDims();
      return result.isPureAffine() ? result.replaceDimsAndSymbols(
                                         ArrayRef(parts).take_front(count),
                                         ArrayRef(parts).drop_front(count))
                                   : nullptr;
    }
    if (!isa<arith::MulIOp>(op))
      return isa<arith::AddIOp>(op) ? parts[0] + parts[1] : parts[0] - parts[1];
    // A dynamic stride is a symbol, by which a map may multiply.
    return parts[0].isSymbolicOrConstant() || parts[1].isSymbolicOrConstant()
               ? parts[0] * parts[1]
               : nullptr;
  }

  Region *scope;
  llvm::SetVector<Value> dims, symbols;
  /// Bounds the size of the map.
  int budget = 64;
};
} // namespace

/// The operands of `bound` if `OpT` computes it, and otherwise itself.
template <typename OpT>
static SmallVector<Value> candidatesOf(Value bound) {
  if (auto op = bound.getDefiningOp<OpT>())
    return op->getOperands();
  return {bound};
}

static void raise(RewriterBase &rewriter, scf::ForOp loop) {
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (step.value_or(0) <= 0 || loop.getUnsignedCmp() ||
      !loop.getInductionVar().getType().isIndex())
    return;
  AffineForm lower(loop, candidatesOf<arith::MaxSIOp>(loop.getLowerBound())),
      upper(loop, candidatesOf<arith::MinSIOp>(loop.getUpperBound()));
  if (!lower.map || !upper.map)
    return;
  auto raised =
      AffineForOp::create(rewriter, loop.getLoc(), lower.operands, lower.map,
                          upper.operands, upper.map, *step, loop.getInitArgs());
  raised.getRegion().takeBody(loop.getRegion());
  rewriter.replaceOp(loop, raised);
  Operation *yield = raised.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<AffineYieldOp>(yield, yield->getOperands());
}

template <typename OpT>
static void raiseAccess(RewriterBase &rewriter, OpT op) {
  // An affine access could not keep these.
  if constexpr (!std::is_same_v<OpT, memref::PrefetchOp>)
    if (op.getAlignment() || op.getNontemporal())
      return;
  AffineForm at(op, op.getIndices());
  if (!at.map)
    return;
  if constexpr (std::is_same_v<OpT, memref::LoadOp>)
    rewriter.replaceOpWithNewOp<AffineLoadOp>(op, op.getMemRef(), at.map,
                                              at.operands);
  else if constexpr (std::is_same_v<OpT, memref::StoreOp>)
    rewriter.replaceOpWithNewOp<AffineStoreOp>(
        op, op.getValue(), op.getMemRef(), at.map, at.operands);
  else if constexpr (std::is_same_v<OpT, memref::PrefetchOp>)
    rewriter.replaceOpWithNewOp<AffinePrefetchOp>(
        op, op.getMemref(), at.map, at.operands, op.getIsWrite(),
        op.getLocalityHint(), op.getIsDataCache());
  else if (op.getVectorType().getElementType() !=
           op.getMemRefType().getElementType())
    return;
  else if constexpr (std::is_same_v<OpT, vector::LoadOp>)
    rewriter.replaceOpWithNewOp<AffineVectorLoadOp>(
        op, op.getVectorType(), op.getBase(), at.map, at.operands);
  else
    rewriter.replaceOpWithNewOp<AffineVectorStoreOp>(
        op, op.getValueToStore(), op.getBase(), at.map, at.operands);
}

/// A loop stays if it has to be an affine scope: for the size of its block to
/// be a symbol, or for the affine ops that are in it already.
static bool mayRaise(LoopOp loop) {
  auto needsScope = [](Operation *op) {
    return isa<AffineForOp, AffineIfOp, AffineParallelOp,
               AffineMapAccessInterface>(op);
  };
  return !loop.getParallel() && loop.getNumResults() == 0 &&
         loop.getYield().getGuards().empty() && !anyOp(loop, needsScope) &&
         llvm::all_of(llvm::seq(loop.getRank()), [&](unsigned dim) {
           return loop.getBody()->getArgument(2 * dim + 1).use_empty();
         });
}

namespace {
struct RaiseAffine : refold::impl::RaiseAffinePassBase<RaiseAffine> {
  void runOnOperation() override {
    getOperation().walk([](LoopOp loop) {
      if (mayRaise(loop))
        lowerInOrder(loop);
    });
    // Outer loops go first, so that inner ops find their indices affine.
    SmallVector<Operation *> ops;
    getOperation().walk<WalkOrder::PreOrder>(
        [&](Operation *op) { ops.push_back(op); });
    llvm::erase_if(ops, llvm::IsaPred<scf::YieldOp>);
    IRRewriter rewriter(&getContext());
    for (Operation *op : ops) {
      rewriter.setInsertionPoint(op);
      TypeSwitch<Operation *>(op)
          .Case([&](scf::ForOp loop) { raise(rewriter, loop); })
          .Case<memref::LoadOp, memref::StoreOp, memref::PrefetchOp,
                vector::LoadOp, vector::StoreOp>(
              [&](auto access) { raiseAccess(rewriter, access); });
    }
    // What was a symbol of a map may be a loop's index now.
    getOperation().walk([&](AffineApplyOp op) {
      if (llvm::none_of(op.getSymbolOperands(), [](Value x) {
            return isValidDim(x) && !isValidSymbol(x);
          }))
        return;
      rewriter.setInsertionPoint(op);
      rewriter.replaceOp(op, *expandAffineMap(rewriter, op.getLoc(),
                                              op.getMap(), op.getOperands()));
    });
  }
};
} // namespace
