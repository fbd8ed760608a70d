//===- Bindings.h - The parts of refold._core with a file each --*- C++ -*-===//

#ifndef REFOLD_PYTHON_BINDINGS_H
#define REFOLD_PYTHON_BINDINGS_H

#include <nanobind/nanobind.h>

namespace refold::python {

/// These three serve the PyTorch backend.
void bindTorch(nanobind::module_ &m);
void bindLauncher(nanobind::module_ &m);
void bindChain(nanobind::module_ &m);

/// Adds `use_workers`, after which a compilation stops if a signal's handler
/// raises, and `Stop`, for the threads on which no handler runs.
void bindInterrupts(nanobind::module_ &m);

} // namespace refold::python

#endif // REFOLD_PYTHON_BINDINGS_H
