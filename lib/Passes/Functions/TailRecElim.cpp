//===- TailRecElim.cpp - refold-tail-rec-elim -----------------------------===//

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Stack.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_TAILRECELIMPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// Whether the function returns the results of `call`, and does nothing else
/// after it.
static bool isTailCall(func::CallOp call) {
  IRMapping passed;
  auto resolve = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return passed.lookupOrDefault(value); });
  };
  DenseSet<Operation *> seen;
  for (Operation *op = call->getNextNode(); op && seen.insert(op).second;) {
    Operation *parent = op->getParentOp();
    if (isa<func::ReturnOp>(op))
      return llvm::equal(resolve(op->getOperands()), call.getResults());
    if (auto jump = dyn_cast<cf::BranchOp>(op)) {
      passed.map(jump.getDest()->getArguments(), resolve(op->getOperands()));
      op = &jump.getDest()->front();
    } else if (isStructuredBranch(parent) && !op->getNextNode()) {
      passed.map(parent->getResults(), resolve(op->getOperands()));
      op = parent->getNextNode();
    } else {
      break;
    }
  }
  return false;
}

static Value buildCondition(ImplicitLocOpBuilder &builder, Operation *branch) {
  auto affineIf = dyn_cast<affine::AffineIfOp>(branch);
  if (!affineIf)
    return branch->getOperand(0);
  IntegerSet set = affineIf.getIntegerSet();
  Value all = arith::ConstantOp::create(builder, builder.getBoolAttr(true));
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  for (auto [side, isEquality] :
       llvm::zip_equal(set.getConstraints(), set.getEqFlags())) {
    Value value = affine::expandAffineExpr(
        builder, builder.getLoc(), side,
        branch->getOperands().take_front(set.getNumDims()),
        branch->getOperands().drop_front(set.getNumDims()));
    auto test =
        isEquality ? arith::CmpIPredicate::eq : arith::CmpIPredicate::sge;
    all = arith::AndIOp::create(
        builder, all, arith::CmpIOp::create(builder, test, value, zero));
  }
  return all;
}

/// Makes the arms of `branch` blocks of the function.
static void lowerBranch(RewriterBase &rewriter, Operation *branch) {
  SmallVector<Block *> arms;
  for (Region &arm : branch->getRegions())
    arms.push_back(arm.empty() ? nullptr : &arm.front());
  Block *after = spliceRegions(rewriter, branch);

  ImplicitLocOpBuilder builder(branch->getLoc(), branch);
  if (auto choice = dyn_cast<scf::IndexSwitchOp>(branch)) {
    auto cases = llvm::map_to_vector(
        choice.getCases(), [](int64_t value) { return APInt(64, value); });
    Value chosen = arith::IndexCastOp::create(builder, builder.getI64Type(),
                                              choice.getArg());
    cf::SwitchOp::create(builder, chosen, arms.front(), ValueRange(),
                         ArrayRef<APInt>(cases), ArrayRef(arms).drop_front(),
                         SmallVector<ValueRange>(cases.size()));
  } else {
    cf::CondBranchOp::create(builder, buildCondition(builder, branch), arms[0],
                             arms[1] ? arms[1] : after);
  }
  rewriter.replaceOp(branch, after->getArguments());
}

/// Whether the body of `function` may move into an `scf.while`. There a value
/// that the loop carries is no affine symbol, and a result needs a placeholder
/// until the last trip, which a tensor does not have.
static bool fitsStructuredLoop(func::FuncOp function) {
  return !anyOp(function, [](Operation *op) {
    return isa_and_present<affine::AffineDialect>(op->getDialect()) ||
           llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
  });
}

/// f(x) { A; return f(y) }  ->  f(x0) { br ^top(x0); ^top(x): A; br ^top(y) }
static LogicalResult eliminate(RewriterBase &rewriter, func::FuncOp function) {
  SmallVector<func::CallOp> calls;
  function.walk([&](func::CallOp call) {
    Operation *parent = call->getParentOp();
    while (isStructuredBranch(parent))
      parent = parent->getParentOp();
    if (parent == function && call.getCallee() == function.getName() &&
        isTailCall(call))
      calls.push_back(call);
  });
  if (calls.empty())
    return success();
  bool wasStructured = function.getBody().hasOneBlock();
  // Other allocations stay in the loop, so that each trip has its own.
  auto shared = llvm::filter_to_vector(
      getStackAllocations(function.getBody()), [](Operation *op) {
        return op->getNumOperands() == 0 && !mayRepeatInFrame(op) &&
               !mayEscape(op->getResult(0));
      });

  Block *top = &function.front();
  Block *entry = rewriter.createBlock(
      top, top->getArgumentTypes(),
      llvm::map_to_vector(top->getArguments(),
                          [](Value argument) { return argument.getLoc(); }));
  auto start = cf::BranchOp::create(rewriter, function.getLoc(), top,
                                    entry->getArguments());
  for (Operation *allocation : shared)
    rewriter.moveOpBefore(allocation, start);
  for (func::CallOp call : calls)
    while (call->getParentOp() != function)
      lowerBranch(rewriter, function.getBody().findAncestorOpInRegion(*call));
  // What follows a call is left in a block that nothing reaches.
  for (func::CallOp call : calls) {
    Block *block = call->getBlock();
    rewriter.splitBlock(block, call->getIterator());
    rewriter.setInsertionPointToEnd(block);
    cf::BranchOp::create(rewriter, call.getLoc(), top, call.getOperands());
  }
  (void)eraseUnreachableBlocks(rewriter, function->getRegions());

  if (!wasStructured || !fitsStructuredLoop(function))
    return success();
  ControlFlowToSCFTransformation lifting;
  DominanceInfo dominance(function);
  return transformCFGToSCF(function.getBody(), lifting, dominance);
}

namespace {
struct TailRecElim : refold::impl::TailRecElimPassBase<TailRecElim> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](func::FuncOp function) {
      if (failed(eliminate(rewriter, function)))
        signalPassFailure();
    });
  }
};
} // namespace
