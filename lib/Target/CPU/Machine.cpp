//===- Machine.cpp - What a processor has ---------------------------------===//

#include "refold/Target/CPU/Machine.h"
#include "refold/Support/Llvm.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"
#include <unistd.h>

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

int64_t cpu::vectorBitsOf(const TargetMachine &machine) {
  if (!machine.getTargetTriple().isX86())
    return 128;
  const llvm::MCSubtargetInfo &features = *machine.getMCSubtargetInfo();
  return features.checkFeatures("+avx512f") ? 512
         : features.checkFeatures("+avx")   ? 256
                                            : 128;
}

bool cpu::hasDotProducts(const TargetMachine &machine) {
  return machine.getTargetTriple().isX86() &&
         machine.getMCSubtargetInfo()->checkFeatures("+avx512bf16");
}

TargetAttr cpu::describe(MLIRContext *context, const TargetMachine &machine,
                         bool isHost) {
  int64_t bits = vectorBitsOf(machine);
  int64_t registers = machine.getTargetTriple().isX86() && bits < 512 ? 16 : 32;
  auto ask = [&](int name, int64_t typical) {
    return isHost && sysconf(name) > 0 ? sysconf(name) : typical;
  };
  return TargetAttr::get(
      context, bits, registers, ask(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
      ask(_SC_LEVEL2_CACHE_SIZE, 512 << 10),
      llvm::hardware_concurrency().compute_thread_count(),
      /*block=*/64, /*warps=*/0, hasDotProducts(machine) ? 2 : 1);
}

bool cpu::runsOnHost(const TargetMachine &machine) {
  if (machine.getTargetTriple().getArch() !=
      llvm::Triple(llvm::sys::getProcessTriple()).getArch())
    return false;
  // A kernel uses no system or cryptographic instructions, which hosts often
  // hide.
  auto isArithmetic = [](StringRef name) {
    return llvm::any_of(
        std::array{"avx", "sse", "ssse", "fma", "f16c", "bmi", "xop", "tbm",
                   "lzcnt", "popcnt", "movbe", "gfni", "egpr", "ndd", "sve",
                   "fullfp16", "bf16", "dotprod"},
        [&](StringRef prefix) { return name.starts_with(prefix); });
  };
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  return llvm::all_of(
      machine.getMCSubtargetInfo()->getEnabledProcessorFeatures(),
      [&](const llvm::SubtargetFeatureKV &feature) {
        auto known = host.find(feature.Key);
        return !isArithmetic(feature.Key) || known == host.end() ||
               known->second;
      });
}
