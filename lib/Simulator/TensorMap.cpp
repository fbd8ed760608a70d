//===- TensorMap.cpp - Tensor maps for the simulator ----------------------===//
//
// The limits are those that cuda.h states for `cuTensorMapEncodeTiled`.
//
//===----------------------------------------------------------------------===//

#include "refold/Simulator/TensorMap.h"

#include "Site.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

namespace {
struct Encoding {
  static constexpr uint64_t expectedMark = 0x70616d726f736e74;

  uint64_t mark;
  TiledTensor tensor;
};
static_assert(sizeof(Encoding) <= tensorMapBytes);
} // namespace

static Error checkAxis(const TiledTensor &tensor, unsigned axis) {
  if (uint64_t extent = tensor.extents[axis];
      extent == 0 || extent > uint64_t(1) << 32)
    return complain("axis {0} has the extent {1}, and the range is 1 to 2^32",
                    axis, extent);
  if (uint32_t extent = tensor.box[axis]; extent == 0 || extent > 256)
    return complain(
        "the box has the extent {0} on axis {1}, and the range is 1 to 256",
        extent, axis);
  if (axis == 0)
    return Error::success();
  if (uint64_t stride = tensor.strides[axis - 1]; stride % 16 || stride >> 40)
    return complain("axis {0} has a stride of {1} bytes, which is not a "
                    "multiple of 16 below 2^40",
                    axis, stride);
  return Error::success();
}

static Error check(const TiledTensor &tensor, const void *map) {
  if (!isAddrAligned(Align(tensorMapAlignment), map))
    return complain("the map is not aligned to {0} bytes", tensorMapAlignment);
  if (!is_contained({1U, 2U, 4U, 8U}, tensor.elementBytes))
    return complain("an element has {0} bytes, and not 1, 2, 4 or 8",
                    tensor.elementBytes);
  if (tensor.rank == 0 || tensor.rank > maxTensorRank)
    return complain("the rank is {0}, and the range is 1 to {1}", tensor.rank,
                    maxTensorRank);
  if (!isAddrAligned(Align(16), tensor.address))
    return complain("the tensor is not aligned to 16 bytes");
  for (unsigned axis = 0; axis < tensor.rank; ++axis)
    if (Error error = checkAxis(tensor, axis))
      return error;

  unsigned rowBytes = tensor.box[0] * tensor.elementBytes;
  if (rowBytes % 16)
    return complain(
        "a row of the box has {0} bytes, which is not a multiple of 16",
        rowBytes);
  if (!is_contained({0U, 32U, 64U, 128U}, tensor.swizzleBytes))
    return complain("the swizzle has {0} bytes, and not 0, 32, 64 or 128",
                    tensor.swizzleBytes);
  if (tensor.swizzleBytes && rowBytes > tensor.swizzleBytes)
    return complain(
        "a row of the box has {0} bytes, which is more than the swizzle's {1}",
        rowBytes, tensor.swizzleBytes);
  return Error::success();
}

Error sim::encodeTensorMap(const TiledTensor &tensor, void *map) {
  if (Error error = check(tensor, map))
    return complain("invalid tensor map: {0}", toString(std::move(error)));
  std::memset(map, 0, tensorMapBytes);
  new (map) Encoding{Encoding::expectedMark, tensor};
  return Error::success();
}

std::optional<TiledTensor> sim::decodeTensorMap(const void *map) {
  Encoding encoding;
  std::memcpy(&encoding, map, sizeof(encoding));
  if (encoding.mark != Encoding::expectedMark)
    return std::nullopt;
  return encoding.tensor;
}
