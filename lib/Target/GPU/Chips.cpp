//===- Chips.cpp - The GPUs that Refold knows -----------------------------===//
//
// A core is a multiprocessor, a vector is a warp, and L1 is shared memory. The
// rates are estimates from NVIDIA's documents. None has been measured.
//
//===----------------------------------------------------------------------===//

#include "refold/Target/GPU/Chips.h"
#include "llvm/ADT/StringExtras.h"

using namespace refold;
using enum MatrixInstruction::Factor;

/// A part's state is merged through global memory, and a core takes several
/// tasks at once.
constexpr Rates rates{.opCycles = 0.25,
                      .latencyCycles = 300,
                      .stageCycles = 40,
                      .taskCycles = 1500,
                      .launchCycles = 4000,
                      .maskedTilePoints = 2048,
                      .tasksPerCore = 2,
                      .starvedTasksPerCore = 0.5,
                      .leastPartCycles = 4000,
                      .mergeElementCycles = 4,
                      .mergeWaitCycles = 400};

/// Each slab of a recurrence takes some thirty launches.
constexpr PayoffRates payoffs{.slabBytes = 64 << 20};

constexpr TaskTraits traits{.hasScratchpad = true,
                            .padsTilesToPowersOfTwo = true,
                            .callerRunsTiles = false,
                            .widensOnlyBlockTotals = false,
                            .mostPrivateCopies = 0};

// clang-format off
/// Every GPU from sm_80 on gives a task this much shared memory. L2 is a core's
/// share, and the core moves 24 bytes of it in a cycle.
constexpr std::array<MemoryLevel, 4> memory{{
  // bytes     share  pass       fetch
  {99 << 10,   1,     0,         6},
  {384 << 10,  0.5,   64.0 / 24, 6},
  {6 << 20,    0.25,  64.0 / 24, 6},
  {INFINITY,   1,     64.0 / 24, 16}}};

/// A task gets this much if it has a Hopper core to itself, which only pays with
/// asynchronous units. Other tasks take their usual share.
constexpr std::array<MemoryLevel, 4> hopperMemory{{
  {227 << 10,  99.0 / 227, 0,         6}, memory[1], memory[2], memory[3]}};

constexpr MatrixInstruction mmaSync[] = {
  // name                    factor  rows  columns  terms  per cycle  denormals
  {"mma.sync.m16n8k16.f16",  F16,    16,   8,       16,    1024,      true},
  {"mma.sync.m16n8k16.bf16", BF16,   16,   8,       16,    1024,      true},
  {"mma.sync.m16n8k8.tf32",  TF32,   16,   8,       8,     256,       true}};

constexpr MatrixInstruction wgmma[] = {
  {"wgmma.mma_async.f16",    F16,    64,   256,     16,    2048,      true},
  {"wgmma.mma_async.bf16",   BF16,   64,   256,     16,    2048,      true}};

constexpr simt::AsyncUnits asyncUnits[] = {
  //                  box           registers
  // chip    products rank  extent  core      fetch  slots
  {"sm_90a", wgmma,   5,    256,    64 << 10, 24,    4}};

/// A row whose name ends in a letter serves only that arch. Any other also serves
/// all later ones, up to the row above. The cores are those of the largest chip.
constexpr Chip chips[] = {
  // name    bits  registers  cores  block  warps
  {"sm_90a", 1024, 255,       132,   64,    8, hopperMemory, mmaSync, rates, payoffs, traits},
  {"sm_90",  1024, 255,       132,   64,    8, memory,       mmaSync, rates, payoffs, traits},
  {"sm_80",  1024, 255,       108,   64,    8, memory,       mmaSync, rates, payoffs, traits}};
// clang-format on

ArrayRef<Chip> simt::allChips() { return chips; }

const Chip &simt::chipOf(StringRef arch) {
  return *llvm::find_if(allChips().drop_back(), [&](const Chip &chip) {
    return llvm::isDigit(chip.name.back())
               ? arch.compare_numeric(chip.name) >= 0
               : arch == chip.name;
  });
}

const simt::AsyncUnits *simt::asyncUnitsOf(const Chip &chip) {
  const auto *found =
      std::ranges::find(asyncUnits, chip.name, &AsyncUnits::chip);
  return found == std::end(asyncUnits) ? nullptr : found;
}
