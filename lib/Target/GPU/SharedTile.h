//===- SharedTile.h - A swizzled tile in shared memory ----------*- C++ -*-===//
//
// Shared memory serves one row of 32 banks at a time. Lanes that walk down a
// column of a tile would all wait for the same banks. So each bit of the row's
// number flips some bits that pick a vector within the row. That is linear over
// XOR, so a thread's part of an address and a register's are swizzled apart.
// Cutting a tile into panels moves bits of an address, which is linear too.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_SHAREDTILE_H
#define REFOLD_LIB_TARGET_GPU_SHAREDTILE_H

#include "KernelUses.h"

namespace refold::simt {

class SharedTile {
public:
  /// Panels have a fixed swizzle. For any other tile, this searches for the
  /// one under which `uses` have the fewest conflicts.
  SharedTile(Point shape, Type element, ArrayRef<KernelUses::Use> uses,
             bool hasPanels);

  /// How a warp reaches its elements.
  struct Access {
    /// The threads that give the addresses.
    ThreadBits bits;
    /// The axis along which a thread takes `run` neighbours at once.
    int64_t axis = -1, run = 1;
    /// With `ldmatrix`: what tells its matrices of 8 x 8 apart.
    SmallVector<ThreadBit, 2> matrices;
    bool byMatrices = false, transposes = false;
  };
  Access plan(Expr access, const ThreadMap &map, bool writes) const;

  /// Offsets count elements. These two are not swizzled.
  int64_t pitchOfDim(unsigned dim) const { return pitches[dim]; }
  int64_t pitchOf(Expr access, unsigned axis) const;
  int64_t swizzle(int64_t offset) const;
  /// The swizzled offset for each bit of a thread's number.
  Point offsetsOf(Expr access, const ThreadBits &bits) const;

  /// The columns in a panel, or 0 if there are none, and the elements in one.
  int64_t getPanelWidth() const { return panelWidth; }
  int64_t getPanelSize() const { return panelSize; }

private:
  void cutIntoPanels(int64_t rows, int64_t columns);
  void avoidConflicts(ArrayRef<KernelUses::Use> uses);
  int64_t countPasses(const KernelUses::Use &use) const;

  int64_t bytes, panelWidth = 0, panelSize = 0;
  Point pitches;
  /// What each bit of an offset flips.
  Point flips;
};

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_SHAREDTILE_H
