//===- Evaluator.h - The reference evaluator --------------------*- C++ -*-===//
//
// Runs a program as it was written, one op after another, through upstream's
// lowerings and the C library's mathematics. It knows nothing of Refold's
// dialect, rewrites or back ends, so it does not share their bugs.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_REFERENCE_EVALUATOR_H
#define REFOLD_REFERENCE_EVALUATOR_H

#include "refold/Runtime/Abi.h"
#include "refold/Runtime/Memory.h"
#include "refold/Support/LoadedObject.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/Error.h"

namespace refold::reference {

/// A dense, row-major tensor.
struct Result {
  runtime::Buffer buffer;
  llvm::SmallVector<int64_t> extents;
};

/// A program that has been compiled for an `Evaluator`.
struct Code {
  struct ResultType {
    int64_t rank;
    size_t elementBytes;
  };

  std::string object;
  llvm::SmallVector<int64_t> inputRanks;
  llvm::SmallVector<ResultType> resultTypes;
  /// What to say when the check with each number fails.
  std::vector<std::string> complaints;
};

/// Compiles `entry`, the only public function of its module, which is lowered
/// in place. With `widen`, all floats but the inputs become f64. Returns
/// nothing after emitting an error. Upstream's passes must be registered.
std::optional<Code> compile(mlir::func::FuncOp entry, bool widen);

class Evaluator {
public:
  static llvm::Expected<std::unique_ptr<Evaluator>> load(Code code);

  /// The inputs must fit the entry's types, and may have any strides. Fails on
  /// a false `cf.assert`, extents that disagree, an index out of bounds or an
  /// integer division that traps.
  llvm::Expected<std::vector<Result>>
  run(llvm::ArrayRef<RefoldTensor> inputs) const;

private:
  explicit Evaluator(Code code) : code(std::move(code)) {}

  Code code;
  LoadedObject loaded;
  void (*function)(void **) = nullptr;
};

} // namespace refold::reference

#endif // REFOLD_REFERENCE_EVALUATOR_H
