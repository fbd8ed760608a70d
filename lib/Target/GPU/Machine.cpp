//===- Machine.cpp - LLVM's side of the GPU back end ----------------------===//

#include "refold/Target/GPU/Machine.h"
#include "refold/Support/Llvm.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace refold;

constexpr StringLiteral archPrefix = "sm_";
constexpr unsigned oldestArch = 80;
/// LLVM knows it, but CUDA 13 does not.
constexpr unsigned renamedArch = 101;

bool nvptx::isArch(StringRef arch) { return arch.starts_with(archPrefix); }

/// 90 for `sm_90a`.
static unsigned numberOf(StringRef arch) {
  unsigned number = 0;
  if (!arch.consume_front(archPrefix) || arch.consumeInteger(10, number))
    return 0;
  return number;
}

static const Triple &getTriple() {
  static const Triple triple("nvptx64-nvidia-cuda");
  return triple;
}

/// Null if this LLVM lacks the back end.
static const Target *findTarget() {
  registerLlvmTargets();
  std::string complaint;
  return TargetRegistry::lookupTarget(getTriple(), complaint);
}

/// Those that LLVM knows and that are offered, from the oldest on.
static SmallVector<StringRef> listArchs(const Target &target) {
  std::unique_ptr<MCSubtargetInfo> subtargets(
      target.createMCSubtargetInfo(getTriple(), /*CPU=*/"", /*Features=*/""));
  SmallVector<StringRef> names;
  for (const SubtargetSubTypeKV &gpu :
       subtargets->getAllProcessorDescriptions())
    if (numberOf(gpu.Key) >= oldestArch && numberOf(gpu.Key) != renamedArch)
      names.push_back(gpu.Key);
  llvm::sort(names,
             [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return names;
}

std::string nvptx::findArch(unsigned major, unsigned minor) {
  unsigned own = 10 * major + minor;
  if (const Target *target = findTarget()) {
    SmallVector<StringRef> names = listArchs(*target);
    for (StringRef name : reverse(names))
      if (isDigit(name.back()) && numberOf(name) <= own)
        return name.str();
  }
  return (archPrefix + Twine(own)).str();
}

Expected<std::unique_ptr<TargetMachine>> nvptx::createMachine(StringRef arch) {
  const Target *target = findTarget();
  if (!target)
    return createStringError("this LLVM has no NVPTX back end");
  if (SmallVector<StringRef> names = listArchs(*target);
      !is_contained(names, arch)) {
    unsigned number = numberOf(arch);
    StringRef flaw = number == renamedArch ? "called sm_110 since CUDA 13"
                     : number > 0 && number < oldestArch ? "too old"
                                                         : "no NVIDIA GPU";
    return createStringError("the arch '" + arch + "' is " + flaw +
                             "; choose from " + join(names, ", "));
  }

  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      getTriple(), arch, /*Features=*/"", options, /*RM=*/std::nullopt));
}

/// libdevice asks how it is being compiled. These are nvcc's defaults: exact
/// square roots, and denormals kept.
static void answerReflection(Module &module, const TargetMachine &machine) {
  Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  for (User *user : make_early_inc_range(reflect->users())) {
    auto *call = cast<CallInst>(user);
    StringRef question;
    getConstantStringInfo(call->getArgOperand(0), question);
    call->replaceAllUsesWith(ConstantInt::get(
        call->getType(),
        llvm::StringSwitch<unsigned>(question)
            .Case("__CUDA_ARCH", 10 * numberOf(machine.getTargetCPU()))
            .Case("__CUDA_PREC_SQRT", 1)
            .Default(0)));
    call->eraseFromParent();
  }
}

static Error linkLibdevice(Module &module, StringRef path) {
  auto bytes = errorOrToExpected(MemoryBuffer::getFile(path));
  if (!bytes)
    return bytes.takeError();
  auto library =
      getOwningLazyBitcodeModule(std::move(*bytes), module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded))
    return createStringError("it cannot be linked");
  return Error::success();
}

static const Function *findLibdeviceCall(const Module &module) {
  auto found = find_if(module, [](const Function &function) {
    return function.isDeclaration() && function.getName().starts_with("__nv_");
  });
  return found == module.end() ? nullptr : &*found;
}

static void setAttributes(Function &function) {
  // LLVM would otherwise sink an mma into a branch that only some lanes take.
  if (function.getName().starts_with("llvm.nvvm.mma.") ||
      function.getCallingConv() == CallingConv::PTX_Kernel) {
    function.setConvergent();
    function.setDoesNotThrow();
  } else if (!function.isDeclaration()) {
    function.setLinkage(GlobalValue::InternalLinkage);
    if (!function.hasFnAttribute(llvm::Attribute::NoInline))
      function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

Error nvptx::optimize(Module &module, TargetMachine &machine,
                      StringRef libdevice) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  if (findLibdeviceCall(module) && !libdevice.empty())
    if (Error error = linkLibdevice(module, libdevice))
      return createFileError(libdevice, std::move(error));
  if (const Function *missing = findLibdeviceCall(module))
    return createStringError(
        "the kernel calls " + missing->getName() +
        ", and no libdevice was found that defines it; install the Python "
        "package nvidia-nvvm, or set CUDA_HOME to a CUDA toolkit");
  answerReflection(module, machine);

  for_each(module, setAttributes);

  // The kernels are unrolled and vectorized already. SROA can only see an array
  // of registers once nothing keeps its address in a memref's descriptor.
  runLlvmPasses(module, machine,
                "always-inline,function(early-cse,dce,sroa,simplifycfg,"
                "instcombine<no-verify-fixpoint>,infer-address-spaces,"
                "loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg,"
                "adce),globaldce");
  return Error::success();
}
