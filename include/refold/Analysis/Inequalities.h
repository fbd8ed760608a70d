//===- Inequalities.h - Linear conditions on integers -----------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_INEQUALITIES_H
#define REFOLD_ANALYSIS_INEQUALITIES_H

#include "refold/Analysis/LinearIndex.h"
#include <vector>

namespace refold {

/// A comparison `sum >= 0` of numbered unknowns, or all or any of its parts.
struct Condition {
  enum class Kind { NonNegative, All, Any };

  static Condition always() { return {Kind::All, {}, {}}; }
  static Condition never() { return {Kind::Any, {}, {}}; }

  Kind kind;
  LinearIndex sum;
  std::vector<Condition> parts;
};

Condition operator>=(const LinearIndex &a, const LinearIndex &b);
inline Condition operator<=(const LinearIndex &a, const LinearIndex &b) {
  return b >= a;
}
inline Condition operator>(const LinearIndex &a, const LinearIndex &b) {
  return a >= b + 1;
}
inline Condition operator<(const LinearIndex &a, const LinearIndex &b) {
  return b > a;
}
Condition equal(const LinearIndex &a, const LinearIndex &b);
Condition operator&&(Condition a, Condition b);
Condition operator||(Condition a, Condition b);
Condition operator!(Condition condition);

/// Whether `unknowns` integers may satisfy both `facts` and `question`. The
/// search is short, and answers yes when it gives up.
bool isSatisfiable(unsigned unknowns, llvm::ArrayRef<Condition> facts,
                   const Condition &question);

} // namespace refold

#endif // REFOLD_ANALYSIS_INEQUALITIES_H
