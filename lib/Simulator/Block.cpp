//===- Block.cpp - Runs the threads of a block ----------------------------===//

#include "Block.h"

#include "Hooks.h"

#include <bit>
#include <numeric>

using namespace llvm;
using namespace refold::sim;

thread_local Block *Block::current = nullptr;

static Lanes getBit(unsigned lane) { return Lanes(1) << lane; }

Block::Block(Launch &launch)
    : launch(launch), threads(launch.statistics.threads) {
  for (unsigned first = 0; first < threads.size(); first += warpSize) {
    unsigned lanes = std::min<size_t>(warpSize, threads.size() - first);
    warps.push_back(
        {first, maskTrailingOnes<Lanes>(lanes), Counter(launch.statistics)});
    std::iota(warps.back().order.begin(), warps.back().order.end(), 0);
  }
}

void Block::start() {
  launch.ordering.startBlock(threads.size());
  launch.memory.startBlock(index);
  for (auto [number, thread] : enumerate(threads)) {
    thread = {};
    launch.fibers.reset(number, Hooks::runThread);
  }
  for (Warp &warp : warps) {
    llvm::shuffle(warp.order.begin(), warp.order.end(), launch.random);
    resume(warp);
  }
  warpgroups.assign(divideCeil(threads.size(), warpgroupSize),
                    {.registers = launch.registers});
  spareRegisters = 0;
  barriers.fill({});
  mbarriers.clear();
}

Error Block::run(int64_t blockIndex) {
  current = this;
  index = blockIndex;
  start();
  while (true) {
    SmallVector<Warp *, 32> ready;
    for (Warp &warp : warps)
      if (warp.runnable)
        ready.push_back(&warp);
    if (ready.empty())
      break;
    // A warp takes several turns in a row, while its stacks are in the cache.
    Warp &warp = *ready[launch.random() % ready.size()];
    for (int turns = 1 + launch.random() % 64; turns && warp.runnable; --turns)
      if (Error error = advance(warp))
        return error;
    if (!warp.runnable)
      warp.counter.flush();
  }
  if (Error error = launch.memory.checkLastStore())
    return error;
  if (Error error = checkExited())
    return error;
  return launch.ordering.checkIdle();
}

void Block::resume(Warp &warp) {
  warp.parkedAt = nullptr;
  warp.runnable = warp.present;
}

/// Lets each thread that waits for an mbarrier test it again.
void Block::wakeSleepers() {
  for (Warp &warp : warps)
    warp.runnable |= std::exchange(warp.sleeping, 0);
}

/// Runs each lane up to its next collective or wait.
Error Block::advance(Warp &warp) {
  SmallVector<unsigned, warpSize> order;
  // One random number reorders the lanes, at far less cost than a shuffle.
  unsigned mask = launch.random() % warpSize;
  for (unsigned lane : warp.order)
    if (warp.runnable & getBit(lane ^ mask))
      order.push_back(warp.firstThread + (lane ^ mask));
  warp.runnable = 0;
  launch.fibers.run(order);
  return fault ? std::move(*fault) : runCollectives(warp);
}

/// The lanes that take part in the collective at which `lane` waits.
Lanes Block::getMembers(const Warp &warp, unsigned lane) const {
  const Site &site = *threads[warp.firstThread + lane].waitsAt;
  if (site.takesMask())
    return warp.registers[lane].members & warp.present;
  return site.isBlockBarrier() ? warp.present : allLanes;
}

/// Those of them that are not there.
Lanes Block::getAbsent(const Warp &warp, unsigned lane) const {
  const Thread *lanes = &threads[warp.firstThread];
  Lanes members = getMembers(warp, lane), absent = members;
  const Site *site = lanes[lane].waitsAt;
  bool takesMask = site->takesMask();
  for (Lanes rest = members & warp.present; rest; rest &= rest - 1) {
    unsigned other = std::countr_zero(rest);
    if (lanes[other].waitsAt == site &&
        (!takesMask ||
         (warp.registers[other].members & warp.present) == members))
      absent &= ~getBit(other);
  }
  return absent;
}

/// Runs each collective at which all its lanes have arrived.
Error Block::runCollectives(Warp &warp) {
  for (Lanes left = warp.present; left;) {
    unsigned lane = std::countr_zero(left);
    left &= ~getBit(lane);
    const Site *site = threads[warp.firstThread + lane].waitsAt;
    if (!site || !site->isCollective())
      continue;
    Lanes members = getMembers(warp, lane);
    if (!(members & getBit(lane)))
      return complain("divergent warp: thread {0} is not in its mask for {1}",
                      warp.firstThread + lane, site->getName());
    if (getAbsent(warp, lane))
      continue;
    if (Error error = runCollective(warp, *site, members))
      return error;
    left &= ~members;
  }
  return Error::success();
}

Error Block::runCollective(Warp &warp, const Site &site, Lanes lanes) {
  if (lanes == warp.present)
    warp.counter.flush();
  if (site.isBlockBarrier())
    return arriveAtBarrier(warp, site);
  if (site.needsWarpgroup()) {
    warp.parkedAt = &site;
    return runWarpgroup(warp.firstThread / warpgroupSize, site);
  }

  warp.runnable |= lanes;
  switch (site.kind) {
  case Site::Shuffle:
    return shuffle(warp, site, lanes);
  case Site::LoadMatrix:
  case Site::StoreMatrix:
    return moveMatrices(warp, site);
  case Site::Mma:
    multiplyMatrices(warp.registers, site.type);
    ++launch.statistics.mma;
    break;
  case Site::WarpBarrier:
    synchronizeLanes(warp, lanes);
    break;
  default:
    // Each lane of an `elect.sync` works out the leader by itself.
    break;
  }
  return Error::success();
}

Error Block::shuffle(Warp &warp, const Site &site, Lanes lanes) {
  for (Lanes rest = lanes; rest; rest &= rest - 1) {
    unsigned lane = std::countr_zero(rest);
    Registers &registers = warp.registers[lane];
    std::optional<unsigned> source =
        getShuffleSource(site.mode, lane, registers);
    if (source && !(lanes & getBit(*source)))
      return complain("divergent warp: in {0}, thread {1} reads thread {2}, "
                      "which takes no part",
                      site.getName(), warp.firstThread + lane,
                      warp.firstThread + *source);
    registers.results = {warp.registers[source.value_or(lane)].shuffle.value,
                         source.has_value()};
  }
  ++launch.statistics.shuffles;
  return Error::success();
}

Error Block::moveMatrices(Warp &warp, const Site &site) {
  bool loads = site.kind == Site::LoadMatrix;
  for (unsigned matrix = 0; matrix < site.matrices; ++matrix) {
    MatrixRows rows;
    for (unsigned row = 0; row < rows.size(); ++row) {
      unsigned lane = matrix * rows.size() + row;
      auto [first, second] = getRowHolders(row, site.transposed);
      Viewpoint holders = launch.ordering.getViewpoint(
          {Actor(warp.firstThread + first), Actor(warp.firstThread + second)});
      Expected<Place> place = launch.memory.admit(
          {site, holders, loads ? Effect::Read : Effect::Write, Space::Shared,
           warp.registers[lane].rowAddress, site.width});
      if (!place)
        return place.takeError();
      warp.counter.add(site, /*iteration=*/0, lane, *place, site.width);
      rows[row] = place->data;
    }
    if (loads)
      dealMatrix(warp.registers, matrix, rows, site.transposed);
    else
      collectMatrix(warp.registers, matrix, rows, site.transposed);
  }
  ++(loads ? launch.statistics.ldmatrix : launch.statistics.stmatrix);
  return Error::success();
}
