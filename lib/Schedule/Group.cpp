//===- Group.cpp - The axes that a group of ops shares --------------------===//

#include "Group.h"
#include "refold/Analysis/AxisClasses.h"

using namespace refold;

Group::Group(ArrayRef<Operation *> members, StageCache &cache, bool keepsAll)
    : ops(members) {
  auto addStage = [&](StageOp op) {
    stages.push_back({op, &cache[op]});
    for (Value result : op.getResults())
      locals[result];
  };

  for (Operation *op : ops) {
    auto loop = dyn_cast<LoopOp>(op);
    if (loop) {
      llvm::for_each(loop.getBody()->getOps<StageOp>(), addStage);
      for (Value state : llvm::concat<Value>(ValueRange(loop.getCarried()),
                                             ValueRange(loop.getResults())))
        locals[state];
    } else {
      addStage(cast<StageOp>(op));
    }
    for (Value result : op->getResults())
      if (keepsAll || llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !contains(user);
          }))
        results.push_back(result);
  }

  auto isLocal = [&](Value array) { return locals.contains(array); };
  AxisClasses classes(isLocal);
  for (const Member &member : stages)
    classes.add(member.op, *member.stage);
  for (Operation *op : ops)
    if (auto loop = dyn_cast<LoopOp>(op)) {
      for (AccumulateOp write : loop.getBody()->getOps<AccumulateOp>())
        classes.add(write);
      for (Value guard : loop.getYield().getGuards())
        classes.tie(loop.getCarried().front(), guard);
      for (auto [init, carried, next, result] :
           llvm::zip(loop.getInits(), loop.getCarried(),
                     loop.getYield().getValues(), loop.getResults()))
        for (Value state : {isLocal(init) ? init : result, next, Value(result)})
          classes.tie(carried, state);
    }

  // A tile has to fill its own piece of every result.
  auto classesOf = [&](Value array) {
    return llvm::map_to_vector(
        llvm::seq(cast<ShapedType>(array.getType()).getRank()),
        [&](unsigned dim) { return classes.classOf(array, dim); });
  };
  SmallVector<unsigned> shared;
  OpBuilder builder(ops.front());
  if (!results.empty())
    for (auto [dim, id] : llvm::enumerate(classesOf(results.back())))
      if (classes.isSeparable(id) && llvm::all_of(results, [&](Value result) {
            return llvm::is_contained(classesOf(result), id);
          })) {
        shared.push_back(id);
        extents.push_back(extentOf(builder, results.back(), dim));
      }

  auto cutOf = [&](unsigned id) -> int {
    auto *found = llvm::find(shared, id);
    return found == shared.end() ? uncut : found - shared.begin();
  };
  for (Member &member : stages)
    for (unsigned axis : llvm::seq(member.stage->axes.size()))
      member.cuts.push_back(cutOf(classes.classOf(member.op, axis)));
  for (auto &[array, cuts] : locals)
    llvm::append_range(cuts, llvm::map_range(classesOf(array), cutOf));
}
