//===- Compilation.cpp - One trip through the compiler --------------------===//

#include "Compilation.h"
#include "Tuning.h"
#include "Variants.h"

#include "refold/Analysis/Constants.h"
#include "refold/Dialect/Refold/Preparation.h"
#include "refold/Engine/Failure.h"
#include "refold/Pipelines/Pipelines.h"
#include "refold/Target/CPU/Chips.h"
#include "refold/Target/Common/Interface.h"
#include "refold/Target/GPU/Machine.h"
#include "refold/Target/GPU/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/LLVMTranslationInterface.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace refold;
using namespace refold::engine;
using llvm::Expected;

void engine::setLayouts(func::FuncOp entry, const Layouts &layouts) {
  StringRef name = bufferization::BufferizationDialect::kBufferLayoutAttrName;
  for (unsigned index : llvm::seq(entry.getNumArguments())) {
    entry.removeArgAttr(index, name);
    entry.removeArgAttr(index, strideMultipleName);
  }
  Builder builder(entry);
  for (auto [index, layout] : llvm::enumerate(layouts)) {
    if (!layout.strides.empty())
      entry.setArgAttr(
          index, name,
          builder.getAttr<StridedLayoutAttr>(/*offset=*/0, layout.strides));
    if (layout.ignoresWeight)
      entry.removeArgAttr(index, weightName);
    if (layout.multiple > 1)
      entry.setArgAttr(index, strideMultipleName,
                       builder.getI64IntegerAttr(layout.multiple));
  }
}

static llvm::Error toFailure(llvm::Error error) {
  return llvm::make_error<Failure>(Failure::Kind::Compile,
                                   llvm::toString(std::move(error)));
}

Expected<std::unique_ptr<llvm::TargetMachine>>
engine::createHostMachine(const Options &options) {
  // A GPU's host only launches, so its code may as well run on any processor.
  bool isX86 = llvm::Triple(llvm::sys::getProcessTriple()).isX86();
  StringRef anyProcessor = isX86 ? "x86-64" : "generic";
  auto machine =
      cpu::createMachine(options.isForGpu() ? anyProcessor : options.getArch());
  if (!machine)
    return toFailure(machine.takeError());
  return machine;
}

Expected<Compilation> Compilation::start(const Source &source,
                                         const Options &options,
                                         const Layouts &layouts) {
  Compilation compilation(options);
  if (llvm::Error error =
          createHostMachine(options).moveInto(compilation.machine))
    return error;
  if (options.isForGpu())
    if (llvm::Error error = nvptx::createMachine(options.getArch())
                                .moveInto(compilation.deviceMachine))
      return toFailure(std::move(error));
  if (llvm::Error error = Program::parse(source).moveInto(compilation.program))
    return error;
  setLayouts(compilation.program->getEntry(), layouts);
  narrowInputs(compilation.program->getEntry(), layouts);
  if (options.get("autotune") == "timing")
    compilation.sourceToTime = source;
  return compilation;
}

/// Empty if `phase` needs the whole pipeline.
static std::string getNameInPipeline(Phase phase) {
  switch (phase) {
  case Phase::Formulas:
    return "formulas";
  case Phase::Algorithms:
    return "algorithms";
  case Phase::Tiles:
    return "tiles";
  case Phase::Loops:
    return "loops";
  case Phase::Launches:
    return "gpu";
  default:
    return "";
  }
}

/// A module's own pipeline may end anywhere.
static LogicalResult checkIsKernel(ModuleOp module, bool isForGpu) {
  if (!module.lookupSymbol<LLVM::LLVMFuncOp>("refold_run") ||
      llvm::range_size(module.getOps<gpu::GPUModuleOp>()) != isForGpu)
    return emitError(module.getLoc())
           << "the module's pipeline does not end in a kernel for a "
           << (isForGpu ? "GPU" : "CPU");
  // Translation would only blame a cast beside such an op.
  WalkResult walk = module.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isa_and_present<LLVMTranslationDialectInterface>(op->getDialect()))
      return WalkResult::advance();
    return WalkResult(op->emitOpError("is not lowered by the pipeline"));
  });
  return failure(walk.wasInterrupted());
}

LogicalResult Compilation::runPasses(Phase phase) {
  ModuleOp module = program->getModule();
  PipelineOptions how{.pipeline = options.isForGpu() ? "gpu" : "cpu",
                      .startAfter = options.getStartAfter(),
                      .stopAfter = getNameInPipeline(phase),
                      .settings = options.getPassOptions(),
                      .logLevel = options.getLogLevel()};
  if (phase == Phase::Pipeline)
    return attachPipeline(module, how.pipeline);
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  if (failed(takePipeline(module, how, pm)) || failed(pm.run(module)))
    return failure();
  return phase < Phase::Llvm ? success()
                             : checkIsKernel(module, options.isForGpu());
}

llvm::Error Compilation::translateDevice() {
  gpu::GPUModuleOp code =
      *program->getModule().getOps<gpu::GPUModuleOp>().begin();
  deviceModule = translateModuleToLLVMIR(code, *llvmContext, "refold");
  if (!deviceModule)
    return program->takeError();
  if (llvm::Error error = nvptx::optimize(*deviceModule, *deviceMachine,
                                          options.getLibdevice()))
    return toFailure(std::move(error));
  return llvm::Error::success();
}

/// LLVM would translate a large constant row by row, and emit it element by
/// element. It copies a string.
static void storeAsBytes(LLVM::GlobalOp global) {
  constexpr size_t manyBytes = 64 << 10;
  ArrayRef<char> bytes = storedBytesOf(global.getValueOrNull());
  DataLayout layout = DataLayout::closest(global);
  if (bytes.size() < manyBytes ||
      bytes.size() != layout.getTypeSize(global.getGlobalType()))
    return;
  Builder builder(global);
  global.setAlignment(
      std::max<uint64_t>(global.getAlignment().value_or(0), 64));
  global.setGlobalType(
      LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()));
  global.setValueAttr(
      builder.getStringAttr(StringRef(bytes.data(), bytes.size())));
}

llvm::Error Compilation::runTo(Phase phase) {
  if (!options.isForGpu() && (phase == Phase::Launches || phase == Phase::Ptx))
    return Failure::create(
        Failure::Kind::Compile,
        "the phases gpu and ptx need the target cuda or cuda-sim");
  if (sourceToTime && phase >= Phase::Algorithms)
    if (llvm::Error error =
            prepareTuning(*program, *sourceToTime, options).moveInto(options))
      return error;
  if (failed(runPasses(phase)))
    return program->takeError();
  if (phase < Phase::Llvm)
    return llvm::Error::success();

  for (auto global : program->getModule().getOps<LLVM::GlobalOp>())
    storeAsBytes(global);
  llvmContext = std::make_unique<llvm::LLVMContext>();
  llvmModule =
      translateModuleToLLVMIR(program->getModule(), *llvmContext, "refold");
  if (!llvmModule)
    return program->takeError();
  // A GPU's host only launches. Allocating its registers well would take a time
  // that is quadratic in the launches.
  if (options.isForGpu())
    machine->setOptLevel(llvm::CodeGenOptLevel::None);
  cpu::optimize(*llvmModule, *machine);
  return options.isForGpu() ? translateDevice() : llvm::Error::success();
}

static Expected<std::string> generateCode(llvm::Module &module,
                                          llvm::TargetMachine &machine,
                                          llvm::CodeGenFileType type) {
  SmallString<0> bytes;
  llvm::raw_svector_ostream os(bytes);
  llvm::legacy::PassManager pm;
  if (machine.addPassesToEmitFile(pm, os, /*DwoOut=*/nullptr, type))
    return Failure::create(Failure::Kind::Compile,
                           "this LLVM cannot generate code for {0}",
                           machine.getTargetTriple().str());
  pm.run(module);
  return std::string(bytes);
}

static PreparingStep readPreparingStep(ModuleOp module) {
  auto bytes = module->getAttrOfType<IntegerAttr>(preparedBytesName);
  auto hash = module->getAttrOfType<StringAttr>(preparedHashName);
  auto sources = module->getAttrOfType<DenseI64ArrayAttr>(preparedFromName);
  auto replaced = module->getAttrOfType<DenseI64ArrayAttr>(replacedWeightsName);
  if (!bytes || !hash || !sources || !replaced ||
      !module.lookupSymbol("refold_prepare_run"))
    return {};
  return {bytes.getInt(), hash.str(), sources.asArrayRef(),
          replaced.asArrayRef()};
}

Expected<Code> Compilation::finish(StringRef suffix) {
  Code code{.signature = program->getSignature()};
  if (llvm::Error error = runTo(Phase::Llvm))
    return error;
  for (llvm::GlobalObject &global : llvmModule->global_objects())
    if (global.hasExternalLinkage() && !global.isDeclaration())
      global.setName((global.getName() + suffix).str());
  if (llvm::Error error =
          generateCode(*llvmModule, *machine, llvm::CodeGenFileType::ObjectFile)
              .moveInto(code.object))
    return error;
  if (options.getTarget() == Target::Cuda)
    if (llvm::Error error = print(Phase::Ptx).moveInto(code.device))
      return error;
  if (options.getTarget() == Target::CudaSim) {
    llvm::raw_string_ostream os(code.device);
    llvm::WriteBitcodeToFile(*deviceModule, os);
  }
  code.preparing = readPreparingStep(program->getModule());
  code.remarks = program->takeRemarks();
  return code;
}

Expected<Code> CompileJob::run() const {
  Expected<Compilation> compilation =
      Compilation::start(source, options, layouts);
  if (!compilation)
    return compilation.takeError();
  FreeExtents free;
  if (layouts.empty() && options.hasVariants()) {
    func::FuncOp entry = compilation->getProgram().getEntry();
    free = findFreeExtents(entry);
    Layouts first(entry.getNumArguments());
    addRanges(free, chooseFirstRanges(free), first);
    narrowInputs(entry, first);
  }
  Expected<Code> code = compilation->finish(suffix);
  if (code)
    code->signature.free = std::move(free);
  return code;
}

Expected<std::string> Compilation::print(Phase phase) {
  if (phase == Phase::Assembly)
    return generateCode(*llvmModule, *machine,
                        llvm::CodeGenFileType::AssemblyFile);
  if (phase == Phase::Ptx)
    return generateCode(*deviceModule, *deviceMachine,
                        llvm::CodeGenFileType::AssemblyFile);
  std::string text;
  llvm::raw_string_ostream os(text);
  if (llvmModule)
    os << *(deviceModule ? deviceModule : llvmModule);
  else
    program->getModule().print(os);
  return text;
}
