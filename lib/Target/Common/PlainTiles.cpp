//===- PlainTiles.cpp - Copies of stages for the usual tile ---------------===//

#include "PlainTiles.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/IndexTests.h"
#include "refold/Machine/MachineModel.h"
#include "llvm/ADT/SetOperations.h"

using namespace refold;

/// Whether `later` has to stay after `op`.
static bool dependsOn(Operation *later, Operation *op) {
  return mayConflict(op, later) ||
         llvm::any_of(op->getUsers(),
                      [&](Operation *user) { return later->isAncestor(user); });
}

/// Moves what `op` needs from between the two to before `branch`, so that `op`
/// can join that. Fails, and moves nothing, if some of it needs the branch.
static LogicalResult clearWay(RewriterBase &rewriter, Operation *branch,
                              Operation *op) {
  if (branch->getBlock() != op->getBlock())
    return failure();
  SmallVector<Operation *> needed{op};
  for (Operation *other = op->getPrevNode(); other != branch;
       other = other->getPrevNode()) {
    if (llvm::none_of(needed,
                      [&](Operation *one) { return dependsOn(one, other); }))
      continue;
    if (dependsOn(other, branch))
      return failure();
    needed.push_back(other);
  }
  for (Operation *other : llvm::reverse(llvm::drop_begin(needed)))
    rewriter.moveOpBefore(other, branch);
  return success();
}

namespace {
/// The conditions under each of which a tile needs the stage as it is written.
using Exceptions = llvm::SmallSetVector<Expr, 2>;

class Specializer {
public:
  Specializer(RewriterBase &rewriter, LoopOp loop, bool hasMasks)
      : rewriter(rewriter), pool(loop.getContext()), loop(loop),
        hasMasks(hasMasks),
        stagesOperands(MachineModel::of(loop)->traits.hasScratchpad) {}

  void specialize(StageOp op) {
    Stage plain(pool, op);
    // Such a product comes with copies and barriers, which one loop overlaps.
    if (stagesOperands && matchContraction(plain))
      return;
    Exceptions exceptions;
    auto simplify = [&](Expr part) {
      if (!part->is<arith::SelectOp>() || !part->axes)
        return part;
      return part->operands[0]->axes ? dropMask(plain, part, exceptions)
                                     : dropFlag(plain, part, exceptions);
    };
    if (!plain.rewrite([&](Expr root) { return rewriteUp(root, simplify); }))
      return;
    openBranch(op, exceptions);
    rewriter.moveOpBefore(op, branch.thenYield());
    rewriter.setInsertionPoint(branch.elseYield());
    plain.build(rewriter);
  }

private:
  Expr dropMask(const Stage &stage, Expr choice, Exceptions &exceptions) const {
    ArrayRef<Expr> operands = choice->operands;
    if (!hasMasks || operands[1]->isConstant() == operands[2]->isConstant())
      return choice;
    unsigned kept = operands[1]->isConstant() ? 2 : 1;
    Expr mayMask = mayHold(
        kept == 1 ? negate(operands[0]) : operands[0],
        [&](AffineExpr index) { return extremesOf(index, stage).second; });
    if (mayMask->isBool(true))
      return choice;
    exceptions.insert(mayMask);
    return operands[kept];
  }

  Expr dropFlag(const Stage &stage, Expr choice, Exceptions &exceptions) {
    Expr flag = choice->operands[0];
    if (stage.reduces() || !flag->isRead() || !flag->indices.empty() ||
        loop.getRegion().isAncestor(Value(flag->source).getParentRegion()) ||
        mayWrite(loop, flag->source))
      return choice;
    Value &loaded = flags[flag];
    if (!loaded) {
      rewriter.setInsertionPoint(loop);
      loaded = memref::LoadOp::create(rewriter, stage.loc, flag->source);
    }
    exceptions.insert(pool.outside(loaded));
    return choice->operands[2];
  }

  /// Makes `branch` one that `op` can move to. A branch parts the instructions
  /// that a thread could overlap, so products are kept out of its way.
  void openBranch(StageOp op, const Exceptions &exceptions) {
    if (stagesOperands && branch && llvm::set_is_subset(exceptions, tested) &&
        succeeded(clearWay(rewriter, branch, op)))
      return;
    Expr any = pool.boolean(false);
    for (Expr exception : exceptions)
      any = either(any, exception);
    rewriter.setInsertionPoint(op);
    branch = scf::IfOp::create(rewriter, op.getLoc(),
                               createScalar(rewriter, op.getLoc(), any),
                               /*withElseRegion=*/true);
    tested = exceptions;
  }

  RewriterBase &rewriter;
  ExprPool pool;
  LoopOp loop;
  bool hasMasks, stagesOperands;
  DenseMap<Expr, Value> flags;
  /// The latest branch, and what it tests.
  scf::IfOp branch;
  Exceptions tested;
};
} // namespace

void refold::specializePlainTiles(RewriterBase &rewriter, LoopOp loop,
                                  bool hasMasks) {
  SmallVector<StageOp> stages;
  loop.walk([&](StageOp op) {
    if (!op.getOutputs().empty() &&
        (hasMasks || op->getParentOfType<LoopOp>() == loop))
      stages.push_back(op);
  });
  Specializer specializer(rewriter, loop, hasMasks);
  for (StageOp op : stages)
    specializer.specialize(op);
}
