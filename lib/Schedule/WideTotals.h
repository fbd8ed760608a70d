//===- WideTotals.h - Totals of f32 that are kept in f64 --------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_WIDETOTALS_H
#define REFOLD_LIB_SCHEDULE_WIDETOTALS_H

#include "refold/Analysis/Combiners.h"

namespace refold {

/// In f32 and in order, this many equal terms have an error below 2^-19.
constexpr int64_t accurateRun = 64;

/// sum(t)  ->  trunc(sum(ext(t)))
///
/// An f64 has 29 bits more than an f32, so most such sums are exact. Their bits
/// then do not depend on the lanes, the blocks or the threads.
Stage withWideTotals(Stage stage);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_WIDETOTALS_H
