//===- LamSpec.cpp - refold-lam-spec --------------------------------------===//

#include "FunctionUses.h"
#include "mlir/IR/Matchers.h"

#define GEN_PASS_DEF_LAMSPECPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// Clones `function` with the `known` operands of `call` in its body.
static func::FuncOp buildClone(func::FuncOp function, func::CallOp call,
                               const BitVector &known, SymbolTable &symbols) {
  func::FuncOp clone = function.clone();
  clone.setName((function.getName() + "_spec").str());
  clone.setPrivate();
  auto builder = OpBuilder::atBlockBegin(&clone.front());
  for (unsigned number : known.set_bits())
    clone.getArgument(number).replaceAllUsesWith(
        builder.clone(*call.getOperand(number).getDefiningOp())->getResult(0));
  (void)clone.eraseArguments(known);
  symbols.insert(clone, ++function->getIterator());
  makeCallsDirect(clone);
  return clone;
}

namespace {
class Specializer {
public:
  Specializer(unsigned maxOps, unsigned maxClones)
      : maxOps(maxOps), maxClones(maxClones) {}

  void run(Operation *root) {
    makeCallsDirect(root);
    addCalls(root);
    IRRewriter rewriter(root->getContext());
    // The list grows by the calls in each clone.
    while (!calls.empty())
      for (func::CallOp call : std::exchange(calls, {}))
        (void)specialize(rewriter, call);
  }

private:
  void addCalls(Operation *root) {
    root->walk([&](func::CallOp call) { calls.push_back(call); });
  }

  /// call @f(3, x)  ->  call @f_spec(x)
  LogicalResult specialize(RewriterBase &rewriter, func::CallOp call) {
    auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr());
    if (!callee || callee.isExternal())
      return rewriter.notifyMatchFailure(call, "the callee has no body");
    BitVector known(call.getNumOperands());
    SmallVector<Attribute> constants(known.size(), rewriter.getUnitAttr());
    for (auto [number, operand] : llvm::enumerate(call.getOperands()))
      known[number] = !callee.getArgument(number).use_empty() &&
                      matchPattern(operand, m_Constant(&constants[number]));
    if (known.none())
      return rewriter.notifyMatchFailure(call, "it uses no constant operand");

    func::FuncOp &clone = clones[{callee, rewriter.getArrayAttr(constants)}];
    if (!clone) {
      func::FuncOp origin = origins.lookup_or(callee, callee);
      if (counts[origin] == maxClones)
        return rewriter.notifyMatchFailure(call, "it has enough clones");
      if (countOps(callee) > maxOps)
        return rewriter.notifyMatchFailure(call, "the callee is too large");
      clone = buildClone(callee, call, known,
                         symbols.getSymbolTable(callee->getParentOp()));
      origins[clone] = origin;
      ++counts[origin];
      addCalls(clone);
    }
    call.setCallee(clone.getName());
    call->eraseOperands(known);
    call.setArgAttrsAttr(call.getArgAttrsAttr() ? clone.getArgAttrsAttr()
                                                : nullptr);
    return success();
  }

  unsigned maxOps, maxClones;
  SymbolTableCollection symbols;
  SmallVector<func::CallOp> calls;
  DenseMap<std::pair<func::FuncOp, ArrayAttr>, func::FuncOp> clones;
  /// A clone of a clone counts against the function that the user wrote.
  DenseMap<func::FuncOp, func::FuncOp> origins;
  DenseMap<func::FuncOp, unsigned> counts;
};

struct LamSpec : refold::impl::LamSpecPassBase<LamSpec> {
  using Base::Base;

  void runOnOperation() override {
    Specializer(maxOps, maxClones).run(getOperation());
  }
};
} // namespace
