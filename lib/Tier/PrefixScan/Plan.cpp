//===- Plan.cpp - Choosing a scan or chunks, and sums to share a loop -----===//

#include "Plan.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/StepLoop.h"

using namespace refold;
using namespace refold::scan;

AxisSet Plan::summedAxes(const Product &product) const {
  return (triangle().source.reductionAxes() & ~axisBit(triangle().j)) |
         product.features;
}

AxisSet Plan::stateAxes(const Product &product) const {
  AxisSet right = separator.axesOf(product.right) | product.rightGuard->axes;
  AxisSet summedEarly = summedAxes(product) & ~separator.axesOf(product.left);
  return ((right & ~summedEarly) | separator.axesOf(product.decay)) &
         ~axisBit(triangle().i) & ~axisBit(triangle().j);
}

/// Whether `factor` differs from step to step, and may have any size. A mask
/// only chooses between constants.
static bool isUnbounded(const Factor &factor) {
  Expr value = factor.value;
  if (value->is<arith::SelectOp>())
    return value->operands[1]->axes || value->operands[2]->axes;
  return value->axes && !(value->is<arith::UIToFPOp>() &&
                          value->operands[0]->type.isInteger(1));
}

/// In sum_j a_i * b_j * v_j, the source may balance a huge b with a tiny a. The
/// rewrite sums b * v first, so that needs a wider type. A row's divisor is a
/// normalizer, which leaves the range together with the sum.
static bool isBalanced(const Plan &plan, size_t columnFactors) {
  auto balances = [](const Factor &row) {
    return !row.divides && isUnbounded(row);
  };
  return columnFactors > 1 && (llvm::any_of(plan.outer, balances) ||
                               llvm::any_of(plan.inner, balances));
}

static llvm::Expected<Plan> planTriangle(StageOp op, const Triangle &triangle,
                                         const TierOptions &options) {
  ExprPool &pool = triangle.pool();
  // A padded window is how JAX spells a scan, which starts from the far end.
  if (triangle.combiner.kind == arith::AtomicRMWKind::mulf &&
      triangle.reversed && !options.approximates() &&
      triangle.source.terms() == Stage(pool, op).terms())
    return llvm::createStringError("from the far end, its factors could "
                                   "overflow before they meet a small one");
  Plan plan(op, triangle, options);
  plan.rest = assumeNonNegative(triangle.term, triangle.test());
  if (!plan.rest->uses(triangle.i))
    return plan;
  if (triangle.combiner.kind != arith::AtomicRMWKind::addf)
    return llvm::createStringError("the terms depend on the row, and only a "
                                   "sum of floats can be factored");

  // Returns the factors that tie the row to the terms.
  SmallVector<Factor> rest;
  auto sortFactors = [&](Expr value, SmallVector<Factor> &scales,
                         SmallVector<Factor> &others) {
    SmallVector<Factor> tied;
    for (Factor factor : plan.separator.factorsOf(value))
      (!factor.value->uses(triangle.i)                        ? others
       : factor.value->axes & triangle.source.reductionAxes() ? tied
                                                              : scales)
          .push_back(factor);
    return tied;
  };
  Type type = triangle.term->type;
  SmallVector<Factor> masked = sortFactors(triangle.term, plan.outer, rest),
                      kept;
  SmallVector<Factor> tied = sortFactors(
      assumeNonNegative(multiply(pool, masked, type), triangle.test()),
      plan.inner, kept);
  if (!options.approximates() && type.isF32() &&
      isBalanced(plan, llvm::count_if(llvm::concat<Factor>(rest, kept),
                                      isUnbounded))) {
    plan.combiner = widened(plan.combiner);
    plan.stateType = plan.sumType();
  }
  if (tied.empty()) {
    rest.append(kept);
    plan.rest = multiply(pool, rest, plan.sumType());
    return plan;
  }

  // A scalar stays with the weight, where a mask still hides its overflow.
  auto isScalar = [](const Factor &factor) { return !factor.value->axes; };
  llvm::copy_if(rest, std::back_inserter(tied), isScalar);
  llvm::erase_if(rest, isScalar);
  SmallVector<Factor> wide;
  for (Factor factor : kept)
    (plan.sumType() != type && !isScalar(factor) ? wide : tied)
        .push_back(factor);
  llvm::Expected<Separated> weight =
      plan.separator.separate(multiply(pool, tied, type));
  if (!weight)
    return weight.takeError();
  SmallVector<Factor> columns = rest;
  columns.append(wide);
  if (llvm::Error error =
          plan.separator.separate(multiply(pool, columns, type)).takeError())
    return error;
  wide.push_back({weight->local});
  plan.weight = multiply(pool, wide, plan.sumType());
  plan.rest = multiply(pool, rest, plan.sumType());
  plan.products = weight->products;
  for (Product &product : plan.products)
    for (Factor factor : columns)
      product.right.push_back(multiply(pool, factor, plan.sumType()));
  if (options.approximates())
    return plan;
  bool isDelicate =
      plan.products.size() > 1 ||
      llvm::any_of(plan.products, std::mem_fn(&Product::isDelicate));
  if (isDelicate && type.isF64())
    return llvm::createStringError(
        "its state could cancel or overflow, and no type is wider than f64");
  // With no features the state is small, so that f64 costs little.
  if (isDelicate ||
      llvm::none_of(plan.products, std::mem_fn(&Product::features)))
    plan.stateType = Float64Type::get(pool.getContext());
  return plan;
}

llvm::Expected<std::optional<Plan>>
scan::makePlan(StageOp op, const Stage &stage, const TierOptions &options) {
  // The body of a loop over chunks has a triangle too. Do not rewrite it again.
  if (op.getInits().empty() || !op.getOutputs().empty() || isInAlgorithm(op))
    return std::nullopt;
  llvm::Expected<SmallVector<Triangle, 2>> triangles = findTriangles(stage);
  if (!triangles)
    return triangles.takeError();
  if (triangles->empty())
    return std::nullopt;
  auto finish = [&](Plan plan) {
    if (options.training && !options.approximates())
      keepHiddenNans(plan);
    return plan;
  };
  llvm::Expected<Plan> plan = planTriangle(op, triangles->front(), options);
  if (plan)
    return finish(*plan);
  // The decay may be a difference g(i) - g(j) in only one of the two views.
  if (std::optional<Plan> other = llvm::expectedToOptional(
          planTriangle(op, triangles->back(), options));
      other && llvm::any_of(other->products, std::mem_fn(&Product::decays))) {
    llvm::consumeError(plan.takeError());
    return finish(*other);
  }
  return plan.takeError();
}
