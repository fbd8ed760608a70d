//===- Scalars.cpp - A loop's body without scalars of its own -------------===//
//
// A source computes the index of each slice with scalar ops, and import adds an
// assertion that it is in bounds. Once those are gone, the body is only stages.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Formula.h"
#include "refold/Conversion/Assertions.h"
#include "refold/Conversion/Steps.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"

using namespace refold;
using arith::CmpIPredicate;

namespace {
/// Simplifies integer arithmetic on the step, whose range is known.
class Ranges {
public:
  Ranges(ExprPool &pool, StepLoop loop)
      : pool(pool), step(pool.symbol(loop.getStep())),
        last(pool.symbol(loop.getLength()) - 1) {}

  /// The operands of `part` are simple already.
  Expr simplify(Expr part) {
    // Import has a form of its own for arithmetic on the axes.
    if (!part->name || !part->type.isIntOrIndex() || part->operands.empty() ||
        part->axes)
      return part;
    SmallVector<AffineExpr, 2> operands = llvm::map_to_vector<2>(
        part->operands, [&](Expr operand) { return linearOf(operand); });
    if (llvm::is_contained(operands, AffineExpr()))
      return part;
    AffineExpr left = operands.front(), right = operands.back();
    if (part->is<arith::CmpIOp>())
      return decide(part, left - right);
    if (part->is<arith::MaxSIOp, arith::MinSIOp>()) {
      bool isMax = part->is<arith::MaxSIOp>();
      return isNonNegative(left - right)   ? part->operands[!isMax]
             : isNonNegative(right - left) ? part->operands[isMax]
                                           : part;
    }
    AffineExpr index;
    if (part->is<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>())
      index = left;
    if (part->is<arith::AddIOp, arith::SubIOp, arith::MulIOp>())
      index = linearOf(pool.apply(*part->name, pool.index(left)->type,
                                  {pool.index(left), pool.index(right)}));
    if (!index || !fits(index, part->type))
      return part;
    return part->type.isIndex() ? pool.index(index)
                                : pool.apply<arith::IndexCastOp>(
                                      part->type, {pool.index(index)});
  }

private:
  AffineExpr linearOf(Expr value) const {
    if (value->kind == ExprKind::Index)
      return value->indices[0];
    if (value->is<arith::IndexCastOp>() && value->operands[0]->type.isIndex()) {
      AffineExpr index = linearOf(value->operands[0]);
      return index && fits(index, value->type) ? index : AffineExpr();
    }
    auto constant = dyn_cast_or_null<IntegerAttr>(value->attribute);
    if (!value->isConstant() || !constant || value->type.isInteger(1) ||
        !constant.getValue().isSignedIntN(32))
      return {};
    return getAffineConstantExpr(constant.getValue().getSExtValue(),
                                 pool.getContext());
  }

  /// The least value of `index` in any step, if that is a constant.
  std::optional<int64_t> leastOf(AffineExpr index) const {
    AffineExpr at = coefficientOf(index, step) < 0 ? last : step * 0;
    auto least =
        dyn_cast<AffineConstantExpr>(pool.simplify(index.replace(step, at)));
    return least ? std::optional(least.getValue()) : std::nullopt;
  }

  bool isNonNegative(AffineExpr index) const {
    return leastOf(pool.simplify(index)).value_or(-1) >= 0;
  }

  bool fits(AffineExpr index, Type type) const {
    if (type.isIndex() || type.getIntOrFloatBitWidth() >= 64)
      return true;
    int64_t most = llvm::maxIntN(type.getIntOrFloatBitWidth());
    return isNonNegative(index + most + 1) && isNonNegative(most - index);
  }

  /// The value of a comparison whose operands differ by `gap`, if all steps
  /// agree on it.
  Expr decide(Expr test, AffineExpr gap) {
    auto is = [&](CmpIPredicate predicate) {
      return test == compare(predicate, test->operands[0], test->operands[1]);
    };
    AffineExpr margin = is(CmpIPredicate::sge)   ? gap
                        : is(CmpIPredicate::sgt) ? gap - 1
                        : is(CmpIPredicate::sle) ? -gap
                        : is(CmpIPredicate::slt) ? -gap - 1
                                                 : AffineExpr();
    if (margin && isNonNegative(margin))
      return pool.boolean(true);
    return margin && isNonNegative(-margin - 1) ? pool.boolean(false) : test;
  }

  ExprPool &pool;
  AffineExpr step, last;
};

/// Replaces the scalars of a loop's body with their formulas.
class Lifter {
public:
  Lifter(ExprPool &pool, StepLoop loop)
      : pool(pool), loop(loop), ranges(pool, loop) {}

  Expr lift(Value scalar) {
    Operation *op = scalar.getDefiningOp();
    if (!op || !loop.defines(scalar) || !isScalarOp(op))
      return pool.outside(scalar);
    if (Expr known = lifted.lookup(scalar))
      return known;
    Expr value = liftOp(pool, op, [&](Value operand) { return lift(operand); });
    // JAX keeps each index in a tensor of no dimensions.
    auto isIndex = [&](Expr read) {
      return read->indices.empty() && read->type.isIntOrIndex() &&
             loop.defines(read->source);
    };
    if (value->isRead() && isIndex(value))
      value = liftAll(expand(value, isIndex));
    value = simplify(value);
    return lifted[scalar] = value;
  }

  Expr simplify(Expr value) {
    return rewriteUp(value, [&](Expr part) { return ranges.simplify(part); });
  }

  /// A read becomes a gather if its index is not linear.
  Expr liftAll(Expr root) {
    return replace(root, [&](Expr part) -> Expr {
      if (part->kind == ExprKind::Outside)
        return lift(part->source);
      if (llvm::none_of(part->indices, hasSymbols))
        return nullptr;
      Exprs axes, symbols;
      for (unsigned axis : llvm::seq(llvm::bit_width(part->axes)))
        axes.push_back(pool.index(pool.axis(axis)));
      for (Value symbol : llvm::to_vector(pool.getSymbols())) {
        AffineExpr own = pool.symbol(symbol);
        bool isUsed = llvm::any_of(part->indices, [&](AffineExpr index) {
          return coefficientOf(index, own) != 0;
        });
        symbols.push_back(isUsed ? lift(symbol) : nullptr);
      }
      auto indices = llvm::map_to_vector(part->indices, [&](AffineExpr index) {
        return pool.affine(index, axes, symbols);
      });
      if (!part->isRead())
        return indices[0];
      Expr moved = pool.gather(part->source, indices);
      if (!part->attribute)
        return moved;
      return moved->isRead()
                 ? pool.read(part->source, moved->indices, part->attribute)
                 : part;
    });
  }

private:
  ExprPool &pool;
  StepLoop loop;
  Ranges ranges;
  DenseMap<Value, Expr> lifted;
};
} // namespace

Expr refold::liftScalar(ExprPool &pool, StepLoop loop, Value scalar) {
  return Lifter(pool, loop).lift(scalar);
}

bool refold::needsBody(StepLoop loop, Expr value) {
  ExprPool &pool = *value->pool;
  auto isInside = [&](Value own) {
    return own && own != loop.getStep() && loop.defines(own);
  };
  auto symbols = llvm::filter_to_vector(pool.getSymbols(), isInside);
  return anyPart(value, [&](Expr part) {
    for (AffineExpr index : part->indices)
      for (Value symbol : symbols)
        if (coefficientOf(index, pool.symbol(symbol)))
          return true;
    return isInside(part->source);
  });
}

/// n = 2 * t, y[i] = x[n + i]  ->  y[i] = x[2 * t + i]
static LogicalResult inlineScalars(StageOp op, Stage &stage,
                                   PatternRewriter &rewriter) {
  std::optional<StepLoop> loop = StepLoop::match(op->getParentOp());
  if (!loop)
    return failure();
  Lifter lifter(*stage.pool, *loop);
  if (!stage.rewrite(
          [&](Expr root) { return lifter.simplify(lifter.liftAll(root)); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// `value` in terms of the operands of its `affine.apply`, if it has one.
static AffineExpr lookThroughApply(ExprPool &pool, OpFoldResult value) {
  auto own = dyn_cast<Value>(value);
  auto apply = own ? own.getDefiningOp<affine::AffineApplyOp>() : nullptr;
  if (!apply)
    return pool.symbol(value);
  auto operands = llvm::map_to_vector(
      apply.getOperands(), [&](Value operand) { return pool.symbol(operand); });
  AffineMap map = apply.getMap();
  return map.getResult(0).replaceDimsAndSymbols(
      operands, ArrayRef(operands).drop_front(map.getNumDims()));
}

/// m = n - 1, series[m - t]  ->  series[n - 1 - t]     where n is its length
static LogicalResult countFromLength(StageOp op, Stage &stage,
                                     PatternRewriter &rewriter) {
  ExprPool &pool = *stage.pool;
  auto recount = [&](Expr read) -> Expr {
    auto series = read->isRead() ? matchSeries(read->source) : std::nullopt;
    if (!series)
      return nullptr;
    OpFoldResult length = series->first.getLength();
    Indices indices = read->indices;
    for (Value symbol : llvm::to_vector(pool.getSymbols())) {
      AffineExpr gap =
          lookThroughApply(pool, symbol) - lookThroughApply(pool, length);
      if (gap = pool.simplify(gap); isa<AffineConstantExpr>(gap))
        indices[0] =
            indices[0].replace(pool.symbol(symbol), pool.symbol(length) + gap);
    }
    return pool.read(read->source, indices, read->attribute);
  };
  if (!stage.rewrite([&](Expr root) { return replace(root, recount); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// Creates the check of `op` for all steps at once, if it needs no state.
static LogicalResult checkAllSteps(StepLoop loop, cf::AssertOp op,
                                   PatternRewriter &rewriter) {
  ExprPool pool(op.getContext());
  Expr condition = liftScalar(pool, loop, op.getArg());
  if (condition->isBool(true))
    return success();
  condition = substitute(condition, pool.symbol(loop.getStep()), pool.axis(0));
  if (needsBody(loop, condition))
    return failure();
  rewriter.setInsertionPoint(loop);
  // The message has its location already.
  assertEverywhere(rewriter,
                   stageOver(pool, rewriter.getUnknownLoc(), loop.getLength()),
                   condition, op.getMsg());
  return success();
}

/// Whether `op` could fail if it ran although its loop has no steps. Extents
/// have to agree in any case.
static bool needsAStep(Operation *op) {
  if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    auto test = assertion.getArg().getDefiningOp<arith::CmpIOp>();
    return !test || test.getPredicate() != CmpIPredicate::eq ||
           !llvm::any_of(test->getOperands(), [](Value side) {
             return side.getDefiningOp<tensor::DimOp>();
           });
  }
  auto stage = dyn_cast<StageOp>(op);
  if (!stage)
    return !isa<tensor::DimOp, tensor::EmptyOp, tensor::CastOp>(op) &&
           (!isPure(op) || op->getNumRegions() ||
            llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>));
  ExprPool pool(op->getContext());
  return anyPart(Stage(pool, stage).roots(), [&](Expr part) {
    if (!part->isRead())
      return part->kind == ExprKind::Gather || isIntegerDivision(part);
    return !stage.getDynamicExtents().empty() ||
           llvm::any_of(part->indices, hasSymbols) ||
           !cast<ShapedType>(part->source.getType()).hasStaticShape();
  });
}

/// Moves out what is the same in every step, and each assertion that needs no
/// state. No op passes an assertion that it may count on.
static LogicalResult hoistInvariants(StepLoop loop, PatternRewriter &rewriter) {
  bool changed = false,
       runs = getConstantIntValue(loop.getLength()).value_or(0) > 0;
  for (Operation &op :
       llvm::make_early_inc_range(loop->getBody()->without_terminator())) {
    auto assertion = dyn_cast<cf::AssertOp>(op);
    if (loop.operandsOf(&op).empty() && (runs || !needsAStep(&op))) {
      rewriter.moveOpBefore(&op, loop);
      changed = true;
    } else if (assertion) {
      if (failed(checkAllSteps(loop, assertion, rewriter)))
        break;
      rewriter.eraseOp(assertion);
      changed = true;
    }
  }
  return success(changed);
}

void refold::populateStepScalarPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<inlineScalars>, OnStage<countFromLength>>(
      patterns.getContext(), /*benefit=*/6);
  patterns.add(onStepLoop<hoistInvariants>, /*benefit=*/4);
}
