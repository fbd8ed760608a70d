//===- Limits.cpp - Solving a guard for a loop's index --------------------===//
//
// A guard is taken apart into tests `factor * i + rest >= 0`. Each one bounds
// `i` from below if its factor is positive, and from above if it is negative.
//
//===----------------------------------------------------------------------===//

#include "Limits.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/IntegerFacts.h"
#include "refold/Analysis/Regions.h"

using namespace mlir;
using namespace refold;
using namespace refold::loops;
using arith::CmpIPredicate;

/// The ops of a condition that are looked through, at most.
static constexpr int maxOps = 64;

namespace {
/// The index is dim 0 of its expressions.
class Solver : public Solution {
public:
  Solver(CountedLoop loop, Guard guard);

private:
  AffineExpr symbolFor(Value value, bool isUnsigned = false);
  AffineExpr express(Value value);
  AffineExpr express(AffineExpr expr, unsigned dims, ValueRange operands);
  LinearIndex valueOf(AffineExpr expr);
  AffineExpr expressExactly(Value value);
  // These say whether the limits that they add are the whole answer.
  bool solve(AffineExpr nonNegative);
  bool solve(CmpIPredicate predicate, Value left, Value right);
  bool solve(Value condition, bool holds);

  CountedLoop loop;
  Builder builder;
  IntegerFacts facts;
  int budget = maxOps;
};
} // namespace

Solver::Solver(CountedLoop loop, Guard guard)
    : loop(loop), builder(guard.branch), facts(guard.branch) {
  if (auto branch = dyn_cast<scf::IfOp>(guard.branch)) {
    isComplete = solve(branch.getCondition(), guard.isThen());
    return;
  }
  IntegerSet set = cast<affine::AffineIfOp>(guard.branch).getIntegerSet();
  for (auto [number, constraint] : llvm::enumerate(set.getConstraints())) {
    AffineExpr test =
        express(constraint, set.getNumDims(), guard.branch->getOperands());
    if (!test)
      isComplete = false;
    else if (!guard.isThen())
      isComplete =
          set.getNumConstraints() == 1 && !set.isEq(0) && solve(-test - 1);
    else
      isComplete &= solve(test) && (!set.isEq(number) || solve(-test));
  }
}

AffineExpr Solver::symbolFor(Value value, bool isUnsigned) {
  if (!value.getType().isIntOrIndex() || widthOf(value.getType()) > 64)
    return {};
  // The bound of an affine loop takes only some values.
  bool isPlain = value.getType().isIndex() && !isUnsigned;
  if (loop.isAffine() && !affine::isTopLevelValue(value) &&
      !(isPlain && affine::isValidDim(value)))
    return {};
  Symbol symbol{value, isUnsigned};
  if (!llvm::is_contained(symbols, symbol))
    symbols.push_back(symbol);
  return builder.getAffineSymbolExpr(llvm::find(symbols, symbol) -
                                     symbols.begin());
}

AffineExpr Solver::express(AffineExpr expr, unsigned dims,
                           ValueRange operands) {
  auto parts =
      llvm::map_to_vector(operands, [&](Value v) { return express(v); });
  if (llvm::is_contained(parts, AffineExpr()))
    return {};
  return expr.replaceDimsAndSymbols(ArrayRef(parts).take_front(dims),
                                    ArrayRef(parts).drop_front(dims));
}

/// What `value` would be if nothing wrapped, or null.
AffineExpr Solver::express(Value value) {
  if (value == loop.getInductionVar())
    return builder.getAffineDimExpr(0);
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)) &&
                      constant.isSignedIntN(32))
    return builder.getAffineConstantExpr(constant.getSExtValue());
  if (!isDefinedInside(value, loop))
    return symbolFor(value);

  Operation *op = value.getDefiningOp();
  if (!op || --budget < 0)
    return {};
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return express(apply.getMap().getResult(0), apply.getMap().getNumDims(),
                   op->getOperands());
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
          arith::ExtUIOp, arith::TruncIOp>(op))
    return express(op->getOperand(0));
  AffineExpr a = builder.getAffineSymbolExpr(0);
  AffineExpr b = builder.getAffineSymbolExpr(1);
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return express(isa<arith::AddIOp>(op)   ? a + b
                   : isa<arith::SubIOp>(op) ? a - b
                                            : a * b,
                   0, op->getOperands());
  if (std::optional<int64_t> shift =
          isa<arith::ShLIOp>(op) ? getConstantIntValue(op->getOperand(1))
                                 : std::nullopt;
      shift >= 0 && shift < 31)
    return express(a * (int64_t(1) << *shift), 0, op->getOperand(0));
  return {};
}

/// Every symbol of `expr` is read as signed.
LinearIndex Solver::valueOf(AffineExpr expr) {
  SmallVector<Value> operands{loop.getInductionVar()};
  for (Symbol symbol : symbols)
    operands.push_back(symbol.value);
  return facts.valuesOf(AffineMap::get(1, symbols.size(), expr), operands)[0];
}

AffineExpr Solver::expressExactly(Value value) {
  AffineExpr expr = express(value);
  if (!expr || !facts.proves(equal(facts.valueOf(value), valueOf(expr))))
    return {};
  return expr;
}

bool Solver::solve(AffineExpr nonNegative) {
  auto simplify = [&](AffineExpr expr) {
    return simplifyAffineExpr(expr, 1, symbols.size());
  };
  if (!nonNegative.isPureAffine())
    return false;
  AffineExpr index = builder.getAffineDimExpr(0);
  auto at = [&](int64_t i) {
    return nonNegative.replace(index, builder.getAffineConstantExpr(i));
  };
  AffineExpr rest = simplify(at(0));
  auto slope = dyn_cast<AffineConstantExpr>(simplify(at(1) - rest));
  if (!slope || slope.getValue() == 0 ||
      simplify(nonNegative - index * slope - rest) != 0)
    return false;
  // With a step, a new first index is counted from the one old one.
  int64_t factor = slope.getValue();
  if (factor > 0 && loop.getConstantStep() != 1 &&
      loop.getLowerBound().map.getNumResults() > 1)
    return false;
  limits.push_back({simplify(factor > 0 ? (-rest).ceilDiv(factor)
                                        : (rest + 1).ceilDiv(-factor)),
                    factor > 0});
  return true;
}

bool Solver::solve(CmpIPredicate predicate, Value left, Value right) {
  using enum CmpIPredicate;
  if (llvm::is_contained({sgt, sge, ugt, uge}, predicate))
    std::swap(left, right);
  AffineExpr a = expressExactly(left), b = expressExactly(right);
  if (!a || !b || predicate == ne)
    return false;
  if (predicate == eq)
    return solve(b - a) && solve(a - b);

  if (llvm::is_contained({ult, ule, ugt, uge}, predicate)) {
    // Gives a side its unsigned value, if that has a form.
    auto asUnsigned = [&](Value side, AffineExpr expr) {
      if (facts.proves(facts.valueOf(side) >= 0))
        return expr;
      return isDefinedInside(side, loop) ? AffineExpr() : symbolFor(side, true);
    };
    // `a <u b` is `0 <= a < b` for a `b` that is not negative.
    if (AffineExpr unsignedA = asUnsigned(left, a))
      a = unsignedA;
    else if (!facts.proves(facts.valueOf(right) >= 0) || !solve(a))
      return false;
    b = asUnsigned(right, b);
  }
  return b &&
         solve(b - a - llvm::is_contained({slt, sgt, ult, ugt}, predicate));
}

bool Solver::solve(Value condition, bool holds) {
  // There is nothing to gain from a test that the bounds imply.
  Condition truth = facts.truthOf(condition);
  if (facts.proves(holds ? truth : !truth))
    return true;
  Operation *op = condition.getDefiningOp();
  if (!op || --budget < 0)
    return false;
  if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op)) {
    bool isFirstSolved = solve(op->getOperand(0), holds);
    return solve(op->getOperand(1), holds) && isFirstSolved;
  }
  if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
    return solve(op->getOperand(0), !holds);
  auto compare = dyn_cast<arith::CmpIOp>(op);
  return compare &&
         solve(holds ? compare.getPredicate()
                     : arith::invertPredicate(compare.getPredicate()),
               compare.getLhs(), compare.getRhs());
}

Solution loops::solveForIndex(CountedLoop loop, Guard guard) {
  return Solver(loop, guard);
}
