//===- Quota.h - The CPU time that control groups allow ---------*- C++ -*-===//

#ifndef REFOLD_RUNTIME_QUOTA_H
#define REFOLD_RUNTIME_QUOTA_H

#include <cstdint>
#include <string>

namespace refold::runtime {

/// The least quota of this process's control groups and of their ancestors, in
/// CPUs and rounded up, or `INT64_MAX` if there is none. It knows cgroup v1 and
/// v2. Every path that it reads starts with `root`.
int64_t findCpuQuota(const std::string &root = "");

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_QUOTA_H
