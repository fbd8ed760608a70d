//===- Torch.h - PyTorch's tensors and threads ------------------*- C++ -*-===//

#ifndef REFOLD_PYTHON_TORCH_H
#define REFOLD_PYTHON_TORCH_H

#include "refold/Engine/Tensor.h"
#include "refold/Runtime/Threads.h"

#include <atomic>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

namespace refold::python {

/// One of PyTorch's tensors, for as long as its object lives.
struct TorchTensor : nanobind::dlpack::dltensor {
  void *getData() const { return static_cast<char *>(data) + byte_offset; }
  /// Of its elements, without any gaps between them.
  size_t getBytes() const;
  /// The element type has only the right size.
  engine::TensorView getView() const;
};

/// What the backend has found out about the PyTorch in this process. Refold is
/// not linked to it. It reads tensors through DLPack's table of C functions,
/// which costs far less than `__dlpack__`.
class Torch {
public:
  /// A function of PyTorch's stable C interface, which reads one number.
  using Getter = int32_t (*)(char **tensor, int64_t *number);

  Torch(const nanobind::capsule &exchange, Getter getOffset,
        Getter getStorageBytes, nanobind::type_object type,
        runtime::OpenMp openMp, nanobind::callable countThreads);

  /// Starts to load what describes each tensor among `objects`. After a pass
  /// over a model's weights, none of that is in the caches.
  void prefetch(const nanobind::tuple &objects) const;

  /// Nothing if DLPack cannot describe it.
  std::optional<TorchTensor> tryBorrow(nanobind::handle object) const;
  TorchTensor borrow(nanobind::handle object) const;

  /// Whether the tensor's memory holds its values. A storage may have been
  /// shrunk or freed, a lazy zero has none, and a negation may be lazy too.
  bool holdsValues(nanobind::handle object, const TorchTensor &tensor) const;

  /// Whether a tensor that is written may share bytes with another. `written`
  /// has the positions of the tensors among `objects`, and a flag for each.
  bool mayOverlap(const nanobind::tuple &objects,
                  llvm::ArrayRef<std::pair<size_t, bool>> written) const;

  /// Has null functions if Refold's own pool takes its place.
  runtime::OpenMp openMp;
  nanobind::callable countThreads;

private:
  struct Exchange;

  const Exchange &exchange;
  Getter getOffset, getStorageBytes;
  /// `torch.Tensor`, and its method.
  nanobind::object type, isNeg;
};

/// The threads of one call from PyTorch.
class LentThreads {
public:
  /// `sharesOften` says whether the last such call shared several loops, so
  /// that one team should serve them all. It is brought up to date.
  LentThreads(const Torch &torch, std::atomic<bool> &sharesOften);

  RefoldThreads *get() { return hasOpenMp ? &team : &pool; }

  /// Calls `body`, which runs kernels on these threads.
  llvm::Error run(llvm::function_ref<llvm::Error()> body);

private:
  bool hasOpenMp;
  RefoldThreads pool;
  runtime::OpenMpThreads team;
  std::atomic<bool> &sharesOften;
};

} // namespace refold::python

#endif // REFOLD_PYTHON_TORCH_H
