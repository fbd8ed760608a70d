//===- Remark.cpp - Records, as MLIR's remarks ----------------------------===//

#include "refold/Support/Remark.h"
#include "mlir/IR/Operation.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;
using namespace refold;
using Verdict = Remark::Verdict;

constexpr StringLiteral category = "refold";
constexpr StringLiteral labels[] = {"applied: ", "declined: ", "", "warning: "};

Remark &Remark::operator<<(const Twine &words) {
  text += words.str();
  return *this;
}

Remark &Remark::operator<<(const Figure &figure) {
  figures.push_back(figure);
  return *this << Twine(figure.second);
}

std::string Remark::str() const {
  return (member + (member.empty() ? "" : ": ") + labels[int(verdict)] + text)
      .str();
}

void Remark::emit(Location loc, bool explain) const {
  auto start = verdict == Verdict::Applied    ? remark::passed
               : verdict == Verdict::Declined ? remark::missed
                                              : remark::analysis;
  if (auto record =
          start(loc, remark::RemarkOpts::name(member).category(category))) {
    record << text;
    for (const auto &[name, value] : figures)
      record << remark::metric(name, value);
  } else if (explain) {
    emitRemark(loc, str());
  }
}

namespace {
struct Collector : remark::detail::MLIRRemarkStreamerBase {
  void streamOptimizationRemark(const remark::detail::Remark &given) override {
    using llvm::remarks::Type;
    Remark record{given.getRemarkType() == Type::Passed   ? Verdict::Applied
                  : given.getRemarkType() == Type::Missed ? Verdict::Declined
                                                          : Verdict::Note,
                  given.getRemarkName().str()};
    for (const remark::detail::Remark::Arg &part : given.getArgs())
      if (int64_t value;
          part.key != "Remark" && llvm::to_integer(part.val, value))
        record.figures.emplace_back(part.key, value);
      else
        record.text += part.val;
    take(given.getLocation(), std::move(record));
  }

  std::function<void(Location, Remark)> take;
};
} // namespace

void refold::collectRemarks(MLIRContext &context,
                            std::function<void(Location, Remark)> take) {
  auto collector = std::make_unique<Collector>();
  collector->take = std::move(take);
  std::string ours = category.str();
  std::ignore = remark::enableOptimizationRemarks(
      context, std::move(collector),
      std::make_unique<remark::RemarkEmittingPolicyAll>(),
      {.passed = ours, .missed = ours, .analysis = ours});
}

void refold::leaveRemark(Operation *op, const Remark &remark) {
  op->setDiscardableAttr(remarkAttributeName,
                         StringAttr::get(op->getContext(), remark.str()));
}

std::optional<Remark> refold::takeRemark(Operation *op) {
  auto left = dyn_cast_or_null<StringAttr>(
      op->removeDiscardableAttr(remarkAttributeName));
  if (!left)
    return std::nullopt;
  auto [member, reason] = left.getValue().split(": declined: ");
  return Remark::declined(member) << reason;
}
