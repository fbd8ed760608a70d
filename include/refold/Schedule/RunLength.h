//===- RunLength.h - The terms that a CPU adds up in order ------*- C++ -*-===//

#ifndef REFOLD_SCHEDULE_RUNLENGTH_H
#define REFOLD_SCHEDULE_RUNLENGTH_H

#include <cstdint>

namespace refold {

/// A CPU adds the products of a contraction in runs of this many, which is
/// about what a BLAS does. A block of a pinned sum holds whole runs.
constexpr int64_t runLength = 128;

} // namespace refold

#endif // REFOLD_SCHEDULE_RUNLENGTH_H
