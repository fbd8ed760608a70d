//===- Driver.cpp - Running the members to a fixpoint ---------------------===//

#include "refold/Dialect/Refold/Remarks.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Tier/Tier.h"

using namespace refold;

namespace {
/// What one member did, and what it nearly did.
class Trace : public RewriterBase::Listener {
public:
  struct Event {
    Location loc;
    std::string text;
    bool applied;
    bool operator==(const Event &) const = default;
  };

  void notifyPatternBegin(const Pattern &, Operation *op) override {
    root = op->getLoc();
  }

  void notifyPatternEnd(const Pattern &pattern, LogicalResult status) override {
    applications += succeeded(status);
    if (succeeded(status) &&
        llvm::is_contained(pattern.getDebugLabels(), explainedLabel))
      events.push_back({root, pattern.getDebugName().str(), true});
  }

  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> why) override {
    Diagnostic reason(loc, DiagnosticSeverity::Remark);
    why(reason);
    // Each round meets the same near misses again.
    if (Event event{loc, reason.str(), false};
        !llvm::is_contained(events, event))
      events.push_back(event);
  }

  SmallVector<Event> events;
  int64_t applications = 0;

private:
  LocationAttr root;
};

struct Running {
  const TierMember *member;
  FrozenRewritePatternSet patterns;
  Trace trace;
};
} // namespace

static LogicalResult reachFixpoint(Operation *root,
                                   MutableArrayRef<Running> running,
                                   const TierOptions &options) {
  RewritePatternSet normalForm(root->getContext());
  populateNormalFormPatterns(normalForm);
  FrozenRewritePatternSet tidy(std::move(normalForm));

  for (unsigned round = 0;; ++round) {
    if (failed(simplify(root, tidy)))
      return failure();
    for (const Running &one : running)
      if (one.member->annotate)
        one.member->annotate(root, options);
    OwningOpRef<Operation *> before = root->clone();
    SmallVector<StringRef> rewrote;
    for (auto &[member, patterns, trace] : running) {
      int64_t applications = trace.applications;
      if (failed(applyCapped(root, patterns, &trace)))
        return emitError(root->getLoc())
               << member->name << " never stops rewriting";
      if (trace.applications != applications)
        rewrote.push_back(member->name);
    }
    if (rewrote.empty() ||
        OperationEquivalence::isEquivalentTo(
            root, *before, OperationEquivalence::IgnoreLocations))
      return success();
    if (round == options.maxRounds)
      return emitError(root->getLoc())
             << llvm::join(rewrote, ", ")
             << " still rewrites after max-rounds=" << options.maxRounds;
  }
}

static LogicalResult checkRequired(Location loc, StringRef name,
                                   ArrayRef<Running> running) {
  const Running *found = llvm::find_if(
      running, [&](const Running &one) { return one.member->name == name; });
  if (found == running.end())
    return emitError(loc) << name << " is required, but is not enabled";
  if (found->trace.applications > 0)
    return success();
  InFlightDiagnostic error = emitError(loc)
                             << name << " is required, but did not fire";
  if (found->trace.events.empty())
    error << ": nothing resembles its pattern";
  for (const Trace::Event &event : found->trace.events)
    error.attachNote(event.loc) << event.text;
  return error;
}

LogicalResult refold::runTier(Operation *root, ArrayRef<TierMember> members,
                              const TierOptions &options) {
  auto names = llvm::map_to_vector(members, std::mem_fn(&TierMember::name));
  for (auto [key, given] : {std::pair("require", &options.require),
                            std::pair("disable", &options.disable)})
    for (const std::string &name : *given)
      if (!llvm::is_contained(names, name))
        return emitError(root->getLoc())
               << key << " names '" << name << "', but the members are "
               << llvm::join(names, ", ");

  root->walk([&](Operation *op) {
    if (auto remark = dyn_cast_or_null<StringAttr>(
            op->removeDiscardableAttr(remarkAttributeName));
        remark && options.explain)
      emitRemark(op->getLoc(), remark.getValue());
  });

  SmallVector<Running, 4> running;
  for (const TierMember &member : members) {
    if (member.reset)
      member.reset();
    if (!member.enabled(options) ||
        llvm::is_contained(options.disable, member.name))
      continue;
    RewritePatternSet patterns(root->getContext());
    member.patterns(patterns, options, TargetAttr::lookUp(root));
    running.push_back({&member, std::move(patterns)});
  }
  if (!running.empty() && failed(reachFixpoint(root, running, options)))
    return failure();

  if (options.explain)
    for (const Running &one : running)
      for (const Trace::Event &event : one.trace.events)
        emitRemark(event.loc)
            << one.member->name
            << (event.applied ? ": applied: " : ": declined: ") << event.text;
  return success(llvm::all_of(options.require, [&](StringRef name) {
    return succeeded(checkRequired(root->getLoc(), name, running));
  }));
}
