//===- BetaReduce.cpp - refold-beta-reduce --------------------------------===//

#include "FunctionUses.h"
#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "refold/Analysis/Regions.h"
#include "refold/Analysis/Stack.h"
#include "llvm/ADT/SCCIterator.h"

#define GEN_PASS_DEF_BETAREDUCEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// Whether the operands of `op` are the dimensions and symbols that it needs.
/// At the top of a function any value is, and inside a loop few are.
static bool hasAffineOperands(Operation *op) {
  using namespace affine;
  auto fit = [&](ValueRange operands, unsigned dims) {
    return llvm::all_of(llvm::enumerate(operands), [&](auto operand) {
      Value value = operand.value();
      return !value.getType().isIndex() ||
             isValidSymbol(value, getAffineScope(op)) ||
             (operand.index() < dims && isValidDim(value, getAffineScope(op)));
    });
  };
  if (auto loop = dyn_cast<AffineForOp>(op))
    return fit(loop.getLowerBoundOperands(),
               loop.getLowerBoundMap().getNumDims()) &&
           fit(loop.getUpperBoundOperands(),
               loop.getUpperBoundMap().getNumDims());
  if (auto loop = dyn_cast<AffineParallelOp>(op))
    return fit(loop.getLowerBoundsOperands(),
               loop.getLowerBoundsMap().getNumDims()) &&
           fit(loop.getUpperBoundsOperands(),
               loop.getUpperBoundsMap().getNumDims());
  if (auto branch = dyn_cast<AffineIfOp>(op))
    return fit(op->getOperands(), branch.getIntegerSet().getNumDims());
  if (auto apply = dyn_cast<AffineApplyOp>(op))
    return llvm::none_of(apply.getSymbolOperands(), [&](Value value) {
      return fit(value, 1) && !fit(value, 0);
    });
  if (auto load = dyn_cast<AffineReadOpInterface>(op))
    return fit(load.getMapOperands(), load.getAffineMap().getNumDims());
  if (auto store = dyn_cast<AffineWriteOpInterface>(op))
    return fit(store.getMapOperands(), store.getAffineMap().getNumDims());
  return !isa<AffinePrefetchOp, AffineDmaStartOp, AffineDmaWaitOp>(op) ||
         fit(op->getOperands(), 0);
}

/// The block that runs once in the frame of `op`, and on its thread; or null.
static Block *findFrameEntry(Operation *op) {
  while (hasKnownFlow(op->getParentOp()))
    op = op->getParentOp();
  return isa<FunctionOpInterface, gpu::LaunchOp>(op->getParentOp())
             ? &op->getParentRegion()->front()
             : nullptr;
}

/// Whether the stack that `callee` takes can be set aside ahead of its calls.
static bool hasStaticFrame(func::FuncOp callee) {
  return llvm::all_of(getStackAllocations(callee.getBody()), [](Operation *op) {
    return op->getNumOperands() == 0 && !mayRepeatInFrame(op);
  });
}

namespace {
/// Upstream refuses every op of a dialect that does not speak for it, and its
/// test of affine operands misses nested ops. The guards here replace both.
struct Unguarded : InlinerInterface {
  using InlinerInterface::InlinerInterface;
  bool isLegalToInline(Operation *, Operation *, bool) const override {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const override {
    return true;
  }
  bool isLegalToInline(Operation *, Region *, bool,
                       IRMapping &) const override {
    return true;
  }
};
} // namespace

/// Builds the body of `callee` before `call`, with the call's operands.
static scf::ExecuteRegionOp buildBody(RewriterBase &rewriter, func::CallOp call,
                                      func::FuncOp callee) {
  rewriter.setInsertionPoint(call);
  auto scope = scf::ExecuteRegionOp::create(rewriter, call.getLoc(),
                                            call.getResultTypes());
  rewriter.createBlock(&scope.getRegion());
  auto copy = cast<func::CallOp>(rewriter.clone(*call));
  scf::YieldOp::create(rewriter, call.getLoc(), copy.getResults());
  Unguarded interface(rewriter.getContext());
  if (succeeded(inlineCall(interface, InlinerConfig().getCloneCallback(), copy,
                           callee, &callee.getBody())))
    rewriter.eraseOp(copy);
  return scope;
}

/// r = call @f(x)  ->  the body of f, with x for its arguments
static LogicalResult reduce(RewriterBase &rewriter, func::CallOp call,
                            func::FuncOp callee) {
  if (call.getNoInline() || callee.getNoInline())
    return rewriter.notifyMatchFailure(call, "it is marked no_inline");
  if (!llvm::all_of(callee.getBody(), [](Block &block) {
        return isa<func::ReturnOp, cf::BranchOp, cf::CondBranchOp,
                   cf::SwitchOp>(block.back());
      }))
    return rewriter.notifyMatchFailure(call, "a block has an unknown exit");
  Block *frame = hasStaticFrame(callee) ? findFrameEntry(call) : nullptr;
  if (!frame && mayRepeatInFrame(call) &&
      !getStackAllocations(callee.getBody()).empty())
    return rewriter.notifyMatchFailure(call, "a loop would fill the stack");

  // Only in its place can the body be seen to be valid, so it may be taken
  // back. One of several blocks stays in its scope.
  scf::ExecuteRegionOp scope = buildBody(rewriter, call, callee);
  SmallVector<Operation *> allocations = getStackAllocations(scope.getRegion());
  SmallVector<Operation *> body;
  SmallVector<Value> results = scope.getResults();
  if (scope.getRegion().hasOneBlock()) {
    Block &block = scope.getRegion().front();
    results = block.getTerminator()->getOperands();
    llvm::append_range(body,
                       llvm::make_pointer_range(block.without_terminator()));
    for (Operation *op : body)
      rewriter.moveOpBefore(op, call);
    rewriter.eraseOp(scope);
  } else {
    body.push_back(scope);
  }
  if (llvm::any_of(body, [](Operation *op) {
        return anyOp(op, std::not_fn(hasAffineOperands));
      })) {
    for (Operation *op : llvm::reverse(body))
      rewriter.eraseOp(op);
    return rewriter.notifyMatchFailure(call, "an index would not be affine");
  }

  rewriter.replaceOp(call, results);
  if (frame)
    for (Operation *op : llvm::reverse(allocations))
      if (op != &frame->front())
        rewriter.moveOpBefore(op, &frame->front());
  return success();
}

namespace {
struct BetaReduce : refold::impl::BetaReducePassBase<BetaReduce> {
  using Base::Base;

  void runOnOperation() override {
    makeCallsDirect(getOperation());
    inlineBottomUp();
    // A function that was an argument is now known where it is called.
    if (makeCallsDirect(getOperation()))
      inlineBottomUp();
  }

  /// A function is inlined once it has all that it will get from its callees.
  void inlineBottomUp() {
    SmallVector<func::FuncOp> order;
    const CallGraph graph(getOperation());
    for (auto scope = llvm::scc_begin(&graph); !scope.isAtEnd(); ++scope)
      if (const CallGraphNode *node = scope->front();
          !scope.hasCycle() && !node->isExternal())
        if (auto function = dyn_cast<func::FuncOp>(
                node->getCallableRegion()->getParentOp()))
          order.push_back(function);

    auto uses = findFunctionUses(getOperation());
    IRRewriter rewriter(&getContext());
    SmallVector<func::FuncOp> inlined;
    for (func::FuncOp callee : order) {
      const FunctionUses &own = uses[callee];
      bool moves =
          callee.isPrivate() && own.isOnlyCalled() && own.calls.size() == 1;
      if (callee.isExternal() || (!moves && countOps(callee) > maxOps))
        continue;
      bool any = false;
      for (func::CallOp call : own.calls)
        any |= succeeded(reduce(rewriter, call, callee));
      if (any && callee.isPrivate())
        inlined.push_back(callee);
    }

    uses = findFunctionUses(getOperation());
    for (func::FuncOp callee : inlined)
      if (uses[callee].empty())
        rewriter.eraseOp(callee);
  }
};
} // namespace
