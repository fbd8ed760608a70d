//===- Device.cpp - A GPU whose memory is the host's ----------------------===//

#include "Program.h"

#include <numeric>

using namespace llvm;
using namespace refold::sim;

/// The most that a block may have on sm_90.
constexpr int64_t maxSharedBytes = 227 * 1024;

struct Device::Impl {
  const Program::Impl &program;
  Options options;
  std::mt19937_64 random{options.seed};
  Fibers fibers{program.stackBytes};
  std::vector<Range> ranges = program.tables;
};

Device::Device(const Program &program, Options options)
    : impl(new Impl{*program.impl, options}) {}

Device::~Device() = default;

void Device::addMemory(const void *address, size_t bytes, bool writable,
                       StringRef name) {
  impl->ranges.push_back({static_cast<char *>(const_cast<void *>(address)),
                          bytes, writable, name.str()});
}

void Device::removeMemory(const void *address) {
  std::erase_if(impl->ranges,
                [&](const Range &range) { return range.begin == address; });
}

static Error checkLimit(StringRef kernel, StringRef what, int64_t value,
                        int64_t least, int64_t most) {
  if (value < least || value > most)
    return complain("kernel {0} cannot have {1} {2}: the range is {3} to {4}",
                    kernel, value, what, least, most);
  return Error::success();
}

Expected<Statistics> Device::launch(StringRef name, int64_t blocks,
                                    int64_t threads, int64_t sharedBytes,
                                    void **arguments) {
  auto found = impl->program.kernels.find(name);
  if (found == impl->program.kernels.end())
    return complain("the device code has no kernel {0}", name);
  auto [entry, maxThreads, registers] = found->second;
  if (Error error = checkLimit(name, "blocks", blocks, 0, INT32_MAX))
    return error;
  if (Error error = checkLimit(name, "threads", threads, 1, maxThreads))
    return error;
  if (Error error = checkLimit(name, "bytes of shared memory", sharedBytes, 0,
                               maxSharedBytes))
    return error;
  if (Error error = impl->fibers.reserve(threads))
    return error;

  Ordering ordering;
  Launch launch{entry,
                registers,
                arguments,
                impl->options,
                impl->random,
                impl->fibers,
                ordering,
                Memory(impl->ranges, sharedBytes, ordering,
                       impl->program.sites.hasPartialOrder,
                       impl->options.allowsEqualStores),
                {name.str(), blocks, threads, sharedBytes}};
  Block block(launch);

  // A stride with no factor in common with the count reaches every block.
  int64_t start = impl->random() % INT32_MAX;
  int64_t stride = impl->random() % INT32_MAX;
  while (blocks && std::gcd(stride, blocks) != 1)
    ++stride;
  for (int64_t turn = 0; turn < blocks; ++turn) {
    int64_t index = (start + turn * stride) % blocks;
    if (Error error = block.run(index))
      return complain("kernel {0}, block {1}: {2}", name, index,
                      toString(std::move(error)));
  }
  return std::move(launch.statistics);
}
