//===- DescribePass.cpp - refold-describe ---------------------------------===//

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Describe.h"
#include "refold/Conversion/Passes.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Support/Silence.h"

#include <mutex>

#define GEN_PASS_DEF_DESCRIBEPASS
#include "refold/Pipelines/Passes.h"

using namespace refold;

static bool isImported(ModuleOp module) {
  auto find = [](Operation *op) {
    return isa_and_present<RefoldDialect>(op->getDialect())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return module.walk(find).wasInterrupted();
}

/// Null if import refuses the module.
static OwningOpRef<ModuleOp> importCopy(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  // Import deletes a private function that it has inlined.
  copy->walk([](FunctionOpInterface function) {
    if (!function.isExternal())
      function.setPublic();
  });
  ScopedSilence silence(module.getContext());
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  pm.addPass(createImportPass());
  return succeeded(pm.run(*copy)) ? std::move(copy) : nullptr;
}

/// A copy with every stage in its full form, and no dead code.
static OwningOpRef<ModuleOp> tidyCopy(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  expandShortForms(*copy);
  IRRewriter rewriter(module.getContext());
  (void)runRegionDCE(rewriter, copy->getBodyRegion());
  return copy;
}

namespace {
struct Describe : refold::impl::DescribePassBase<Describe> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    createImportPass()->getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    llvm::json::Object facts = describeFunctions(*tidyCopy(module), details);
    if (OwningOpRef<ModuleOp> copy =
            isImported(module) ? nullptr : importCopy(module))
      for (auto &[name, imported] : describeFunctions(*copy, details))
        facts[name] = std::move(imported);
    // Nested modules are described in parallel.
    static std::mutex output;
    std::scoped_lock lock(output);
    llvm::outs() << llvm::formatv("{0:2}\n",
                                  llvm::json::Value(std::move(facts)));
    llvm::outs().flush();
    markAllAnalysesPreserved();
  }
};
} // namespace
