//===- SimulatedCall.cpp - A call in the simulator ------------------------===//

#include "Call.h"

#include "refold/Simulator/TensorMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

namespace {
/// The hooks of a device whose memory is blocks of the host's.
class SimulatedCall : public GpuCall, private RefoldDevice {
public:
  SimulatedCall(const Executable &executable, const Signature &signature,
                const CallOptions &options)
      : GpuCall(executable, signature),
        RefoldDevice{.launch = forward<&SimulatedCall::launchKernel>,
                     .read = forward<&SimulatedCall::copyToHost>,
                     .write = forward<&SimulatedCall::copyToDevice>,
                     .constant = forward<&SimulatedCall::getConstant>,
                     .allocate = forward<&SimulatedCall::allocateMemory>,
                     .release = forward<&SimulatedCall::releaseMemory>,
                     .describe = forward<&SimulatedCall::describeBox>},
        simulator(*executable.simulation, options.simulator),
        launches(options.launches) {}

private:
  struct Block {
    runtime::Buffer buffer;
    size_t bytes;
  };

  /// The hook that calls `Method`.
  template <auto Method, typename... Args>
  static std::invoke_result_t<decltype(Method), SimulatedCall, Args...>
  forward(RefoldDevice *self, Args... args) {
    return (static_cast<SimulatedCall *>(self)->*Method)(args...);
  }

  RefoldDevice &getDevice() override { return *this; }
  StringRef getFailure() override { return failure; }
  bool holds(const void *) override { return false; }

  void *reserve(size_t bytes, bool writable, StringRef name) override {
    if (!failure.empty() || bytes == 0)
      return nullptr;
    runtime::Buffer buffer = runtime::Buffer::allocate(bytes);
    if (!buffer) {
      failure = formatv("cannot allocate {0} bytes for {1}", bytes, name);
      return nullptr;
    }
    // What no kernel writes stays NaN, in every float type.
    auto *memory = static_cast<char *>(std::memset(buffer.data(), 0xFF, bytes));
    simulator.addMemory(memory, bytes, writable, name);
    blocks[memory] = {std::move(buffer), bytes};
    return memory;
  }

  /// Whether the device works, and one of its blocks holds these bytes.
  bool canReach(const void *address, int64_t bytes) {
    if (!failure.empty() || bytes == 0)
      return false;
    const auto *first = static_cast<const char *>(address);
    auto block = blocks.lower_bound(first);
    if (block == blocks.end() ||
        first + bytes > block->first + block->second.bytes)
      failure = formatv("the host copies {0} bytes out of bounds", bytes);
    return failure.empty();
  }

  void launchKernel(const char *name, int64_t grid, int64_t threads,
                    int64_t sharedBytes, void **arguments) {
    if (!failure.empty() || grid == 0)
      return;
    Expected<sim::Statistics> counts =
        simulator.launch(name, grid, threads, sharedBytes, arguments);
    if (!counts)
      failure = toString(counts.takeError());
    else if (launches)
      launches->push_back(std::move(*counts));
  }

  void copyToHost(void *to, const void *from, int64_t bytes) {
    if (canReach(from, bytes))
      std::memcpy(to, from, bytes);
    else
      std::memset(to, 0, bytes);
  }

  void copyToDevice(void *to, const void *from, int64_t bytes) {
    if (canReach(to, bytes))
      std::memcpy(to, from, bytes);
  }

  void *getConstant(const void *data, int64_t bytes) {
    auto [copy, isNew] = constants.try_emplace({data, bytes});
    if (isNew) {
      copy->second = reserve(bytes, /*writable=*/false, "a constant");
      copyToDevice(copy->second, data, bytes);
    }
    return copy->second;
  }

  void *allocateMemory(int64_t bytes) {
    return reserve(bytes, /*writable=*/true, "a temporary buffer");
  }

  void releaseMemory(void *memory) {
    if (blocks.erase(static_cast<const char *>(memory)))
      simulator.removeMemory(memory);
  }

  void describeBox(void *map, const RefoldBox *box) {
    sim::TiledTensor tensor{.elementBytes = unsigned(box->elementBytes),
                            .rank = unsigned(box->rank),
                            .address = box->data,
                            .swizzleBytes = unsigned(box->swizzleBytes)};
    for (auto [number, dim] : enumerate(ArrayRef(box->dimensions, box->rank))) {
      if (dim.extent == 0 || !failure.empty())
        return;
      tensor.extents[number] = dim.extent;
      tensor.box[number] = dim.box;
      if (number != 0)
        tensor.strides[number - 1] = dim.stride;
    }
    if (Error error = sim::encodeTensorMap(tensor, map))
      failure = toString(std::move(error));
  }

  sim::Device simulator;
  std::vector<sim::Statistics> *launches;
  /// From the highest address down.
  std::map<const char *, Block, std::greater<>> blocks;
  std::map<std::pair<const void *, int64_t>, void *> constants;
  std::string failure;
};
} // namespace

std::unique_ptr<Call> engine::createSimulatedCall(const Executable &executable,
                                                  const Signature &signature,
                                                  const CallOptions &options) {
  return std::make_unique<SimulatedCall>(executable, signature, options);
}
