//===- GroupOps.h - Making groups, and taking them apart --------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_GROUPOPS_H
#define REFOLD_LIB_SCHEDULE_GROUPOPS_H

#include "Group.h"

namespace refold {

/// Puts `members` into a group, in the place of the last.
GroupOp createGroup(RewriterBase &rewriter, ArrayRef<Operation *> members);

/// Visits the blocks in `root` whose ops can be grouped, outer ones first. They
/// are not inside a group, a possible member or a parallel loop. The regions
/// that a user has marked in a block become groups before it is visited.
LogicalResult
forEachBlockToSchedule(Operation *root,
                       function_ref<LogicalResult(Block &)> visit);

/// What is left of a `GroupOp`. It has to be dissolved before it is analysed,
/// because a `Group` follows values from its members to their neighbours.
struct DissolvedGroup {
  explicit DissolvedGroup(Operation *member) : members{member} {}
  DissolvedGroup(RewriterBase &rewriter, GroupOp op);

  /// Between `tile`, which has a size for each dimension of `last`, and a size
  /// for each extent of the `Group` of the members.
  SmallVector<int64_t> sizesFor(const Group &group) const;
  SmallVector<int64_t> toTile(const Group &group,
                              ArrayRef<int64_t> sizes) const;

  SmallVector<Operation *> members;
  /// The last result, if there is one.
  Value last;
  /// Null and 0 where the op did not say.
  DenseI64ArrayAttr tile;
  int64_t warps = 0;
};

/// Tiles each group in `root` as it says. Any other stage is one tile.
LogicalResult tileGroups(Operation *root);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_GROUPOPS_H
