//===- LaneScans.h - A triangle within one vector ---------------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_LANESCANS_H
#define REFOLD_LIB_TARGET_CPU_LANESCANS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// A reduction in which each lane takes the terms up to its own.
struct LaneScan {
  /// The term that belongs to a lane.
  Expr term;
  bool reverse, exclusive;

  /// The totals of `terms`. `identity` fills a vector.
  Value create(ImplicitLocOpBuilder &builder, Value terms, Value identity,
               function_ref<Value(Value, Value)> combine) const;
};

/// `stage` has its schedule.
std::optional<LaneScan> matchLaneScan(const Stage &stage, int64_t lanes);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_LANESCANS_H
