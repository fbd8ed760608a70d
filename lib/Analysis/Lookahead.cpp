//===- Lookahead.cpp - Values of a later iteration ------------------------===//

#include "refold/Analysis/Lookahead.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace refold;

Lookahead::Lookahead(Block &body, ValueRange indices,
                     function_ref<bool(Operation *)> mayRunEarly)
    : body(*body.getParent()) {
  for (Value index : indices)
    known[index] = true;
  body.walk([&](Operation *op) {
    if (op->getNumRegions() == 0 &&
        llvm::all_of(op->getOperands(), [&](Value x) { return knows(x); }) &&
        mayRunEarly(op)) {
      bool moves =
          llvm::any_of(op->getOperands(), [&](Value x) { return varies(x); });
      for (Value result : op->getResults())
        known[result] = moves;
    }
  });
}

Operation *Lookahead::clone(OpBuilder &builder, Operation *op,
                            IRMapping &copies) const {
  llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  for (Value input : inputs)
    if (known.contains(input) && !copies.contains(input))
      clone(builder, input.getDefiningOp(), copies);
  return builder.clone(*op, copies);
}
