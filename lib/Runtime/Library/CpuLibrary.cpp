//===- CpuLibrary.cpp - The functions of a library for the CPU ------------===//

#include "Call.h"
#include "refold/Runtime/Memory.h"
#include "refold/Runtime/Threads.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>

using namespace refold::runtime;

/// The first of `features` that this processor lacks, or null.
static const char *findMissingFeature(const char *features) {
#if defined(__x86_64__)
  // clang-format off
#define REFOLD_FEATURES(X)                                                     \
  X(avx512f) X(avx2) X(avx) X(fma) X(f16c) X(bmi) X(bmi2) X(lzcnt) X(movbe)    \
  X(popcnt) X(sse3) X(ssse3) X(sse4.1) X(sse4.2) X(sse4a) X(fma4) X(xop)       \
  X(gfni) X(avxvnni) X(avx512vl) X(avx512bw) X(avx512dq) X(avx512cd)           \
  X(avx512vbmi) X(avx512vbmi2) X(avx512vnni) X(avx512ifma) X(avx512bitalg)     \
  X(avx512vpopcntdq) X(avx512bf16) X(avx512fp16)
  // clang-format on
#define REFOLD_CHECK(name)                                                     \
  if (!__builtin_cpu_supports(#name) && std::strstr(features, " " #name " "))  \
    return #name;
  __builtin_cpu_init();
  REFOLD_FEATURES(REFOLD_CHECK)
#endif
  return nullptr;
}

/// What all functions start with. It replaces 0 `threads`.
static const char *start(const CpuLibrary &library, int64_t &threads) {
  // A library holds one kernel, and a copy of this code.
  static const char *missing = findMissingFeature(library.features);
  static const int64_t cpus = countUsableCpus();
  if (missing)
    return refuse("this processor lacks ", missing,
                  ", so the library must be emitted for another arch");
  if (threads < 0 || threads > maxThreads)
    return refuse("threads must be from 0 to ", maxThreads, ", but is ",
                  threads);
  if (threads == 0)
    threads = cpus;
  return nullptr;
}

static const char *makePlan(const CpuLibrary &library, Call &call,
                            const RefoldTensor *inputs, const void *prepared,
                            int64_t &threads) {
  if (const char *why = start(library, threads))
    return why;
  if (const char *why = call.takeInputs(inputs, Call::Use::Prepared))
    return why;
  call.addBlock(library.preparer.describe(prepared));
  return call.plan(library.planKernel, threads);
}

const char *CpuLibrary::plan(const RefoldTensor *inputs, RefoldTensor *outputs,
                             int64_t *scratchBytes, int64_t threads) const {
  Call call(parameters);
  const char *why =
      makePlan(*this, call, inputs, /*prepared=*/nullptr, threads);
  return why ? why : call.report(outputs, scratchBytes);
}

const char *CpuLibrary::prepare(const RefoldTensor *inputs, void *prepared,
                                int64_t threads) const {
  Call call(parameters);
  if (const char *why = start(*this, threads))
    return why;
  if (const char *why = call.takeInputs(inputs, Call::Use::Preparing))
    return why;
  if (const char *why =
          call.takeBlock(prepared, preparer.bytes, /*isWritten=*/true))
    return why;
  RefoldThreads team = borrowThreads(threads);
  return preparer.bytes ? preparer.fill(prepared, call.getInputs(), team)
                        : nullptr;
}

const char *CpuLibrary::runPrepared(const RefoldTensor *inputs,
                                    const void *prepared,
                                    const RefoldTensor *outputs, void *scratch,
                                    int64_t scratchBytes,
                                    int64_t threads) const {
  Call call(parameters);
  if (const char *why = makePlan(*this, call, inputs, prepared, threads))
    return why;
  if (const char *why =
          call.takeBlock(prepared, preparer.bytes, /*isWritten=*/false))
    return why;
  if (const char *why = call.takeOutputs(outputs, scratch, scratchBytes,
                                         /*scratchOnDevice=*/false))
    return why;
  RefoldThreads team = borrowThreads(threads);
  return runKernel(call.getInputs(), call.getOutputs(), scratch, &team);
}

const char *CpuLibrary::run(const RefoldTensor *inputs,
                            const RefoldTensor *outputs, void *scratch,
                            int64_t scratchBytes, int64_t threads) const {
  // A block that is made of constants alone serves every call.
  static std::atomic<Buffer *> kept = nullptr;
  Buffer *block = kept;
  std::unique_ptr<Buffer> own;
  if (!block && preparer.bytes > 0) {
    own = std::make_unique<Buffer>(Buffer::allocate(preparer.bytes));
    block = own.get();
    if (const char *why = *block ? prepare(inputs, block->data(), threads)
                                 : Preparer::noMemory)
      return why;
    if (Buffer *none = nullptr;
        std::ranges::none_of(parameters.inputs, &Parameter::isSource) &&
        kept.compare_exchange_strong(none, block))
      block = own.release();
  }
  return runPrepared(inputs, block ? block->data() : nullptr, outputs, scratch,
                     scratchBytes, threads);
}
