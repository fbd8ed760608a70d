//===- SharedTile.cpp - A swizzled tile in shared memory ------------------===//

#include "SharedTile.h"
#include "GroupProduct.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

constexpr int64_t bankBytes = 4, rowBytes = 128;

SharedTile::SharedTile(Point shape, Type element,
                       ArrayRef<KernelUses::Use> uses, bool hasPanels)
    : bytes(bytesOf(element)), pitches(shape.size()) {
  int64_t size = 1;
  for (auto [pitch, extent] :
       llvm::zip(llvm::reverse(pitches), llvm::reverse(shape)))
    pitch = std::exchange(size, size * extent);
  // A value that picks a tile is added to an address, so it may flip nothing.
  if (shape.size() > (hasPanels ? 2 : 0) &&
      llvm::any_of(uses, [](const KernelUses::Use &use) {
        return !asAxis(use.access->indices[0]);
      }))
    size = pitches[0];
  flips.resize(llvm::Log2_64_Ceil(size), 0);
  if (hasPanels)
    cutIntoPanels(shape[shape.size() - 2], shape.back());
  else
    avoidConflicts(uses);
}

// The number of a row of banks flips the bits that pick a vector, as far as a
// panel has such bits.
void SharedTile::cutIntoPanels(int64_t rows, int64_t columns) {
  panelWidth = std::min(columns, panelBytes / bytes);
  panelSize = rows * panelWidth;
  for (auto [bit, flip] : llvm::enumerate(flips)) {
    int64_t offset = int64_t(1) << bit;
    int64_t moved = offset < panelWidth       ? offset
                    : offset < columns        ? offset * rows
                    : offset < rows * columns ? offset / columns * panelWidth
                                              : offset;
    int64_t vector = moved / (rowBytes / bytes) * (vectorBytes / bytes);
    flip = offset ^ moved ^ (vector % panelWidth);
  }
}

void SharedTile::avoidConflicts(ArrayRef<KernelUses::Use> uses) {
  auto cost = [&] {
    return llvm::sum_of(llvm::map_range(
        uses, [&](const KernelUses::Use &use) { return countPasses(use); }));
  };
  int64_t best = cost(), vector = vectorBytes / bytes, row = rowBytes / bytes;
  for (bool improved = true; std::exchange(improved, false);)
    for (size_t bit = llvm::Log2_64(row); bit < flips.size(); ++bit)
      for (int64_t flip = 0; flip < row; flip += vector) {
        int64_t old = std::exchange(flips[bit], flip), passes = cost();
        improved |= passes < best;
        flips[bit] = passes < best ? flip : old;
        best = std::min(best, passes);
      }
}

int64_t SharedTile::pitchOf(Expr access, unsigned axis) const {
  int64_t step = 0;
  for (auto [index, pitch] : llvm::zip(access->indices, pitches))
    step += coefficientOf(index, axis) * pitch;
  return step;
}

int64_t SharedTile::swizzle(int64_t offset) const {
  int64_t flipped = offset;
  for (auto [bit, flip] : llvm::enumerate(flips))
    flipped ^= offset >> bit & 1 ? flip : 0;
  return flipped;
}

Point SharedTile::offsetsOf(Expr access, const ThreadBits &bits) const {
  return llvm::map_to_vector<6>(bits, [&](ThreadBit bit) {
    return bit ? swizzle(bit.stride * pitchOf(access, bit.axis)) : 0;
  });
}

SharedTile::Access SharedTile::plan(Expr access, const ThreadMap &map,
                                    bool writes) const {
  Access plan{map.bits};
  for (auto [axis, step] : llvm::enumerate(map.steps))
    if (step > 1 && pitchOf(access, axis) == 1) {
      plan.axis = axis;
      plan.run = std::min(map.runOf(axis), vectorBytes / bytes);
    }

  // `ldmatrix` gives each lane a pair, and four lanes a row of a matrix.
  int64_t pairs = map.bits[0].axis, rows = map.bits[2].axis;
  if (writes || bytes != 2 || pairs == rows ||
      !map.holdsFragment(rows, pairs) || !access->uses(pairs) ||
      !access->uses(rows) || (plan.axis != pairs && plan.axis != rows))
    return plan;
  plan.byMatrices = true;
  plan.transposes = plan.axis == rows;
  plan.run = 8;
  // The matrices should come in the order in which `mma` wants its registers.
  ThreadBits choices = {{pairs, 8}, {rows, 8}, {pairs, 16}, {rows, 16}};
  if (!map.matrix.empty() && map.matrix[ThreadMap::Row] == rows)
    std::swap(choices[0], choices[1]);
  for (ThreadBit bit : choices)
    if (map.inRegisters(bit.axis, bit.stride) && plan.matrices.size() < 2)
      plan.matrices.push_back(bit);
  // Eight lanes give the addresses of the rows in memory of each matrix.
  for (unsigned bit : llvm::seq(3))
    plan.bits[bit] = {plan.transposes ? pairs : rows, 1 << bit};
  plan.bits[3] = plan.bits[4] = {};
  llvm::copy(plan.matrices, plan.bits.begin() + 3);
  return plan;
}

/// The dimension of the space that `vectors` span under XOR.
static unsigned rankOf(Point vectors) {
  unsigned rank = 0;
  for (auto [position, pivot] : llvm::enumerate(vectors)) {
    rank += pivot != 0;
    for (int64_t &later : llvm::drop_begin(vectors, position + 1))
      later = std::min(later, later ^ pivot);
  }
  return rank;
}

// As many lanes go together as fill the banks. They take one pass for each
// distinct word in a bank.
int64_t SharedTile::countPasses(const KernelUses::Use &use) const {
  Access access = plan(use.access, use.map, use.writes);
  int64_t width = std::max(bankBytes, access.run * bytes);
  Point words = offsetsOf(use.access, access.bits), banks;
  words.truncate(llvm::Log2_64(rowBytes / width));
  for (int64_t &word : words) {
    word = word * bytes / width;
    banks.push_back(word % (rowBytes / width));
  }
  return 1 << (rankOf(words) - rankOf(banks));
}
