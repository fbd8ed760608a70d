//===- Shadow.cpp - Shadow memory for detecting data races ----------------===//

#include "Shadow.h"

#include <bit>

using namespace refold::sim;

/// Repeats each element `1 << shift` times.
template <typename T>
static void stretch(std::vector<T> &elements, unsigned shift) {
  std::vector<T> longer(elements.size() << shift);
  for (size_t i = 0; i < longer.size(); ++i)
    longer[i] = elements[i >> shift];
  elements = std::move(longer);
}

void Shadow::Page::refine(unsigned finerShift) {
  if (cells.empty()) {
    cells.resize(pageBytes >> finerShift);
  } else {
    stretch(cells, shift - finerShift);
    stretch(otherReads, shift - finerShift);
  }
  shift = finerShift;
}

/// Applies one access to the cells that it covers.
struct Shadow::Visitor {
  bool follows(Stamp earlier) const {
    if (earlier.epoch < blockStart)
      return earlier.epoch == 0 || !rules.spansBlocks;
    return viewpoint.sees(earlier);
  }

  /// Whether a write that follows this access also follows `read`.
  bool supersedes(Stamp read) const {
    return follows(read) || read.actors == viewpoint.stamp.actors;
  }

  bool lacksFence(const Cell &cell) const {
    return viewpoint.isAsync && !cell.isWriteAsync &&
           cell.write.epoch >= blockStart &&
           !viewpoint.seesFenceAfter(cell.write);
  }

  void addRead(Page &page, unsigned index) const;
  std::optional<Stamp> takeReads(Page &page, unsigned index) const;

  const Viewpoint &viewpoint;
  uint32_t blockStart;
  Rules rules;
};

void Shadow::Visitor::addRead(Page &page, unsigned index) const {
  Stamp &read = page.cells[index].read, stamp = viewpoint.stamp;
  // Any write of this block races with another block's read.
  if (read.epoch < blockStart && !follows(read))
    return;
  if (supersedes(read)) {
    read = stamp;
  } else if (rules.keepsAllReads) {
    page.otherReads.resize(page.cells.size());
    std::vector<Stamp> &others = page.otherReads[index];
    std::erase_if(others, [&](Stamp other) { return supersedes(other); });
    others.push_back(std::exchange(read, stamp));
  } else if (auto &[first, second] = read.actors; first == second) {
    second =
        stamp.actors.first != first ? stamp.actors.first : stamp.actors.second;
  }
}

/// Forgets the reads of a cell, or returns one that a write would race with.
std::optional<Stamp> Shadow::Visitor::takeReads(Page &page,
                                                unsigned index) const {
  if (Stamp read = std::exchange(page.cells[index].read, {}); !follows(read))
    return read;
  if (page.otherReads.empty())
    return std::nullopt;
  for (Stamp read : page.otherReads[index])
    if (!follows(read))
      return read;
  page.otherReads[index].clear();
  return std::nullopt;
}

std::optional<Conflict> Shadow::touch(uint64_t offset, uint64_t bytes,
                                      Effect effect, const Viewpoint &viewpoint,
                                      uint32_t blockStart) {
  Visitor visitor{viewpoint, blockStart, rules};
  for (uint64_t end = offset + bytes; offset < end;) {
    Page &page = pages[offset / pageBytes];
    unsigned shift = std::countr_zero(offset | end | pageBytes);
    if (shift < page.shift)
      page.refine(shift);
    unsigned index = (offset % pageBytes) >> page.shift;
    Cell &cell = page.cells[index];

    if (cell.awaitsCopy && effect != Effect::FinishCopy)
      return Conflict{Effect::StartCopy, offset, cell.write};
    if (effect != Effect::Rewrite && !visitor.follows(cell.write))
      return Conflict{Effect::Write, offset, cell.write};
    if (visitor.lacksFence(cell))
      return Conflict{Effect::Write, offset, cell.write, /*lacksFence=*/true};
    if (effect == Effect::Read) {
      visitor.addRead(page, index);
    } else {
      if (std::optional<Stamp> read = visitor.takeReads(page, index))
        return Conflict{Effect::Read, offset, *read};
      cell.write = viewpoint.stamp;
      cell.awaitsCopy = effect == Effect::StartCopy;
      cell.isWriteAsync = viewpoint.isAsync;
    }
    offset += uint64_t(1) << page.shift;
  }
  return std::nullopt;
}
