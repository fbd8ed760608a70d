//===- Interrupts.h - Stopping a compilation --------------------*- C++ -*-===//

#ifndef REFOLD_PYTHON_INTERRUPTS_H
#define REFOLD_PYTHON_INTERRUPTS_H

#include <nanobind/nanobind.h>

namespace refold::python {

/// Adds `use_workers`, after which a compilation stops if a signal's handler
/// raises, and `Stop`, for the threads on which no handler runs.
void bindInterrupts(nanobind::module_ &m);

} // namespace refold::python

#endif // REFOLD_PYTHON_INTERRUPTS_H
