//===- StoreTable.cpp - The writes that a scan has in view ----------------===//

#include "StoreTable.h"

using namespace refold::memory;

constexpr size_t maxGroups = 128;
/// A larger group is searched only by address.
constexpr size_t maxSearched = 16;

auto StoreTable::Span::of(const Footprint &footprint) -> std::optional<Span> {
  if (!footprint.bytes.base)
    return std::nullopt;
  const Interval &bytes = footprint.bytes.intervals.front();
  int64_t begin = bytes.start.getOffset();
  int64_t size = bytes.size ? bytes.size->getConstant().value_or(0) : 0;
  if (size <= 0 || !llvm::isInt<48>(size) || !llvm::isInt<48>(begin))
    return std::nullopt;
  return Span{footprint.bytes.base, bytes.start - begin, begin, begin + size};
}

bool StoreTable::Span::isInLineWith(const Span &other) const {
  return isSameView(base, other.base) && shift == other.shift;
}

void StoreTable::insert(Entry entry) {
  std::optional<Span> span = Span::of(entry.footprint);
  auto group =
      llvm::find_if(groups, [&](const Group &one) { return one.holds(span); });
  if (group == groups.end()) {
    if (groups.size() == maxGroups)
      groups.erase(groups.begin());
    group = groups.insert(groups.end(), Group{span});
  }
  int64_t begin = span ? span->begin : 0, end = span ? span->end : 0;
  group->widest = std::max(group->widest, end - begin);
  group->edit().emplace(begin,
                        Slot{end, std::make_shared<Entry>(std::move(entry))});
}

void StoreTable::eraseOverlapping(const Footprint &footprint) {
  std::optional<Span> span = Span::of(footprint);
  for (Group &group : groups) {
    if (!mayShareOrigin(group.getSample().origins, footprint.origins))
      continue;
    Slots &slots = group.edit();
    if (!group.holds(span)) {
      std::erase_if(slots, [&](auto &slot) {
        return slot.second.entry->footprint.mayOverlap(footprint);
      });
      continue;
    }
    for (auto slot = slots.upper_bound(span->begin - group.widest);
         slot != slots.end() && slot->first < span->end;)
      slot =
          slot->second.end > span->begin ? slots.erase(slot) : std::next(slot);
  }
  llvm::erase_if(groups, [](const Group &one) { return one.slots->empty(); });
}

void StoreTable::eraseReached(const Access &access, Operation *op,
                              ThreadPrivacy &privacy) {
  if (!access.buffer)
    eraseShared(op, privacy);
  else if (mayHoldPartOf(access.buffer))
    eraseOverlapping(Footprint(access));
}

bool StoreTable::mayHoldPartOf(Value buffer) const {
  if (groups.empty())
    return false;
  SmallVector<Value> origins = getOrigins(buffer);
  return llvm::any_of(groups, [&](const Group &group) {
    return mayShareOrigin(group.getSample().origins, origins);
  });
}

void StoreTable::eraseShared(Operation *op, ThreadPrivacy &privacy) {
  llvm::erase_if(groups, [&](const Group &group) {
    return !privacy.isPrivate(group.getSample().buffer, op);
  });
}

auto StoreTable::findCovering(const Footprint &footprint) const
    -> const Entry * {
  std::optional<Span> span = Span::of(footprint);
  for (const Group &group : groups) {
    auto first = group.slots->begin(), last = group.slots->end();
    bool isInLine = group.holds(span);
    if (isInLine) {
      first = group.slots->upper_bound(span->begin - group.widest);
      last = group.slots->upper_bound(span->begin);
    } else if (group.slots->size() > maxSearched) {
      continue;
    }
    for (const auto &[begin, slot] : llvm::make_range(first, last))
      if ((!isInLine || slot.end >= span->end) &&
          slot.entry->footprint.covers(footprint))
        return slot.entry.get();
  }
  return nullptr;
}

bool StoreTable::covers(const Footprint &footprint) const {
  if (findCovering(footprint))
    return true;
  std::optional<Span> span = Span::of(footprint);
  auto group =
      llvm::find_if(groups, [&](const Group &one) { return one.holds(span); });
  if (group == groups.end())
    return false;
  int64_t reached = span->begin;
  for (auto slot = group->slots->upper_bound(span->begin - group->widest);
       slot != group->slots->end() && slot->first <= reached &&
       reached < span->end;
       ++slot) {
    const Footprint &piece = slot->second.entry->footprint;
    if (piece.bytes.isExact && !piece.mask)
      reached = std::max(reached, slot->second.end);
  }
  return reached >= span->end;
}

auto StoreTable::getEntriesInside(Operation *op) const
    -> SmallVector<const Entry *> {
  SmallVector<const Entry *> entries;
  // A group that another table shares was there before this one was copied.
  for (const Group &group : groups)
    if (group.slots.use_count() == 1)
      for (const auto &[begin, slot] : *group.slots)
        if (op->isProperAncestor(slot.entry->op))
          entries.push_back(slot.entry.get());
  return entries;
}

bool refold::memory::runsInPlace(Operation *op) {
  return !startsThreads(op) && !isa<MemoryEffectOpInterface>(op);
}
