//===- Errors.cpp - The engine's errors as Python's exceptions ------------===//

#include "Errors.h"

#include "refold/Engine/Failure.h"

#include "llvm/Support/JSON.h"

#include <nanobind/nanobind.h>

namespace nb = nanobind;
using namespace refold;
using engine::Failure;

std::string python::toUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

void python::check(llvm::Error error) {
  if (!error)
    return;
  Failure::Kind kind = Failure::Kind::Compile;
  std::string message;
  llvm::handleAllErrors(std::move(error), [&](const Failure &failure) {
    kind = failure.getKind();
    message = toUtf8(failure.message());
  });
  switch (kind) {
  case Failure::Kind::Compile:
    throw CompileError(message);
  case Failure::Kind::Type:
    throw nb::type_error(message.c_str());
  case Failure::Kind::Value:
    throw nb::value_error(message.c_str());
  case Failure::Kind::Device:
    throw DeviceError(message);
  case Failure::Kind::Interrupt:
    if (!PyErr_Occurred())
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw nb::python_error();
  case Failure::Kind::Memory:
    PyErr_SetString(PyExc_MemoryError, message.c_str());
    throw nb::python_error();
  }
}
