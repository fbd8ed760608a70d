//===- Hooks.cpp - The calls that replace GPU instructions ----------------===//

#include "Hooks.h"

#include "Block.h"

using namespace llvm;
using namespace refold::sim;

/// The thread that is running.
struct Hooks::Self {
  [[noreturn]] void fail(Error error) {
    block.fault.emplace(std::move(error));
    launch.fibers.abandon();
  }

  Place admit(const Site &site, Effect effect, Space space, uint64_t address,
              uint64_t bytes) {
    Expected<Place> place = launch.memory.admit(
        {site, Threads::only(index), effect, space, address, bytes});
    if (!place)
      fail(place.takeError());
    return *place;
  }

  /// Yields until the block has run `site` for this thread.
  void *waitAt(const Site *site) {
    thread.waitsAt = site;
    launch.fibers.yield();
    return registers.results.data();
  }

  void finishCopiesBefore(uint64_t group);

  Block &block = *Block::current;
  Launch &launch = block.launch;
  unsigned index = launch.fibers.getCurrent();
  unsigned lane = index % warpSize;
  Block::Thread &thread = block.threads[index];
  Block::Warp &warp = block.warps[index / warpSize];
  Registers &registers = warp.registers[lane];
};

void Hooks::runThread() {
  Self self;
  self.launch.entry(self.launch.arguments);
  self.finishCopiesBefore(UINT64_MAX);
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

//===----------------------------------------------------------------------===//
// Asynchronous copies
//===----------------------------------------------------------------------===//

void Hooks::startCopy(const Site *site, uint64_t iteration, uint64_t to,
                      uint64_t from, uint32_t sourceBytes) {
  Self self;
  if (sourceBytes > site->width)
    self.fail(complain("bad source size: in {0}, thread {1} takes {2} bytes "
                       "for a copy of {3}",
                       site->getName(), self.index, sourceBytes, site->width));
  Place source =
      self.admit(*site, Effect::Read, Space::Global, from, sourceBytes);
  Place target =
      self.admit(*site, Effect::StartCopy, Space::Shared, to, site->width);
  self.warp.counter.add(*site, iteration, self.lane, source, sourceBytes);
  self.warp.counter.add(*site, iteration, self.lane, target, site->width);
  self.thread.pendingCopies.push_back(
      {site, to, from, sourceBytes, self.thread.committedGroups});
}

void Hooks::Self::finishCopiesBefore(uint64_t group) {
  std::vector<Block::Copy> &copies = thread.pendingCopies;
  auto copy = copies.begin();
  for (; copy != copies.end() && copy->group < group; ++copy) {
    const Site &site = *copy->site;
    Place source =
        admit(site, Effect::Read, Space::Global, copy->from, copy->sourceBytes);
    Place target =
        admit(site, Effect::FinishCopy, Space::Shared, copy->to, site.width);
    std::fill_n(target.data, site.width, 0);
    std::copy_n(source.data, copy->sourceBytes, target.data);
  }
  copies.erase(copies.begin(), copy);
}

void Hooks::commitCopies() { ++Self().thread.committedGroups; }

void Hooks::waitForCopies(const Site *site, uint32_t groups) {
  Self self;
  uint64_t committed = self.thread.committedGroups;
  if (site->number != self.launch.options.dropWait && committed > groups)
    self.finishCopiesBefore(committed - groups);
}

//===----------------------------------------------------------------------===//
// Waiting for other threads
//===----------------------------------------------------------------------===//

void Hooks::barrier(const Site *site) {
  Self self;
  if (site->number != self.launch.options.dropBarrier)
    self.waitAt(site);
}

void Hooks::trap() {
  Self self;
  self.fail(
      complain("thread {0} reached a trap or unreachable code", self.index));
}

void *Hooks::shuffle(const Site *site, uint32_t members, uint32_t value,
                     uint32_t lane, uint32_t clamp) {
  Self self;
  self.registers.shuffle = {members, value, lane, clamp};
  return self.waitAt(site);
}

void *Hooks::loadMatrices(const Site *site, uint64_t rowAddress) {
  Self self;
  self.registers.rowAddress = rowAddress;
  return self.waitAt(site);
}

void *Hooks::mma(const Site *site, uint32_t a0, uint32_t a1, uint32_t a2,
                 uint32_t a3, uint32_t b0, uint32_t b1, float c0, float c1,
                 float c2, float c3) {
  Self self;
  self.registers.mma = {{a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3}};
  return self.waitAt(site);
}
