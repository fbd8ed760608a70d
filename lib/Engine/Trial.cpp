//===- Trial.cpp - Timing a kernel on made-up inputs ----------------------===//

#include "Tuning.h"

#include "refold/Engine/Kernel.h"
#include "refold/Engine/Prepared.h"

#include "llvm/ADT/APFloat.h"

#include <chrono>
#include <deque>

using namespace refold;
using namespace refold::engine;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

/// Floats lie in [0.5, 1), where no common function is slow. A mask is true.
static uint64_t madeUpBits(ElementType element, unsigned position) {
  if (!element.getFormat())
    return element.kind == ElementType::Kind::Bool ? 1 : 1 + position % 7;
  APFloat value(0.5 + position * 37 % 128 / 256.0);
  bool rounds;
  value.convert(*element.getFormat(), APFloat::rmNearestTiesToEven, &rounds);
  return value.bitcastToAPInt().getZExtValue();
}

static Expected<Tensor> makeUp(const TensorSpec &type) {
  constexpr size_t period = 127;
  Expected<Tensor> tensor = Tensor::allocate(type);
  if (!tensor)
    return tensor;
  auto *bytes = static_cast<uint8_t *>(tensor->getData());
  size_t width = type.element.getBytes(), total = type.getBytes(), filled = 0;
  for (; filled < std::min(total, period * width); filled += width)
    llvm::StoreIntToMemory(APInt(64, madeUpBits(type.element, filled / width)),
                           bytes + filled, width);
  for (; filled < total; filled *= 2)
    std::memcpy(bytes + filled, bytes, std::min(filled, total - filled));
  return tensor;
}

namespace {
/// A kernel, with inputs where it reads them fastest.
struct Candidate {
  Error makeInputs() {
    for (const TensorSpec &type : kernel->getSignature().inputs) {
      Tensor &input = inputs.emplace_back();
      if (Error error = makeUp(type).moveInto(input))
        return error;
      TensorView &view = views.emplace_back(
          TensorView{input.getData(), type.element, type.extents,
                     strides.emplace_back(getDenseStrides(type.extents))});
      if (kernel->getTarget() != engine::Target::Cuda || type.isScalar)
        continue;
      if (Error error = kernel->upload(view, /*stream=*/nullptr)
                            .moveInto(inputs.emplace_back()))
        return error;
      view.data = inputs.back().getData();
      view.onDevice = true;
    }
    return Error::success();
  }

  Expected<double> run() {
    using Clock = std::chrono::steady_clock;
    Clock::time_point start = Clock::now();
    auto results = kernel->run(views, {.prepared = &prepared});
    if (!results)
      return results.takeError();
    for (const Tensor &result : *results)
      if (result.deviceBuffer)
        if (std::string why = result.deviceBuffer->synchronize(); !why.empty())
          return createStringError(why);
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  std::unique_ptr<Kernel> kernel;
  Prepared prepared;
  std::deque<Tensor> inputs;
  std::deque<Extents> strides;
  SmallVector<TensorView> views;
};
} // namespace

int64_t engine::countThreads(TargetAttr target) {
  return std::min<int64_t>(target.getCores(), runtime::countUsableCpus());
}

Expected<Trial> engine::loadTrial(Source source, const Options &options,
                                  TargetAttr target) {
  auto candidate = std::make_unique<Candidate>();
  if (Error error =
          Kernel::compile(std::move(source), options.with("autotune", "model"),
                          countThreads(target))
              .moveInto(candidate->kernel))
    return error;
  if (Error error = candidate->makeInputs())
    return error;
  // A first run is slow, and shows whether the code can run at all.
  if (Error error = candidate->run().takeError())
    return error;
  return [candidate = std::move(candidate)] { return candidate->run(); };
}
