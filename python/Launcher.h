//===- Launcher.h - Calling a kernel on PyTorch's tensors -------*- C++ -*-===//

#ifndef REFOLD_PYTHON_LAUNCHER_H
#define REFOLD_PYTHON_LAUNCHER_H

#include "Torch.h"
#include "refold/Engine/Kernel.h"

#include "llvm/Support/Allocator.h"

namespace refold::python {

/// What the views of a call point to, beside the caller's tensors.
struct Keep {
  template <typename T>
  llvm::MutableArrayRef<T> create(size_t count) {
    T *items = memory.Allocate<T>(count);
    std::uninitialized_value_construct_n(items, count);
    return {items, count};
  }

  llvm::BumpPtrAllocator memory;
  llvm::SmallVector<nanobind::object, 0> copies;
};

class Launcher {
public:
  /// For each tensor, `orders` has the dimensions that the kernel sees, in its
  /// order, and `shapes` has its shape in PyTorch. There the dynamic extents
  /// are numbered -1, -2 and so on, as they first occur.
  ///
  /// `conform` takes a tensor and its position, and returns a copy that fits,
  /// or raises. `allocate` returns a tensor of so many bytes on the `gpu`.
  /// `recall` takes the weights, and returns the `Prepared` that serves them.
  Launcher(const Torch &torch, engine::Kernel &kernel,
           std::vector<std::vector<size_t>> orders,
           std::vector<std::vector<int64_t>> shapes, nanobind::callable conform,
           int32_t gpu, nanobind::callable allocate, nanobind::callable recall)
      : torch(torch), kernel(kernel), orders(std::move(orders)),
        shapes(std::move(shapes)), conform(std::move(conform)), gpu(gpu),
        allocate(std::move(allocate)), recall(std::move(recall)) {}

  /// `arguments` are the tensors, then the sizes and the floats that follow
  /// from them. A tensor that the kernel takes as a scalar is in the host's
  /// memory.
  void launch(const nanobind::tuple &arguments, const nanobind::tuple &results,
              uintptr_t stream);

  /// The argument at `index` as the kernel takes it. `dynamic` collects the
  /// dynamic extents of one launch, to check that they agree.
  engine::TensorView viewInput(nanobind::handle object, size_t index,
                               engine::Extents &dynamic, Keep &keep) const;
  engine::Kernel::Room viewOutput(nanobind::handle object) const;
  /// What has been prepared of the weights among the arguments, which
  /// `argumentAt` gives. Null if the kernel prepares none.
  engine::Prepared *
  findPrepared(llvm::function_ref<nanobind::handle(size_t)> argumentAt,
               Keep &keep) const;

  const Torch &torch;
  engine::Kernel &kernel;

private:
  std::optional<TorchTensor> borrowInput(nanobind::handle object,
                                         size_t index) const;

  std::vector<std::vector<size_t>> orders;
  std::vector<std::vector<int64_t>> shapes;
  nanobind::callable conform;
  int32_t gpu;
  nanobind::callable allocate, recall;
  std::atomic<bool> sharesOften = false;
};

} // namespace refold::python

#endif // REFOLD_PYTHON_LAUNCHER_H
