//===- Kernel.cpp - A compiled function -----------------------------------===//

#include "refold/Engine/Kernel.h"

#include "Call.h"
#include "Compilation.h"
#include "Variants.h"
#include "refold/Engine/Failure.h"
#include "refold/Target/CPU/Chips.h"

#include "llvm/Bitcode/BitcodeReader.h"

#include <atomic>
#include <mutex>
#include <pthread.h>

using namespace llvm;
using namespace refold;
using namespace refold::engine;

template <typename... Args>
static Error refuse(const char *format, Args &&...args) {
  return Failure::create(Failure::Kind::Value, format,
                         std::forward<Args>(args)...);
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

static Expected<std::unique_ptr<sim::Program>> simulate(StringRef bitcode) {
  LLVMContext context;
  auto module = parseBitcodeFile({bitcode, "refold"}, context);
  if (!module)
    return module.takeError();
  return sim::Program::compile(**module);
}

Expected<std::unique_ptr<Executable>> Kernel::build(const Layouts &layouts) {
  std::unique_ptr<TargetMachine> machine;
  if (Error error = createHostMachine(options).moveInto(machine))
    return error;
  Expected<Code> code = findOrCompile({source, options, layouts}, *machine);
  if (!code)
    return code.takeError();
  if (layouts.empty()) {
    signature = std::move(code->signature);
    remarks = std::move(code->remarks);
    firstRanges = chooseFirstRanges(signature.free);
  }
  if (!code->preparing.sources.empty())
    prepares = true;
  if (!cpu::runsOnHost(*machine))
    return nullptr;

  std::unique_ptr<Executable> executable;
  if (Error error = Executable::load(*code).moveInto(executable))
    return error;
  if (getTarget() == Target::Cuda)
    executable->cuda =
        std::make_unique<runtime::CudaCode>(std::move(code->device));
  if (getTarget() == Target::CudaSim)
    if (Error error = simulate(code->device).moveInto(executable->simulation))
      return make_error<Failure>(Failure::Kind::Compile,
                                 toString(std::move(error)));
  return executable;
}

static std::atomic<int64_t> liveKernels = 0;

Kernel::Kernel(Source source, Options options, int64_t threads)
    : source(std::move(source)), options(std::move(options)), threads(threads) {
  ++liveKernels;
}

Kernel::~Kernel() {
  if (--liveKernels == 0)
    runtime::releaseSpareBuffers();
}

Expected<std::unique_ptr<Kernel>>
Kernel::compile(Source source, Options options,
                std::optional<int64_t> threads) {
  if (!threads)
    threads = runtime::countUsableCpus();
  if (*threads < 1 || *threads > maxThreads)
    return refuse("threads must be from 1 to {0}, but is {1}", maxThreads,
                  *threads);

  std::unique_ptr<Kernel> kernel(
      new Kernel(std::move(source), std::move(options), *threads));
  if (Error error = kernel->build({}).moveInto(kernel->dense))
    return error;
  return kernel;
}

const sim::Program *Kernel::getSimulation() const {
  return dense ? dense->simulation.get() : nullptr;
}

/// With `fixesStrides` they are all compiled in. Otherwise only a stride of 1
/// is, since it decides how to load.
/// A GPU also wants to know whether every row starts on a vector's boundary.
static Layout getLayout(const TensorView &view, const TensorSpec &type,
                        bool fixesStrides, bool isForGpu) {
  constexpr int64_t vectorBits = 128;
  if (view.isDense())
    return {};
  Layout layout{Extents(view.strides),
                isForGpu ? vectorBits / view.element.bits : 1};
  for (auto [stride, extent] : zip_equal(layout.strides, type.extents)) {
    if (extent == 1) {
      stride = 0;
    } else if (!fixesStrides && stride != 1) {
      if (stride % layout.multiple != 0 || stride < 0)
        layout.multiple = 1;
      stride = mlir::ShapedType::kDynamic;
    }
  }
  return layout;
}

/// Guards `variants` in all kernels. A fork waits for it, since no thread of
/// the child would release it.
static std::mutex variantsMutex;
[[maybe_unused]] static const int forksWait =
    pthread_atfork([] { variantsMutex.lock(); }, [] { variantsMutex.unlock(); },
                   [] { variantsMutex.unlock(); });

Expected<const Executable *> Kernel::getExecutable(ArrayRef<TensorView> inputs,
                                                   const Ranges &ranges,
                                                   bool ignoresWeights) {
  if (!dense)
    return refuse("this processor cannot run code for arch '{0}'",
                  options.getArch());
  if (ranges == firstRanges && !ignoresWeights &&
      all_of(inputs, std::mem_fn(&TensorView::isDense)))
    return dense.get();

  for (auto [index, view] : enumerate(inputs))
    if (view.hasNegativeStride())
      return refuse("input {0} has a negative stride", index);
  auto getLayouts = [&](bool mayFixStrides) {
    Layouts layouts;
    for (auto [view, type] : zip_equal(inputs, signature.inputs))
      layouts.push_back(getLayout(view, type, mayFixStrides && type.isStatic(),
                                  options.isForGpu()));
    addRanges(signature.free, ranges, layouts);
    for (Layout &layout : layouts)
      layout.ignoresWeight = ignoresWeights;
    return layouts;
  };

  // The strides of a dynamic shape change with its extents. Those of a static
  // one may change too, as for the last row of a growing tensor, so only the
  // first few layouts get code of their own.
  constexpr size_t mostFixedLayouts = 4;
  Layouts layouts = getLayouts(/*mayFixStrides=*/true);
  std::unique_lock lock(variantsMutex);
  if (variants.size() >= mostFixedLayouts && !variants.contains(layouts))
    layouts = getLayouts(/*mayFixStrides=*/false);
  auto found = variants.find(layouts);
  if (found == variants.end()) {
    // Other calls go on meanwhile. If two compile one layout, the first is
    // kept.
    lock.unlock();
    std::unique_ptr<Executable> built;
    Error error = build(layouts).moveInto(built);
    if (!ranges.empty())
      error = dropIfCompileFailure(std::move(error));
    if (error)
      return error;
    lock.lock();
    found = variants.try_emplace(std::move(layouts), std::move(built)).first;
  }
  const Executable *executable = found->second.get();
  lock.unlock();
  return executable ? executable
                    : getExecutable(inputs, /*ranges=*/{}, ignoresWeights);
}

//===----------------------------------------------------------------------===//
// Calling
//===----------------------------------------------------------------------===//

/// Any address that shows which GPU holds the tensors, if one does.
static std::optional<const void *> findOnDevice(ArrayRef<TensorView> inputs,
                                                ArrayRef<TensorView> outputs) {
  std::optional<const void *> data;
  for (const TensorView &view : concat<const TensorView>(inputs, outputs))
    if (view.onDevice && !data.value_or(nullptr))
      data = view.isEmpty() ? nullptr : view.data;
  return data;
}

Expected<std::unique_ptr<Call>> Kernel::plan(ArrayRef<TensorView> inputs,
                                             ArrayRef<TensorView> outputs,
                                             const CallOptions &how) {
  if (Error error = checkViews(inputs, signature.inputs, "input"))
    return error;
  Ranges ranges = chooseRanges(signature.free, inputs);
  Expected<const Executable *> executable =
      getExecutable(inputs, ranges, /*ignoresWeights=*/false);
  // With no room for a second copy of the weights, it reads them as they lie.
  if (executable && how.prepared && !(*executable)->preparing.sources.empty() &&
      !how.prepared->reserve((*executable)->preparing))
    executable = getExecutable(inputs, ranges, /*ignoresWeights=*/true);
  if (!executable)
    return executable.takeError();
  std::optional<const void *> onDevice = findOnDevice(inputs, outputs);
  if (getTarget() != Target::Cuda && (onDevice || how.stream))
    return refuse("only the target cuda takes a stream, or a GPU's memory");

  Prepared *prepared =
      (*executable)->preparing.sources.empty() ? &constants : how.prepared;
  std::unique_ptr<Call> call =
      getTarget() == Target::Cpu ? createCpuCall(**executable, signature,
                                                 threads, how.threads, prepared)
      : getTarget() == Target::Cuda
          ? createCudaCall(**executable, signature, how, onDevice)
          : createSimulatedCall(**executable, signature, how);
  if (Error error = call->plan(inputs))
    return error;
  return call;
}

Expected<int64_t> Kernel::getScratchBytes(ArrayRef<TensorView> inputs,
                                          const CallOptions &how) {
  Expected<std::unique_ptr<Call>> call = plan(inputs, /*outputs=*/{}, how);
  if (!call)
    return call.takeError();
  return (*call)->getScratchBytes();
}

Expected<SmallVector<Tensor, 1>> Kernel::run(ArrayRef<TensorView> inputs,
                                             const CallOptions &how) {
  Expected<std::unique_ptr<Call>> call = plan(inputs, /*outputs=*/{}, how);
  if (!call)
    return call.takeError();
  ArrayRef<TensorSpec> types = (*call)->getOutputTypes();
  SmallVector<Tensor, 1> results(types.size());
  SmallVector<Extents, 2> strides(types.size());
  SmallVector<TensorView, 2> views;
  for (auto [type, result, dense] : zip_equal(types, results, strides)) {
    if (Error error = (*call)->allocateResult(type).moveInto(result))
      return error;
    dense = getDenseStrides(type.extents);
    views.push_back({result.getData(), type.element, type.extents, dense,
                     result.deviceBuffer.has_value()});
  }
  if (Error error = (*call)->run(views))
    return error;
  return results;
}

Error Kernel::runInto(ArrayRef<TensorView> inputs, ArrayRef<TensorView> outputs,
                      const CallOptions &how) {
  Expected<std::unique_ptr<Call>> call = plan(inputs, outputs, how);
  if (!call)
    return call.takeError();
  if (Error error = checkViews(outputs, (*call)->getOutputTypes(), "output"))
    return error;
  for (auto [index, output] : enumerate(outputs)) {
    auto overlaps = std::bind_front(&TensorView::overlaps, &output);
    if (!output.isDense())
      return refuse("output {0} is not dense and row-major", index);
    if (any_of(inputs, overlaps))
      return refuse("output {0} overlaps an input", index);
    if (any_of(outputs.take_front(index), overlaps))
      return refuse("output {0} overlaps another output", index);
  }
  return (*call)->run(outputs);
}

Expected<Kernel::PlannedCall> Kernel::planAt(ArrayRef<TensorView> inputs,
                                             ArrayRef<Room> outputs,
                                             const CallOptions &how) {
  if (Error error =
          checkCount(outputs.size(), signature.outputs.size(), "output"))
    return error;
  // These tell the plan where the outputs lie.
  SmallVector<TensorView, 4> views;
  for (const Room &room : outputs)
    views.push_back({.data = room.data, .onDevice = room.onDevice});
  Expected<std::unique_ptr<Call>> call = plan(inputs, views, how);
  if (!call)
    return call.takeError();
  // The views point into these, so moving them may not move their elements.
  std::vector<Extents> strides(outputs.size());
  for (auto [index, room, type, view, dense] :
       enumerate(outputs, (*call)->getOutputTypes(), views, strides)) {
    if (type.getBytes() != room.bytes)
      return refuse("output {0} is a {1}, which does not fill {2} bytes", index,
                    type.str(), room.bytes);
    dense = getDenseStrides(type.extents);
    view = {room.data, type.element, type.extents, dense, room.onDevice};
  }
  return [call = std::move(*call), views = std::move(views),
          strides = std::move(strides)] { return call->run(views); };
}

Expected<Tensor> Kernel::upload(const TensorView &view, void *stream) {
  if (getTarget() != Target::Cuda)
    return refuse("only the target cuda has a GPU's memory");
  if (view.onDevice || !view.isDense())
    return refuse("only a dense, row-major tensor can be copied to a GPU, and "
                  "only from the host");
  runtime::CudaDevice device(*dense->cuda, stream);
  void *memory = device.allocate(&device, view.getSpanBytes());
  device.write(&device, memory, view.data, view.getSpanBytes());
  if (!device.getFailure().empty())
    return make_error<Failure>(Failure::Kind::Device, device.getFailure());
  return Tensor{.type = {view.element, Extents(view.extents)},
                .deviceBuffer = device.keep(memory)};
}
