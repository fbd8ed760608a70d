//===- HoistWeights.cpp - refold-hoist-weights ----------------------------===//
//
//   y = g(x, f(w))  ->  y = g(x, prepare(w)),  prepare(w) = f(w)
//
// A prepared tensor is read in each call, in the place of its weights. So it
// may be no larger than they are: a narrow weight is widened where it is used,
// and a broadcast stays an index.
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Weights.h"
#include "refold/Dialect/Refold/Preparation.h"

#define GEN_PASS_DEF_HOISTWEIGHTSPASS
#include "refold/Schedule/Passes.h"

using namespace refold;
using Origins = WeightFormulas::Origins;

/// The most bytes that may be prepared from `origins`. An integer may hold
/// several values, each of which could be taken out into a tensor of its own.
/// So integers leave room only for a summary, such as the sums of their rows.
static double roomIn(const Origins &origins) {
  constexpr double integerShare = 1.0 / 16;
  double room = 0;
  for (auto [weight, bytes] : origins)
    room += isa<FloatType>(getElementTypeOrSelf(weight)) ? bytes
                                                         : bytes * integerShare;
  return room;
}

/// Gives each formula of weights that a stage repeats a stage of its own.
static void separateParts(RewriterBase &rewriter, StageOp op,
                          const WeightFormulas &formulas) {
  if (op.getNumResults() == 0 || formulas.lookUp(op.getResult(0)))
    return;
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  auto isRead = [&](Expr read) { return formulas.lookUp(read->source); };
  if (stage.pinned || llvm::none_of(readsOf(stage.roots()), isRead))
    return;
  rewriter.setInsertionPoint(op);
  DenseMap<Expr, Expr> separated;
  auto separate = [&](Expr part) -> Expr {
    if (part->isLeaf() || part->hasArgument || part->axes == stage.allAxes() ||
        !isa<FloatType>(part->type) || part->is<arith::ExtFOp>())
      return nullptr;
    std::optional<Origins> origins = formulas.lookUp(stage, part);
    if (!origins ||
        volumeOf(stage, part->axes) * bytesOf(part->type) > roomIn(*origins))
      return nullptr;
    Expr &read = separated[part];
    return read = read ? read : stage.materialize(rewriter, part);
  };
  if (stage.rewrite([&](Expr root) { return replace(root, separate); }))
    stage.replace(rewriter, op);
}

static bool isWorthStoring(Operation *op, const Origins &origins) {
  if (isPreparationRequest(op))
    return true;
  double bytes = 0;
  for (Value result : op->getResults())
    bytes += bytesIn(result);
  if (Value viewed = findViewed(op->getResult(0)))
    return viewed.getDefiningOp() &&
           isWorthStoring(viewed.getDefiningOp(), origins);
  if (!isa<StageOp>(op) || bytes > roomIn(origins))
    return false;
  ExprPool pool(op->getContext());
  Stage stage(pool, cast<StageOp>(op));
  return stage.reduces() || llvm::all_of(stage.values(), [&](Expr value) {
           return value->axes == stage.allAxes() && !value->is<arith::ExtFOp>();
         });
}

/// The last ops of the formulas that are worth preparing, in their order. Only
/// stages and loops may use them, so that no plan needs a prepared value.
static SmallVector<Operation *> chooseOps(Block &body,
                                          const WeightFormulas &formulas) {
  SmallVector<Operation *> chosen;
  DenseSet<Operation *> leaving;
  for (Operation &op : llvm::reverse(body)) {
    const Origins *origins =
        op.getNumResults() ? formulas.lookUp(op.getResult(0)) : nullptr;
    if (!origins)
      continue;
    auto users = llvm::filter_to_vector(op.getUsers(), [&](Operation *user) {
      return !leaving.contains(user);
    });
    auto takesPrepared = [](Operation *user) {
      return isa<StageOp, LoopOp>(user) || isa<StageOp>(user->getParentOp());
    };
    if (!users.empty()) {
      if (!llvm::all_of(users, takesPrepared) || !isWorthStoring(&op, *origins))
        continue;
      chosen.push_back(&op);
    }
    leaving.insert(&op);
  }
  std::ranges::reverse(chosen);
  return chosen;
}

/// Computes `chosen` in a preparing function, and calls that in their place.
static void outline(func::FuncOp user, ArrayRef<Operation *> chosen) {
  SetVector<Value> needed;
  for (Operation *op : chosen)
    needed.insert_range(op->getResults());
  auto results = llvm::to_vector(needed);
  SmallVector<Operation *> slice;
  for (Operation &op : llvm::reverse(user.front())) {
    if (llvm::none_of(op.getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    slice.push_back(&op);
    needed.insert_range(op.getOperands());
    getUsedValuesDefinedAbove(op.getRegions(), needed);
  }

  func::FuncOp function = createPreparingFunction(user);
  IRMapping inside;
  SmallVector<Value> weights;
  for (Value weight : user.getArguments())
    if (needed.contains(weight)) {
      weights.push_back(weight);
      inside.map(weight, function.front().addArgument(weight.getType(),
                                                      weight.getLoc()));
    }
  Operation *exit = function.front().getTerminator();
  OpBuilder builder(exit);
  for (Operation *op : llvm::reverse(slice))
    if (isPreparationRequest(op))
      inside.map(op->getResult(0), inside.lookup(op->getOperand(0)));
    else
      builder.clone(*op, inside);
  exit->setOperands(llvm::map_to_vector(
      results, [&](Value result) { return inside.lookup(result); }));
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           exit->getOperandTypes()));

  builder.setInsertionPointToStart(&user.front());
  auto call = func::CallOp::create(builder, user.getLoc(), function, weights);
  IRRewriter(builder).replaceAllUsesWith(results, call.getResults());
  for (Operation *op : slice)
    if (op->use_empty())
      op->erase();
}

/// How often `op` meets each element of `read`, which is in one of its terms.
static double reuseOf(StageOp op, const Stage &stage, Expr read) {
  double reuse = volumeOf(stage, stage.parallelAxes() & ~read->axes);
  auto loop = op->getParentOfType<LoopOp>();
  return loop && llvm::none_of(read->indices, hasSymbols)
             ? reuse * tripsOf(loop)
             : reuse;
}

static void markReused(func::FuncOp user) {
  WeightFormulas formulas(user.front());
  user.walk([&](StageOp op) {
    ExprPool pool(op.getContext());
    Stage stage(pool, op);
    for (Expr read : readsOf(stage.terms())) {
      const Origins *origins = formulas.lookUp(read->source);
      if (!origins || reuseOf(op, stage, read) < leastReuseToPack)
        continue;
      for (Value weight : llvm::make_first_range(*origins))
        if (auto argument = dyn_cast<BlockArgument>(weight))
          user.setArgAttr(argument.getArgNumber(), reusedName,
                          UnitAttr::get(op.getContext()));
    }
  });
}

static bool hasWeights(func::FuncOp function) {
  return llvm::any_of(function.getArguments(),
                      [](Value x) { return isMarked(x, weightName); }) ||
         llvm::any_of(function.getOps<arith::ConstantOp>(),
                      [](Value x) { return isPackable(x); });
}

namespace {
struct HoistWeights : refold::impl::HoistWeightsPassBase<HoistWeights> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto user : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (!user.isPublic() || !user.getBody().hasOneBlock() ||
          !hasWeights(user) ||
          llvm::any_of(user.getOps<func::CallOp>(), isPreparingCall))
        continue;
      Block &body = user.front();
      WeightFormulas whole(body);
      for (StageOp op : llvm::to_vector(body.getOps<StageOp>()))
        separateParts(rewriter, op, whole);
      if (auto chosen = chooseOps(body, WeightFormulas(body)); !chosen.empty())
        outline(user, chosen);
      markReused(user);
    }
  }
};
} // namespace
