//===- Optimizer.cpp - What tensor-opt does with its files ----------------===//

#include "refold/Engine/Optimizer.h"

#include "Crashes.h"
#include "FrontEnds.h"
#include "refold/Analysis/InputLimits.h"
#include "refold/Support/Files.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

static LogicalResult complain(const Twine &message) {
  WithColor::error(errs(), "tensor-opt") << message << '\n';
  return failure();
}

void refold::engine::reportTypos() {
  reportCrashes([](const Crash &crash) {
    if (!crash.isTypo)
      return;
    (void)complain(crash.text);
    std::_Exit(1);
  });
}

LogicalResult refold::engine::optimizeFile(StringRef input, StringRef output,
                                           mlir::DialectRegistry &registry) {
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(outs(), MemoryBuffer::getMemBuffer(""), registry,
                       config);

  auto file = MemoryBuffer::getFileOrSTDIN(input);
  if (!file)
    return complain("cannot read " + input + ": " + file.getError().message());
  SourceMgr source;
  source.AddNewSourceBuffer(
      makeParsable((*file)->getBuffer(), (*file)->getBufferIdentifier()), {});
  if (std::optional<SMDiagnostic> error = findUnreadableText(source)) {
    source.PrintMessage(errs(), *error);
    return failure();
  }

  std::string result;
  raw_string_ostream draft(result);
  auto text = MemoryBuffer::getMemBuffer(
      *source.getMemoryBuffer(source.getMainFileID()));
  if (output == "-")
    return MlirOptMain(outs(), std::move(text), registry, config);
  if (failed(MlirOptMain(draft, std::move(text), registry, config)))
    return failure();
  if (std::error_code error = writeOutput(output, result))
    return complain("cannot write " + output + ": " + error.message());
  return success();
}
