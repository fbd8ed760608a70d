//===- MachineModel.h - What a target tells the compiler --------*- C++ -*-===//
//
// The tier and the schedule never ask which kind of target they have. They ask
// this interface, which each target implements. It is the chip's row of
// numbers, and the few decisions that take more than numbers.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_MACHINE_MACHINEMODEL_H
#define REFOLD_MACHINE_MACHINEMODEL_H

#include "refold/Machine/Chip.h"
#include "refold/Machine/Workload.h"

namespace refold {

/// A way to cut a group into tasks.
struct Tiling {
  /// One size for each extent of the group.
  SmallVector<int64_t> sizes;
  double tasks = 1;
  /// The estimated time of all the tasks together.
  double cycles = 0;
};

/// How a scan becomes a loop over blocks of its steps.
struct ScanBlocks {
  /// The steps in a block, and in a block of the loop that only adds them up.
  int64_t steps, summarySteps;
  /// Whether a block is scanned in a few rounds of growing reach. Otherwise
  /// each lane reduces the terms up to its own.
  bool inRounds;
};

class MachineModel : public Chip {
public:
  using Factory = std::unique_ptr<MachineModel> (*)(TargetAttr);

  /// The targets lie above this folder, so registration names their models.
  static void setFactory(Factory factory);
  static std::unique_ptr<MachineModel> of(TargetAttr target);
  /// The model of the target of the module around `op`.
  static std::unique_ptr<MachineModel> of(Operation *op) {
    return of(TargetAttr::lookUp(op));
  }
  virtual ~MachineModel() = default;

  /// The elements of f32 in a vector.
  int64_t getLanes() const { return vectorBits / 32; }
  /// The cycles for one line of a tensor with `bytes` in all, on its first use.
  double fetchCycles(double bytes) const;
  /// The cycles for one pass over a buffer of a task's own.
  double passCycles(double bytes) const;
  /// The instruction that can multiply the factors of `contraction`, or null.
  const MatrixInstruction *
  findInstruction(const Contraction &contraction) const;

  /// Estimates the cycles of a tiling on a number of cores.
  using Timer = std::function<double(const Tiling &, double cores)>;
  virtual Timer createTimer(const Workload &load) const = 0;

  /// How many indices of the reduction `axis` make a block, or 0 for no blocks.
  virtual int64_t chooseBlock(const Stage &stage, unsigned axis) const = 0;
  /// `lanes` are those of the scan's type. If its rows lie side by side in
  /// memory, they can fill the lanes.
  virtual ScanBlocks chooseScanBlocks(int64_t lanes, bool sideBySide) const = 0;
  /// The schedule would split a loop into `parts`, each cut as `tiling` says.
  /// Returns the number that the target wants, which is 0 for no split.
  virtual double settleParts(double parts, const Tiling & /*tiling*/,
                             double /*unsplitCycles*/,
                             double /*stateElements*/) const {
    return parts;
  }
  /// The warps that should share a task of `stages`, or 0 if one thread runs
  /// it.
  virtual int64_t chooseWarps(ArrayRef<Stage> /*stages*/) const { return 0; }
  /// Reports what a user has asked of `group` that the target cannot do.
  virtual LogicalResult verify(GroupOp /*group*/) const { return success(); }

  /// Rewrites that suit only this target. The first may round a map in another
  /// way that its licence allows, and the second reshapes contractions.
  virtual void adaptRounding(RewriterBase & /*rewriter*/,
                             StageOp /*map*/) const {}
  virtual LogicalResult adaptShapes(Operation * /*function*/) const {
    return success();
  }

protected:
  /// Takes the row of `chips` that `target` names, or else the last, and gives
  /// it the limits that `target` states.
  MachineModel(ArrayRef<Chip> chips, TargetAttr target);

  /// A block of this many terms streams its operands from L2. So does a sum of
  /// twice as many, for less than it would cost to store partial sums.
  static constexpr int64_t shortSum = 512;

  /// The indices of `axis` in a block of about `terms`, or 0 if the whole
  /// reduction is hardly longer than that.
  static int64_t stepForTerms(const Stage &stage, unsigned axis, int64_t terms);
};

} // namespace refold

#endif // REFOLD_MACHINE_MACHINEMODEL_H
