//===- NormalizeAtomics.cpp - refold-normalize-atomics --------------------===//

#include "Literals.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/IntegerFacts.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_NORMALIZEATOMICSPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;
using namespace refold::algebraic;
using Kind = arith::AtomicRMWKind;

//===----------------------------------------------------------------------===//
// Generic updates
//===----------------------------------------------------------------------===//

/// `select(a < b, a, b)` and its variants on integers.
static std::optional<Kind> kindOf(arith::SelectOp select) {
  auto compare = select.getCondition().getDefiningOp<arith::CmpIOp>();
  Value a = select.getTrueValue(), b = select.getFalseValue();
  if (!compare || !(compare->getOperands() == ArrayRef{a, b} ||
                    compare->getOperands() == ArrayRef{b, a}))
    return std::nullopt;
  using enum arith::CmpIPredicate;
  arith::CmpIPredicate predicate = compare.getPredicate();
  if (predicate == eq || predicate == ne)
    return std::nullopt;
  bool isLeast = llvm::is_contained({slt, sle, ult, ule}, predicate) ==
                 (compare.getLhs() == a);
  if (llvm::is_contained({slt, sle, sgt, sge}, predicate))
    return isLeast ? Kind::mins : Kind::maxs;
  return isLeast ? Kind::minu : Kind::maxu;
}

/// The update by the last two operands of `op`. No target multiplies
/// atomically.
static std::optional<Kind> kindOf(Operation *op) {
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return kindOf(select);
  if (isa<arith::SubIOp, arith::SubFOp>(op))
    return isa<arith::SubIOp>(op) ? Kind::addi : Kind::addf;
  if (isa<arith::MulIOp, arith::MulFOp>(op))
    return std::nullopt;
  return combiningKindOf(op->getName());
}

/// generic_atomic_rmw { x -> x + v }  ->  atomic_rmw add v
static void specialize(IRRewriter &rewriter, memref::GenericAtomicRMWOp op) {
  Block &body = op.getAtomicBody().front();
  hoistFreeOps(body);
  Value operand = body.getTerminator()->getOperand(0);
  Operation *update = operand.getDefiningOp();
  std::optional<Kind> kind = Kind::assign;
  bool subtracts = false;
  if (operand.getParentBlock() == &body) {
    kind = update ? kindOf(update) : std::nullopt;
    if (!kind)
      return;
    ValueRange sides = update->getOperands().take_back(2);
    subtracts = isa<arith::SubIOp, arith::SubFOp>(update);
    bool isSwapped = !subtracts && sides[1] == op.getCurrentValue();
    operand = sides[!isSwapped];
    if (sides[isSwapped] != op.getCurrentValue() ||
        operand.getParentBlock() == &body)
      return;
  }

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (subtracts && kind == Kind::addf)
    operand = builder.createOrFold<arith::NegFOp>(operand);
  else if (subtracts)
    operand = builder.createOrFold<arith::SubIOp>(
        arith::ConstantOp::create(builder,
                                  builder.getZeroAttr(operand.getType())),
        operand);
  rewriter.replaceOp(op, memref::AtomicRMWOp::create(builder, *kind, operand,
                                                     op.getMemref(),
                                                     op.getIndices()));
}

//===----------------------------------------------------------------------===//
// Updates under a condition
//===----------------------------------------------------------------------===//

static bool isWritable(Value origin) {
  auto global = origin.getDefiningOp<memref::GetGlobalOp>();
  if (!global)
    return isAllocation(origin) || isArgument(origin);
  auto definition = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      global, global.getNameAttr());
  return definition && !definition.getConstant();
}

/// Whether the element of `update` exists and may be written, whichever way
/// `branch` goes. A condition may be what keeps a view inside its source, or
/// says that memory is not yet freed.
static bool isAlwaysValid(memref::AtomicRMWOp update, Operation *branch) {
  Value buffer = update.getMemref();
  if (!isWritable(buffer) || mayBeFreedBefore(buffer, branch))
    return false;
  IntegerFacts facts(branch);
  auto inBounds = Condition::always();
  for (auto [axis, value] : llvm::enumerate(update.getIndices())) {
    LinearIndex index = facts.valueOf(value);
    inBounds = std::move(inBounds) && index >= 0 &&
               index < facts.extentOf(buffer, axis);
  }
  return facts.proves(inBounds);
}

/// The update that ends `arm`, but for free ops that do not need its result.
static memref::AtomicRMWOp findLastUpdate(Block &arm) {
  for (Operation &op : llvm::reverse(arm.without_terminator())) {
    if (isObservablyFree(&op))
      continue;
    auto update = dyn_cast<memref::AtomicRMWOp>(op);
    if (update && llvm::all_of(op.getUsers(), [&](Operation *user) {
          return user == arm.getTerminator();
        }))
      return update;
    break;
  }
  return {};
}

/// `branch` with more results, which its yields have yet to give.
static Operation *addResults(IRRewriter &rewriter, Operation *branch,
                             TypeRange types) {
  SmallVector<Type> all(branch->getResultTypes());
  llvm::append_range(all, types);
  OperationState state(branch->getLoc(), branch->getName(),
                       branch->getOperands(), all, branch->getAttrs());
  for (Region &region : branch->getRegions())
    state.addRegion()->takeBody(region);
  rewriter.setInsertionPoint(branch);
  Operation *wider = rewriter.create(state);
  if (Region &otherwise = wider->getRegion(1); otherwise.empty()) {
    rewriter.createBlock(&otherwise);
    rewriter.clone(wider->getRegion(0).front().back());
  }
  rewriter.replaceOp(branch, wider->getResults().drop_back(types.size()));
  return wider;
}

/// if c { A; atomic v }  ->  w = if c { A; v } else { identity }; atomic w
///
/// Returns the new branch, or null.
static Operation *sinkLastUpdate(IRRewriter &rewriter, Operation *branch,
                                 unsigned armNumber) {
  if (branch->getRegion(armNumber).empty())
    return nullptr;
  Block &arm = branch->getRegion(armNumber).front();
  memref::AtomicRMWOp update = findLastUpdate(arm);
  if (!update)
    return nullptr;
  TypedAttr identity = identityOfUpdate(update.getKind(), update);
  auto address = findFreeSlice(update->getOperands().drop_front(), arm);
  if (!identity || !address || !isAlwaysValid(update, branch))
    return nullptr;

  for (Operation *op : *address)
    op->moveBefore(branch);
  ImplicitLocOpBuilder builder(update.getLoc(), branch);
  Value unchanged = arith::ConstantOp::create(builder, identity);
  SmallVector<Value> taken{update.getValue()}, skipped{unchanged};
  // A result of the update is chosen by a flag that says which arm ran.
  if (!update->use_empty()) {
    taken.push_back(arith::ConstantIntOp::create(builder, 1, 1));
    skipped.push_back(arith::ConstantIntOp::create(builder, 0, 1));
  }
  branch = addResults(rewriter, branch, ValueRange(taken).getTypes());
  for (Region &region : branch->getRegions()) {
    Operation *yield = region.front().getTerminator();
    yield->insertOperands(yield->getNumOperands(),
                          &region.front() == &arm ? taken : skipped);
  }

  ValueRange added = branch->getResults().take_back(taken.size());
  update->moveAfter(branch);
  update.getValueMutable().assign(added.front());
  builder.setInsertionPointAfter(update);
  for (OpOperand &use : arm.getTerminator()->getOpOperands()) {
    if (use.get() != update)
      continue;
    Value old = branch->getResult(use.getOperandNumber());
    auto chosen = arith::SelectOp::create(builder, added.back(), update, old);
    old.replaceAllUsesExcept(chosen, chosen);
    use.set(unchanged);
  }
  return branch;
}

/// An `scf.if` that does nothing but choose values becomes selections.
static void flatten(IRRewriter &rewriter, scf::IfOp branch) {
  SmallVector<Value> chosen;
  scf::YieldOp yields[] = {branch.thenYield(), branch.elseYield()};
  for (scf::YieldOp yield : yields)
    rewriter.inlineBlockBefore(yield->getBlock(), branch);
  rewriter.setInsertionPoint(branch);
  for (auto [a, b] : llvm::zip(yields[0].getResults(), yields[1].getResults()))
    chosen.push_back(rewriter.createOrFold<arith::SelectOp>(
        branch.getLoc(), branch.getCondition(), a, b));
  for (scf::YieldOp yield : yields)
    rewriter.eraseOp(yield);
  rewriter.replaceOp(branch, chosen);
}

static void sinkUpdates(IRRewriter &rewriter, Operation *branch) {
  bool changed = false;
  for (unsigned arm : {1, 0})
    while (Operation *rest = sinkLastUpdate(rewriter, branch, arm)) {
      branch = rest;
      changed = true;
    }
  if (changed && isa<scf::IfOp>(branch) && isObservablyFree(branch))
    flatten(rewriter, cast<scf::IfOp>(branch));
}

namespace {
struct NormalizeAtomics
    : refold::impl::NormalizeAtomicsPassBase<NormalizeAtomics> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      if (auto generic = dyn_cast<memref::GenericAtomicRMWOp>(op))
        specialize(rewriter, generic);
      else if (isa<scf::IfOp, affine::AffineIfOp>(op))
        sinkUpdates(rewriter, op);
    });
  }
};
} // namespace
