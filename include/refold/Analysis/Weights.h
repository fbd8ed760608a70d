//===- Weights.h - What stays the same from call to call --------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_WEIGHTS_H
#define REFOLD_ANALYSIS_WEIGHTS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// A product of fewer rows waits for memory. It is as fast on a weight as that
/// lies, and a packed copy would only double the memory.
constexpr double leastReuseToPack = 8;

/// Whether a preparing function may store `array` in any order. That holds for
/// a constant, for what is prepared anyway, and for a weight that is reused.
bool isPackable(Value array);

/// The tensors in the body of a function that follow from weights and constants
/// alone. They are static, and no index of theirs is data, since the assertion
/// that checks such an index stays behind.
class WeightFormulas {
public:
  /// How many bytes of each weight or constant a value is made from.
  using Origins = llvm::SmallDenseMap<Value, double, 2>;

  explicit WeightFormulas(Block &body);

  /// Null unless `tensor` is one of them. It is empty for a formula of indices.
  const Origins *lookUp(Value tensor) const;
  /// The same for parts of a stage.
  std::optional<Origins> lookUp(const Stage &stage, ArrayRef<Expr> parts) const;

private:
  std::optional<Origins> findOrigins(Operation *op) const;

  DenseMap<Value, Origins> known;
};

/// The bytes of a static array.
double bytesIn(Value array);

} // namespace refold

#endif // REFOLD_ANALYSIS_WEIGHTS_H
