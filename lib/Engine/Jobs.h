//===- Jobs.h - All that the engine asks of the compiler --------*- C++ -*-===//
//
// A job and its result are plain values, so that a worker can do it.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_ENGINE_JOBS_H
#define REFOLD_LIB_ENGINE_JOBS_H

#include "Packing.h"
#include "refold/Engine/Emit.h"
#include "refold/Engine/Object.h"
#include "refold/Reference/Evaluator.h"

namespace refold::engine {

struct CompileJob {
  llvm::Expected<Code> run() const;

  Source source;
  Options options;
  Layouts layouts;
  /// Ends the names of the code's functions.
  std::string suffix;
};

struct EmitJob {
  llvm::Expected<Listing> run() const;

  Source source;
  Options options;
  Phase phase;
};

struct DescribeJob {
  llvm::Expected<std::string> run() const;

  Source source;
  Options options;
  Phase phase;
  bool details;
};

struct ReferenceJob {
  llvm::Expected<std::pair<reference::Code, Signature>> run() const;

  Source source;
  bool widen;
};

/// Runs `job` in a worker if there are workers, and otherwise here.
template <typename Job>
decltype(std::declval<Job>().run()) perform(const Job &job);

/// A worker's side of `perform`.
llvm::Expected<std::string> performPacked(llvm::StringRef request);

inline auto fieldsOf(Source &x) {
  return std::tie(x.bytes, x.filename, x.entry);
}
inline auto fieldsOf(ElementType &x) { return std::tie(x.kind, x.bits); }
inline auto fieldsOf(TensorSpec &x) {
  return std::tie(x.element, x.extents, x.isScalar, x.isWeight);
}
inline auto fieldsOf(SizeRange &x) { return std::tie(x.least, x.most); }
inline auto fieldsOf(FreeExtent &x) {
  return std::tie(x.places, x.declared, x.hint, x.expected, x.isReduced,
                  x.isPinned, x.isRowLength);
}
inline auto fieldsOf(FreeExtents &x) {
  return std::tie(x.extents, x.staticPoints);
}
inline auto fieldsOf(Signature &x) {
  return std::tie(x.inputs, x.outputs, x.free);
}
inline auto fieldsOf(Layout &x) {
  return std::tie(x.strides, x.multiple, x.ranges, x.ignoresWeight);
}
inline auto fieldsOf(PlacedRemark &x) {
  return std::tie(x.remark.verdict, x.remark.member, x.remark.text,
                  x.remark.figures, x.filename, x.line, x.column);
}
inline auto fieldsOf(PreparingStep &x) {
  return std::tie(x.bytes, x.hash, x.sources, x.replaced);
}
inline auto fieldsOf(Code &x) {
  return std::tie(x.object, x.device, x.signature, x.remarks, x.preparing);
}

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_JOBS_H
