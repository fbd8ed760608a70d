//===- Interrupts.cpp - Stopping a compilation ----------------------------===//

#include "Bindings.h"

#include "refold/Engine/Worker.h"

#include <atomic>
#include <memory>
#include <unistd.h>

namespace nb = nanobind;

namespace {
struct Stop {
  std::shared_ptr<std::atomic<bool>> isSet =
      std::make_shared<std::atomic<bool>>();
};
} // namespace

static thread_local Stop obeyed;

/// A handler's exception stays set, for `check` to throw.
static bool isInterrupted() {
  if (gettid() != getpid())
    return *obeyed.isSet;
  nb::gil_scoped_acquire gil;
  return PyErr_CheckSignals() != 0;
}

void refold::python::bindInterrupts(nb::module_ &m) {
  m.def("use_workers", [](const nb::bytes &path) {
    engine::useWorkers(path.c_str(), isInterrupted);
  });
  nb::class_<Stop>(m, "Stop")
      .def(nb::init<>())
      .def("obey", [](Stop &stop) { obeyed = stop; })
      .def("set", [](Stop &stop) { *stop.isSet = true; });
}
