//===- Totals.h - A function's flops and largest temporary ------*- C++ -*-===//

#ifndef REFOLD_LIB_ANALYSIS_TOTALS_H
#define REFOLD_LIB_ANALYSIS_TOTALS_H

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// Empty if it is only known at run time, or overflows 63 bits.
using Amount = std::optional<int64_t>;

struct Totals {
  Amount flops = 0, largestBytes = 0;
};

/// The tensors and buffers that `function` makes and does not return. A view
/// makes nothing, and a constant is there from the start.
llvm::SetVector<Value> findIntermediates(FunctionOpInterface function);

/// `ofCall` gives the totals of what a call runs.
Totals totalsOf(FunctionOpInterface function,
                function_ref<Totals(CallOpInterface)> ofCall);

} // namespace refold

#endif // REFOLD_LIB_ANALYSIS_TOTALS_H
