//===- StoreTable.h - The writes that a scan has in view --------*- C++ -*-===//

#ifndef REFOLD_LIB_PASSES_MEMORY_STORETABLE_H
#define REFOLD_LIB_PASSES_MEMORY_STORETABLE_H

#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Footprint.h"

#include <map>

namespace refold::memory {
using namespace mlir;

/// Writes that lie a constant apart form a group, sorted by address. So an
/// unrolled kernel pays for its few groups, and not for its many stores.
class StoreTable {
public:
  struct Entry {
    Operation *op;
    Footprint footprint;
  };

  bool empty() const { return groups.empty(); }
  /// The oldest group is forgotten when there are too many.
  void insert(Entry entry);
  void eraseOverlapping(const Footprint &footprint);
  /// `access` is one that `op`, or an op inside it, makes.
  void eraseReached(const Access &access, Operation *op,
                    ThreadPrivacy &privacy);
  /// A cheap test, which spares most accesses their footprints.
  bool mayHoldPartOf(Value buffer) const;
  /// Erases those that a callee or another thread may reach when `op` runs.
  void eraseShared(Operation *op, ThreadPrivacy &privacy);

  const Entry *findCovering(const Footprint &footprint) const;
  /// Whether one entry covers `footprint`, or several do together.
  bool covers(const Footprint &footprint) const;
  SmallVector<const Entry *> getEntriesInside(Operation *op) const;

private:
  /// The bytes from `shift + begin` up to `shift + end` of `base`.
  struct Span {
    static std::optional<Span> of(const Footprint &footprint);
    bool isInLineWith(const Span &other) const;

    Value base;
    LinearIndex shift;
    int64_t begin, end;
  };
  struct Slot {
    int64_t end;
    std::shared_ptr<const Entry> entry;
  };
  using Slots = std::multimap<int64_t, Slot>;
  struct Group {
    bool holds(const std::optional<Span> &span) const {
      return first && span && first->isInLineWith(*span);
    }
    const Footprint &getSample() const {
      return slots->begin()->second.entry->footprint;
    }
    /// Copies of a table share the slots until one changes them.
    Slots &edit() {
      if (slots.use_count() > 1)
        slots = std::make_shared<Slots>(*slots);
      return *slots;
    }

    /// With none, the group has one entry.
    std::optional<Span> first;
    int64_t widest = 0;
    std::shared_ptr<Slots> slots = std::make_shared<Slots>();
  };

  std::vector<Group> groups;
};

/// Whether what a scan knows around `op` holds inside it too: its regions run
/// in place, on the same thread.
bool runsInPlace(Operation *op);

} // namespace refold::memory

#endif // REFOLD_LIB_PASSES_MEMORY_STORETABLE_H
