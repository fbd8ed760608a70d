//===- GroupProduct.cpp - A contraction that warps start together ---------===//

#include "GroupProduct.h"
#include "Kernel.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

ThreadBits refold::simt::groupWarps(int64_t row) {
  return {{row, matrixShape[ThreadMap::Row]},
          {row, 2 * matrixShape[ThreadMap::Row]}};
}

/// Whether `factor` reads shared memory, with its two axes as the last indices.
static bool readsMatrix(Expr factor) {
  return factor->isRead() && !factor->attribute &&
         spaceOf(factor->source) == Space::Shared &&
         llvm::popcount(factor->axes) == 2 && factor->indices.size() >= 2 &&
         llvm::all_of(ArrayRef(factor->indices).take_back(2),
                      llvm::IsaPred<AffineDimExpr>);
}

std::optional<GroupProduct> GroupProduct::match(const Stage &stage,
                                                const Model &machine) {
  ThreadMap map(stage.schedule);
  if (map.matrix.size() != stage.axes.size() || map.matrix.empty() ||
      map.bits.size() < groupBits)
    return std::nullopt;
  int64_t row = map.matrix[ThreadMap::Row],
          column = map.matrix[ThreadMap::Column];
  Contraction contraction = contractionOf(stage, map);
  const MatrixInstruction *instruction =
      machine.findGroupInstruction(contraction);
  if (!instruction ||
      !llvm::equal(ArrayRef(map.bits).slice(laneBits, groupBits - laneBits),
                   groupWarps(row)))
    return std::nullopt;

  Expr left = contraction.left->operands[0],
       right = contraction.right->operands[0];
  int64_t columns = std::min(map.steps[column], instruction->columns);
  // A task of one group starts with half a core's registers, and ptxas wants
  // the sums of each instruction to fit in what a thread starts with.
  if (map.bits.size() == groupBits)
    columns = std::min(columns, instruction->columns / 2);
  for (ThreadBit bit : llvm::drop_begin(map.bits, groupBits))
    if (bit.axis == column)
      columns = std::min(columns, bit.stride);
  if (!readsMatrix(right))
    return std::nullopt;
  // Where the columns lie side by side, a group must take whole panels.
  int64_t least = instruction->terms;
  if (asAxis(right->indices.back()) == column) {
    int64_t all = llvm::bit_ceil<uint64_t>(estimate(stage.axes[column].extent));
    least = std::max(least, std::min(std::max(all, map.steps[column]),
                                     panelBytes / bytesOf(right->type)));
  }
  if (columns < least)
    return std::nullopt;
  int64_t term = map.matrix[ThreadMap::Term];
  std::optional<int64_t> terms = getConstantIntValue(stage.axes[term].extent);
  bool whole =
      terms && *terms % (*terms > map.steps[term] ? map.steps[term]
                                                  : instruction->terms) ==
                   0;
  return GroupProduct{instruction,       left,    right,
                      readsMatrix(left), columns, whole};
}
