//===- Memory.cpp - Global and shared memory during a launch --------------===//

#include "Memory.h"

using namespace llvm;
using namespace refold::sim;

Memory::Memory(ArrayRef<Range> ranges, uint64_t sharedBytes,
               const Ordering &ordering, bool hasPartialOrder,
               bool allowsEqualStores)
    : sharedData(sharedBytes),
      shared({sharedData.data(), sharedBytes, true, "shared memory"},
             {.spansBlocks = false, .keepsAllReads = hasPartialOrder}),
      allowsEqualStores(allowsEqualStores), ordering(ordering) {
  for (const Range &range : ranges)
    global.push_back(
        {range, {.spansBlocks = true, .keepsAllReads = hasPartialOrder}});
}

void Memory::startBlock(int64_t block) {
  // All ones is a NaN of every float type.
  llvm::fill(sharedData, '\xff');
  blockStarts.push_back({ordering.getEpoch(), block});
}

static int64_t getOffset(const Range &range, uint64_t address) {
  return address - reinterpret_cast<uint64_t>(range.begin);
}

static bool holds(const Range &range, uint64_t offset, uint64_t bytes) {
  return offset <= range.bytes && bytes <= range.bytes - offset;
}

Memory::Region *Memory::findGlobal(uint64_t address, uint64_t bytes) {
  for (Region &region : global)
    if (holds(region, getOffset(region, address), bytes))
      return &region;
  return nullptr;
}

StringRef Memory::getString(uint64_t address) {
  Region *region = findGlobal(address, 1);
  if (!region)
    return "";
  StringRef whole(region->begin, region->bytes);
  return whole.substr(getOffset(*region, address)).split('\0').first;
}

Error Memory::checkLastStore() {
  std::optional<RacingStore> store = std::exchange(lastStore, std::nullopt);
  if (store && store->bytes != store->before)
    return createStringError(store->report);
  return Error::success();
}

Error Memory::track(const Access &access, Region &region, uint64_t offset) {
  auto touch = [&](Effect effect) {
    return region.shadow.touch(offset, access.bytes, effect, access.viewpoint,
                               blockStarts.back().epoch);
  };
  std::optional<Conflict> conflict = touch(access.effect);
  bool isShared = &region == &shared;
  if (conflict && conflict->effect == Effect::Write && allowsEqualStores &&
      access.effect == Effect::Write &&
      (access.site.kind == Site::Store || !isShared)) {
    StringRef bytes(region.begin + offset, access.bytes);
    lastStore = {bytes, bytes.str(),
                 toString(reportRace(access, isShared, *conflict))};
    conflict = touch(Effect::Rewrite);
  }
  return conflict ? reportRace(access, isShared, *conflict) : Error::success();
}

Expected<Place> Memory::admit(const Access &access) {
  if (lastStore)
    if (Error error = checkLastStore())
      return error;
  bool isShared = access.space == Space::Shared ||
                  (access.space == Space::Generic &&
                   access.address >> 32 == sharedWindow >> 32);
  if (access.address & (access.site.alignment - 1))
    return report(
        "misaligned access", access, isShared,
        formatv(", but needs an alignment of {0}", access.site.alignment)
            .str());
  if (access.bytes == 0)
    return Place{nullptr, isShared, 0};

  Region *region =
      isShared ? &shared : findGlobal(access.address, access.bytes);
  if (!region)
    return report("access out of bounds", access, isShared);
  uint64_t offset =
      isShared ? uint32_t(access.address) : getOffset(*region, access.address);
  if (!holds(*region, offset, access.bytes))
    return report("access out of bounds", access, isShared);

  if (region->writable) {
    if (Error error = track(access, *region, offset))
      return error;
  } else if (access.effect != Effect::Read) {
    return report("write to read-only memory", access, isShared);
  }
  uint64_t base = isShared ? 0 : uint64_t(region - global.data()) << 40;
  return Place{region->begin + offset, isShared, base + offset};
}

//===----------------------------------------------------------------------===//
// Reports
//===----------------------------------------------------------------------===//

static std::string describePlace(const Range &range, int64_t offset) {
  return formatv("byte {0} of {1} ({2} bytes)", offset, range.name,
                 range.bytes);
}

/// Names a global address by the range that holds it, or else the nearest.
template <typename Ranges>
static std::string describeGlobal(const Ranges &ranges, uint64_t address) {
  const Range *nearest = nullptr;
  uint64_t least = uint64_t(1) << 24;
  for (const Range &range : ranges) {
    int64_t offset = getOffset(range, address);
    uint64_t distance =
        offset < 0 ? -uint64_t(offset)
                   : offset + 1 - std::min<uint64_t>(offset + 1, range.bytes);
    if (distance < least) {
      nearest = &range;
      least = distance;
    }
  }
  return nearest ? describePlace(*nearest, getOffset(*nearest, address))
                 : formatv("address {0:x}", address).str();
}

Error Memory::report(StringRef fault, const Access &access, bool isShared,
                     StringRef detail, std::optional<Actor> thread) const {
  return complain(
      "{0}: in {1}, thread {2} {3} {4} bytes at {5}{6}", fault,
      access.site.getName(), thread.value_or(access.viewpoint.threads.first),
      access.effect == Effect::Read ? "reads" : "writes", access.bytes,
      isShared ? describePlace(shared, int32_t(access.address))
               : describeGlobal(global, access.address),
      detail);
}

/// The two actors, one of each access, between which the order is missing.
static std::pair<Actor, Actor> findCulprits(Stamp earlier,
                                            const Viewpoint &later) {
  for (Actor actor : {earlier.actors.first, earlier.actors.second}) {
    Stamp part = {earlier.epoch, Actors::only(actor)};
    if (!later.sees(part, later.threads.first, *later.firstClock))
      return {actor, later.threads.first};
    if (!later.sees(part, later.threads.second, *later.secondClock))
      return {actor, later.threads.second};
  }
  return {earlier.actors.first, later.threads.first};
}

Error Memory::reportRace(const Access &access, bool isShared,
                         const Conflict &conflict) const {
  const char *verb = conflict.effect == Effect::Read ? "read" : "wrote";
  const BlockStart &start =
      partition_point(blockStarts, [&](const BlockStart &other) {
        return other.epoch <= conflict.earlier.epoch;
      })[-1];
  auto [earlier, later] = findCulprits(conflict.earlier, access.viewpoint);
  bool isThread = ordering.isThread(earlier);

  std::string detail;
  if (conflict.effect == Effect::StartCopy)
    detail = formatv("thread {0} has not waited for its copy to byte {1}",
                     earlier, conflict.offset);
  else if (&start != &blockStarts.back())
    detail = formatv("{0} of block {1} {2} byte {3}",
                     isThread ? ordering.describe(earlier) : "a tensor copy",
                     start.block, verb, conflict.offset);
  else
    detail = formatv("{0} {1} byte {2} with no {3} between",
                     ordering.describe(earlier), verb, conflict.offset,
                     conflict.lacksFence ? "fence.proxy.async"
                     : isThread          ? "barrier"
                                         : "wait");
  return report(conflict.lacksFence ? "missing proxy fence"
                : isShared          ? "race in shared memory"
                                    : "race in global memory",
                access, isShared, ", and " + detail, later);
}
