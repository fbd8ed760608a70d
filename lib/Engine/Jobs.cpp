//===- Jobs.cpp - Sending a job to a worker, and its result back ----------===//

#include "Jobs.h"
#include "WorkerPool.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

// These are found by their arguments, so they cannot be static.
// NOLINTBEGIN(misc-use-internal-linkage)
namespace refold::reference {
inline auto fieldsOf(Code::ResultType &x) {
  return std::tie(x.rank, x.elementBytes);
}
inline auto fieldsOf(Code &x) {
  return std::tie(x.object, x.inputRanks, x.resultTypes, x.complaints);
}
} // namespace refold::reference

namespace refold::engine {
inline auto fieldsOf(Listing &x) { return std::tie(x.text, x.remarks); }
inline auto fieldsOf(CompileJob &x) {
  return std::tie(x.source, x.options, x.layouts, x.suffix);
}
inline auto fieldsOf(EmitJob &x) {
  return std::tie(x.source, x.options, x.phase);
}
inline auto fieldsOf(DescribeJob &x) {
  return std::tie(x.source, x.options, x.phase, x.details);
}
inline auto fieldsOf(ReferenceJob &x) { return std::tie(x.source, x.widen); }
} // namespace refold::engine
// NOLINTEND(misc-use-internal-linkage)

template <typename Job>
static Expected<std::string> runPacked(StringRef request) {
  auto result = unpack<Job>(request).run();
  if (!result)
    return result.takeError();
  return pack(*result);
}

/// A request starts with its job's position here.
constexpr std::array runners{runPacked<CompileJob>, runPacked<EmitJob>,
                             runPacked<DescribeJob>, runPacked<ReferenceJob>};

Expected<std::string> engine::performPacked(StringRef request) {
  auto position = unpack<size_t>(request);
  return runners[position](request);
}

template <typename Job>
decltype(std::declval<Job>().run()) engine::perform(const Job &job) {
  if (!hasWorkers())
    return job.run();
  // Timing depends on the environment, and leaves threads and a GPU's context.
  bool isPrivate = false;
  if constexpr (requires { job.options; })
    isPrivate = job.options.get("autotune") == "timing";
  size_t position = find(runners, &runPacked<Job>) - runners.begin();
  Expected<std::string> reply =
      askWorker(pack(position, job), job.source.filename, isPrivate);
  if (!reply)
    return reply.takeError();
  StringRef bytes = *reply;
  return unpack<typename decltype(job.run())::value_type>(bytes);
}

template Expected<Code> engine::perform(const CompileJob &);
template Expected<Listing> engine::perform(const EmitJob &);
template Expected<std::string> engine::perform(const DescribeJob &);
template Expected<std::pair<reference::Code, Signature>>
engine::perform(const ReferenceJob &);
