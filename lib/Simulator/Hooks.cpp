//===- Hooks.cpp - The calls that replace GPU instructions ----------------===//

#include "Self.h"

#include <bit>

using namespace llvm;
using namespace refold::sim;

void Hooks::runThread() {
  Self self;
  self.launch.entry(self.launch.arguments);
  self.finishCopies(UINT32_MAX);
  self.waitAt(nullptr);
}

uint32_t Hooks::getThread() { return Self().index; }
uint32_t Hooks::getNumThreads() { return Self().launch.statistics.threads; }
uint32_t Hooks::getBlock() { return Self().block.index; }
uint32_t Hooks::getNumBlocks() { return Self().launch.statistics.blocks; }
uint32_t Hooks::getSharedBytes() {
  return Self().launch.statistics.sharedBytes;
}

void *Hooks::access(const Site *site, uint64_t iteration, uint64_t address,
                    uint64_t bytes) {
  Self self;
  if (self.launch.fibers.isOnStack(address))
    return bit_cast<void *>(address);
  Effect effect = site->kind == Site::Store ? Effect::Write : Effect::Read;
  Place place = self.admit(*site, effect, site->space, address, bytes);
  self.warp.counter.add(*site, iteration, self.lane, place, bytes);
  // A lone thread may run for long, and no other lane will join its accesses.
  if (self.warp.present == 1)
    self.warp.counter.flush();
  return place.data;
}

void Hooks::trap() {
  Self self;
  self.fail(
      complain("thread {0} reached a trap or unreachable code", self.index));
}

void Hooks::failAssertion(uint64_t message, uint64_t file, uint32_t line) {
  Self self;
  Memory &memory = self.launch.memory;
  self.fail(complain("thread {0} failed an assertion at {1}:{2}: {3}",
                     self.index, memory.getString(file), line,
                     memory.getString(message)));
}

//===----------------------------------------------------------------------===//
// Waiting for other threads
//===----------------------------------------------------------------------===//

void Hooks::barrier(const Site *site, uint32_t name, uint32_t threads) {
  Self self;
  self.registers.barrier = {name, threads};
  if (!self.drops(*site))
    self.waitAt(site);
}

void Hooks::warpBarrier(const Site *site, uint32_t members) {
  Self self;
  self.registers.members = members;
  if (!self.drops(*site))
    self.waitAt(site);
}

void *Hooks::shuffle(const Site *site, uint32_t members, uint32_t value,
                     uint32_t lane, uint32_t clamp) {
  Self self;
  self.registers.members = members;
  self.registers.shuffle = {value, lane, clamp};
  return self.waitAt(site);
}

void *Hooks::elect(const Site *site, uint32_t members) {
  Self self;
  unsigned leader = std::countr_zero(members);
  self.registers.members = members;
  self.registers.results = {leader, self.lane == leader};
  return self.waitAt(site);
}

void *Hooks::loadMatrices(const Site *site, uint64_t rowAddress) {
  Self self;
  self.registers.rowAddress = rowAddress;
  return self.waitAt(site);
}

void Hooks::storeMatrices(const Site *site, uint64_t rowAddress, uint32_t r0,
                          uint32_t r1, uint32_t r2, uint32_t r3) {
  Self self;
  self.registers.rowAddress = rowAddress;
  self.registers.results = {r0, r1, r2, r3};
  self.waitAt(site);
}

void *Hooks::mma(const Site *site, uint32_t a0, uint32_t a1, uint32_t a2,
                 uint32_t a3, uint32_t b0, uint32_t b1, float c0, float c1,
                 float c2, float c3) {
  Self self;
  self.registers.mma = {{a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3}};
  return self.waitAt(site);
}

//===----------------------------------------------------------------------===//
// Warpgroups
//===----------------------------------------------------------------------===//

void Hooks::wgmma(const Site *site, float *d, uint32_t a0, uint32_t a1,
                  uint32_t a2, uint32_t a3, uint64_t aDescriptor,
                  uint64_t bDescriptor, uint32_t accumulates) {
  Self self;
  WgmmaOperands operands = {
      d, {a0, a1, a2, a3}, aDescriptor, bDescriptor, accumulates != 0};
  self.registers.wgmma = &operands;
  self.waitAt(site);
}

void Hooks::joinWarpgroup(const Site *site, uint32_t count) {
  Self self;
  self.registers.count = count;
  if (!self.drops(*site))
    self.waitAt(site);
}

uint32_t Hooks::getEpoch() { return Self().ordering.getEpoch(); }
uint32_t Hooks::getLastWgmma() { return Self().getQueue().getLast(); }

void Hooks::noteOperand(uint32_t written, uint32_t producer) {
  Self().getQueue().noteOperand(written, producer);
}

void Hooks::readAccumulator(uint32_t wgmma) {
  Self self;
  if (const Site *site = self.getQueue().findInFlight(wgmma))
    self.fail(complain("register in flight: thread {0} uses an accumulator of "
                       "{1} before the wait that covers it",
                       self.index, site->getName()));
  self.getQueue().noteRead(wgmma);
}

void Hooks::writeFactor(uint32_t wgmma) {
  Self self;
  if (const Site *site = self.getQueue().findInFlight(wgmma))
    self.fail(
        complain("register in flight: thread {0} changes the A operand of "
                 "{1} before the wait that covers it",
                 self.index, site->getName()));
}
