//===- Canonicalize.cpp - refold-canonicalize -----------------------------===//

#include "Literals.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_CANONICALIZEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace mlir::arith;
using refold::algebraic::createInteger;

static bool isExpression(Operation *op) {
  return isa_and_nonnull<ArithDialect, math::MathDialect>(op->getDialect());
}

//===----------------------------------------------------------------------===//
// Equivalent spellings
//===----------------------------------------------------------------------===//

/// x - c  ->  x + -c
static LogicalResult addNegatedInteger(SubIOp op, PatternRewriter &rewriter) {
  APInt c;
  if (!matchPattern(op.getRhs(), m_ConstantInt(&c)))
    return rewriter.notifyMatchFailure(op, "no constant is subtracted");
  bool isSigned = op.hasNoSignedWrap() && !c.isMinSignedValue();
  rewriter.replaceOpWithNewOp<AddIOp>(
      op, op.getLhs(), createInteger(rewriter, op.getLoc(), op.getType(), -c),
      isSigned ? IntegerOverflowFlags::nsw : IntegerOverflowFlags::none);
  return success();
}

/// x - c   ->  x + -c
/// x - -y  ->  x + y
static LogicalResult addNegatedFloat(SubFOp op, PatternRewriter &rewriter) {
  Value term;
  if (APFloat c(0.0); matchPattern(op.getRhs(), m_ConstantFloat(&c)) &&
                      !c.isNaN() &&
                      APFloat::semanticsHasSignedRepr(c.getSemantics()))
    term = createScalarOrSplatConstant(rewriter, op.getLoc(), op.getType(), -c);
  else if (auto negation = op.getRhs().getDefiningOp<NegFOp>())
    term = negation.getOperand();
  else
    return rewriter.notifyMatchFailure(op, "neither a constant nor a negation");
  rewriter.replaceOpWithNewOp<AddFOp>(op, op.getLhs(), term, op.getFastmath());
  return success();
}

/// x + -y  ->  x - y
static LogicalResult subtractNegation(AddFOp op, PatternRewriter &rewriter) {
  for (unsigned side : {1, 0})
    if (auto negation = op->getOperand(side).getDefiningOp<NegFOp>()) {
      rewriter.replaceOpWithNewOp<SubFOp>(
          op, op->getOperand(!side), negation.getOperand(), op.getFastmath());
      return success();
    }
  return rewriter.notifyMatchFailure(op, "neither term is a negation");
}

/// x << c  ->  x * 2^c
static LogicalResult multiplyForShift(ShLIOp op, PatternRewriter &rewriter) {
  APInt c;
  if (!matchPattern(op.getRhs(), m_ConstantInt(&c)) ||
      c.uge(c.getBitWidth() - 1))
    return rewriter.notifyMatchFailure(op, "not by a constant below the sign");
  rewriter.replaceOpWithNewOp<MulIOp>(
      op, op.getLhs(),
      createInteger(rewriter, op.getLoc(), op.getType(),
                    APInt(c.getBitWidth(), 1) << c),
      op.getOverflowFlags());
  return success();
}

/// x <= c  ->  x < c + 1
/// x >= c  ->  x > c - 1
static LogicalResult compareStrictly(CmpIOp op, PatternRewriter &rewriter) {
  using enum CmpIPredicate;
  CmpIPredicate predicate = op.getPredicate();
  APInt c;
  if (!llvm::is_contained({sle, ule, sge, uge}, predicate) ||
      !matchPattern(op.getRhs(), m_ConstantInt(&c)))
    return rewriter.notifyMatchFailure(op, "not inclusive of a constant");
  APInt next = predicate == sle || predicate == ule ? c + 1 : c - 1;
  if (applyCmpPredicate(predicate, next, c))
    return rewriter.notifyMatchFailure(op, "the constant would wrap");
  rewriter.replaceOpWithNewOp<CmpIOp>(
      op,
      predicate == sle   ? slt
      : predicate == ule ? ult
      : predicate == sge ? sgt
                         : ugt,
      op.getLhs(),
      createInteger(rewriter, op.getLoc(), op.getRhs().getType(), next));
  return success();
}

//===----------------------------------------------------------------------===//
// The order of operands
//===----------------------------------------------------------------------===//

template <typename PredicateT>
static PredicateT
mirror(PredicateT predicate,
       std::initializer_list<std::pair<PredicateT, PredicateT>> pairs) {
  for (auto [less, greater] : pairs)
    if (predicate == less || predicate == greater)
      return predicate == less ? greater : less;
  return predicate;
}

static void swapOperands(Operation *op) {
  op->setOperands({op->getOperand(1), op->getOperand(0)});
  if (auto compare = dyn_cast<CmpIOp>(op)) {
    using enum CmpIPredicate;
    compare.setPredicate(
        mirror(compare.getPredicate(),
               {{slt, sgt}, {sle, sge}, {ult, ugt}, {ule, uge}}));
  } else if (auto compare = dyn_cast<CmpFOp>(op)) {
    using enum CmpFPredicate;
    compare.setPredicate(
        mirror(compare.getPredicate(),
               {{OLT, OGT}, {OLE, OGE}, {ULT, UGT}, {ULE, UGE}}));
  }
}

/// Which zero `maxnumf` and `minnumf` give may depend on the order.
static bool maySwapOperands(Operation *op) {
  return isa<CmpIOp, CmpFOp>(op) ||
         (op->hasTrait<OpTrait::IsCommutative>() && op->getNumOperands() == 2 &&
          !isa<MaxNumFOp, MinNumFOp>(op));
}

/// Puts constants last, and other operands in the order of their definitions.
/// A repeated expression ranks as its first instance, so one round of `cse`
/// then finds every duplicate.
static void orderOperands(Operation *root) {
  DenseMap<Value, size_t> ranks;
  DenseMap<llvm::hash_code, size_t> firstRanks;
  auto rankOf = [&](Value value) {
    return ranks.try_emplace(value, ranks.size()).first->second;
  };
  auto keyOf = [&](Value value) {
    return std::pair(matchPattern(value, m_Constant()), rankOf(value));
  };
  root->walk<WalkOrder::PreOrder>([&](Block *block) {
    llvm::for_each(block->getArguments(), rankOf);
    for (Operation &op : *block) {
      llvm::for_each(op.getResults(), rankOf);
      if (!isExpression(&op))
        continue;
      if (maySwapOperands(&op) &&
          keyOf(op.getOperand(0)) > keyOf(op.getOperand(1)))
        swapOperands(&op);
      llvm::hash_code hash = llvm::hash_combine(
          op.getName(), op.hashProperties(), op.getResult(0).getType());
      for (Value operand : op.getOperands())
        hash = llvm::hash_combine(hash, rankOf(operand));
      size_t &rank = ranks[op.getResult(0)];
      rank = firstRanks.try_emplace(hash, rank).first->second;
    }
  });
}

template <typename... OpTs>
static void addUpstreamPatterns(RewritePatternSet &patterns) {
  (OpTs::getCanonicalizationPatterns(patterns, patterns.getContext()), ...);
}

namespace {
struct Canonicalize : refold::impl::CanonicalizePassBase<Canonicalize> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add(addNegatedInteger);
    set.add(addNegatedFloat);
    set.add(subtractNegation);
    set.add(multiplyForShift);
    set.add(compareStrictly);
    addUpstreamPatterns<AddIOp, SubIOp, MulIOp, AndIOp, OrIOp, XOrIOp, CmpIOp,
                        SelectOp, MulFOp, DivFOp>(set);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    SmallVector<Operation *> expressions =
        refold::collectOps(getOperation(), isExpression);
    GreedyRewriteConfig config;
    config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
    config.setMaxNumRewrites(64 * expressions.size());
    if (failed(applyOpPatternsGreedily(expressions, patterns, config))) {
      getOperation()->emitError("expressions did not reach a canonical form");
      return signalPassFailure();
    }
    orderOperands(getOperation());
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
