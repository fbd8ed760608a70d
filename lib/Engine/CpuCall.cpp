//===- CpuCall.cpp - A call on the threads of the host --------------------===//

#include "Call.h"

#include "refold/Engine/Failure.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

constexpr int64_t mostKeptBytes = int64_t{16} << 20;

namespace {
class CpuCall : public Call {
public:
  CpuCall(const Executable &executable, const Signature &signature,
          int64_t threads, RefoldThreads *lent)
      : Call(executable, signature), own(runtime::borrowThreads(threads)),
        team(lent ? *lent : own) {}

private:
  Error callPlan(ArrayRef<TensorView>) override {
    return toError(executable.plan.toPtr<RefoldPlan>()(
        inputs.data(), outputs.data(), team.count, &scratchBytes));
  }

  Error callRun(ArrayRef<TensorView>) override {
    // A thread keeps its scratch for good, so a large one is only borrowed.
    bool isLarge = scratchBytes > mostKeptBytes;
    runtime::Buffer borrowed =
        isLarge ? runtime::Buffer::allocate(scratchBytes) : runtime::Buffer();
    void *scratch =
        isLarge ? borrowed.data() : runtime::getScratch(scratchBytes);
    if (!scratch)
      return Failure::create(Failure::Kind::Memory,
                             "no memory for {0} bytes of scratch",
                             static_cast<size_t>(scratchBytes));

    return toError(executable.run.toPtr<RefoldRun>()(
        inputs.data(), outputs.data(), scratch, &team));
  }

  RefoldThreads own, &team;
};
} // namespace

std::unique_ptr<Call> engine::createCpuCall(const Executable &executable,
                                            const Signature &signature,
                                            int64_t threads,
                                            RefoldThreads *lent) {
  return std::make_unique<CpuCall>(executable, signature, threads, lent);
}
