//===- Machine.cpp - LLVM's code generator for a processor ----------------===//

#include "refold/Support/Llvm.h"
#include "refold/Target/CPU/Chips.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace refold;
using llvm::TargetMachine;
using llvm::orc::JITTargetMachineBuilder;

static llvm::Expected<JITTargetMachineBuilder> findMachine(StringRef arch) {
  if (arch.empty())
    return JITTargetMachineBuilder::detectHost();
  llvm::Triple triple(llvm::sys::getProcessTriple());
  if (llvm::X86::parseArchX86(arch, /*Only64Bit=*/true) != llvm::X86::CK_None)
    triple.setArch(llvm::Triple::x86_64);
  else if (llvm::AArch64::parseCpu(arch))
    triple.setArch(llvm::Triple::aarch64);
  else
    return llvm::createStringError("the arch '" + arch +
                                   "' is no processor of x86-64 or AArch64");
  return JITTargetMachineBuilder(triple).setCPU(arch.str());
}

llvm::Expected<std::unique_ptr<TargetMachine>>
cpu::createMachine(StringRef arch) {
  registerLlvmTargets();
  llvm::Expected<JITTargetMachineBuilder> builder = findMachine(arch);
  if (!builder)
    return builder.takeError();
  return builder->setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small)
      .createTargetMachine();
}
