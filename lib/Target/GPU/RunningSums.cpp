//===- RunningSums.cpp - Sums that a loop keeps in registers --------------===//

#include "RunningSums.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Arithmetic.h"

using namespace refold;
using namespace refold::simt;

/// Whether the stage is one sum of floats, whose order is free.
static bool isFreeSum(const Stage &stage) {
  std::optional<Combiner> combiner =
      stage.accumulators.size() == 1 ? combinerOf(stage) : std::nullopt;
  return combiner && combiner->kind == arith::AtomicRMWKind::addf &&
         mayReorder(stage);
}

bool refold::simt::restartsEachBlock(const Stage &stage) {
  std::optional<Contraction> contraction = matchContraction(stage);
  return contraction && contraction->unit == Contraction::Unit::None &&
         isFreeSum(stage) && stage.inits()[0]->type.isF32();
}

void refold::simt::startFromState(Stage &stage) {
  if (!isFreeSum(stage) || restartsEachBlock(stage))
    return;
  ExprPool &pool = *stage.pool;
  Expr &init = stage.accumulators[0].init;
  Expr total = pool.argument(0, init->type);
  Exprs users;
  walk(stage.values(), [&](Expr part) {
    if (llvm::is_contained(part->operands, total))
      users.push_back(part);
  });
  if (users.size() != 1 || !users[0]->is<arith::AddFOp>() ||
      llvm::is_contained(stage.values(), total))
    return;
  Expr state = users[0]->operands[users[0]->operands[0] == total];
  if (llvm::none_of(accessesOf(state), [](Expr access) {
        return spaceOf(access->source) != Space::Global;
      }))
    return;
  Expr sum = contractStep(stage, pool.apply<arith::AddFOp>({total, state}));
  init = init->number() == 0 ? state : bind(sum, {init});
  for (Output &output : stage.outputs)
    output.value = replacePart(output.value, users[0], total);
}

LoopOp refold::simt::findLoopOfLaneSums(StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  startFromState(stage);
  int64_t across = ThreadMap(stage.schedule).bitsOn(stage.reductionAxes());
  Operation *around = op->getParentOp();
  while (isa<scf::IfOp>(around))
    around = around->getParentOp();
  auto loop = dyn_cast<LoopOp>(around);
  if (!isFreeSum(stage) || stage.outputs.size() != 1 || !across ||
      across >> laneBits || !loop || isKernel(loop))
    return nullptr;

  Expr state = placesOf(stage, op)[0];
  Exprs others = stage.terms(), parts{stage.inits()[0]};
  if (parts[0]->is<arith::MulFOp>())
    parts = Exprs(parts[0]->operands);
  const Expr *own = llvm::find(parts, state);
  if (own == parts.end())
    return nullptr;
  parts.erase(own);
  others.append(parts);
  Value buffer = state->source;
  bool isOnlyUse = !anyPart(others, [&](Expr part) {
    return part->source == buffer;
  }) && llvm::none_of(buffer.getUsers(), [&](Operation *user) {
    return user != op && loop->isAncestor(user);
  });
  return isOnlyUse && stage.values()[0]->kind == ExprKind::Argument &&
                 spaceOf(buffer) == Space::Registers &&
                 !loop->isAncestor(buffer.getDefiningOp())
             ? loop
             : nullptr;
}
