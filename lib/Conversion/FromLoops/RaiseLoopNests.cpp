//===- RaiseLoopNests.cpp - Raising each function, and reporting on it ----===//

#include "Raise.h"
#include "refold/Conversion/Raise.h"
#include "refold/Support/Remark.h"

using namespace mlir;
using namespace refold;
using namespace refold::nests;

SmallVector<Operation *> nests::nestsOf(func::FuncOp function) {
  return llvm::filter_to_vector(llvm::make_pointer_range(function.getOps()),
                                isNest);
}

void refold::raiseLoopNests(ModuleOp module, const RaiseOptions &options) {
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    SmallVector<Operation *> nests = nestsOf(function);
    if (nests.empty())
      continue;
    if (options.distinctArguments && function.isPublic())
      markDistinct(function);

    Outcome outcome;
    StringRef condition;
    if (!function.getBody().hasOneBlock() ||
        !isa<func::ReturnOp>(function.front().back())) {
      for (Operation *nest : nests)
        outcome.left.emplace_back(nest,
                                  "its function has unstructured control flow");
    } else if (std::optional<Outcome> versioned = raiseDistinct(function)) {
      outcome = *versioned;
      condition = ", which run if the arguments do not overlap; llvm.noalias "
                  "would spare that test";
    } else {
      outcome = raiseBlock(function.front());
    }

    if (options.explain)
      for (Location loc : outcome.raised)
        (Remark::applied("loop-nests")
         << "the nest becomes formulas" << condition)
            .emit(loc, /*explain=*/true);
    for (auto &[nest, reason] : outcome.left) {
      Remark remark = Remark::declined("loop-nests") << reason;
      if (options.explain)
        remark.emit(nest->getLoc(), /*explain=*/true);
      else
        leaveRemark(nest, remark);
    }
  }
}
