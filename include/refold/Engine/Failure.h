//===- Failure.h - What can go wrong in the engine --------------*- C++ -*-===//

#ifndef REFOLD_ENGINE_FAILURE_H
#define REFOLD_ENGINE_FAILURE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace refold::engine {

/// An error whose message is meant for the user.
class Failure : public llvm::ErrorInfo<Failure> {
public:
  enum class Kind {
    /// The program or the options cannot be compiled.
    Compile,
    /// A call has the wrong number or type of tensors.
    Type,
    /// A call's extents or contents cannot be used.
    Value,
    Memory,
    /// A GPU or its driver has failed, or the simulator has found a fault.
    Device,
    /// The host has asked to stop, as on Ctrl-C.
    Interrupt,
  };

  template <typename... Args>
  static llvm::Error create(Kind kind, const char *format, Args &&...args) {
    return llvm::make_error<Failure>(
        kind, llvm::formatv(format, std::forward<Args>(args)...));
  }

  Failure(Kind kind, std::string text) : kind(kind), text(std::move(text)) {}

  Kind getKind() const { return kind; }
  void log(llvm::raw_ostream &os) const override { os << text; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  static char ID; // NOLINT(readability-identifier-naming)

private:
  Kind kind;
  std::string text;
};

} // namespace refold::engine

#endif // REFOLD_ENGINE_FAILURE_H
