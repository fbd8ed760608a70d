//===- Timer.h - Running the candidates of refold-autotune ------*- C++ -*-===//

#ifndef REFOLD_ENGINE_TIMER_H
#define REFOLD_ENGINE_TIMER_H

#include "mlir/IR/DialectRegistry.h"

namespace refold {
class TimerInterface;
} // namespace refold

namespace refold::engine {

class Options;

/// Lets `refold-autotune` time a module on this machine: on its GPU if the
/// module's target is one, and otherwise on its processor.
void registerTimer(mlir::DialectRegistry &registry);

/// The same for one context, whose candidates are compiled with `options`.
const TimerInterface &addTimer(mlir::MLIRContext *context,
                               const Options &options);

} // namespace refold::engine

#endif // REFOLD_ENGINE_TIMER_H
