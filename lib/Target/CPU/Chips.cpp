//===- Chips.cpp - The processors that Refold knows -----------------------===//
//
// This is the only file that asks what a processor has. Its features and cores
// come from LLVM. Its caches come from the C library, because LLVM's figures
// are the same for every x86 processor.
//
//===----------------------------------------------------------------------===//

#include "refold/Target/CPU/Chips.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/Host.h"
#include <unistd.h>

using namespace refold;
using llvm::TargetMachine;
using enum MatrixInstruction::Factor;

constexpr Rates rates{.opCycles = 0.5,
                      .latencyCycles = 24,
                      .stageCycles = 40,
                      .taskCycles = 300,
                      .launchCycles = 5000,
                      .maskedTilePoints = 512,
                      .tasksPerCore = 4,
                      .starvedTasksPerCore = INFINITY,
                      .leastPartCycles = 50000,
                      .mergeElementCycles = 50,
                      .mergeWaitCycles = 0};

constexpr TaskTraits traits{.hasScratchpad = false,
                            .padsTilesToPowersOfTwo = false,
                            .callerRunsTiles = true,
                            .widensOnlyBlockTotals = true,
                            .mostPrivateCopies = 16};

// clang-format off
constexpr std::array<MemoryLevel, 4> memory{{
  // bytes     share  pass  fetch
  {32 << 10,   0.5,   0,    6},
  {512 << 10,  0.5,   2,    6},
  {8 << 20,    0.25,  4,    6},
  {INFINITY,   1,     12,   16}}};

/// A chip that has one of these has all that follow it.
constexpr MatrixInstruction dotProducts[] = {
  // name       factor  rows  columns  terms  per cycle  denormals
  {"vdpbf16ps", BF16,   1,    16,      2,     32,        false},
  {"vpdpbusd",  Bytes,  1,    16,      4,     64,        false},
  {"vpmaddwd",  I16,    1,    16,      2,     32,        false}};
constexpr ArrayRef<MatrixInstruction> byteDots(dotProducts + 1, 2),
                                      shortDots(dotProducts + 2, 1);

/// A row is named after the feature of LLVM's that selects it. The first that a
/// processor has applies, and the last needs none.
constexpr Chip chips[] = {
  // name        bits  registers  cores  block  warps
  {"avx512bf16", 512,  32,        1,     64,    0, memory, dotProducts, rates, {}, traits},
  {"avx512vnni", 512,  32,        1,     64,    0, memory, byteDots,    rates, {}, traits},
  {"avx512f",    512,  32,        1,     64,    0, memory, shortDots,   rates, {}, traits},
  {"avxvnni",    256,  16,        1,     64,    0, memory, byteDots,    rates, {}, traits},
  {"avx",        256,  16,        1,     64,    0, memory, shortDots,   rates, {}, traits},
  {"neon",       128,  32,        1,     64,    0, memory, {},          rates, {}, traits},
  {"sse2",       128,  16,        1,     64,    0, memory, shortDots,   rates, {}, traits}};
// clang-format on

ArrayRef<Chip> cpu::allChips() { return chips; }

bool cpu::hasFeature(const TargetMachine &machine, StringRef name) {
  return llvm::any_of(
      machine.getMCSubtargetInfo()->getEnabledProcessorFeatures(),
      [&](const llvm::SubtargetFeatureKV &feature) {
        return name == feature.Key;
      });
}

const Chip &cpu::chipOf(const TargetMachine &machine) {
  return *llvm::find_if(allChips().drop_back(), [&](const Chip &chip) {
    return hasFeature(machine, chip.name);
  });
}

TargetAttr cpu::describe(MLIRContext *context, const TargetMachine &machine,
                         bool isHost) {
  Chip chip = chipOf(machine);
  chip.cores = llvm::hardware_concurrency().compute_thread_count();
  for (auto [level, name] : {std::pair(Chip::L1, _SC_LEVEL1_DCACHE_SIZE),
                             std::pair(Chip::L2, _SC_LEVEL2_CACHE_SIZE)})
    if (isHost && sysconf(name) > 0)
      chip.memory[level].bytes = sysconf(name);
  return chip.toAttribute(context);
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
