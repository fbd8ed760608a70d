//===- Wgmma.cpp - The product of a warpgroup -----------------------------===//
//
// The layouts are those of the PTX ISA's sections on the register fragments and
// the shared memory layouts of `wgmma`.
//
// A factor in shared memory is made of core matrices: 8 lines of one 16-byte
// chunk. A line runs along K, or along M or N if the factor is transposed. With
// i counting lines and j counting chunks along a line, the address before the
// swizzle is the descriptor's start plus:
//
//   no swizzle               16 (i % 8) + stride (i / 8) + leading j
//   no swizzle, transposed   16 (i % 8) + leading (i / 8) + stride j
//   spans of c chunks        16 c (i % 8) + stride (i / 8) + 16 (j % c)
//                              + leading (j / c)
//
//===----------------------------------------------------------------------===//

#include "Wgmma.h"

#include "Swizzle.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

constexpr unsigned rows = 64, maxColumns = 256, maxDepth = 16;

static unsigned getElementsPerWord(const Site &site) {
  return site.type == Site::TF32 ? 1 : 2;
}

static unsigned getDepth(const Site &site) {
  return 8 * getElementsPerWord(site);
}

namespace {
struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(getBytes(bits)), leading(getBytes(bits >> 16)),
        stride(getBytes(bits >> 32)), baseOffset(bits >> 49 & 7),
        swizzle{bits >> 62 ? 256U >> (bits >> 62) : 0} {}

  static uint32_t getBytes(uint64_t field) {
    return (field & 0x3fff) * chunkBytes;
  }

  uint32_t locate(unsigned line, unsigned chunk, bool transposed) const;

  uint32_t start;
  uint32_t leading;
  uint32_t stride;
  unsigned baseOffset;
  Swizzle swizzle;
};

/// The values of A or B, by their index along K and then along M or N.
struct Factor {
  Error read(const Site &site, uint64_t descriptor, unsigned extent,
             bool transposed, Memory &memory, const Viewpoint &viewpoint);
  void gather(const Site &site, ArrayRef<const WgmmaOperands *> threads);

  float values[maxDepth][maxColumns];
};
} // namespace

uint32_t Descriptor::locate(unsigned line, unsigned chunk,
                            bool transposed) const {
  if (!swizzle.bytes)
    return start + line % 8 * chunkBytes +
           line / 8 * (transposed ? leading : stride) +
           chunk * (transposed ? stride : leading);
  unsigned along = chunk * chunkBytes;
  return swizzle.apply(start + line % 8 * swizzle.bytes + line / 8 * stride +
                       along % swizzle.bytes + along / swizzle.bytes * leading);
}

Error Factor::read(const Site &site, uint64_t bits, unsigned extent,
                   bool transposed, Memory &memory,
                   const Viewpoint &viewpoint) {
  Descriptor descriptor(bits);
  if (descriptor.baseOffset)
    return complain("in {0}, a descriptor with a base offset is not supported",
                    site.getName());
  // A descriptor may move along the first line of a swizzle's period.
  if (Swizzle swizzle = descriptor.swizzle;
      swizzle.bytes && descriptor.start % swizzle.getPeriod() >= swizzle.bytes)
    return complain(
        "misaligned tile: in {0}, a descriptor starts at byte {1} of "
        "shared memory, but its tile needs an alignment of {2}",
        site.getName(), descriptor.start, swizzle.getPeriod());

  std::array<uint32_t, chunkBytes / 4> words;
  unsigned perChunk = words.size() * getElementsPerWord(site);
  unsigned lines = transposed ? getDepth(site) : extent;
  unsigned chunks = (transposed ? extent : getDepth(site)) / perChunk;
  for (unsigned line = 0; line < lines; ++line) {
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      Expected<Place> place = memory.admit(
          {site, viewpoint, Effect::Read, Space::Shared,
           descriptor.locate(line, chunk, transposed), chunkBytes});
      if (!place)
        return place.takeError();
      std::memcpy(words.data(), place->data, chunkBytes);
      float elements[chunkBytes / 2];
      unpackElements(words, site.type, elements);
      for (unsigned i = 0, along = chunk * perChunk; i < perChunk; ++i, ++along)
        (transposed ? values[line][along] : values[along][line]) = elements[i];
    }
  }
  return Error::success();
}

/// The first of the two rows of A and D that a thread holds. The other is 8 on.
static unsigned getRow(unsigned thread) {
  return thread / warpSize * 16 + thread % warpSize / 4;
}

void Factor::gather(const Site &site, ArrayRef<const WgmmaOperands *> threads) {
  unsigned packed = getElementsPerWord(site);
  for (auto [thread, operands] : enumerate(threads)) {
    float elements[8];
    unpackElements(operands->a, site.type, elements);
    for (unsigned word = 0; word < 4; ++word)
      for (unsigned i = 0; i < packed; ++i)
        values[(word / 2 * 4 + thread % 4) * packed + i]
              [getRow(thread) + word % 2 * 8] = elements[word * packed + i];
  }
}

/// Adds one row of the product to the accumulators of the four threads that
/// hold it. `half` tells which of their two rows it is.
static void accumulateRow(const Site &site, const Factor &a, const Factor &b,
                          ArrayRef<const WgmmaOperands *> holders, unsigned row,
                          unsigned half) {
  using Octet =
      float __attribute__((vector_size(8 * sizeof(float)), aligned(4)));
  constexpr size_t pairBytes = 2 * sizeof(float);
  float sign = site.a.negated == site.b.negated ? 1 : -1;
  for (unsigned column = 0; column < site.columns; column += 8) {
    unsigned index = column / 2 + 2 * half;
    float sums[8] = {};
    for (auto [member, holder] : enumerate(holders))
      if (holder->accumulates)
        std::memcpy(&sums[2 * member], &holder->d[index], pairBytes);
    Octet total = *reinterpret_cast<Octet *>(sums);
    for (unsigned k = 0, depth = getDepth(site); k < depth; ++k)
      total += sign * a.values[k][row] *
               *reinterpret_cast<const Octet *>(&b.values[k][column]);
    *reinterpret_cast<Octet *>(sums) = total;
    for (auto [member, holder] : enumerate(holders))
      std::memcpy(&holder->d[index], &sums[2 * member], pairBytes);
  }
}

Error sim::multiplyTiles(const Site &site,
                         ArrayRef<const WgmmaOperands *> threads,
                         Memory &memory, const Viewpoint &viewpoint) {
  const WgmmaOperands &first = *threads.front();
  for (auto [thread, operands] : enumerate(threads))
    if (operands->aDescriptor != first.aDescriptor ||
        operands->bDescriptor != first.bDescriptor)
      return complain("divergent warpgroup: in {0}, threads {1} and {2} give "
                      "different descriptors",
                      site.getName(), viewpoint.threads.first,
                      viewpoint.threads.first + thread);

  Factor a, b;
  if (site.a.inRegisters)
    a.gather(site, threads);
  else if (Error error = a.read(site, first.aDescriptor, rows,
                                site.a.transposed, memory, viewpoint))
    return error;
  if (Error error = b.read(site, first.bDescriptor, site.columns,
                           site.b.transposed, memory, viewpoint))
    return error;

  for (unsigned thread = 0; thread < warpgroupSize; thread += 4)
    for (unsigned half = 0; half < 2; ++half)
      accumulateRow(site, a, b, threads.slice(thread, 4),
                    getRow(thread) + 8 * half, half);
  return Error::success();
}
