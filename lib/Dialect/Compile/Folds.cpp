//===- Folds.cpp - Canonical forms of the compile dialect's ops -----------===//

#include "refold/Dialect/Compile/CompileOps.h"

using namespace mlir;
using namespace refold::compile;

/// The values that replace `value` when a sequence is flattened, if any.
/// Compilation can stop at a named phase, so such a phase is kept.
static std::optional<ValueRange> getParts(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto combine = dyn_cast<CombineOp>(op); combine && !combine.getName())
    return combine.getPhases();
  if (isa<ListOp, NullPassOp, EmptyPhaseOp>(op))
    return op->getOperands();
  return std::nullopt;
}

static bool doesNothing(Value value) {
  std::optional<ValueRange> parts = getParts(value);
  return parts && parts->empty();
}

/// op(a, op(b, c), nothing)  ->  op(a, b, c)
static OpFoldResult flatten(Operation *op) {
  SmallVector<Value> flat;
  for (Value operand : op->getOperands()) {
    llvm::append_range(flat, getParts(operand).value_or(ValueRange(operand)));
    if (flat.size() > maxSteps)
      return {};
  }
  if (llvm::equal(flat, op->getOperands()))
    return {};
  op->setOperands(flat);
  return op->getResult(0);
}

OpFoldResult ListOp::fold(FoldAdaptor) { return flatten(*this); }

OpFoldResult PipelineOp::fold(FoldAdaptor) { return flatten(*this); }

/// combine(a)  ->  a
OpFoldResult CombineOp::fold(FoldAdaptor) {
  if (!getName() && getPhases().size() == 1)
    return getPhases().front();
  return flatten(*this);
}

/// select(a, a)  ->  a
/// select(a, nothing)  ->  select(a)
/// select(nothing)  ->  nothing
OpFoldResult PluginSelectOp::fold(FoldAdaptor) {
  if (!getOtherwise())
    return doesNothing(getLoaded()) ? getLoaded() : Value();
  if (getLoaded() == getOtherwise())
    return getLoaded();
  if (!doesNothing(getOtherwise()))
    return {};
  getOtherwiseMutable().clear();
  return getResult();
}

/// phase(nothing)  ->  empty_phase
/// phase(pass)  ->  phase(list(pass))
LogicalResult PhaseOp::canonicalize(PhaseOp phase, PatternRewriter &rewriter) {
  if (!phase.getName() && doesNothing(phase.getBody())) {
    rewriter.replaceOpWithNewOp<EmptyPhaseOp>(phase);
    return success();
  }
  if (isa<ListType>(phase.getBody().getType()))
    return failure();
  Value list = ListOp::create(rewriter, phase.getLoc(),
                              rewriter.getType<ListType>(), phase.getBody());
  rewriter.modifyOpInPlace(phase, [&] { phase.getBodyMutable().assign(list); });
  return success();
}
