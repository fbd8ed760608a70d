//===- TensorCopy.cpp - Moves a box of a tensor ---------------------------===//

#include "TensorCopy.h"

#include "Counter.h"
#include "Swizzle.h"

using namespace llvm;
using namespace refold::sim;

uint64_t TensorCopy::getBytes() const {
  uint64_t bytes = tensor.elementBytes;
  for (unsigned axis = 0; axis < tensor.rank; ++axis)
    bytes *= tensor.box[axis];
  return bytes;
}

static Error checkPlacement(const TensorCopy &copy, Actor thread) {
  const TiledTensor &tensor = copy.tensor;
  unsigned alignment = std::max(128U, Swizzle{tensor.swizzleBytes}.getPeriod());
  if (copy.tile % alignment)
    return complain("misaligned tile: in {0}, thread {1} names byte {2} of "
                    "shared memory, but needs an alignment of {3}",
                    copy.site.getName(), thread, copy.tile, alignment);
  if (int64_t(copy.corner[0]) * tensor.elementBytes % chunkBytes)
    return complain("misaligned tile: in {0}, thread {1} starts at element {2} "
                    "of a row, but needs an alignment of {3} bytes",
                    copy.site.getName(), thread, copy.corner[0], chunkBytes);
  if (tensor.box[0] * tensor.elementBytes < tensor.swizzleBytes)
    return complain(
        "in {0}, a box that is narrower than its swizzle is not supported",
        copy.site.getName());
  return Error::success();
}

/// The global address of the box's chunk at `offset`, and how many of its bytes
/// are in bounds.
static std::pair<uint64_t, unsigned> locate(const TensorCopy &copy,
                                            uint64_t offset) {
  const TiledTensor &tensor = copy.tensor;
  auto address = reinterpret_cast<uint64_t>(tensor.address);
  uint64_t bytes = chunkBytes, rest = offset / tensor.elementBytes;
  for (unsigned axis = 0; axis < tensor.rank; ++axis) {
    uint64_t index = copy.corner[axis] + rest % tensor.box[axis];
    rest /= tensor.box[axis];
    if (index >= tensor.extents[axis])
      return {0, 0};
    address += index * (axis ? tensor.strides[axis - 1] : tensor.elementBytes);
    if (axis == 0)
      bytes =
          std::min(bytes, (tensor.extents[0] - index) * tensor.elementBytes);
  }
  return {address, bytes};
}

static Error transfer(const TensorCopy &copy, bool isLoad, Memory &memory,
                      const Viewpoint &inShared, const Viewpoint &inGlobal,
                      Traffic &traffic) {
  if (Error error = checkPlacement(copy, inShared.threads.first))
    return error;
  Swizzle swizzle{copy.tensor.swizzleBytes};
  std::optional<uint64_t> lastSector;
  for (uint64_t offset = 0, end = copy.getBytes(); offset < end;
       offset += chunkBytes) {
    auto [address, bytes] = locate(copy, offset);
    Expected<Place> shared = memory.admit(
        {copy.site, inShared, isLoad ? Effect::Write : Effect::Read,
         Space::Shared, swizzle.apply(copy.tile + offset), chunkBytes});
    if (!shared)
      return shared.takeError();
    Expected<Place> global = memory.admit(
        {copy.site, inGlobal, isLoad ? Effect::Read : Effect::Write,
         Space::Global, address, bytes});
    if (!global)
      return global.takeError();

    if (isLoad) {
      std::fill_n(shared->data, chunkBytes, 0);
      std::copy_n(global->data, bytes, shared->data);
    } else {
      std::copy_n(shared->data, bytes, global->data);
    }
    traffic.requestedBytes += bytes;
    if (uint64_t sector = global->position / sectorBytes;
        bytes && std::exchange(lastSector, sector) != sector)
      traffic.bytes += sectorBytes;
  }
  return Error::success();
}

Error TensorCopy::load(Memory &memory, const Viewpoint &viewpoint,
                       Traffic &traffic) const {
  return transfer(*this, /*isLoad=*/true, memory, viewpoint, viewpoint,
                  traffic);
}

Error TensorCopy::store(Memory &memory, const Viewpoint &reader,
                        const Viewpoint &writer, Traffic &traffic) const {
  if (int32_t least = *min_element(corner); least < 0)
    return complain(
        "access out of bounds: in {0}, thread {1} stores a box that "
        "starts at the coordinate {2}",
        site.getName(), reader.threads.first, least);
  return transfer(*this, /*isLoad=*/false, memory, reader, writer, traffic);
}
