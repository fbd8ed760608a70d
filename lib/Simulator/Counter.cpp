//===- Counter.cpp - Counting memory traffic and bank conflicts -----------===//

#include "Counter.h"

#include <bit>

using namespace llvm;
using namespace refold::sim;

constexpr unsigned banks = 32;
constexpr unsigned bankBytes = 4;

void Counter::add(const Site &site, uint64_t iteration, unsigned lane,
                  const Place &place, uint64_t bytes) {
  // Each piece of a long access counts as an iteration of its own.
  for (uint64_t done = 0; done < bytes; done += site.width)
    addPiece({&site, iteration + (done << 40), place.isShared}, lane,
             place.position + done,
             std::min<uint64_t>(site.width, bytes - done));
}

void Counter::addPiece(const Key &key, unsigned lane, uint64_t position,
                       unsigned bytes) {
  auto canJoin = [&](unsigned index) {
    return index < accesses.size() && accesses[index].key == key &&
           !(accesses[index].lanes >> lane & 1);
  };
  unsigned index = guesses[lane];
  if (!canJoin(index)) {
    unsigned &known = indices[key];
    if (!canJoin(known)) {
      known = accesses.size();
      accesses.push_back({key});
    }
    index = known;
  }
  guesses[lane] = index + 1;

  WarpAccess &access = accesses[index];
  access.lanes |= Lanes(1) << lane;
  access.bytes += bytes;
  access.positions[lane] = position;
}

void Counter::flush() {
  if (accesses.empty())
    return;
  for (const WarpAccess &access : accesses)
    count(access);
  accesses.clear();
  indices.clear();
  guesses = {};
}

/// The distinct values of `position / unitBytes` among `lanes`.
static SmallVector<uint64_t, warpSize>
getUnits(ArrayRef<uint64_t> positions, Lanes lanes, unsigned unitBytes) {
  SmallVector<uint64_t, warpSize> units;
  for (; lanes; lanes &= lanes - 1) {
    uint64_t unit = positions[std::countr_zero(lanes)] >> Log2_32(unitBytes);
    if (!is_contained(reverse(units), unit))
      units.push_back(unit);
  }
  return units;
}

/// The banks serve 128 bytes at once: a whole warp, half of one that moves 8
/// bytes a lane, or a quarter of one that moves 16. Such a phase is repeated
/// for each further word that it wants from one bank.
static int64_t countConflicts(ArrayRef<uint64_t> positions, Lanes lanes,
                              unsigned width) {
  unsigned unitBytes = std::max(width, bankBytes);
  unsigned phaseLanes = banks * bankBytes / unitBytes;
  int64_t conflicts = 0;
  for (unsigned first = 0; first < warpSize; first += phaseLanes) {
    Lanes phase = maskTrailingOnes<Lanes>(phaseLanes) << first;
    std::array<uint8_t, banks> wanted = {};
    uint8_t passes = 1;
    for (uint64_t unit : getUnits(positions, lanes & phase, unitBytes))
      passes = std::max(passes, ++wanted[unit & (phaseLanes - 1)]);
    conflicts += passes - 1;
  }
  return conflicts;
}

void Counter::count(const WarpAccess &access) {
  auto [site, iteration, isShared] = access.key;
  if (isShared) {
    int64_t conflicts =
        countConflicts(access.positions, access.lanes, site->width);
    ++statistics.sharedAccesses;
    statistics.asyncCopies += site->kind == Site::Copy;
    statistics.bankConflicts += conflicts;
    if (site->inMainLoop)
      statistics.mainLoopBankConflicts += conflicts;
    return;
  }
  Traffic &traffic = site->kind == Site::Store ? statistics.globalWrites
                                               : statistics.globalReads;
  traffic.bytes += sectorBytes *
                   getUnits(access.positions, access.lanes, sectorBytes).size();
  traffic.requestedBytes += access.bytes;
  ++traffic.accesses[Log2_32(site->width)];
}
