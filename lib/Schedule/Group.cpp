//===- Group.cpp - The axes that a group of ops shares --------------------===//

#include "Group.h"
#include "refold/Analysis/AxisClasses.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Triangles.h"

using namespace refold;

/// Visits `op`, and if it is a loop then the ops of its body, and of theirs.
static void walkMembers(Operation *op, function_ref<void(Operation *)> visit) {
  visit(op);
  if (auto loop = dyn_cast<LoopOp>(op))
    for (Operation &inner : *loop.getBody())
      walkMembers(&inner, visit);
}

Group::Group(ArrayRef<Operation *> members, StageCache &cache, bool keepsAll)
    : ops(members) {
  auto add = [&](Operation *op) {
    if (auto stage = dyn_cast<StageOp>(op))
      stages.push_back({stage, &cache[stage]});
    if (auto loop = dyn_cast<LoopOp>(op))
      for (Value state : loop.getCarried())
        locals[state];
    if (isa<StageOp, LoopOp, AccumulateOp>(op))
      for (Value result : op->getResults())
        locals[result];
  };

  for (Operation *op : ops) {
    walkMembers(op, add);
    if (auto loop = dyn_cast<LoopOp>(op); loop && keepsAll)
      for (StageOp stage : loop.getMerge().getOps<StageOp>())
        merging.push_back({stage, &cache[stage]});
    for (Value result : op->getResults())
      if (keepsAll || llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !contains(user);
          }))
        results.push_back(result);
  }

  findExtents(/*mayMeet=*/false);
}

/// The reduction whose blocks are added up in `result`, if that is an output.
static StageOp findSummed(const Group &group, Value result) {
  auto loop = result.getDefiningOp<LoopOp>();
  AccumulateOp write =
      loop ? writerOf(loop, cast<OpResult>(result).getResultNumber()) : nullptr;
  if (!write || write.getCombine().empty() || !write.getValue().hasOneUse())
    return nullptr;
  const auto *member =
      llvm::find_if(group.stages, [&](const Group::Member &one) {
        return one.op == write.getValue().getDefiningOp();
      });
  if (member == group.stages.end() || member->stage->accumulators.size() != 1 ||
      !mayReorder(*member->stage))
    return nullptr;
  const Stage &stage = *member->stage;
  Type type = write.getType().getElementType();
  Exprs arguments{stage.pool->argument(0, type), stage.pool->argument(1, type)};
  Expr step = liftBody(*stage.pool, write.getCombine().front(), arguments)[0];
  Combiner own = *combinerOf(stage);
  bool isPartial = uncast(stage.values()[0])->kind == ExprKind::Argument &&
                   stage.inits()[0]->isConstant() &&
                   isIgnored(own, stage.inits()[0]);
  return isPartial && step->name == own.op->name &&
                 std::ranges::is_permutation(step->operands, arguments)
             ? member->op
             : nullptr;
}

void Group::findExtents(bool mayMeet) {
  auto summed = llvm::map_to_vector(results, [&](Value result) {
    return mayMeet ? findSummed(*this, result) : nullptr;
  });
  auto isLocal = [&](Value array) {
    return locals.contains(array) ||
           (!merging.empty() &&
            array.getParentRegion() == merging[0].op->getParentRegion());
  };
  AxisClasses classes(isLocal);
  for (const Member &member : llvm::concat<Member>(stages, merging))
    classes.add(member.op, *member.stage,
                llvm::is_contained(summed, member.op));
  auto tieStates = [&](Operation *op) {
    if (auto write = dyn_cast<AccumulateOp>(op))
      classes.add(write);
    auto loop = dyn_cast<LoopOp>(op);
    if (!loop)
      return;
    for (Value guard : loop.getYield().getGuards())
      classes.tie(loop.getCarried().front(), guard);
    for (auto [init, carried, next, result] :
         llvm::zip(loop.getInits(), loop.getCarried(),
                   loop.getYield().getValues(), loop.getResults()))
      for (Value state : {isLocal(init) ? init : result, next, Value(result)})
        classes.tie(carried, state);
    if (!merging.empty() && merging[0].op->getParentOp() == op)
      for (BlockArgument state : loop.getMerge().getArguments())
        classes.tie(loop.getResult(state.getArgNumber() % loop.getNumResults()),
                    state);
  };
  for (Operation *op : ops)
    walkMembers(op, tieStates);

  // A tile has to fill its own piece of every result.
  auto classesOf = [&](Value array) {
    return llvm::map_to_vector(
        llvm::seq(cast<ShapedType>(array.getType()).getRank()),
        [&](unsigned dim) { return classes.classOf(array, dim); });
  };
  auto isSummedIn = [&](StageOp op, unsigned id) {
    return op &&
           llvm::any_of(llvm::enumerate(op.getReductions()), [&](auto axis) {
             return axis.value() && classes.classOf(op, axis.index()) == id;
           });
  };
  SmallVector<unsigned> shared;
  OpBuilder builder(ops.front());
  extents.clear();
  auto addClassesOf = [&](Value array, bool meets) {
    for (auto [dim, id] : llvm::enumerate(classesOf(array)))
      if (!llvm::is_contained(shared, id) && classes.isSeparable(id) &&
          llvm::all_of(llvm::zip(results, summed), [&](auto result) {
            auto [value, op] = result;
            return llvm::is_contained(classesOf(value), id) ||
                   (meets && isSummedIn(op, id));
          })) {
        shared.push_back(id);
        extents.push_back(extentOf(builder, array, dim));
      }
  };
  if (!results.empty())
    addClassesOf(results.back(), /*meets=*/false);
  if (mayMeet)
    for (Value result : results)
      addClassesOf(result, /*meets=*/true);

  auto cutOf = [&](unsigned id) -> int {
    auto *found = llvm::find(shared, id);
    return found == shared.end() ? uncut : found - shared.begin();
  };
  for (Member &member : stages)
    member.cuts = llvm::map_to_vector<6>(
        llvm::seq(member.stage->axes.size()),
        [&](unsigned axis) { return cutOf(classes.classOf(member.op, axis)); });
  for (auto &[array, cuts] : locals)
    cuts = llvm::map_to_vector<6>(classesOf(array), cutOf);
}
