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

Error Block::run(int64_t blockIndex) {
  current = this;
  index = blockIndex;
  launch.memory.startBlock(index);
  for (unsigned thread = 0; thread < threads.size(); ++thread)
    launch.fibers.reset(thread, Hooks::runThread);
  for (Warp &warp : warps)
    llvm::shuffle(warp.order.begin(), warp.order.end(), launch.random);

  while (true) {
    SmallVector<Warp *> ready;
    for (Warp &warp : warps) {
      warp.runnable = warp.present;
      ready.push_back(&warp);
    }
    while (!ready.empty()) {
      // A warp takes several turns in a row, while its stacks are in the cache.
      Warp **warp = &ready[launch.random() % ready.size()];
      for (int turns = 1 + launch.random() % 64; turns && (*warp)->runnable;
           --turns)
        if (Error error = advance(**warp))
          return error;
      if (!(*warp)->runnable) {
        (*warp)->counter.flush();
        ready.erase(warp);
      }
    }
    if (none_of(threads, [](const Thread &thread) { return thread.waitsAt; }))
      return Error::success();
    if (Error error = passBarrier())
      return error;
  }
}

/// Runs each lane up to its next barrier or collective.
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

Error Block::passBarrier() {
  auto first = find_if(threads, [](Thread &thread) { return thread.waitsAt; });
  for (auto [number, thread] : enumerate(threads))
    if (thread.waitsAt != first->waitsAt)
      return reportDivergence(first - threads.begin(), number);
  launch.memory.passBarrier();
  ++launch.statistics.barriers;
  return Error::success();
}

Error Block::reportDivergence(unsigned waiting, unsigned absent) const {
  const Site &site = *threads[waiting].waitsAt;
  std::string reason;
  if (absent >= threads.size())
    reason = "is not in the block";
  else if (const Site *other = threads[absent].waitsAt; other == &site)
    reason = "names other lanes there";
  else
    reason = other ? "waits at " + other->getName() : "has exited";
  return complain("divergent {0}: thread {1} waits at {2}, but thread {3} {4}",
                  site.kind == Site::Barrier ? "barrier" : "warp", waiting,
                  site.getName(), absent, reason);
}

/// Runs each collective at which all its lanes have arrived.
Error Block::runCollectives(Warp &warp) {
  const Thread *lanes = &threads[warp.firstThread];
  std::optional<std::pair<unsigned, unsigned>> stuck;
  for (Lanes left = warp.present; left;) {
    unsigned lane = std::countr_zero(left);
    left &= ~getBit(lane);
    const Site *site = lanes[lane].waitsAt;
    if (!site || site->kind == Site::Barrier)
      continue;

    auto getMembers = [&](unsigned of) {
      return site->kind == Site::Shuffle
                 ? warp.registers[of].shuffle.members & warp.present
                 : allLanes;
    };
    Lanes members = getMembers(lane), absent = members;
    if (!(members & getBit(lane)))
      return complain("divergent warp: thread {0} is not in its mask for {1}",
                      warp.firstThread + lane, site->getName());
    for (Lanes rest = members & warp.present; rest; rest &= rest - 1) {
      unsigned other = std::countr_zero(rest);
      if (lanes[other].waitsAt == site && getMembers(other) == members)
        absent &= ~getBit(other);
    }
    if (absent) {
      stuck = stuck.value_or(std::pair(lane, std::countr_zero(absent)));
      continue;
    }
    if (Error error = runCollective(warp, *site, members))
      return error;
    warp.runnable |= members;
    left &= ~members;
  }
  if (stuck && !warp.runnable)
    return reportDivergence(warp.firstThread + stuck->first,
                            warp.firstThread + stuck->second);
  return Error::success();
}

Error Block::runCollective(Warp &warp, const Site &site, Lanes lanes) {
  if (lanes == warp.present)
    warp.counter.flush();
  if (site.kind == Site::Shuffle)
    return shuffle(warp, site, lanes);
  if (site.kind == Site::LoadMatrix)
    return loadMatrices(warp, site);
  multiplyMatrices(warp.registers, site.type);
  ++launch.statistics.mma;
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

Error Block::loadMatrices(Warp &warp, const Site &site) {
  for (unsigned matrix = 0; matrix < site.matrices; ++matrix) {
    std::array<const char *, 8> rows;
    for (unsigned row = 0; row < rows.size(); ++row) {
      unsigned lane = matrix * rows.size() + row;
      auto [first, second] = getRowReaders(row, site.transposed);
      Threads readers = {uint16_t(warp.firstThread + first),
                         uint16_t(warp.firstThread + second)};
      Expected<Place> place =
          launch.memory.admit({site, readers, Effect::Read, Space::Shared,
                               warp.registers[lane].rowAddress, site.width});
      if (!place)
        return place.takeError();
      warp.counter.add(site, /*iteration=*/0, lane, *place, site.width);
      rows[row] = place->data;
    }
    dealMatrix(warp.registers, matrix, rows, site.transposed);
  }
  ++launch.statistics.ldmatrix;
  return Error::success();
}
