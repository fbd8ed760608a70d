//===- Launcher.cpp - Calling a kernel on PyTorch's tensors ---------------===//

#include "Launcher.h"

#include "Errors.h"
#include "refold/Engine/Kernel.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <numeric>

namespace nb = nanobind;
using namespace refold;
using namespace refold::engine;

// NOLINTBEGIN(performance-no-int-to-ptr): Python has only the numbers.

namespace {
/// The start of `DLPackExchangeAPI`, as version 1 of DLPack lays it out.
struct Exchange {
  uint32_t major, minor;
  void *older, *allocate, *exportOwned, *importOwned;
  int (*borrow)(void *object, nb::dlpack::dltensor *tensor);
};

struct Launcher {
  /// `arguments` are the tensors, then the sizes.
  void launch(const nb::tuple &arguments, const nb::tuple &results,
              uintptr_t stream) const {
    llvm::ArrayRef<TensorSpec> types = kernel.getSignature().inputs;
    python::check(checkCount(arguments.size(), types.size(), "input"));
    bool onDevice = kernel.getTarget() == Target::Cuda;

    struct Numbers {
      Extents extents, strides;
      int64_t size;
    };
    llvm::SmallVector<Numbers, 8> numbers(types.size());
    llvm::SmallVector<TensorView, 8> inputs;
    for (auto [index, type, own] : llvm::enumerate(types, numbers)) {
      if (type.isScalar) {
        own.size = nb::cast<int64_t>(arguments[index]);
        inputs.push_back({&own.size, type.element});
        continue;
      }
      nb::dlpack::dltensor tensor = borrow(arguments[index]);
      for (size_t dim : orders[index]) {
        own.extents.push_back(tensor.shape[dim]);
        own.strides.push_back(tensor.strides[dim]);
      }
      inputs.push_back(
          {getData(tensor), type.element, own.extents, own.strides, onDevice});
    }
    llvm::SmallVector<Kernel::Room, 4> outputs;
    for (nb::handle result : results) {
      nb::dlpack::dltensor tensor = borrow(result);
      outputs.push_back({getData(tensor), getBytes(tensor), onDevice});
    }

    runtime::OpenMpThreads team(openMp, nb::cast<int64_t>(countThreads()));
    CallOptions how{.stream = reinterpret_cast<void *>(stream),
                    .threads = openMp.parallel ? &team : nullptr};
    python::check([&] {
      nb::gil_scoped_release released;
      return kernel.runAt(inputs, outputs, how);
    }());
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
    return std::accumulate(tensor.shape, tensor.shape + tensor.ndim,
                           size_t{tensor.dtype.bits} / 8, std::multiplies());
  }

  Kernel &kernel;
  /// For each tensor, the dimensions that the kernel sees, in its order.
  std::vector<std::vector<size_t>> orders;
  const Exchange &exchange;
  runtime::OpenMp openMp;
  nb::callable countThreads;
};
} // namespace

void python::bindLauncher(nb::module_ &m) {
  nb::class_<Launcher>(m, "Launcher")
      .def(
          "__init__",
          [](Launcher *self, Kernel &kernel,
             std::vector<std::vector<size_t>> orders,
             const nb::capsule &exchange, uintptr_t parallel,
             uintptr_t getThread, nb::callable countThreads) {
            new (self) Launcher{
                kernel,
                std::move(orders),
                *static_cast<Exchange *>(exchange.data("dlpack_exchange_api")),
                {reinterpret_cast<decltype(runtime::OpenMp::parallel)>(
                     parallel),
                 reinterpret_cast<decltype(runtime::OpenMp::getThread)>(
                     getThread)},
                std::move(countThreads)};
          },
          nb::keep_alive<1, 2>())
      .def("launch", &Launcher::launch, nb::arg(), nb::arg(), nb::arg() = 0);
}

// NOLINTEND(performance-no-int-to-ptr)
