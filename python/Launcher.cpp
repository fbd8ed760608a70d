//===- Launcher.cpp - Calling a kernel on PyTorch's tensors ---------------===//

#include "Launcher.h"

#include "Arrays.h"
#include "Bindings.h"
#include "Errors.h"
#include "refold/Engine/Failure.h"
#include "refold/Engine/Prepared.h"

#include "llvm/ADT/DenseMap.h"

#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace refold;
using namespace refold::engine;
using namespace refold::python;

// NOLINTBEGIN(performance-no-int-to-ptr): Python has only the numbers.

namespace {
/// Lends the memory of PyTorch's tensors to a call that has released the GIL.
class TensorAllocator final : public runtime::CudaAllocator {
public:
  explicit TensorAllocator(nb::handle create) : create(create) {}

  void *allocate(int64_t bytes) override {
    nb::gil_scoped_acquire held;
    try {
      nb::object tensor = create(bytes);
      auto *memory = reinterpret_cast<void *>(
          nb::cast<uintptr_t>(tensor.attr("data_ptr")()));
      tensors[memory] = std::move(tensor);
      return memory;
    } catch (...) {
      // It cannot pass through generated code.
      error = std::current_exception();
      return nullptr;
    }
  }

  void release(void *memory) override {
    nb::gil_scoped_acquire held;
    tensors.erase(memory);
  }

  /// What PyTorch raised, such as its own error for a GPU that is full.
  std::exception_ptr error;

private:
  nb::handle create;
  llvm::SmallDenseMap<void *, nb::object> tensors;
};
} // namespace

/// A kernel's integers have no sign.
static bool isAlike(nb::dlpack::dtype dtype, ElementType wanted) {
  std::optional<ElementType> element = fromDlpack(dtype);
  if (element == ElementType{ElementType::Kind::Unsigned, 8})
    element->kind = ElementType::Kind::Signed;
  return element == wanted;
}

/// Nothing unless `object` is what the kernel was compiled for, and its memory
/// holds its values. Gradients and saved tensors pass no guard.
std::optional<TorchTensor> Launcher::borrowInput(nb::handle object,
                                                 size_t index) const {
  std::optional<TorchTensor> tensor = torch.tryBorrow(object);
  if (!tensor)
    return std::nullopt;
  const TensorSpec &type = kernel.getSignature().inputs[index];
  bool isInPlace =
      kernel.getTarget() == Target::Cuda && !type.isScalar
          ? tensor->device.device_type == nb::device::cuda::value &&
                tensor->device.device_id == gpu
          : tensor->device.device_type == nb::device::cpu::value;
  auto fits = [](int64_t given, int64_t wanted) {
    return given == wanted || wanted < 0;
  };
  if (!isInPlace || !isAlike(tensor->dtype, type.element) ||
      !llvm::equal(tensor->getView().extents, shapes[index], fits) ||
      !torch.holdsValues(object, *tensor))
    return std::nullopt;
  return tensor;
}

/// Records each dynamic extent where it first occurs, and checks it elsewhere.
static void bindExtents(const TorchTensor &tensor,
                        llvm::ArrayRef<int64_t> shape, Extents &dynamic) {
  constexpr int64_t unseen = -1;
  for (auto [dim, wanted] : llvm::enumerate(shape)) {
    if (wanted >= 0)
      continue;
    size_t number = ~wanted;
    if (number >= dynamic.size())
      dynamic.resize(number + 1, unseen);
    if (dynamic[number] == unseen)
      dynamic[number] = tensor.shape[dim];
    if (dynamic[number] != tensor.shape[dim])
      check(Failure::create(
          Failure::Kind::Value,
          "a kernel is given {0} and {1} for sizes that must be equal",
          dynamic[number], tensor.shape[dim]));
  }
}

template <typename Number>
static Number *keepNumber(nb::handle object, Keep &keep) {
  return new (keep.memory) Number(nb::cast<Number>(object));
}

TensorView Launcher::viewInput(nb::handle object, size_t index,
                               Extents &dynamic, Keep &keep) const {
  const TensorSpec &type = kernel.getSignature().inputs[index];
  if (index >= shapes.size() && type.element.kind == ElementType::Kind::Float)
    return {keepNumber<double>(object, keep), type.element};
  if (index >= shapes.size())
    return {keepNumber<int64_t>(object, keep), type.element};

  std::optional<TorchTensor> tensor = borrowInput(object, index);
  if (!tensor)
    tensor = torch.borrow(keep.copies.emplace_back(conform(object, index)));
  bindExtents(*tensor, shapes[index], dynamic);
  auto reorder = [&](const int64_t *numbers) {
    auto reordered = keep.create<int64_t>(orders[index].size());
    for (auto [number, dim] : llvm::zip_equal(reordered, orders[index]))
      number = numbers[dim];
    return reordered;
  };
  return {tensor->getData(), type.element, reorder(tensor->shape),
          reorder(tensor->strides),
          kernel.getTarget() == Target::Cuda && !type.isScalar};
}

Kernel::Room Launcher::viewOutput(nb::handle object) const {
  TorchTensor tensor = torch.borrow(object);
  return {tensor.getData(), tensor.getBytes(),
          kernel.getTarget() == Target::Cuda};
}

Prepared *
Launcher::findPrepared(llvm::function_ref<nb::handle(size_t)> argumentAt,
                       Keep &keep) const {
  if (!kernel.preparesWeights())
    return nullptr;
  nb::list weights;
  for (auto [index, type] : llvm::enumerate(kernel.getSignature().inputs))
    if (type.isWeight)
      weights.append(argumentAt(index));
  return nb::cast<Prepared *>(keep.copies.emplace_back(recall(*weights)));
}

void Launcher::launch(const nb::tuple &arguments, const nb::tuple &results,
                      uintptr_t stream) {
  check(checkCount(arguments.size(), kernel.getSignature().inputs.size(),
                   "input"));
  Keep keep;
  Extents dynamic;
  llvm::SmallVector<TensorView, 8> inputs;
  for (nb::handle argument : arguments)
    inputs.push_back(viewInput(argument, inputs.size(), dynamic, keep));
  llvm::SmallVector<Kernel::Room, 4> outputs;
  for (nb::handle result : results)
    outputs.push_back(viewOutput(result));

  LentThreads threads(torch, sharesOften);
  TensorAllocator allocator(allocate);
  CallOptions how{
      .stream = reinterpret_cast<void *>(stream),
      .threads = threads.get(),
      .allocator = &allocator,
      .prepared = findPrepared(
          [&](size_t index) -> nb::handle { return arguments[index]; }, keep)};
  llvm::Error outcome = [&] {
    nb::gil_scoped_release released;
    auto call = kernel.planAt(inputs, outputs, how);
    return call ? threads.run(*call) : call.takeError();
  }();
  if (allocator.error) {
    llvm::consumeError(std::move(outcome));
    std::rethrow_exception(allocator.error);
  }
  check(std::move(outcome));
}

void python::bindLauncher(nb::module_ &m) {
  nb::class_<Launcher>(m, "Launcher")
      .def(nb::init<const Torch &, Kernel &, std::vector<std::vector<size_t>>,
                    std::vector<std::vector<int64_t>>, nb::callable, int32_t,
                    nb::callable, nb::callable>(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("__call__", &Launcher::launch, nb::arg(), nb::arg(), nb::arg() = 0);
}

// NOLINTEND(performance-no-int-to-ptr)
