//===- Torch.cpp - PyTorch's tensors and threads --------------------------===//

#include "Torch.h"

#include "Bindings.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace refold;
using namespace refold::engine;
using namespace refold::python;

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

size_t TorchTensor::getBytes() const {
  return llvm::product_of(llvm::ArrayRef(shape, ndim), size_t{dtype.bits} / 8);
}

TensorView TorchTensor::getView() const {
  size_t rank = ndim;
  return {getData(),
          {ElementType::Kind::Signed, dtype.bits},
          {shape, rank},
          {strides, rank}};
}

/// The start of `DLPackExchangeAPI`, as version 1 of DLPack lays it out.
struct Torch::Exchange {
  uint32_t major, minor;
  void *older, *allocate, *exportOwned, *importOwned;
  int (*borrow)(void *object, nb::dlpack::dltensor *tensor);
};

Torch::Torch(const nb::capsule &exchange, Getter getOffset,
             Getter getStorageBytes, nb::type_object type,
             runtime::OpenMp openMp, nb::callable countThreads)
    : openMp(openMp), countThreads(std::move(countThreads)),
      exchange(*static_cast<Exchange *>(exchange.data("dlpack_exchange_api"))),
      getOffset(getOffset), getStorageBytes(getStorageBytes),
      type(std::move(type)), isNeg(this->type.attr("is_neg")) {}

/// The `at::Tensor` in an object, which is one pointer. It follows Python's
/// header, as the backend has checked.
static char **getHandle(nb::handle object) {
  return reinterpret_cast<char **>(object.ptr() + 1);
}

void Torch::prefetch(const nb::tuple &objects) const {
  // These describe a `TensorImpl`. If they were wrong, only time would be lost.
  constexpr size_t lineBytes = 64, bytes = 3 * lineBytes, storageWord = 2;
  llvm::SmallVector<char *, 0> tensors;
  tensors.reserve(objects.size());
  for (nb::handle object : objects) {
    if (!PyObject_TypeCheck(object.ptr(),
                            reinterpret_cast<PyTypeObject *>(type.ptr())))
      continue;
    char *tensor = tensors.emplace_back(*getHandle(object));
    for (size_t offset = 0; offset <= bytes; offset += lineBytes)
      __builtin_prefetch(tensor + offset);
  }
  for (char *tensor : tensors) {
    char *storage = reinterpret_cast<char **>(tensor)[storageWord];
    __builtin_prefetch(storage);
    __builtin_prefetch(storage + lineBytes);
  }
}

std::optional<TorchTensor> Torch::tryBorrow(nb::handle object) const {
  if (TorchTensor tensor; exchange.borrow(object.ptr(), &tensor) == 0)
    return tensor;
  PyErr_Clear();
  return std::nullopt;
}

TorchTensor Torch::borrow(nb::handle object) const {
  TorchTensor tensor;
  if (exchange.borrow(object.ptr(), &tensor) != 0)
    throw nb::python_error();
  return tensor;
}

bool Torch::holdsValues(nb::handle object, const TorchTensor &tensor) const {
  TensorView view = tensor.getView();
  if (view.isEmpty())
    return true;
  int64_t offset = 0, bytes = 0;
  if (!view.data || nb::cast<bool>(isNeg(object)) ||
      getOffset(getHandle(object), &offset) != 0 ||
      getStorageBytes(getHandle(object), &bytes) != 0)
    return false;
  size_t skipped = offset * view.element.getBytes();
  // A view of a lazy zero has its offset as its address.
  return reinterpret_cast<uintptr_t>(view.data) != skipped &&
         skipped + view.getSpanBytes() <= static_cast<size_t>(bytes);
}

bool Torch::mayOverlap(const nb::tuple &objects,
                       llvm::ArrayRef<std::pair<size_t, bool>> written) const {
  struct Range {
    uintptr_t start, end;
    bool isWritten;
  };
  prefetch(objects);
  std::vector<Range> ranges;
  ranges.reserve(written.size());
  for (auto [position, isWritten] : written) {
    std::optional<TorchTensor> tensor = tryBorrow(objects[position]);
    if (!tensor)
      return true;
    auto start = reinterpret_cast<uintptr_t>(tensor->getData());
    ranges.push_back(
        {start, start + tensor->getView().getSpanBytes(), isWritten});
  }
  std::ranges::sort(ranges, {}, &Range::start);
  uintptr_t endOfAny = 0, endOfWritten = 0;
  for (auto [start, end, isWritten] : ranges) {
    if (start < (isWritten ? endOfAny : endOfWritten))
      return true;
    endOfAny = std::max(endOfAny, end);
    if (isWritten)
      endOfWritten = std::max(endOfWritten, end);
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

LentThreads::LentThreads(const Torch &torch, std::atomic<bool> &sharesOften)
    : hasOpenMp(torch.openMp.parallel),
      pool(runtime::borrowThreads(nb::cast<int64_t>(torch.countThreads()))),
      team(torch.openMp, pool.count), sharesOften(sharesOften) {}

llvm::Error LentThreads::run(llvm::function_ref<llvm::Error()> body) {
  std::optional<llvm::Error> outcome;
  auto call = [&] { outcome.emplace(body()); };
  if (sharesOften.load(std::memory_order_relaxed))
    team.keepTeam(call);
  else
    call();
  sharesOften.store(team.getSharedLoops() > 1, std::memory_order_relaxed);
  return outcome ? std::move(*outcome) : llvm::Error::success();
}

// NOLINTBEGIN(performance-no-int-to-ptr): Python has only the numbers.
void python::bindTorch(nb::module_ &m) {
  using runtime::OpenMp;
  nb::class_<Torch>(m, "Torch")
      .def("__init__",
           [](Torch *self, const nb::capsule &exchange, uintptr_t getOffset,
              uintptr_t getStorageBytes, nb::type_object type,
              uintptr_t parallel, uintptr_t getThread,
              nb::callable countThreads) {
             OpenMp openMp{
                 reinterpret_cast<decltype(OpenMp::parallel)>(parallel),
                 reinterpret_cast<decltype(OpenMp::getThread)>(getThread)};
             new (self)
                 Torch(exchange, reinterpret_cast<Torch::Getter>(getOffset),
                       reinterpret_cast<Torch::Getter>(getStorageBytes),
                       std::move(type), openMp, std::move(countThreads));
           })
      .def("may_overlap",
           [](const Torch &torch, const nb::tuple &objects,
              const std::vector<std::pair<size_t, bool>> &written) {
             return torch.mayOverlap(objects, written);
           });
}
// NOLINTEND(performance-no-int-to-ptr)
