//===- Compile.cpp - From a source program to an object -------------------===//

#include "Steps.h"
#include "refold/Reference/Evaluator.h"
#include "refold/Support/Llvm.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace refold;
using namespace refold::reference;
using llvm::Expected;

/// LLVM's loop passes take a time that is quadratic in the loops of a function,
/// and a program has a nest for each op. So each nest gets its own function.
constexpr StringLiteral llvmPasses =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-simplify),"
    "loop-extract,"
    "function(loop-mssa(loop-rotate,licm),loop-vectorize,simplifycfg)";

static Expected<std::unique_ptr<llvm::TargetMachine>> createMachine() {
  registerLlvmTargets();
  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  // These two flush subnormals when they convert to bf16.
  if (host->getTargetTriple().isX86())
    host->addFeatures({"-avx512bf16", "-avxneconvert"});
  return host->setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small)
      .createTargetMachine();
}

/// Adds the function `packedEntry`, which calls `adapter`.
static void addPackedEntry(llvm::Function &adapter) {
  llvm::IRBuilder<> builder(adapter.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  llvm::Function *entry = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), pointer, false),
      llvm::GlobalValue::ExternalLinkage, packedEntry, adapter.getParent());
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(builder.getContext(), "", entry));
  auto addressOf = [&](size_t number) {
    return builder.CreateLoad(
        pointer, builder.CreateConstGEP1_64(pointer, entry->getArg(0), number));
  };
  SmallVector<llvm::Value *> words;
  for (llvm::Argument &word : adapter.args())
    words.push_back(
        builder.CreateLoad(word.getType(), addressOf(word.getArgNo())));
  llvm::Value *results = builder.CreateCall(&adapter, words);
  if (!results->getType()->isVoidTy())
    builder.CreateStore(results, addressOf(words.size()));
  builder.CreateRetVoid();
}

static Expected<std::string> generateObject(llvm::Module &module) {
  auto machine = createMachine();
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  runLlvmPasses(module, **machine, llvmPasses);
  auto object = llvm::orc::SimpleCompiler(**machine)(module);
  if (!object)
    return object.takeError();
  return (*object)->getBuffer().str();
}

static size_t getElementBytes(Type tensor) {
  Type element = cast<TensorType>(tensor).getElementType();
  return element.isIndex()
             ? sizeof(int64_t)
             : llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

std::optional<Code> reference::compile(func::FuncOp entry, bool widen) {
  entry.getContext()
      ->loadDialect<bufferization::BufferizationDialect, cf::ControlFlowDialect,
                    linalg::LinalgDialect, math::MathDialect,
                    scf::SCFDialect>();
  auto module = entry->getParentOfType<ModuleOp>();
  FunctionType sourceType = entry.getFunctionType();
  if (failed(generalize(module)) || failed(retype(module, widen)))
    return std::nullopt;

  Code code;
  func::FuncOp adapter = addAdapter(entry, sourceType);
  StringAttr name = adapter.getSymNameAttr();
  for (Type type : adapter.getArgumentTypes())
    code.inputRanks.push_back(cast<TensorType>(type).getRank());
  for (Type type : adapter.getResultTypes())
    code.resultTypes.push_back(
        {cast<TensorType>(type).getRank(), getElementBytes(type)});

  FailureOr<std::vector<std::string>> complaints = lower(module);
  if (failed(complaints))
    return std::nullopt;
  code.complaints = std::move(*complaints);

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context);
  if (!translated)
    return std::nullopt;
  addPackedEntry(*translated->getFunction(name));
  if (llvm::Error error = generateObject(*translated).moveInto(code.object)) {
    module.emitError(llvm::toString(std::move(error)));
    return std::nullopt;
  }
  return code;
}
