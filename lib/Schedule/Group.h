//===- Group.h - Ops that are tiled together --------------------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_GROUP_H
#define REFOLD_LIB_SCHEDULE_GROUP_H

#include "refold/Machine/MachineModel.h"
#include <map>

namespace refold {

/// Lifts each op once.
class StageCache {
public:
  explicit StageCache(MLIRContext *context) : pool(context) {}
  const Stage &operator[](StageOp op) {
    return stages.try_emplace(op, pool, op).first->second;
  }

  ExprPool pool;

private:
  std::map<Operation *, Stage> stages;
};

/// Stages and loops of one block, and the extents along which all can be cut.
/// For a softmax of 512 x 64 there is one extent, the 512 rows. A tile with
/// part of a row could not find the row's sum.
struct Group {
  /// `members` are in the order of their block. With `keepsAll`, even a result
  /// that nothing uses is needed.
  Group(ArrayRef<Operation *> members, StageCache &cache,
        bool keepsAll = false);

  /// Appends the extents along which tiles would meet in an output, because a
  /// loop adds their partial results up there. Those tiles have to take turns.
  void addMeetingExtents() { findExtents(/*mayMeet=*/true); }

  /// Whether `op` is a member, or is inside one.
  bool contains(Operation *op) const {
    return llvm::is_contained(
        ops, ops.front()->getBlock()->findAncestorOpInBlock(*op));
  }

  struct Member {
    StageOp op;
    const Stage *stage;
    Cuts cuts;
  };

  SmallVector<Operation *> ops;
  /// The stages of `ops`, with those inside loops.
  SmallVector<Member> stages;
  /// The tensors that the group defines.
  DenseMap<Value, Cuts> locals;
  /// Those that are also needed outside it.
  SmallVector<Value> results;
  SmallVector<OpFoldResult> extents;

private:
  void findExtents(bool mayMeet);

  /// With `keepsAll`, the stages of a loop's merge. They alone may show that
  /// two states have the same batch.
  SmallVector<Member> merging;
};

Workload describeWork(const Group &group);

/// The fastest tiling by the machine's model, if `cores` of it are at hand.
Tiling chooseTiling(const Group &group, const MachineModel &machine,
                    std::optional<int64_t> cores = std::nullopt);

/// A loop that is alone in its group, and is to be cut into parts of `length`
/// terms that run in parallel.
struct Split {
  LoopOp loop;
  int64_t length = 0;
  /// For each state of a loop with outputs, its value before each part.
  ValueRange starts;
};

/// Moves the group into a parallel loop, and returns the results of that. They
/// replace the group's, except that a state of a split loop gains a first
/// dimension for the parts, and is left for the caller to merge.
ValueRange tileGroup(RewriterBase &rewriter, const Group &group,
                     const Tiling &tiling, Split split = {});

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

#endif // REFOLD_LIB_SCHEDULE_GROUP_H
