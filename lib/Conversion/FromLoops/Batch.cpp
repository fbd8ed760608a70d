//===- Batch.cpp - Nests that are raised together -------------------------===//

#include "Batch.h"
#include "Lifter.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Conversion/Assertions.h"

using namespace refold;
using namespace refold::nests;

/// Whether anything after `op` may see what `root` holds.
static bool isLiveAfter(Operation *op, Value root) {
  if (!isAllocation(root) || mayEscape(root))
    return true;
  llvm::SetVector<Value> views;
  views.insert(root);
  for (unsigned next = 0; next < views.size(); ++next)
    for (Operation *user : views[next].getUsers()) {
      Operation *top = op->getBlock()->findAncestorOpInBlock(*user);
      if (op->isBeforeInBlock(top) && mayRead(top, root))
        return true;
      for (Value result : top->getResults())
        if (isa<BaseMemRefType>(result.getType()))
          views.insert(result);
    }
  return false;
}

static std::string describe(Value root) {
  if (isArgument(root))
    return "argument " +
           std::to_string(cast<BlockArgument>(root).getArgNumber());
  if (auto global = root.getDefiningOp<memref::GetGlobalOp>())
    return ("the global @" + global.getName()).str();
  return ("the result of '" + root.getDefiningOp()->getName().getStringRef() +
          "'")
      .str();
}

static std::optional<Refusal>
findAliases(ArrayRef<Value> written, ArrayRef<Value> others, Location loc) {
  for (Value root : written)
    for (Value other : others) {
      if (root == other || !isa<MemRefType>(other.getType()) ||
          constantIn(other) || !mayAlias(root, other))
        continue;
      std::string reason = "it writes " + describe(root) +
                           ", which may share memory with " + describe(other);
      if (isArgument(root) || isArgument(other))
        reason += "; mark distinct arguments with llvm.noalias";
      return Refusal{loc, reason};
    }
  return std::nullopt;
}

std::optional<Refusal> Batch::absorb(Operation *op) {
  builder.setInsertionPoint(op);
  Location loc = op->getLoc();
  unsigned first = formulas.size();
  Lifter lifter(op, scalars, formulas, dataflow, integers, memory);
  Summary next = summary;
  dataflow.append(next, lifter.run(), boxOf(pool));
  if (std::optional<Refusal> refusal = std::exchange(dataflow.refusal, {}))
    return refusal;
  auto earlier = llvm::filter_to_vector(
      memory.getRoots(), [&](Value root) { return writes(root); });
  if (auto refusal =
          findAliases(lifter.written.getArrayRef(), memory.getRoots(), loc))
    return refusal;
  if (auto refusal = findAliases(earlier, lifter.accessed.getArrayRef(), loc))
    return refusal;

  for (const Read &read : std::exchange(next.reads, {}))
    memory.readInitial(read);
  formulas.solveRecurrences(first);
  llvm::erase_if(next.writes, [&](const Write &write) {
    return lifter.accessed.contains(write.buffer->root) &&
           !isLiveAfter(op, write.buffer->root);
  });
  Exprs needed;
  for (Value result : op->getResults())
    if (!result.use_empty())
      needed.push_back(lifter.valueOf(result));
  for (const Write &write : next.writes) {
    if (!lifter.written.contains(write.buffer->root))
      continue;
    needed.append({write.mask, write.value});
    dataflow.requireInvertible(write);
  }
  if (std::optional<Refusal> refusal = std::exchange(dataflow.refusal, {}))
    return refusal;
  if (std::optional<Refusal> refusal = formulas.findObstacle(needed))
    return refusal;

  summary = std::move(next);
  memory.written.insert_range(lifter.written);
  DenseSet<Expr> asserted;
  for (const Check &check : std::exchange(integers.checks, {}))
    if (asserted.insert(check.condition).second)
      assertThat(builder, check.loc, check.condition, check.otherwise);
  for (Value result : op->getResults()) {
    if (result.use_empty())
      continue;
    Formula &formula = formulas.add(Formula::Kind::Choice, loc, {},
                                    result.getType(), lifter.valueOf(result));
    Value scalar = tensor::ExtractOp::create(
        builder, loc, tensors.build(formula), ValueRange());
    result.replaceAllUsesWith(scalar);
    // An integer is of more use as a symbol, which can be a bound.
    if (isa<FloatType>(scalar.getType()))
      scalars[scalar] = formula.here();
  }
  op->erase();
  ++absorbed;
  return std::nullopt;
}

void Batch::observe(Operation *op) {
  if (!isScalarOp(op) || !isObservablyFree(op) ||
      !isa<FloatType>(op->getResult(0).getType()) ||
      llvm::none_of(op->getOperands(),
                    [&](Value input) { return scalars.contains(input); }))
    return;
  Expr value =
      pool.like(op, llvm::map_to_vector(op->getOperands(), [&](Value input) {
                  Expr known = scalars.lookup(input);
                  return known ? known : pool.outside(input);
                }));
  scalars[op->getResult(0)] =
      formulas.add(Formula::Kind::Map, op->getLoc(), {}, value->type, value)
          .here();
}

bool Batch::conflictsWith(Operation *op) const {
  return llvm::any_of(memory.getRoots(), [&](Value root) {
    return isa<MemRefType>(root.getType()) &&
           (mayWrite(op, root) || (writes(root) && mayRead(op, root)));
  });
}

void Batch::finish(Operation *op) {
  builder.setInsertionPoint(op);
  llvm::SetVector<const Buffer *> buffers;
  for (const Write &write : summary.writes)
    buffers.insert(write.buffer);
  for (const Buffer *buffer : buffers)
    contents[buffer->root] = memory.buildFinal(*buffer, summary);
}
