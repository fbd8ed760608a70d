//===- Self.h - The thread on whose fiber a hook runs -----------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_SELF_H
#define REFOLD_LIB_SIMULATOR_SELF_H

#include "Block.h"
#include "Hooks.h"
#include "TensorCopy.h"

namespace refold::sim {

struct Hooks::Self {
  [[noreturn]] void fail(llvm::Error error) {
    block.fault.emplace(std::move(error));
    launch.fibers.abandon();
  }

  void check(llvm::Error error) {
    if (error)
      fail(std::move(error));
  }

  Viewpoint getViewpoint() const {
    return ordering.getViewpoint(Actors::only(index));
  }

  Place admit(const Access &access) {
    llvm::Expected<Place> place = launch.memory.admit(access);
    if (!place)
      fail(place.takeError());
    return *place;
  }

  Place admit(const Site &site, Effect effect, Space space, uint64_t address,
              uint64_t bytes) {
    return admit({site, getViewpoint(), effect, space, address, bytes});
  }

  /// Yields until the block has run `site` for this thread.
  void *waitAt(const Site *site) {
    thread.waitsAt = site;
    launch.fibers.yield();
    return registers.results.data();
  }

  /// Whether the options leave out this barrier, wait or fence.
  bool drops(const Site &site) const {
    const Options &options = launch.options;
    return (site.number == options.dropBarrier &&
            site.isInFamilyOf(Site::Barrier)) ||
           (site.number == options.dropWait &&
            site.isInFamilyOf(Site::CopyWait));
  }

  WgmmaQueue &getQueue() {
    return block.warpgroups[index / warpgroupSize].queue;
  }

  /// Finishes each `cp.async` up to the epoch `last`, in the name of `agent` if
  /// there is one.
  void finishCopies(uint32_t last, std::optional<Actor> agent = std::nullopt);

  [[noreturn]] void failAtMbarrier(const Site &site, uint32_t address,
                                   llvm::Error reason);
  Mbarrier &getMbarrier(const Site &site, uint32_t address);
  void update(const Site &site, Mbarrier &mbarrier, Mbarrier::Update update);
  TensorCopy getTensorCopy(const Site &site, uint32_t tile, uint64_t map,
                           llvm::ArrayRef<int32_t> corner);

  Block &block = *Block::current;
  Launch &launch = block.launch;
  Ordering &ordering = launch.ordering;
  unsigned index = launch.fibers.getCurrent();
  unsigned lane = index % warpSize;
  Block::Thread &thread = block.threads[index];
  Block::Warp &warp = block.warps[index / warpSize];
  Registers &registers = warp.registers[lane];
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_SELF_H
