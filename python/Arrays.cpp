//===- Arrays.cpp - Python's arrays as the engine's tensors ---------------===//

#include "Arrays.h"

#include "Errors.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace refold;
using namespace refold::engine;
using python::Borrowed;

using Array = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;
using Kind = ElementType::Kind;

constexpr std::pair<Kind, Code> codes[] = {
    {Kind::Float, Code::Float},
    {Kind::BFloat, Code::Bfloat},
    {Kind::Signed, Code::Int},
    {Kind::Unsigned, Code::UInt},
    {Kind::Bool, Code::Bool},
    {Kind::E4M3FN, Code::Float8_E4M3FN},
    {Kind::E4M3FNUZ, Code::Float8_E4M3FNUZ},
    {Kind::E5M2, Code::Float8_E5M2},
    {Kind::E5M2FNUZ, Code::Float8_E5M2FNUZ},
    {Kind::E8M0FNU, Code::Float8_E8M0FNU}};

std::optional<ElementType> python::fromDlpack(nb::dlpack::dtype dtype) {
  for (auto [kind, code] : codes)
    if (dtype.code == llvm::to_underlying(code) && dtype.lanes == 1)
      return ElementType{kind, dtype.bits};
  return std::nullopt;
}

static nb::dlpack::dtype toDlpack(ElementType element) {
  Code code =
      std::ranges::find(codes, element.kind, &std::pair<Kind, Code>::first)
          ->second;
  return {llvm::to_underlying(code), static_cast<uint8_t>(element.bits), 1};
}

static nb::object getHelper(const char *name) {
  return nb::module_::import_("refold._arrays").attr(name);
}

//===----------------------------------------------------------------------===//
// From Python
//===----------------------------------------------------------------------===//

/// The array is invalid if `object` offers none with the right access.
static Array tryBorrow(nb::handle object, Borrowed::Access access) {
  auto borrow = [&](auto array) {
    return nb::try_cast(object, array, /*convert=*/false) ? Array(array)
                                                          : Array();
  };
  if (PyCapsule_CheckExact(object.ptr()))
    return borrow(nb::ndarray<nb::ro, nb::device::cuda>());
  return access == Borrowed::Access::Read
             ? borrow(nb::ndarray<nb::ro, nb::device::cpu>())
             : borrow(nb::ndarray<nb::device::cpu>());
}

static TensorView getView(const Array &array, ElementType element) {
  return {const_cast<void *>(array.data()),
          element,
          {array.shape_ptr(), array.ndim()},
          {array.stride_ptr(), array.ndim()},
          array.device_type() == nb::device::cuda::value};
}

static bool isUsable(const TensorView &view) {
  // Nothing can adapt an array on a GPU. The engine says what is wrong with it.
  return view.onDevice || (view.isAligned() && !view.hasNegativeStride());
}

Borrowed::Borrowed(const nb::tuple &objects, llvm::ArrayRef<TensorSpec> types,
                   Access access) {
  const char *noun = access == Access::Read ? "input" : "output";
  check(checkCount(objects.size(), types.size(), noun));
  for (auto [index, type] : llvm::enumerate(types)) {
    nb::object object = objects[index];
    // DLPack says nothing of PyTorch's lazy flags, or of a missing storage.
    if (nb::hasattr(object, "is_neg"))
      object = getHelper("resolve_tensor")(object, noun, index);
    Array array = tryBorrow(object, access);
    std::optional<ElementType> element = fromDlpack(array.dtype());
    if (!array.is_valid() || !element || !isUsable(getView(array, *element))) {
      nb::object adapt =
          getHelper(access == Access::Read ? "adapt_input" : "adapt_output");
      array = nb::cast<Array>(adapt(object, type.element.str(), index));
      element = type.element;
    }
    views.push_back(getView(array, *element));
    arrays.push_back(std::move(array));
  }
}

//===----------------------------------------------------------------------===//
// To Python
//===----------------------------------------------------------------------===//

static nb::object toArray(Tensor &tensor) {
  if (tensor.deviceBuffer)
    return getHelper("DeviceArray")(std::move(tensor));
  auto *buffer = new runtime::Buffer(std::move(tensor.buffer));
  nb::capsule owner(buffer, [](void *pointer) noexcept {
    delete static_cast<runtime::Buffer *>(pointer);
  });
  auto shape = llvm::to_vector_of<size_t>(tensor.type.extents);
  // NumPy cannot exchange the floats of ml_dtypes, so their bits travel.
  ElementType element = tensor.type.element, sent = element;
  if (element.getFormat() && element.kind != Kind::Float)
    sent.kind = Kind::Unsigned;
  nb::object array =
      nb::ndarray<nb::numpy>(buffer->data(), shape.size(), shape.data(), owner,
                             /*strides=*/nullptr, toDlpack(sent))
          .cast();
  return sent == element ? array : getHelper("view_as")(array, element.str());
}

nb::object python::toPython(llvm::MutableArrayRef<Tensor> tensors) {
  if (tensors.size() == 1)
    return toArray(tensors.front());
  nb::list arrays;
  for (Tensor &tensor : tensors)
    arrays.append(toArray(tensor));
  return nb::tuple(arrays);
}

static nb::object toCapsule(nb::pointer_and_handle<Tensor> self) {
  const Tensor &tensor = *self.p;
  auto shape = llvm::to_vector_of<size_t>(tensor.type.extents);
  return nb::ndarray<>(tensor.getData(), shape.size(), shape.data(), self.h,
                       /*strides=*/nullptr, toDlpack(tensor.type.element),
                       nb::device::cuda::value, tensor.deviceBuffer->getGpu())
      .cast();
}

static void synchronize(Tensor &tensor) {
  if (std::string failure = tensor.deviceBuffer->synchronize();
      !failure.empty())
    throw python::DeviceError(python::toUtf8(failure));
}

void python::bindDeviceTensor(nb::module_ &m) {
  nb::class_<Tensor>(m, "DeviceTensor")
      .def_prop_ro("element", [](Tensor &t) { return t.type.element.str(); })
      .def_prop_ro("shape",
                   [](Tensor &t) {
                     return std::vector(t.type.extents.begin(),
                                        t.type.extents.end());
                   })
      .def_prop_ro("gpu", [](Tensor &t) { return t.deviceBuffer->getGpu(); })
      .def_prop_ro("stream",
                   [](Tensor &t) {
                     return reinterpret_cast<uintptr_t>(
                         t.deviceBuffer->getStream());
                   })
      .def("to_capsule", toCapsule)
      .def("synchronize", synchronize,
           nb::call_guard<nb::gil_scoped_release>());
}
