//===- Timing.h - Choosing between programs by running them -----*- C++ -*-===//

#ifndef REFOLD_SCHEDULE_TIMING_H
#define REFOLD_SCHEDULE_TIMING_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectInterface.h"
#include "refold/Support/Remark.h"
#include "llvm/ADT/FunctionExtras.h"
#include "llvm/Support/Error.h"

namespace refold {

/// Runs a program once, and returns the seconds that this took.
using Trial = llvm::unique_function<llvm::Expected<double>()>;

/// A tool that can run code adds this to Refold's dialect.
class TimerInterface : public mlir::DialectInterface::Base<TimerInterface> {
public:
  explicit TimerInterface(mlir::Dialect *dialect) : Base(dialect) {}

  /// All that the time of `module` depends on, or why it cannot be taken.
  virtual llvm::Expected<std::string> identify(mlir::ModuleOp module) const = 0;
  /// Compiles a module of tiles, and makes inputs for it.
  virtual llvm::Expected<Trial> load(mlir::ModuleOp tiles) const = 0;
};

/// Comes before the reason in an error.
constexpr llvm::StringLiteral cannotTime =
    "autotune cannot time this program: ";

/// A parameter to tune, such as one tile size.
struct Knob {
  int64_t byModel;
  /// The other values, each list leading away from the model's.
  llvm::SmallVector<int64_t, 2> smaller, larger;
};

struct Tuned {
  /// A value for each knob.
  llvm::SmallVector<int64_t> choice;
  /// How it came about, for the user.
  Remark account;
};

/// Turns each knob in order, for as long as that is clearly faster. It tries a
/// bounded number of choices, and skips one that does not load or has no trial.
/// The model's has to load. The outcome is kept on disk, under a digest of
/// `key`. A terminal's standard error shows `label` and the progress.
llvm::Expected<Tuned>
tune(llvm::StringRef label, llvm::StringRef key, llvm::ArrayRef<Knob> knobs,
     llvm::function_ref<llvm::Expected<Trial>(llvm::ArrayRef<int64_t>)> load);

} // namespace refold

#endif // REFOLD_SCHEDULE_TIMING_H
