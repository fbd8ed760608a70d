//===- Shadow.cpp - Shadow memory for detecting data races ----------------===//

#include "Shadow.h"

#include <bit>

using namespace refold::sim;

void Shadow::Page::refine(unsigned finerShift) {
  std::vector<Cell> finer(pageBytes >> finerShift);
  if (!cells.empty())
    for (size_t i = 0; i < finer.size(); ++i)
      finer[i] = cells[i >> (shift - finerShift)];
  cells = std::move(finer);
  shift = finerShift;
}

/// One of `threads` that is not `thread`, if there is any.
static uint16_t pickOther(Threads threads, uint16_t thread) {
  return threads.first != thread ? threads.first : threads.second;
}

static bool isOfOtherBlock(Stamp stamp, uint32_t horizon) {
  return stamp.epoch != 0 && stamp.epoch < horizon;
}

static bool areOrdered(Stamp earlier, Stamp later, uint32_t horizon) {
  if (earlier.epoch != later.epoch)
    return !isOfOtherBlock(earlier, horizon);
  uint16_t thread = later.threads.first;
  return later.threads.second == thread &&
         pickOther(earlier.threads, thread) == thread;
}

/// Keeps the reads that most writes would race with.
static void addRead(Stamp &read, Stamp stamp, uint32_t horizon) {
  if (read.epoch == stamp.epoch) {
    if (read.threads.first == read.threads.second)
      read.threads.second = pickOther(stamp.threads, read.threads.first);
  } else if (!isOfOtherBlock(read, horizon)) {
    read = stamp;
  }
}

std::optional<Conflict> Shadow::touch(uint64_t offset, uint64_t bytes,
                                      Effect effect, Stamp stamp,
                                      uint32_t horizon) {
  for (uint64_t end = offset + bytes; offset < end;) {
    Page &page = pages[offset / pageBytes];
    unsigned shift = std::countr_zero(offset | end | pageBytes);
    if (shift < page.shift)
      page.refine(shift);
    Cell &cell = page.cells[(offset % pageBytes) >> page.shift];

    auto conflictWith = [&](Effect earlierEffect, Stamp earlier) {
      uint16_t thread = pickOther(earlier.threads, stamp.threads.first);
      return Conflict{earlierEffect, offset, earlier.epoch, thread,
                      pickOther(stamp.threads, thread)};
    };
    if (cell.awaitsCopy && effect != Effect::FinishCopy)
      return conflictWith(Effect::StartCopy, cell.write);
    if (!areOrdered(cell.write, stamp, horizon))
      return conflictWith(Effect::Write, cell.write);
    if (effect == Effect::Read) {
      addRead(cell.read, stamp, horizon);
    } else {
      if (!areOrdered(cell.read, stamp, horizon))
        return conflictWith(Effect::Read, cell.read);
      cell.write = stamp;
      cell.awaitsCopy = effect == Effect::StartCopy;
    }
    offset += uint64_t(1) << page.shift;
  }
  return std::nullopt;
}
