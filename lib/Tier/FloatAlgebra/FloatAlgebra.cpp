//===- FloatAlgebra.cpp - The member: its rules, and licences -------------===//

#include "Rules.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Tier/Tier.h"

using namespace refold;
using namespace refold::algebra;

/// Whether the combiner of a stage or a scan is a product of floats.
static bool multiplies(Region &combine) {
  return !combine.empty() &&
         llvm::any_of(combine.front().getTerminator()->getOperands(),
                      [](Value next) {
                        return bool(next.getDefiningOp<arith::MulFOp>());
                      });
}

namespace {
/// Lowering reads only the IR, so each op carries the licences itself.
///
/// In another order, the large factors after a zero could overflow and make NaN
/// of it. So a product keeps its order unless it may be regrouped.
template <typename OpT>
struct GrantLicence : OpRewritePattern<OpT> {
  GrantLicence(MLIRContext *context, Licence granted, bool regroups)
      : OpRewritePattern<OpT>(context), granted(granted), regroups(regroups) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    Licence licence = !regroups && multiplies(op.getCombine())
                          ? bitEnumClear(granted, Licence::Reorder)
                          : granted;
    if (bitEnumContainsAll(op.getLicence(), licence))
      return failure();
    rewriter.modifyOpInPlace(op,
                             [&] { op.setLicence(op.getLicence() | licence); });
    return success();
  }

  Licence granted;
  bool regroups;
};

struct ApplyRule : StagePattern {
  ApplyRule(MLIRContext *context, const Rule &rule)
      : StagePattern(context, /*benefit=*/allRules().end() - &rule),
        rule(rule) {
    setDebugName(rule.name);
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    if (isInAlgorithm(op))
      return failure();
    std::optional<Stage> result = applyRule(rule, op, stage);
    if (!result)
      return failure();
    if (std::optional<StringRef> reason =
            rule.changesRounding() ? whyKept(op) : std::nullopt)
      return reason->empty()
                 ? failure()
                 : rewriter.notifyMatchFailure(op, rule.name + ": " + *reason);
    result->replace(rewriter, op);
    return success();
  }

  const Rule &rule;
};
} // namespace

static unsigned grantedBy(const TierOptions &options) {
  return (options.fpContractMaps ? Contract : 0) |
         (options.fpReassociate ? Reassociate : 0) |
         (options.fpFiniteMath ? FiniteMath : 0);
}

static void populate(RewritePatternSet &patterns, const TierOptions &options,
                     TargetAttr) {
  patterns.add<GrantLicence<StageOp>, GrantLicence<ScanOp>>(
      patterns.getContext(),
      (options.fpContract ? Licence::Contract : Licence::None) |
          (options.fpReorder ? Licence::Reorder : Licence::None) |
          (options.tf32 ? Licence::Tf32 : Licence::None),
      options.fpReassociate);
  if (options.fpReorder)
    populateSkipZerosPatterns(patterns);
  for (const Rule &rule : allRules())
    if ((rule.needs & ~grantedBy(options)) == 0)
      patterns.add<ApplyRule>(patterns.getContext(), rule);
}

/// Another member may pull one of the source's sums into a loop, where it would
/// look like that member's own.
static void annotate(Operation *root, const TierOptions &options) {
  if (options.fpReorder)
    markWideSums(root);
}

TierMember refold::floatAlgebraMember() {
  return {.name = "float-algebra",
          .enabled =
              [](const TierOptions &options) {
                return options.fpContract || options.fpReorder ||
                       options.tf32 || grantedBy(options);
              },
          .patterns = populate,
          .annotate = annotate};
}
