//===- Collectives.h - How a warp's lanes exchange values -------*- C++ -*-===//
//
// The layouts are those of the PTX ISA's sections on `shfl.sync`, `ldmatrix`
// and the matrix fragments of `mma`.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SIMULATOR_COLLECTIVES_H
#define REFOLD_LIB_SIMULATOR_COLLECTIVES_H

#include "Site.h"

#include <array>

namespace refold::sim {

/// What one thread gives to a `wgmma`.
struct WgmmaOperands {
  /// The thread's N / 2 accumulators, which are updated in place.
  float *d;
  std::array<uint32_t, 4> a;
  uint64_t aDescriptor;
  uint64_t bDescriptor;
  bool accumulates;
};

/// What one lane gives to a collective instruction, and gets back.
struct Registers {
  /// For those instructions that take a mask.
  Lanes members;
  struct {
    uint32_t value;
    uint32_t lane;
    uint32_t clamp;
  } shuffle;
  struct {
    std::array<uint32_t, 4> a;
    std::array<uint32_t, 2> b;
    std::array<float, 4> c;
  } mma;
  struct {
    uint32_t name;
    uint32_t threads;
  } barrier;
  uint64_t rowAddress;
  const WgmmaOperands *wgmma;
  /// The groups of `wgmma.wait_group`, or the registers of `setmaxnreg`.
  uint32_t count;

  /// `stmatrix` takes its values from here.
  std::array<uint32_t, 4> results;
};

using WarpRegisters = std::array<Registers, warpSize>;

/// The lane whose value `lane` gets, or nothing if that is out of range.
std::optional<unsigned> getShuffleSource(Site::ShuffleMode mode, unsigned lane,
                                         const Registers &registers);

/// The rows of an 8 x 8 matrix of 16-bit elements.
using MatrixRows = std::array<char *, 8>;

/// Deals a matrix out to the lanes' result number `matrix`.
void dealMatrix(WarpRegisters &warp, unsigned matrix, const MatrixRows &rows,
                bool transposed);
/// The reverse.
void collectMatrix(const WarpRegisters &warp, unsigned matrix,
                   const MatrixRows &rows, bool transposed);

/// Two of the lanes that hold parts of a row of such a matrix.
std::pair<unsigned, unsigned> getRowHolders(unsigned row, bool transposed);

/// Writes the values of the elements that are packed in `words` to `out`.
void unpackElements(llvm::ArrayRef<uint32_t> words, Site::MmaType type,
                    float *out);

/// D = A * B + C, with the shape m16n8k16, or m16n8k8 for TF32.
void multiplyMatrices(WarpRegisters &warp, Site::MmaType type);

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_COLLECTIVES_H
