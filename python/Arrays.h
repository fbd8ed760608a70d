//===- Arrays.h - Python's arrays as the engine's tensors -------*- C++ -*-===//

#ifndef REFOLD_PYTHON_ARRAYS_H
#define REFOLD_PYTHON_ARRAYS_H

#include "refold/Engine/Tensor.h"

#include <nanobind/ndarray.h>

namespace refold::python {

/// Views of Python's arrays, which it keeps alive. It needs the GIL to be
/// created and destroyed, but the views do not.
class Borrowed {
public:
  enum class Access { Read, Write };

  /// An array in a GPU's memory must come as a DLPack capsule, so that the
  /// caller has chosen its stream.
  Borrowed(const nanobind::tuple &objects,
           llvm::ArrayRef<engine::TensorSpec> types, Access access);

  llvm::ArrayRef<engine::TensorView> getViews() const { return views; }

private:
  llvm::SmallVector<nanobind::ndarray<nanobind::ro>, 4> arrays;
  llvm::SmallVector<engine::TensorView, 4> views;
};

/// The element that DLPack calls `dtype`, if a kernel can have it.
std::optional<engine::ElementType> fromDlpack(nanobind::dlpack::dtype dtype);

/// Hands `tensors` to Python: one as an array, and any other number as a tuple.
/// An array is NumPy's, or a `DeviceArray` if it is in a GPU's memory.
nanobind::object toPython(llvm::MutableArrayRef<engine::Tensor> tensors);

/// Defines `DeviceTensor`, which a `DeviceArray` wraps.
void bindDeviceTensor(nanobind::module_ &m);

} // namespace refold::python

#endif // REFOLD_PYTHON_ARRAYS_H
