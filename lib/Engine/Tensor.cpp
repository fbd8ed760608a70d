//===- Tensor.cpp - Tensors in memory, and their types --------------------===//

#include "refold/Engine/Tensor.h"

#include "refold/Engine/Failure.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Alignment.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

namespace {
struct FloatElement {
  StringLiteral name;
  ElementType element;
  APFloat::Semantics format;
};
} // namespace

using Kind = ElementType::Kind;

static constexpr FloatElement floats[] = {
    {"f64", {Kind::Float, 64}, APFloat::S_IEEEdouble},
    {"f32", {Kind::Float, 32}, APFloat::S_IEEEsingle},
    {"f16", {Kind::Float, 16}, APFloat::S_IEEEhalf},
    {"bf16", {Kind::BFloat, 16}, APFloat::S_BFloat},
    {"f8E4M3FN", {Kind::E4M3FN, 8}, APFloat::S_Float8E4M3FN},
    {"f8E4M3FNUZ", {Kind::E4M3FNUZ, 8}, APFloat::S_Float8E4M3FNUZ},
    {"f8E5M2", {Kind::E5M2, 8}, APFloat::S_Float8E5M2},
    {"f8E5M2FNUZ", {Kind::E5M2FNUZ, 8}, APFloat::S_Float8E5M2FNUZ},
    {"f8E8M0FNU", {Kind::E8M0FNU, 8}, APFloat::S_Float8E8M0FNU},
};

std::optional<ElementType> ElementType::ofFloat(const fltSemantics &format) {
  for (const FloatElement &row : floats)
    if (row.format == APFloat::SemanticsToEnum(format))
      return row.element;
  return std::nullopt;
}

const fltSemantics *ElementType::getFormat() const {
  for (const FloatElement &row : floats)
    if (row.element == *this)
      return &APFloat::EnumToSemantics(row.format);
  return nullptr;
}

std::string ElementType::str() const {
  for (const FloatElement &row : floats)
    if (row.element == *this)
      return row.name.str();
  if (kind == Kind::Bool)
    return "i1";
  // A caller's array may hold a float that no kernel has, such as an f128.
  return formatv("{0}{1}",
                 kind == Kind::Signed     ? "i"
                 : kind == Kind::Unsigned ? "ui"
                                          : "f",
                 bits);
}

bool TensorSpec::isStatic() const {
  return all_of(extents, [](int64_t extent) { return extent >= 0; });
}

size_t TensorSpec::getBytes() const {
  size_t bytes = element.getBytes();
  for (int64_t extent : extents)
    bytes = SaturatingMultiply<size_t>(bytes, extent);
  return bytes;
}

std::string TensorSpec::str() const {
  std::string text = "tensor<";
  for (int64_t extent : extents)
    text += (extent < 0 ? "?" : std::to_string(extent)) + "x";
  return text + element.str() + ">";
}

bool TensorView::isDense() const {
  if (isEmpty())
    return true;
  int64_t dense = 1;
  for (size_t axis : reverse(seq(extents.size()))) {
    if (extents[axis] != 1 && strides[axis] != dense)
      return false;
    dense *= extents[axis];
  }
  return true;
}

bool TensorView::isAligned() const {
  return isEmpty() || isAddrAligned(Align(element.getBytes()), data);
}

bool TensorView::hasNegativeStride() const {
  return !isEmpty() && any_of(seq(extents.size()), [&](size_t axis) {
    return strides[axis] < 0 && extents[axis] > 1;
  });
}

size_t TensorView::getSpanBytes() const {
  if (isEmpty())
    return 0;
  int64_t last = 0;
  for (auto [extent, stride] : zip_equal(extents, strides))
    last += (extent - 1) * stride;
  return (last + 1) * element.getBytes();
}

bool TensorView::overlaps(const TensorView &other) const {
  auto start = reinterpret_cast<uintptr_t>(data),
       otherStart = reinterpret_cast<uintptr_t>(other.data);
  return !isEmpty() && !other.isEmpty() &&
         start < otherStart + other.getSpanBytes() &&
         otherStart < start + getSpanBytes();
}

RefoldTensor TensorView::toAbi() const {
  return {data, const_cast<int64_t *>(extents.data()),
          const_cast<int64_t *>(strides.data())};
}

Expected<Tensor> Tensor::allocate(TensorSpec type) {
  runtime::Buffer buffer = runtime::Buffer::allocate(type.getBytes());
  if (!buffer)
    return Failure::create(Failure::Kind::Memory, "no memory for a {0}",
                           type.str());
  return Tensor{std::move(type), std::move(buffer)};
}

Extents refold::engine::getDenseStrides(ArrayRef<int64_t> extents) {
  Extents strides(extents.size());
  uint64_t stride = 1;
  for (size_t axis : reverse(seq(extents.size()))) {
    strides[axis] = stride;
    stride *= extents[axis];
  }
  return strides;
}

Error refold::engine::checkCount(size_t given, size_t expected,
                                 StringRef noun) {
  if (given == expected)
    return Error::success();
  return Failure::create(Failure::Kind::Type,
                         "expected {0} {1}{2}, but got {3}", expected, noun,
                         expected == 1 ? "" : "s", given);
}

static bool hasShape(const TensorView &view, const TensorSpec &type) {
  return equal(view.extents, type.extents, [](int64_t given, int64_t wanted) {
    return given == wanted || wanted < 0;
  });
}

Error refold::engine::checkViews(ArrayRef<TensorView> views,
                                 ArrayRef<TensorSpec> types, StringRef noun) {
  if (Error error = checkCount(views.size(), types.size(), noun))
    return error;
  for (auto [index, view, type] : enumerate(views, types)) {
    auto refuse = [&](Failure::Kind kind, StringRef what) {
      return Failure::create(
          kind, "{0} {1} has the wrong {2}: expected {3}, but got {4}", noun,
          index, what, type.str(),
          TensorSpec{view.element, Extents(view.extents)}.str());
    };
    if (view.element != type.element)
      return refuse(Failure::Kind::Type, "element type");
    if (!hasShape(view, type))
      return refuse(Failure::Kind::Value, "shape");
    if (view.onDevice && type.isScalar)
      return Failure::create(
          Failure::Kind::Type,
          "{0} {1} is a scalar, and must be in the host's memory", noun, index);
    if (view.onDevice && !view.isAligned())
      return Failure::create(Failure::Kind::Value,
                             "{0} {1} is not aligned to its elements", noun,
                             index);
  }
  return Error::success();
}
