//===- Rules.h - Scalar identities, and rewrites of sums --------*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_FLOATALGEBRA_RULES_H
#define REFOLD_LIB_TIER_FLOATALGEBRA_RULES_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold::algebra {

/// One side of a rule.
struct Form {
  enum Kind {
    Literal,  ///< The number `literal`. 0 matches both zeros.
    Any,      ///< A variable.
    Constant, ///< A variable that matches only finite constants.
    Finite,   ///< A variable that matches what is finite if the inputs are.
    Op,       ///< The op `name`, on `operands`.
  };

  Form(double literal) : kind(Literal), literal(literal) {}
  Form(Kind kind, StringRef name, std::vector<Form> operands = {})
      : kind(kind), name(name), operands(std::move(operands)) {}

  Kind kind;
  double literal = 0;
  StringRef name;
  std::vector<Form> operands;
};

/// The keys of the tier that a rule needs, as bits.
enum Needs : unsigned { Contract = 1, Reassociate = 2, FiniteMath = 4 };

struct Rule {
  StringRef name;
  Form before, after;
  unsigned needs;

  bool changesRounding() const { return needs != FiniteMath; }
};

/// Where two rules match, the earlier one applies.
ArrayRef<Rule> allRules();

/// `stage`, which is lifted from `op`, with `rule` applied at one place.
std::optional<Stage> applyRule(const Rule &rule, StageOp op,
                               const Stage &stage);

/// Whether `value` is finite if the inputs of the program are. An infinity that
/// the program writes itself is not.
bool isKnownFinite(Expr value);

/// Why no rule may change how `op` rounds, or nothing if one may. Next to a
/// `refold.loop` the reason is empty: the user wrote no such code to remark on.
std::optional<StringRef> whyKept(StageOp op);

/// StableHLO spells a dilation as a filter with zeros between its taps.
void populateSkipZerosPatterns(RewritePatternSet &patterns);

/// Marks the sums and scans of f32 as `wide`, apart from products of matrices
/// and what is inside a loop.
void markWideSums(Operation *root);

} // namespace refold::algebra

#endif // REFOLD_LIB_TIER_FLOATALGEBRA_RULES_H
