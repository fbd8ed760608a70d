//===- CpuLibrary.cpp - The functions of a library for the CPU ------------===//

#include "Call.h"
#include "refold/Runtime/Threads.h"

#include <cstring>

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

/// What `plan` and `run` share. It replaces 0 `threads`.
static const char *prepare(const CpuLibrary &library, Call &call,
                           const RefoldTensor *inputs, int64_t &threads) {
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
  const char *why = call.takeInputs(inputs);
  return why ? why : call.plan(library.planKernel, threads);
}

const char *CpuLibrary::plan(const RefoldTensor *inputs, RefoldTensor *outputs,
                             int64_t *scratchBytes, int64_t threads) const {
  Call call(parameters);
  const char *why = prepare(*this, call, inputs, threads);
  return why ? why : call.report(outputs, scratchBytes);
}

const char *CpuLibrary::run(const RefoldTensor *inputs,
                            const RefoldTensor *outputs, void *scratch,
                            int64_t scratchBytes, int64_t threads) const {
  Call call(parameters);
  if (const char *why = prepare(*this, call, inputs, threads))
    return why;
  if (const char *why = call.takeOutputs(outputs, scratch, scratchBytes,
                                         /*scratchOnDevice=*/false))
    return why;
  RefoldThreads team = borrowThreads(threads);
  return runKernel(call.getInputs(), call.getOutputs(), scratch, &team);
}
