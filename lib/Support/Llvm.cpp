//===- Llvm.cpp - LLVM's targets and passes -------------------------------===//

#include "refold/Support/Llvm.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include <mutex>

using namespace llvm;

void refold::registerLlvmTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
  });
}

void refold::runLlvmPasses(Module &module, TargetMachine &machine,
                           StringRef pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

void refold::addPackedEntry(Function &callee, const Twine &name) {
  IRBuilder<> builder(callee.getContext());
  Type *pointer = builder.getPtrTy();
  Function *entry =
      Function::Create(FunctionType::get(builder.getVoidTy(), pointer, false),
                       GlobalValue::ExternalLinkage, name, callee.getParent());
  builder.SetInsertPoint(BasicBlock::Create(callee.getContext(), "", entry));
  auto addressOf = [&](size_t number) {
    return builder.CreateLoad(
        pointer, builder.CreateConstGEP1_64(pointer, entry->getArg(0), number));
  };
  SmallVector<Value *> arguments;
  for (Argument &parameter : callee.args()) {
    Value *address = addressOf(parameter.getArgNo());
    arguments.push_back(parameter.hasByValAttr()
                            ? address
                            : builder.CreateAlignedLoad(parameter.getType(),
                                                        address, Align(1)));
  }
  CallInst *call = builder.CreateCall(&callee, arguments);
  call->setAttributes(callee.getAttributes());
  if (!call->getType()->isVoidTy())
    builder.CreateStore(call, addressOf(arguments.size()));
  builder.CreateRetVoid();
}

Expected<std::string>
refold::compileForHost(Module &module, CodeGenOptLevel level,
                       function_ref<Error(TargetMachine &)> prepare) {
  registerLlvmTargets();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  // These two flush subnormals when they convert to bf16.
  if (host->getTargetTriple().isX86())
    host->addFeatures({"-avx512bf16", "-avxneconvert"});
  auto machine = host->setCodeGenOptLevel(level)
                     .setRelocationModel(Reloc::PIC_)
                     .setCodeModel(CodeModel::Small)
                     .createTargetMachine();
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  if (Error error = prepare(**machine))
    return error;
  auto object = orc::SimpleCompiler(**machine)(module);
  if (!object)
    return object.takeError();
  return (*object)->getBuffer().str();
}
