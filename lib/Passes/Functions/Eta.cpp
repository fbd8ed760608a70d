//===- Eta.cpp - refold-eta-reduce and refold-eta-expand ------------------===//
//
// One removes wrappers and the other adds them. They never undo each other,
// because both ask `needsWrapper`, whose answer no wrapper changes.
//
//===----------------------------------------------------------------------===//

#include "FunctionUses.h"

#define GEN_PASS_DEF_ETAREDUCEPASS
#define GEN_PASS_DEF_ETAEXPANDPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The call in `f(x) { return g(x) }`, or null.
static func::CallOp getForwardingCall(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() || function.getNoInline())
    return {};
  auto call = dyn_cast<func::CallOp>(function.front().front());
  if (!call || call.getNoInline() ||
      !llvm::equal(call.getOperands(), function.getArguments()))
    return {};
  Operation *exit = call->getNextNode();
  return isa<func::ReturnOp>(exit) &&
                 llvm::equal(exit->getOperands(), call.getResults())
             ? call
             : nullptr;
}

/// The function at the end of a chain of forwarders. Null if `function` does
/// not forward, or if the chain has no end.
static func::FuncOp findTarget(func::FuncOp function,
                               SymbolTableCollection &symbols) {
  DenseSet<func::FuncOp> passed;
  while (func::CallOp call = getForwardingCall(function)) {
    if (!passed.insert(function).second)
      return {};
    function = symbols.lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr());
  }
  return passed.empty() ? nullptr : function;
}

/// Whether a wrapper should stand for `function` wherever it is a value.
static bool needsWrapper(func::FuncOp function, const FunctionUses &uses) {
  if (!function.isPrivate() || function.isExternal() ||
      getForwardingCall(function))
    return false;
  return llvm::any_of(uses.calls, [](func::CallOp call) {
    auto caller = dyn_cast<func::FuncOp>(call->getParentOp());
    return !caller || !caller.isPrivate() || !getForwardingCall(caller);
  });
}

static func::FuncOp buildWrapper(func::FuncOp function, SymbolTable &symbols) {
  ImplicitLocOpBuilder builder(function.getLoc(), function.getContext());
  auto wrapper =
      func::FuncOp::create(builder, (function.getName() + "_value").str(),
                           function.getFunctionType());
  wrapper.setPrivate();
  wrapper.setArgAttrsAttr(function.getArgAttrsAttr());
  wrapper.setResAttrsAttr(function.getResAttrsAttr());
  symbols.insert(wrapper, ++function->getIterator());
  builder.setInsertionPointToStart(wrapper.addEntryBlock());
  auto call = func::CallOp::create(builder, function, wrapper.getArguments());
  func::ReturnOp::create(builder, call.getResults());
  return wrapper;
}

namespace {
struct EtaReduce : refold::impl::EtaReducePassBase<EtaReduce> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    SmallVector<std::pair<func::FuncOp, func::FuncOp>> forwarders;
    for (auto &[function, uses] : findFunctionUses(getOperation()))
      if (func::FuncOp target = findTarget(function, symbols)) {
        forwarders.emplace_back(function, target);
        for (func::CallOp call : uses.calls)
          call.setCallee(target.getName());
      }

    // Which targets are called is only settled now.
    auto uses = findFunctionUses(getOperation());
    SmallVector<func::FuncOp> unused;
    for (auto [function, target] : forwarders) {
      FunctionUses &own = uses[function];
      if (!own.values.empty() && needsWrapper(target, uses[target]))
        continue;
      for (func::ConstantOp value : own.values)
        value.setValue(target.getName());
      if (function.isPrivate() && !own.isNamedElsewhere)
        unused.push_back(function);
    }
    for (func::FuncOp function : unused)
      function.erase();
  }
};

struct EtaExpand : refold::impl::EtaExpandPassBase<EtaExpand> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    for (const OpPassManager &pipeline : passes)
      pipeline.getDependentDialects(registry);
  }

  void runOnOperation() override {
    for (OpPassManager &pipeline : passes)
      if (failed(runPipeline(pipeline, getOperation())))
        return signalPassFailure();
    SymbolTableCollection symbols;
    for (auto &[function, uses] : findFunctionUses(getOperation())) {
      if (uses.values.empty() || !needsWrapper(function, uses))
        continue;
      func::FuncOp wrapper = buildWrapper(
          function, symbols.getSymbolTable(function->getParentOp()));
      for (func::ConstantOp value : uses.values)
        value.setValue(wrapper.getName());
    }
  }
};
} // namespace
