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
          int64_t threads, RefoldThreads *lent, Prepared *prepared)
      : Call(executable, signature), own(runtime::borrowThreads(threads)),
        team(lent ? *lent : own), prepared(prepared) {}

private:
  Error fill(void *block) {
    const char *why = executable.preparer.fill(block, inputs.data(), team);
    if (!why)
      return Error::success();
    return make_error<Failure>(why == runtime::Preparer::noMemory
                                   ? Failure::Kind::Memory
                                   : Failure::Kind::Value,
                               why);
  }

  Expected<const void *> getBlock() {
    if (prepared)
      return prepared->findOrFill(executable.preparing,
                                  [&](void *block) { return fill(block); });
    ownBlock = runtime::Buffer::allocate(executable.preparer.bytes);
    if (Error error = fill(ownBlock.data()))
      return error;
    return ownBlock.data();
  }

  Error callPlan(ArrayRef<TensorView>) override {
    // A plan needs only the size of the block.
    if (executable.preparer.bytes > 0)
      inputs.push_back(executable.preparer.describe(nullptr));
    return toError(executable.plan.toPtr<RefoldPlan>()(
        inputs.data(), outputs.data(), team.count, &scratchBytes));
  }

  Error callRun(ArrayRef<TensorView>) override {
    if (executable.preparer.bytes > 0) {
      Expected<const void *> block = getBlock();
      if (!block)
        return block.takeError();
      inputs.back() = executable.preparer.describe(*block);
    }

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
  /// Where the prepared block is kept. Without that, it lasts for this call.
  Prepared *prepared;
  runtime::Buffer ownBlock;
};
} // namespace

std::unique_ptr<Call> engine::createCpuCall(const Executable &executable,
                                            const Signature &signature,
                                            int64_t threads,
                                            RefoldThreads *lent,
                                            Prepared *prepared) {
  return std::make_unique<CpuCall>(executable, signature, threads, lent,
                                   prepared);
}
