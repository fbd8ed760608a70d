//===- Collectives.cpp - How a warp's lanes exchange values ---------------===//

#include "Collectives.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

std::optional<unsigned> sim::getShuffleSource(Site::ShuffleMode mode,
                                              unsigned lane,
                                              const Registers &registers) {
  int self = lane;
  int operand = registers.shuffle.lane % warpSize;
  int clamp = registers.shuffle.clamp % warpSize;
  int segmentMask = (registers.shuffle.clamp >> 8) % warpSize;
  int segment = self & segmentMask;
  int limit = segment | (clamp & ~segmentMask);

  int source = mode == Site::Up          ? self - operand
               : mode == Site::Down      ? self + operand
               : mode == Site::Butterfly ? self ^ operand
                                         : segment | (operand & ~segmentMask);
  if (mode == Site::Up ? source < limit : source > limit)
    return std::nullopt;
  return source;
}

/// The address of one of the two elements that a lane holds.
static char *getElement(const MatrixRows &rows, unsigned lane, unsigned half,
                        bool transposed) {
  unsigned row = lane / 4, column = lane % 4 * 2 + half;
  return transposed ? rows[column] + 2 * row : rows[row] + 2 * column;
}

void sim::dealMatrix(WarpRegisters &warp, unsigned matrix,
                     const MatrixRows &rows, bool transposed) {
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    auto read = [&](unsigned half) -> uint32_t {
      return support::endian::read16le(
          getElement(rows, lane, half, transposed));
    };
    warp[lane].results[matrix] = read(0) | read(1) << 16;
  }
}

void sim::collectMatrix(const WarpRegisters &warp, unsigned matrix,
                        const MatrixRows &rows, bool transposed) {
  for (unsigned lane = 0; lane < warpSize; ++lane)
    for (unsigned half = 0; half < 2; ++half)
      support::endian::write16le(getElement(rows, lane, half, transposed),
                                 warp[lane].results[matrix] >> 16 * half);
}

std::pair<unsigned, unsigned> sim::getRowHolders(unsigned row,
                                                 bool transposed) {
  if (transposed)
    return {row / 2, row / 2 + 4};
  return {row * 4, row * 4 + 1};
}

/// The value of each f16, by its bits.
static const std::vector<float> &getHalves() {
  static const std::vector<float> halves = [] {
    std::vector<float> values;
    for (unsigned bits = 0; bits <= UINT16_MAX; ++bits)
      values.push_back(
          APFloat(APFloat::IEEEhalf(), APInt(16, bits)).convertToFloat());
    return values;
  }();
  return halves;
}

/// Each register of A or B holds `Packed` neighbours along K, which `unpack`
/// turns into floats.
template <unsigned Packed, typename Unpack>
static void multiply(WarpRegisters &warp, Unpack unpack) {
  constexpr unsigned depth = 8 * Packed;
  using Row = float __attribute__((vector_size(8 * sizeof(float))));
  float a[16][depth];
  alignas(Row) float b[depth][8], c[16][8];

  for (unsigned lane = 0; lane < warpSize; ++lane) {
    const auto &given = warp[lane].mma;
    unsigned group = lane / 4, member = lane % 4;
#pragma GCC unroll 2
    for (unsigned half = 0; half < 2; ++half) {
#pragma GCC unroll 2
      for (unsigned i = 0; i < Packed; ++i) {
        unsigned k = half * depth / 2 + member * Packed + i;
        a[group][k] = unpack(given.a[2 * half], i);
        a[group + 8][k] = unpack(given.a[2 * half + 1], i);
        b[k][group] = unpack(given.b[half], i);
      }
      std::memcpy(&c[group + 8 * half][2 * member], &given.c[2 * half],
                  2 * sizeof(float));
    }
  }

  for (unsigned k = 0; k < depth; ++k)
#pragma GCC unroll 16
    for (unsigned m = 0; m < 16; ++m)
      *reinterpret_cast<Row *>(c[m]) +=
          a[m][k] * *reinterpret_cast<const Row *>(b[k]);

  for (unsigned lane = 0; lane < warpSize; ++lane)
    for (unsigned half = 0; half < 2; ++half)
      std::memcpy(&warp[lane].results[2 * half],
                  &c[lane / 4 + 8 * half][lane % 4 * 2], 2 * sizeof(float));
}

/// Calls `use` with the number of elements in a register, as a type, and with a
/// function that gives one's value.
template <typename Use>
static void withUnpacking(Site::MmaType type, Use use) {
  std::integral_constant<unsigned, 1> one;
  std::integral_constant<unsigned, 2> two;
  switch (type) {
  case Site::F16:
    return use(two, [halves = getHalves().data()](uint32_t bits, unsigned i) {
      return halves[uint16_t(bits >> 16 * i)];
    });
  case Site::BF16:
    return use(two, [](uint32_t bits, unsigned i) {
      return bit_cast<float>(bits >> 16 * i << 16);
    });
  case Site::TF32:
    // Tensor cores ignore the 13 bits that TF32 lacks.
    return use(one, [](uint32_t bits, unsigned) {
      return bit_cast<float>(bits >> 13 << 13);
    });
  }
}

void sim::unpackElements(ArrayRef<uint32_t> words, Site::MmaType type,
                         float *out) {
  withUnpacking(type, [&](unsigned packed, auto unpack) {
    for (uint32_t word : words)
      for (unsigned i = 0; i < packed; ++i)
        *out++ = unpack(word, i);
  });
}

void sim::multiplyMatrices(WarpRegisters &warp, Site::MmaType type) {
  withUnpacking(
      type, [&](auto packed, auto unpack) { multiply<packed>(warp, unpack); });
}
