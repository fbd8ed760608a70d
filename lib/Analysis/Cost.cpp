//===- Cost.cpp - Rough measures of a stage's work ------------------------===//

#include "refold/Analysis/Cost.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Weights.h"

using namespace refold;

bool refold::isHeavy(Expr part) {
  return part->name && isa<math::MathDialect>(part->name->getDialect()) &&
         !part->is<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
                   math::FloorOp, math::FmaOp, math::RoundEvenOp,
                   math::TruncOp>();
}

static double ownOps(Expr part) {
  constexpr double opsInHeavy = 12;
  return !part->name ? 0 : isHeavy(part) ? opsInHeavy : 1;
}

double refold::countOps(ArrayRef<Expr> roots) {
  double ops = 0;
  walk(roots, [&](Expr part) { ops += ownOps(part); });
  return std::max(ops, 1.0);
}

/// Whether `part` is a test of `axis` against a constant, or selects by one.
static bool switchesOn(Expr part, unsigned axis) {
  AffineExpr index =
      matchNonNegative(part->is<arith::SelectOp>() ? part->operands[0] : part);
  return index && index.isFunctionOfDim(axis) &&
         index == part->pool->simplify(part->pool->axis(axis) *
                                           coefficientOf(index, axis) +
                                       constantOf(index));
}

std::optional<unsigned> refold::findSwitchAxis(const Stage &stage) {
  constexpr int64_t maxCases = 8;
  for (auto [axis, extent] : llvm::enumerate(stage.staticExtents()))
    if (!stage.reduces() && extent > 1 && extent <= maxCases &&
        anyPart(stage.values(), [&](Expr part) {
          return part->is<arith::SelectOp>() && switchesOn(part, axis) &&
                 !part->operands[1]->isConstant() &&
                 !part->operands[2]->isConstant();
        }))
      return axis;
  return std::nullopt;
}

double refold::countOutputOps(const Stage &stage) {
  std::optional<unsigned> axis = findSwitchAxis(stage);
  if (!axis)
    return countOps(stage.values());
  double ops = 0;
  walk(stage.values(), [&](Expr part) {
    if (!switchesOn(part, *axis))
      ops += ownOps(part) /
             (part->uses(*axis) ? 1 : volumeOf(stage, axisBit(*axis)));
  });
  return std::max(ops, 1.0);
}

int64_t refold::estimate(OpFoldResult extent) {
  return std::max<int64_t>(1, boundOf(extent).value_or(typicalExtent));
}

double refold::volumeOf(const Stage &stage, AxisSet axes) {
  double volume = 1;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (axes & axisBit(position))
      volume *= estimate(axis.extent);
  return volume;
}

unsigned refold::longestOf(const Stage &stage, AxisSet axes) {
  return *asAxis(*llvm::max_element(
      stage.indicesOf(axes), [&](AffineExpr left, AffineExpr right) {
        return estimate(stage.axes[*asAxis(left)].extent) <
               estimate(stage.axes[*asAxis(right)].extent);
      }));
}

double refold::tripsOf(LoopOp loop) {
  double trips = 1;
  for (auto [extent, step] : llvm::zip(loop.getExtents(), loop.getSteps()))
    trips *= llvm::divideCeil(estimate(extent), step);
  return trips;
}

int64_t refold::bytesOf(Type element) {
  return element.isIndex() ? 8
                           : llvm::bit_ceil(llvm::divideCeil(
                                 element.getIntOrFloatBitWidth(), 8));
}

std::optional<unsigned> refold::rowAxisOf(Expr read) {
  if (!read->axes || isPackable(read->source))
    return std::nullopt;
  return asAxis(read->indices.back());
}

bool refold::isFree(Expr value) {
  if (value->kind == ExprKind::Gather)
    return readsOf(value).empty() &&
           llvm::all_of(value->operands, [](Expr index) {
             return index->kind != ExprKind::Gather && isFree(index);
           });
  return value->isLeaf() || !anyPart(value, [](Expr part) {
           return part->isRead() || part->kind == ExprKind::Gather ||
                  isHeavy(part);
         });
}
