//===- AsyncHooks.cpp - The hooks of copies and mbarriers -----------------===//

#include "Self.h"

using namespace llvm;
using namespace refold::sim;

//===----------------------------------------------------------------------===//
// cp.async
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
  uint32_t epoch = self.ordering.tick();
  self.thread.copies.add(epoch);
  self.thread.pendingCopies.push_back({site, to, from, sourceBytes, epoch});
}

void Hooks::Self::finishCopies(uint32_t last, std::optional<Actor> agent) {
  std::vector<Block::Copy> &copies = thread.pendingCopies;
  Viewpoint viewpoint = getViewpoint();
  auto copy = copies.begin();
  for (; copy != copies.end() && copy->epoch <= last; ++copy) {
    const Site &site = *copy->site;
    if (agent)
      viewpoint.stamp = {copy->epoch, Actors::only(*agent)};
    Place source = admit({site, viewpoint, Effect::Read, Space::Global,
                          copy->from, copy->sourceBytes});
    Place target = admit({site, viewpoint, Effect::FinishCopy, Space::Shared,
                          copy->to, site.width});
    std::fill_n(target.data, site.width, 0);
    std::copy_n(source.data, copy->sourceBytes, target.data);
  }
  copies.erase(copies.begin(), copy);
}

void Hooks::commitCopies() { Self().thread.copies.commit(); }

void Hooks::waitForCopies(const Site *site, uint32_t groups) {
  Self self;
  if (self.drops(*site))
    return;
  uint32_t last = self.thread.copies.getCovered(groups);
  self.finishCopies(last);
  if (self.thread.hasSignalledCopies)
    self.ordering.acquire(self.index, self.ordering.getCompletion(
                                          {Agent::Copies, self.index}, last));
}

void Hooks::signalCopies(const Site *site, uint64_t address,
                         uint32_t arrivals) {
  Self self;
  Mbarrier &mbarrier = self.getMbarrier(*site, address);
  Actor agent = self.ordering.getActor({Agent::Copies, self.index});
  uint32_t last = self.thread.copies.getLast();
  self.finishCopies(last, agent);
  self.thread.hasSignalledCopies = true;
  mbarrier.signal.clock.raise(agent, {last});
  self.update(*site, mbarrier, {.arrivals = arrivals});
}

//===----------------------------------------------------------------------===//
// mbarrier
//===----------------------------------------------------------------------===//

/// What the bytes of an mbarrier hold, so that a write to them shows.
constexpr StringLiteral mbarrierMark = "mbarrier";

void Hooks::Self::failAtMbarrier(const Site &site, uint32_t address,
                                 Error reason) {
  Error error = complain(
      "bad mbarrier: in {0}, thread {1} uses the one at byte {2}, and {3}",
      site.getName(), index, address, toString(std::move(reason)));
  fail(std::move(error));
}

Mbarrier &Hooks::Self::getMbarrier(const Site &site, uint32_t address) {
  auto found = block.mbarriers.find(address);
  if (found == block.mbarriers.end() ||
      !getViewpoint().sees(found->second.creation))
    failAtMbarrier(site, address,
                   complain("no mbarrier.init is ordered before that"));
  if (StringRef(found->second.data, mbarrierMark.size()) != mbarrierMark)
    failAtMbarrier(site, address, complain("it has been overwritten"));
  return found->second;
}

void Hooks::Self::update(const Site &site, Mbarrier &mbarrier,
                         Mbarrier::Update update) {
  Expected<bool> completes = mbarrier.apply(update);
  if (!completes)
    failAtMbarrier(site, mbarrier.address, completes.takeError());
  if (*completes)
    block.wakeSleepers();
}

void Hooks::initMbarrier(const Site *site, uint64_t address, uint32_t count) {
  Self self;
  if (count == 0 || count > Mbarrier::maxCount)
    self.failAtMbarrier(*site, address,
                        complain("its count of {0} is not from 1 to {1}", count,
                                 Mbarrier::maxCount));
  Place place = self.admit(*site, Effect::Write, Space::Shared, address,
                           mbarrierMark.size());
  llvm::copy(mbarrierMark, place.data);
  self.block.mbarriers.erase(address);
  self.block.mbarriers.try_emplace(address, address, count,
                                   self.getViewpoint().stamp, place.data);
}

void Hooks::invalidateMbarrier(const Site *site, uint64_t address) {
  Self self;
  self.block.mbarriers.erase(self.getMbarrier(*site, address).address);
}

void Hooks::updateMbarrier(const Site *site, uint64_t address,
                           uint32_t arrivals, uint32_t expectedBytes) {
  Self self;
  Mbarrier &mbarrier = self.getMbarrier(*site, address);
  if (arrivals)
    self.ordering.release(self.index, mbarrier.signal);
  self.update(*site, mbarrier, {arrivals, expectedBytes});
}

void Hooks::waitForMbarrier(const Site *site, uint64_t address,
                            uint32_t parity) {
  Self self;
  if (self.drops(*site))
    return;
  self.thread.mbarrier = address;
  while (true) {
    if (const SharedClock *clock =
            self.getMbarrier(*site, address).test(parity))
      return self.ordering.acquire(self.index, *clock);
    self.warp.sleeping |= Lanes(1) << self.lane;
    self.waitAt(site);
  }
}

//===----------------------------------------------------------------------===//
// Tensor copies
//===----------------------------------------------------------------------===//

TensorCopy Hooks::Self::getTensorCopy(const Site &site, uint32_t tile,
                                      uint64_t map, ArrayRef<int32_t> corner) {
  // A parameter of the kernel lies on the fiber's stack.
  const void *bytes =
      launch.fibers.isOnStack(map)
          ? bit_cast<void *>(map)
          : admit(site, Effect::Read, Space::Global, map, tensorMapBytes).data;
  std::optional<TiledTensor> tensor = decodeTensorMap(bytes);
  if (!tensor || tensor->rank != corner.size())
    fail(complain("bad tensor map: in {0}, thread {1} names no map of rank {2}",
                  site.getName(), index, corner.size()));
  TensorCopy copy = {site, *tensor, {}, tile};
  llvm::copy(corner, copy.corner.begin());
  return copy;
}

void Hooks::loadTensor(const Site *site, uint64_t tile, uint64_t map,
                       uint32_t rank, const int32_t *corner,
                       uint64_t mbarrierAddress) {
  Self self;
  Statistics &statistics = self.launch.statistics;
  TensorCopy copy = self.getTensorCopy(*site, tile, map, {corner, rank});
  Mbarrier &mbarrier = self.getMbarrier(*site, mbarrierAddress);
  uint32_t epoch = self.ordering.tick();
  Viewpoint viewpoint =
      self.ordering.issue({Agent::TensorLoads, mbarrier.address}, self.index);
  self.check(copy.load(self.launch.memory, viewpoint, statistics.globalReads));
  ++statistics.tensorLoads;
  mbarrier.signal.clock.raise(viewpoint.stamp.actors.first, {epoch});
  self.update(*site, mbarrier, {.deliveredBytes = uint32_t(copy.getBytes())});
}

void Hooks::storeTensor(const Site *site, uint64_t tile, uint64_t map,
                        uint32_t rank, const int32_t *corner) {
  Self self;
  Statistics &statistics = self.launch.statistics;
  TensorCopy copy = self.getTensorCopy(*site, tile, map, {corner, rank});
  self.thread.tensorStores.add(self.ordering.tick());
  Viewpoint reader =
      self.ordering.issue({Agent::TensorStoreReads, self.index}, self.index);
  Viewpoint writer = reader;
  writer.stamp.actors = Actors::only(
      self.ordering.getActor({Agent::TensorStoreWrites, self.index}));
  self.check(
      copy.store(self.launch.memory, reader, writer, statistics.globalWrites));
  ++statistics.tensorStores;
}

void Hooks::commitTensorStores() { Self().thread.tensorStores.commit(); }

void Hooks::waitForTensorStores(const Site *site, uint32_t groups,
                                uint32_t onlyReads) {
  Self self;
  uint32_t last = self.thread.tensorStores.getCovered(groups);
  if (self.drops(*site) || !last)
    return;
  auto acquire = [&](Agent::Kind kind) {
    self.ordering.acquire(
        self.index, self.ordering.getCompletion({kind, self.index}, last));
  };
  acquire(Agent::TensorStoreReads);
  if (!onlyReads)
    acquire(Agent::TensorStoreWrites);
}

void Hooks::fenceProxy(const Site *site) {
  Self self;
  if (!self.drops(*site))
    self.ordering.fenceProxy(self.index);
}
