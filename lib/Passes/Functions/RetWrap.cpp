//===- RetWrap.cpp - refold-ret-wrap --------------------------------------===//

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#define GEN_PASS_DEF_RETWRAPPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// ^a: return x  ^b: return y  ->  ^a: br ^e(x)  ^b: br ^e(y)  ^e(r): return r
static void joinExits(RewriterBase &rewriter, Region &body) {
  SmallVector<Operation *> exits;
  for (Block &block : body)
    if (isa<func::ReturnOp, gpu::ReturnOp>(block.back()))
      exits.push_back(&block.back());
  if (exits.size() < 2)
    return;
  Block *last = rewriter.createBlock(&body, body.end());
  for (Value result : exits.back()->getOperands())
    last->addArgument(result.getType(), result.getLoc());
  rewriter.clone(*exits.back())->setOperands(last->getArguments());
  for (Operation *exit : exits) {
    rewriter.setInsertionPoint(exit);
    rewriter.replaceOpWithNewOp<cf::BranchOp>(exit, last, exit->getOperands());
  }
}

namespace {
struct RetWrap : refold::impl::RetWrapPassBase<RetWrap> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](FunctionOpInterface function) {
      joinExits(rewriter, function.getFunctionBody());
    });
  }
};
} // namespace
