//===- tensor-opt.cpp - mlir-opt with Refold's dialect and passes ---------===//

#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "refold/Engine/Optimizer.h"
#include "refold/Engine/Timer.h"
#include "refold/Pipelines/Pipelines.h"
#include "refold/Support/StableHlo.h"
#include "llvm/Support/InitLLVM.h"

#include <csignal>

int main(int argc, char **argv) {
  refold::engine::reportTypos();
  llvm::InitLLVM init(argc, argv);
  // A file that may not grow is an error to report, and no crash.
  std::signal(SIGXFSZ, SIG_IGN);
  mlir::registerAllPasses();
  refold::registerPasses();
  mlir::DialectRegistry registry;
  refold::registerDialects(registry);
  refold::registerStableHloControl(registry);
  refold::engine::registerTimer(registry);
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Refold's optimizer driver\n", registry);
  return mlir::asMainReturnCode(
      refold::engine::optimizeFile(input, output, registry));
}
