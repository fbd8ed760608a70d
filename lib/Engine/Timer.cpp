//===- Timer.cpp - Running the candidates of refold-autotune --------------===//

#include "refold/Engine/Timer.h"

#include "Compilation.h"
#include "Tuning.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Host.h"

using namespace refold;
using namespace refold::engine;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

/// The time must not depend on anything that would have to be made up.
static Error checkInputs(func::FuncOp entry) {
  bool gathers = false;
  entry.walk(
      [&](tensor::ExtractOp op) { gathers |= !op.getIndices().empty(); });
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes())) {
    auto shaped = dyn_cast<ShapedType>(type);
    if (shaped && !shaped.hasStaticShape())
      return createStringError("input %zu has a dynamic extent", index);
    Type element = getElementTypeOrSelf(type);
    if (element.isIntOrIndex() && !element.isInteger(1) &&
        (gathers || !shaped || shaped.getRank() == 0))
      return createStringError("input %zu may hold indices", index);
  }
  return Error::success();
}

namespace {
class HostTimer : public TimerInterface {
public:
  HostTimer(Dialect *dialect, std::optional<Options> options)
      : TimerInterface(dialect), options(std::move(options)) {}

  Expected<std::string> identify(ModuleOp module) const override {
    Options how = optionsFor(module);
    if (how.getTarget() == engine::Target::CudaSim)
      return createStringError("the simulator does not take a GPU's time");
    // Inputs are made up dense, so a choice serves every layout.
    OwningOpRef<ModuleOp> dense = module.clone();
    for (auto function : dense->getOps<func::FuncOp>()) {
      if (!function.isPublic())
        continue;
      if (Error error = checkInputs(function))
        return error;
      setLayouts(function, /*layouts=*/{});
    }
    std::string key = llvm::formatv("for '{0}' on {1} with {2} threads\n",
                                    how.getArch(), llvm::sys::getHostCPUName(),
                                    countThreads(TargetAttr::lookUp(module)));
    llvm::raw_string_ostream(key) << *dense;
    return key;
  }

  Expected<Trial> load(ModuleOp tiles) const override {
    Source source{.filename = "<candidate>"};
    llvm::raw_string_ostream os(source.bytes);
    if (failed(writeBytecodeToFile(tiles, os)))
      return createStringError("it cannot be written as bytecode");
    return loadTrial(std::move(source),
                     optionsFor(tiles).startingAfter("tiles"),
                     TargetAttr::lookUp(tiles));
  }

private:
  Options optionsFor(ModuleOp module) const {
    if (options)
      return *options;
    bool isGpu = TargetAttr::lookUp(module).isGpu();
    return llvm::cantFail(Options::create(
        {}, isGpu ? engine::Target::Cuda : engine::Target::Cpu, "", ""));
  }

  std::optional<Options> options;
};
} // namespace

void engine::registerTimer(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, RefoldDialect *dialect) {
    dialect->addInterface<HostTimer>(std::nullopt);
  });
}

const TimerInterface &engine::addTimer(MLIRContext *context,
                                       const Options &options) {
  return context->getOrLoadDialect<RefoldDialect>()->addInterface<HostTimer>(
      options);
}
