//===- Registration.cpp - What tools and the plugin register --------------===//

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "refold/Conversion/Passes.h"
#include "refold/Dialect/Compile/CompileOps.h"
#include "refold/Dialect/Refold/Bufferization.h"
#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Pipelines/Passes.h"
#include "refold/Pipelines/Pipelines.h"
#include "refold/Schedule/Passes.h"
#include "refold/Target/CPU/Chips.h"
#include "refold/Target/CPU/Passes.h"
#include "refold/Target/Common/Passes.h"
#include "refold/Target/GPU/Chips.h"
#include "refold/Target/GPU/Passes.h"
#include "refold/Tier/Passes.h"

#define GEN_PASS_REGISTRATION
#include "refold/Passes/Passes.h"

static void registerMachineModels() {
  refold::MachineModel::setFactory([](refold::TargetAttr target) {
    return target.isGpu() ? refold::simt::createModel(target)
                          : refold::cpu::createModel(target);
  });
}

void refold::registerDialects(DialectRegistry &registry) {
  registerMachineModels();
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registry.insert<RefoldDialect, compile::CompileDialect>();
  registerBufferizationModels(registry);
}

/// Makes a flag of some phases of a stock pipeline.
static void registerPhases(llvm::StringRef flag, llvm::StringRef description,
                           const refold::PipelineOptions &phases) {
  mlir::PassPipelineRegistration<>(
      flag, description,
      [phases](mlir::OpPassManager &pm) { addStockPasses(phases, pm); });
}

void refold::registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerMachineModels();
    registerRefoldConversionPasses();
    registerRefoldTierPasses();
    registerRefoldSchedulePasses();
    registerRefoldCataloguePasses();
    registerRefoldCommonPasses();
    registerRefoldCPUPasses();
    registerRefoldGPUPasses();
    registerRefoldPipelinesPasses();
    registerPhases("refold-schedule", "Algorithms to tiles",
                   {"cpu", "algorithms", "tiles"});
    registerPhases("refold-cpu", "Tiles to a kernel in the LLVM dialect",
                   {"cpu", "tiles"});
    registerPhases("refold-gpu-launches", "Tiles to launches on a GPU",
                   {"gpu", "tiles", "gpu"});
    registerPhases("refold-gpu-lower",
                   "Launches to host and device code in the LLVM dialect",
                   {"gpu", "gpu"});
    registerPhases("refold-gpu",
                   "Tiles to host and device code in the LLVM dialect",
                   {"gpu", "tiles"});
  });
}
