//===- BoundTighten.cpp - refold-loop-bound-tighten -----------------------===//

#include "Limits.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_LOOPBOUNDTIGHTENPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;
using namespace refold::loops;

/// No loop gets this far, and one can add to it without overflow.
static constexpr int64_t farAway = int64_t(1) << 62;

static std::optional<Guard> findGuard(CountedLoop loop) {
  auto isIdle = [](Block &block, Operation *except = nullptr) {
    return llvm::all_of(block.without_terminator(), [&](Operation &op) {
      return &op == except || isRemovable(&op);
    });
  };
  for (Operation &branch : llvm::reverse(*loop.getBody())) {
    if (!isa<scf::IfOp, affine::AffineIfOp>(branch))
      continue;
    if (!isIdle(*loop.getBody(), &branch))
      break;
    for (unsigned number : {0, 1}) {
      Region &arm = branch.getRegion(number), &idle = branch.getRegion(!number);
      auto isKept = [&](Value carried, Value yielded) {
        if (yielded.getDefiningOp() == &branch)
          yielded = idle.front().getTerminator()->getOperand(
              cast<OpResult>(yielded).getResultNumber());
        return yielded == carried;
      };
      if (!arm.empty() && (idle.empty() || isIdle(idle.front())) &&
          std::ranges::equal(llvm::to_vector(loop.getCarried()),
                             llvm::to_vector(loop.getYielded()), isKept))
        return Guard{&branch, &arm.front()};
    }
    break;
  }
  return std::nullopt;
}

/// `symbol` as an index.
static Value createIndex(OpBuilder &builder, CountedLoop loop, Symbol symbol) {
  OpBuilder::InsertionGuard guard(builder);
  Value value = symbol.value;
  if (loop.isAffine())
    builder.setInsertionPointAfterValue(value);
  Location loc = value.getLoc();
  Type index = builder.getIndexType();
  if (symbol.isUnsigned) {
    if (value.getType() != index)
      value = arith::IndexCastUIOp::create(builder, loc, index, value);
    return arith::MinUIOp::create(
        builder, loc, value,
        arith::ConstantIndexOp::create(builder, loc, farAway));
  }
  return getValueOrCreateCastToIndexLike(builder, loc, index, value);
}

/// `bound` without the results that another one beats by a constant.
static AffineMap dropSlack(AffineMap bound, bool isLower) {
  SmallVector<AffineExpr> kept;
  auto isSlack = [&](AffineExpr result, AffineExpr other) {
    auto margin = dyn_cast<AffineConstantExpr>(
        simplifyAffineExpr(isLower ? other - result : result - other,
                           bound.getNumDims(), bound.getNumSymbols()));
    return margin && margin.getValue() >= 0;
  };
  for (AffineExpr next : bound.getResults()) {
    llvm::erase_if(kept, [&](AffineExpr old) { return isSlack(old, next); });
    if (llvm::none_of(kept, [&](AffineExpr old) { return isSlack(next, old); }))
      kept.push_back(next);
  }
  return AffineMap::get(bound.getNumDims(), bound.getNumSymbols(), kept,
                        bound.getContext());
}

/// Adds a result to one of the loop's maps.
static void apply(affine::AffineForOp loop, Limit limit, ValueRange symbols) {
  affine::AffineBound old =
      limit.isLower ? loop.getLowerBound() : loop.getUpperBound();
  // The new operands come as dims. The canonical form finds the symbols.
  SmallVector<Value> operands(old.getOperands());
  auto dimsFrom = [&](unsigned first, unsigned count) {
    return llvm::map_to_vector(
        llvm::seq(first, first + count),
        [&](unsigned n) { return getAffineDimExpr(n, loop.getContext()); });
  };
  AffineMap map = old.getMap();
  SmallVector<AffineExpr> results(map.getResults());
  AffineExpr threshold = limit.threshold.replaceSymbols(
      dimsFrom(map.getNumDims(), symbols.size()));
  operands.insert(operands.begin() + map.getNumDims(), symbols.begin(),
                  symbols.end());
  if (int64_t step = loop.getStepAsInt(); limit.isLower && step > 1)
    threshold = results[0] + (threshold - results[0]).ceilDiv(step) * step;
  results.push_back(threshold);
  map = AffineMap::get(map.getNumDims() + symbols.size(), map.getNumSymbols(),
                       results, loop.getContext());
  affine::canonicalizeMapAndOperands(&map, &operands);
  map = dropSlack(map, limit.isLower);
  if (limit.isLower)
    loop.setLowerBound(operands, map);
  else
    loop.setUpperBound(operands, map);
}

static void apply(scf::ForOp loop, Limit limit, ValueRange symbols) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto convert = [&](Value value, Type type) {
    return type == value.getType()
               ? value
               : builder.createOrFold<arith::IndexCastOp>(type, value);
  };
  Type index = builder.getIndexType(), type = loop.getStep().getType();
  Value lower = convert(loop.getLowerBound(), index);
  Value upper = convert(loop.getUpperBound(), index);
  auto create = [&](AffineExpr expr) {
    return affine::expandAffineExpr(builder, loop.getLoc(), expr, {}, symbols);
  };

  // In `i <= n`, the sum `n + 1` is only formed where it is at most `upper`.
  Value bound;
  if (AffineExpr last =
          simplifyAffineExpr(limit.threshold - 1, 0, symbols.size());
      isa<AffineSymbolExpr>(last))
    bound = arith::SelectOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, create(last),
                              upper),
        create(limit.threshold), upper);
  else
    bound =
        builder.createOrFold<arith::MinSIOp>(upper, create(limit.threshold));
  if (limit.isLower || type != index)
    bound = builder.createOrFold<arith::MaxSIOp>(bound, lower);
  if (!limit.isLower)
    return loop.setUpperBound(convert(bound, type));

  if (!matchPattern(loop.getStep(), m_One())) {
    Value step = convert(loop.getStep(), index);
    Value gap = builder.createOrFold<arith::SubIOp>(bound, lower);
    Value steps = builder.createOrFold<arith::CeilDivUIOp>(gap, step);
    bound = builder.createOrFold<arith::AddIOp>(
        builder.createOrFold<arith::MulIOp>(steps, step), lower);
  }
  loop.setLowerBound(convert(bound, type));
}

/// for i in a..b { if i < n { X } }  ->  for i in a..min(b, n) { X }
///
/// Says whether the guard is gone.
static bool tighten(CountedLoop loop) {
  std::optional<Guard> guard = findGuard(loop);
  if (!guard || loop.isUnsigned())
    return false;
  hoistFreeOps(*loop.getBody());

  Solution solution = solveForIndex(loop, *guard);
  IRRewriter rewriter(loop.getOperation());
  if (!solution.limits.empty()) {
    auto symbols = llvm::map_to_vector(solution.symbols, [&](Symbol symbol) {
      return createIndex(rewriter, loop, symbol);
    });
    for (Limit limit : solution.limits)
      if (auto affineLoop = dyn_cast<affine::AffineForOp>(loop.getOperation()))
        apply(affineLoop, limit, symbols);
      else
        apply(cast<scf::ForOp>(loop.getOperation()), limit, symbols);
  }
  if (!solution.isComplete)
    return false;

  replaceWithRegion(rewriter, *guard->arm->getParent());
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*loop.getBody())))
    if (op.use_empty() && op.getNumResults() && isObservablyFree(&op))
      rewriter.eraseOp(&op);
  return true;
}

namespace {
struct LoopBoundTighten
    : refold::impl::LoopBoundTightenPassBase<LoopBoundTighten> {
  void runOnOperation() override {
    for (CountedLoop loop : collectCountedLoops(getOperation()))
      while (tighten(loop)) {
      }
  }
};
} // namespace
