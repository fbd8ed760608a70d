//===- Driver.cpp - Running the members to a fixpoint ---------------------===//

#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Tier/Tier.h"
#include <deque>

using namespace refold;

namespace {
/// What one member did, and what it nearly did.
class Trace : public RewriterBase::Listener {
public:
  void add(Location loc, Remark remark) {
    // Each round meets the same near misses again.
    std::pair event(loc, std::move(remark));
    if (event.second.verdict == Remark::Verdict::Applied ||
        !llvm::is_contained(events, event))
      events.push_back(std::move(event));
  }

  void notifyPatternBegin(const Pattern &, Operation *op) override {
    root = op->getLoc();
  }

  void notifyPatternEnd(const Pattern &pattern, LogicalResult status) override {
    applications += succeeded(status);
    if (succeeded(status) &&
        llvm::is_contained(pattern.getDebugLabels(), explainedLabel))
      add(root, Remark::applied() << pattern.getDebugName());
  }

  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> why) override {
    Diagnostic reason(loc, DiagnosticSeverity::Remark);
    why(reason);
    add(loc, Remark::declined() << reason.str());
  }

  std::vector<std::pair<Location, Remark>> events;
  int64_t applications = 0;

private:
  LocationAttr root;
};

struct Running {
  const TierMember *member;
  TierOptions options;
  FrozenRewritePatternSet patterns;
  Trace trace;
};
} // namespace

static LogicalResult reachFixpoint(Operation *root,
                                   std::deque<Running> &running,
                                   const TierOptions &options) {
  RewritePatternSet normalForm(root->getContext());
  populateNormalFormPatterns(normalForm);
  FrozenRewritePatternSet tidy(std::move(normalForm));

  if (failed(simplify(root, tidy)))
    return failure();
  for (unsigned round = 0;; ++round) {
    for (const Running &one : running)
      if (one.member->annotate)
        one.member->annotate(root, options);
    OwningOpRef<Operation *> before = root->clone();
    SmallVector<StringRef> rewrote;
    for (auto &[member, own, patterns, trace] : running) {
      if (!member->keepsAssumptions)
        dropAssumptions(root);
      int64_t applications = trace.applications;
      if (failed(applyCapped(root, patterns, &trace)))
        return emitError(root->getLoc())
               << member->name << " never stops rewriting";
      if (trace.applications == applications)
        continue;
      rewrote.push_back(member->name);
      if (failed(simplify(root, tidy)))
        return failure();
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
                                   const std::deque<Running> &running) {
  auto found = llvm::find_if(
      running, [&](const Running &one) { return one.member->name == name; });
  if (found == running.end())
    return emitError(loc) << name << " is required, but is not enabled";
  if (found->trace.applications > 0)
    return success();
  InFlightDiagnostic error = emitError(loc)
                             << name << " is required, but did not fire";
  if (found->trace.events.empty())
    error << ": nothing resembles its pattern";
  for (const auto &[place, remark] : found->trace.events)
    error.attachNote(place) << remark.text;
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
    if (std::optional<Remark> remark = takeRemark(op))
      remark->emit(op->getLoc(), options.explain);
  });

  std::deque<Running> running;
  for (const TierMember &member : members) {
    if (member.reset)
      member.reset();
    if (!member.enabled(options) ||
        llvm::is_contained(options.disable, member.name))
      continue;
    Running &one = running.emplace_back(Running{&member, options});
    one.options.report = std::bind_front(&Trace::add, &one.trace);
    RewritePatternSet patterns(root->getContext());
    member.patterns(patterns, one.options, TargetAttr::lookUp(root));
    one.patterns = std::move(patterns);
  }
  if (!running.empty() && failed(reachFixpoint(root, running, options)))
    return failure();

  dropAssumptions(root);
  for (Running &one : running)
    for (auto &[loc, remark] : one.trace.events) {
      remark.member = one.member->name;
      remark.emit(loc, options.explain);
    }
  return success(llvm::all_of(options.require, [&](StringRef name) {
    return succeeded(checkRequired(root->getLoc(), name, running));
  }));
}
