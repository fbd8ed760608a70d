//===- Launcher.cpp - Calling a kernel on PyTorch's tensors ---------------===//

#include "Bindings.h"

#include "Arrays.h"
#include "Errors.h"
#include "refold/Engine/Failure.h"
#include "refold/Engine/Kernel.h"

#include "llvm/ADT/DenseMap.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace refold;
using namespace refold::engine;

// NOLINTBEGIN(performance-no-int-to-ptr): Python has only the numbers.

/// Python looks an interned name up fastest.
static nb::object intern(const char *name) {
  return nb::steal(PyUnicode_InternFromString(name));
}

namespace {
/// The start of `DLPackExchangeAPI`, as version 1 of DLPack lays it out.
struct Exchange {
  uint32_t major, minor;
  void *older, *allocate, *exportOwned, *importOwned;
  int (*borrow)(void *object, nb::dlpack::dltensor *tensor);
};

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

struct Launcher {
  /// `arguments` are the tensors, then the sizes and the floats that follow
  /// from them. A tensor that the kernel takes as a scalar is in the host's
  /// memory.
  void launch(const nb::tuple &arguments, const nb::tuple &results,
              uintptr_t stream) const {
    llvm::ArrayRef<TensorSpec> types = kernel.getSignature().inputs;
    python::check(checkCount(arguments.size(), types.size(), "input"));
    bool onDevice = kernel.getTarget() == Target::Cuda;

    struct Numbers {
      Extents extents, strides;
      int64_t size;
      double real;
    };
    llvm::SmallVector<Numbers, 8> numbers(types.size());
    llvm::SmallVector<TensorView, 8> inputs;
    llvm::SmallVector<nb::object, 0> copies;
    Extents dynamic;
    for (auto [index, type, own] : llvm::enumerate(types, numbers)) {
      if (index >= shapes.size() &&
          type.element.kind == ElementType::Kind::Float) {
        own.real = nb::cast<double>(arguments[index]);
        inputs.push_back({&own.real, type.element});
        continue;
      }
      if (index >= shapes.size()) {
        own.size = nb::cast<int64_t>(arguments[index]);
        inputs.push_back({&own.size, type.element});
        continue;
      }
      std::optional<nb::dlpack::dltensor> tensor =
          borrowInput(arguments[index], index);
      if (!tensor) {
        copies.push_back(conform(arguments[index], index));
        tensor = borrow(copies.back());
      }
      bindExtents(*tensor, shapes[index], dynamic);
      for (size_t dim : orders[index]) {
        own.extents.push_back(tensor->shape[dim]);
        own.strides.push_back(tensor->strides[dim]);
      }
      inputs.push_back({getData(*tensor), type.element, own.extents,
                        own.strides, onDevice && !type.isScalar});
    }
    llvm::SmallVector<Kernel::Room, 4> outputs;
    for (nb::handle result : results) {
      nb::dlpack::dltensor tensor = borrow(result);
      outputs.push_back({getData(tensor), getBytes(tensor), onDevice});
    }

    auto count = nb::cast<int64_t>(countThreads());
    runtime::OpenMpThreads team(openMp, count);
    RefoldThreads pool = runtime::borrowThreads(count);
    TensorAllocator allocator(allocate);
    CallOptions how{.stream = reinterpret_cast<void *>(stream),
                    .threads = openMp.parallel ? &team : &pool,
                    .allocator = &allocator};
    llvm::Error outcome = [&] {
      nb::gil_scoped_release released;
      return kernel.runAt(inputs, outputs, how);
    }();
    if (allocator.error) {
      llvm::consumeError(std::move(outcome));
      std::rethrow_exception(allocator.error);
    }
    python::check(std::move(outcome));
  }

  /// Nothing unless `object` is what the kernel was compiled for, and its
  /// memory holds its values. Gradients and saved tensors pass no guard.
  std::optional<nb::dlpack::dltensor> borrowInput(nb::handle object,
                                                  size_t index) const {
    nb::dlpack::dltensor tensor;
    if (exchange.borrow(object.ptr(), &tensor) != 0) {
      PyErr_Clear();
      return std::nullopt;
    }
    const TensorSpec &type = kernel.getSignature().inputs[index];
    bool isInPlace =
        kernel.getTarget() == Target::Cuda && !type.isScalar
            ? tensor.device.device_type == nb::device::cuda::value &&
                  tensor.device.device_id == gpu
            : tensor.device.device_type == nb::device::cpu::value;
    auto fits = [](int64_t given, int64_t wanted) {
      return given == wanted || wanted < 0;
    };
    size_t rank = tensor.ndim;
    TensorView view{getData(tensor),
                    type.element,
                    {tensor.shape, rank},
                    {tensor.strides, rank}};
    if (!isInPlace || !isAlike(tensor.dtype, view.element) ||
        !llvm::equal(view.extents, shapes[index], fits) ||
        nb::cast<bool>(object.attr(isNeg)()) || !isInStorage(view, object))
      return std::nullopt;
    return tensor;
  }

  /// Records each dynamic extent where it first occurs, and checks it
  /// elsewhere.
  static void bindExtents(const nb::dlpack::dltensor &tensor,
                          llvm::ArrayRef<int64_t> shape, Extents &dynamic) {
    for (auto [dim, wanted] : llvm::enumerate(shape)) {
      if (wanted >= 0)
        continue;
      size_t number = ~wanted;
      if (number == dynamic.size())
        dynamic.push_back(tensor.shape[dim]);
      if (dynamic[number] != tensor.shape[dim])
        python::check(Failure::create(
            Failure::Kind::Value,
            "a kernel is given {0} and {1} for sizes that must be equal",
            dynamic[number], tensor.shape[dim]));
    }
  }

  /// A kernel's integers have no sign.
  static bool isAlike(nb::dlpack::dtype dtype, ElementType wanted) {
    std::optional<ElementType> element = python::fromDlpack(dtype);
    if (element == ElementType{ElementType::Kind::Unsigned, 8})
      element->kind = ElementType::Kind::Signed;
    return element == wanted;
  }

  /// A storage may have been shrunk or freed, and a lazy zero has none.
  bool isInStorage(const TensorView &view, nb::handle object) const {
    if (nb::cast<bool>(object.attr(isZero)()))
      return false;
    auto bytes = nb::cast<size_t>(object.attr(storage)().attr(nbytes)());
    auto skipped = nb::cast<size_t>(object.attr(offset)());
    return view.isEmpty() ||
           (view.data &&
            skipped * view.element.getBytes() + view.getSpanBytes() <= bytes);
  }

  nb::dlpack::dltensor borrow(nb::handle object) const {
    nb::dlpack::dltensor tensor;
    if (exchange.borrow(object.ptr(), &tensor) != 0)
      throw nb::python_error();
    return tensor;
  }

  static void *getData(const nb::dlpack::dltensor &tensor) {
    return static_cast<char *>(tensor.data) + tensor.byte_offset;
  }

  static size_t getBytes(const nb::dlpack::dltensor &tensor) {
    llvm::ArrayRef shape(tensor.shape, tensor.ndim);
    return llvm::product_of(shape, size_t{tensor.dtype.bits} / 8);
  }

  Kernel &kernel;
  /// For each tensor, the dimensions that the kernel sees, in its order.
  std::vector<std::vector<size_t>> orders;
  /// For each tensor, its shape in PyTorch. The dynamic extents are numbered
  /// -1, -2 and so on, as they first occur.
  std::vector<std::vector<int64_t>> shapes;
  const Exchange &exchange;
  runtime::OpenMp openMp;
  nb::callable countThreads;
  /// Takes a tensor and its position. Returns a copy that fits, or raises.
  nb::callable conform;
  int32_t gpu;
  /// Returns a tensor of so many bytes on that GPU.
  nb::callable allocate;
  nb::object isNeg = intern("is_neg"), isZero = intern("_is_zerotensor"),
             storage = intern("untyped_storage"), nbytes = intern("nbytes"),
             offset = intern("storage_offset");
};
} // namespace

void python::bindLauncher(nb::module_ &m) {
  nb::class_<Launcher>(m, "Launcher")
      .def(
          "__init__",
          [](Launcher *self, Kernel &kernel,
             std::vector<std::vector<size_t>> orders,
             std::vector<std::vector<int64_t>> shapes,
             const nb::capsule &exchange, uintptr_t parallel,
             uintptr_t getThread, nb::callable countThreads,
             nb::callable conform, int32_t gpu, nb::callable allocate) {
            new (self) Launcher{
                kernel,
                std::move(orders),
                std::move(shapes),
                *static_cast<Exchange *>(exchange.data("dlpack_exchange_api")),
                {reinterpret_cast<decltype(runtime::OpenMp::parallel)>(
                     parallel),
                 reinterpret_cast<decltype(runtime::OpenMp::getThread)>(
                     getThread)},
                std::move(countThreads),
                std::move(conform),
                gpu,
                std::move(allocate)};
          },
          nb::keep_alive<1, 2>())
      .def("launch", &Launcher::launch, nb::arg(), nb::arg(), nb::arg() = 0);
}

// NOLINTEND(performance-no-int-to-ptr)
