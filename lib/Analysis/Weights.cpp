//===- Weights.cpp - What stays the same from call to call ----------------===//

#include "refold/Analysis/Weights.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Constants.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Preparation.h"

using namespace refold;

static bool isStatic(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type && type.hasStaticShape() && type.getNumElements() > 0 &&
         type.getElementType().isIntOrIndexOrFloat();
}

double refold::bytesIn(Value array) {
  auto type = cast<ShapedType>(array.getType());
  return double(type.getNumElements()) * bytesOf(type.getElementType());
}

bool refold::isPackable(Value array) {
  while (Value viewed = findViewed(array))
    array = viewed;
  auto function = array.getParentRegion()->getParentOfType<func::FuncOp>();
  return function && !function->hasAttr(preparesName) && isStatic(array) &&
         ((isMarked(array, weightName) && isMarked(array, reusedName)) ||
          isMarked(array, preparedName) || isStored(constantIn(array)) ||
          isPreparingCall(array.getDefiningOp()));
}

WeightFormulas::WeightFormulas(Block &body) {
  auto isTensor = [](Value value) {
    return isa<TensorType>(value.getType()) && isStatic(value);
  };
  for (Value argument : body.getArguments())
    if (isTensor(argument) && isMarked(argument, weightName))
      known[argument][argument] = bytesIn(argument);
  for (Operation &op : body)
    if (op.getNumResults() > 0 && llvm::all_of(op.getResults(), isTensor))
      if (std::optional<Origins> origins = findOrigins(&op))
        for (Value result : op.getResults())
          known[result] = *origins;
}

const WeightFormulas::Origins *WeightFormulas::lookUp(Value tensor) const {
  auto found = known.find(tensor);
  return found == known.end() ? nullptr : &found->second;
}

std::optional<WeightFormulas::Origins>
WeightFormulas::lookUp(const Stage &stage, ArrayRef<Expr> parts) const {
  AxisSet dynamic = 0;
  for (auto [axis, extent] : llvm::enumerate(stage.staticExtents()))
    dynamic |= extent < 1 ? axisBit(axis) : 0;
  if (anyPart(parts, [&](Expr part) {
        return (part->axes & dynamic) ||
               llvm::any_of(part->indices, hasSymbols) ||
               (part->source && !(part->isRead() && lookUp(part->source)));
      }))
    return std::nullopt;

  Origins origins;
  for (Expr read : readsOf(parts)) {
    double share =
        std::min(1.0, volumeOf(stage, read->axes) * bytesOf(read->type) /
                          bytesIn(read->source));
    for (auto [weight, bytes] : *lookUp(read->source))
      origins[weight] = std::max(origins[weight], share * bytes);
  }
  return origins;
}

std::optional<WeightFormulas::Origins>
WeightFormulas::findOrigins(Operation *op) const {
  Value result = op->getResult(0);
  if (isStored(attributeOf(result)))
    return Origins{{result, bytesIn(result)}};
  if (findViewed(result) || isPreparationRequest(op)) {
    const Origins *origins = lookUp(op->getOperand(0));
    return origins ? std::optional(*origins) : std::nullopt;
  }
  if (!isa<StageOp>(op))
    return std::nullopt;
  SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  if (!llvm::all_of(used, [&](Value x) { return lookUp(x) || attributeOf(x); }))
    return std::nullopt;
  ExprPool pool(op->getContext());
  Stage stage(pool, cast<StageOp>(op));
  return lookUp(stage, stage.roots());
}
