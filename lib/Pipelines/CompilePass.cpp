//===- CompilePass.cpp - refold-compile, and printing its pipeline --------===//

#include "refold/Dialect/Compile/CompileOps.h"
#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Pipelines/Pipelines.h"
#include "refold/Target/GPU/Machine.h"

#define GEN_PASS_DEF_ATTACHPIPELINEPASS
#define GEN_PASS_DEF_COMPILEPASS
#define GEN_PASS_DEF_PRINTSYMBOLSPASS
#include "refold/Pipelines/Passes.h"

using namespace refold;

static std::string getDefaultPipeline(ModuleOp module, StringRef arch = "") {
  bool isForGpu =
      arch.empty() ? TargetAttr::lookUp(module).isGpu() : nvptx::isArch(arch);
  return isForGpu ? "gpu" : "cpu";
}

namespace {
struct AttachPipeline : refold::impl::AttachPipelinePassBase<AttachPipeline> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(attachPipeline(
            module, pipeline.empty() ? getDefaultPipeline(module) : pipeline)))
      signalPassFailure();
  }
};

struct Compile : refold::impl::CompilePassBase<Compile> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    OpPassManager stock(ModuleOp::getOperationName());
    addStockPasses({"cpu"}, stock);
    addStockPasses({"gpu"}, stock);
    stock.getDependentDialects(registry);
  }

  FailureOr<PipelineOptions> getOptions() {
    ModuleOp module = getOperation();
    PipelineOptions options{pipeline.empty() ? getDefaultPipeline(module, arch)
                                             : pipeline,
                            startAfter, stopAfter, /*settings=*/{}, logLevel};
    if (!arch.empty())
      options.settings["refold-attach-target"] = "keep=false arch=" + arch;
    if (!profile.empty())
      options.settings["refold-tier"] = "profile=" + profile;
    for (StringRef setting : settings) {
      auto [name, text] = setting.split('{');
      if (!text.consume_back("}") || !PassInfo::lookup(name))
        return emitError(module.getLoc())
               << "'" << setting
               << "' is not a registered pass with options in braces";
      options.settings[name.str()] += " " + text.str();
    }
    return options;
  }

  void runOnOperation() override {
    OpPassManager pm(ModuleOp::getOperationName());
    FailureOr<PipelineOptions> options = getOptions();
    if (failed(options) || failed(takePipeline(getOperation(), *options, pm)))
      return signalPassFailure();

    // Only now is it known what a module's own pipeline needs.
    DialectRegistry registry;
    pm.getDependentDialects(registry);
    getContext().appendDialectRegistry(registry);
    for (StringRef dialect : registry.getDialectNames())
      getContext().getOrLoadDialect(dialect);
    if (failed(runPipeline(pm, getOperation())))
      signalPassFailure();
  }
};

struct PrintSymbols : refold::impl::PrintSymbolsPassBase<PrintSymbols> {
  void runOnOperation() override {
    llvm::errs() << "public symbols:";
    for (auto symbol : getOperation().getOps<SymbolOpInterface>())
      if (symbol.isPublic() && !symbol.isDeclaration())
        llvm::errs() << ' ' << SymbolRefAttr::get(symbol.getNameAttr());
    llvm::errs() << '\n';
    markAllAnalysesPreserved();
  }
};
} // namespace
