//===- TaskTime.cpp - The time of a tiling on a CPU -----------------------===//
//
// One thread runs a task. It pays for its arithmetic, for the cache lines that
// it fetches, and for each stage that it starts. Larger tiles fetch and start
// less, until their own values leave the cache or there are too few of them to
// keep the cores busy.
//
//===----------------------------------------------------------------------===//

#include "Borders.h"
#include "Model.h"
#include "ThinProducts.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Weights.h"

using namespace refold;

/// The axis along which a contraction's operands are charged for copying, if it
/// is the only one in its loop. The lanes are chosen later, for the whole task,
/// and may differ. The rates are fitted to this rule.
static std::optional<unsigned> findCopyAxis(const Work &work) {
  if (!work.contraction || work.sharesLoop)
    return std::nullopt;
  const Stage &stage = *work.stage;
  std::optional<unsigned> last = asAxis(stage.outputs[0].indices.back());
  if (!last)
    return last;
  // Where an operand has to be transposed, a few rows are cheaper.
  constexpr double fewRows = 32;
  Contraction product = work.contraction->rows & axisBit(*last)
                            ? work.contraction->transposed()
                            : *work.contraction;
  // A convolution has its channels there, unless its image has long rows.
  constexpr double longRow = 64;
  if (cpu::paddedShare(stage, *last) > 0 &&
      volumeOf(stage, axisBit(*last)) <= longRow)
    return longestOf(stage, product.rows);
  if (product.right->isRead() && product.right->uses(*last) &&
      !product.right->indices.back().isFunctionOfDim(*last) &&
      volumeOf(stage, product.rows) <=
          std::min(fewRows, volumeOf(stage, product.columns)))
    return longestOf(stage, product.rows);
  return last;
}

namespace {
/// How a task gets at an operand.
enum class Supply {
  InPlace,
  /// An earlier stage of the task has read it.
  Again,
  /// It is the matrix of a product with few rows.
  Streamed,
  /// It is a weight or a constant, which lies in panels already.
  Panels,
  /// The task copies it into panels, and may have to transpose it for that.
  Packed,
  Transposed,
};
} // namespace

static SmallVector<Supply> suppliesOf(const Work &work) {
  std::optional<unsigned> lanes = findCopyAxis(work);
  Value matrix = !work.inLoop && cpu::streamsItsMatrix(*work.stage)
                     ? matchThinProduct(*work.stage)->matrix->source
                     : Value();
  return llvm::map_to_vector(work.accesses, [&](const Work::Access &access) {
    Expr read = access.read;
    if (read && matrix)
      return read->source == matrix ? Supply::Streamed : Supply::InPlace;
    if (!read || !work.contraction ||
        !(read->axes & work.stage->reductionAxes()))
      return Supply::InPlace;
    if (isPackable(read->source))
      return Supply::Panels;
    if (!lanes || access.local)
      return Supply::InPlace;
    if (!read->uses(*lanes)) {
      std::optional<unsigned> last = rowAxisOf(read);
      return last && !work.stage->axes[*last].reduces ? Supply::Transposed
                                                      : Supply::InPlace;
    }
    return read->indices.back().isFunctionOfDim(*lanes) ? Supply::Packed
                                                        : Supply::Transposed;
  });
}

/// Maps and plain reductions wait for memory, so it counts what they find in
/// the cache.
static SmallVector<SmallVector<Supply>> chooseSupplies(const Workload &load) {
  bool multiplies = llvm::any_of(load.works, [](const Work &work) {
    return work.contraction.has_value();
  });
  SmallVector<SmallVector<Supply>> all;
  DenseSet<Value> seen;
  for (const Work &work : load.works)
    for (auto [access, supply] :
         llvm::zip(work.accesses, all.emplace_back(suppliesOf(work))))
      if (!multiplies && access.read && supply == Supply::InPlace &&
          access.read->axes == work.stage->allAxes() &&
          !seen.insert(access.read->source).second)
        supply = Supply::Again;
  return all;
}

static double trafficCycles(const MachineModel &machine,
                            const Work::Access &access, Supply supply,
                            ArrayRef<double> extents) {
  constexpr double transposeLineCycles = 8, pageBytes = 4096;
  Work::Access::Spans spans = access.spansIn(extents);
  double bytes = spans.count * spans.bytes;
  if (access.local)
    return machine.passCycles(bytes);
  // However small it is, a model has too many such matrices for any cache.
  if (supply == Supply::Streamed)
    return bytes / lineBytes * machine.memory[Chip::MainMemory].fetchCycles;
  if (supply == Supply::Again)
    return machine.passCycles(bytes * access.repeats) / access.repeats;
  double lineCycles = machine.fetchCycles(spans.arrayBytes);
  // A loop that takes less than a line at a time stays on the same spans, as
  // long as their next lines do not crowd each other out of L1.
  if (access.repeats > 1 && spans.streams && spans.bytes <= lineBytes &&
      spans.count * std::min(pageBytes,
                             access.dims.back().extent * access.elementBytes) <=
          machine.memory[Chip::L1].usableBytes())
    return bytes / lineBytes * lineCycles;
  // The prefetcher has to find each span anew.
  double cycles =
      spans.count * (machine.rates.latencyCycles +
                     std::ceil(spans.bytes / lineBytes) * lineCycles);
  if (supply >= Supply::Packed)
    cycles += 2 * machine.passCycles(bytes);
  if (supply == Supply::Transposed)
    cycles += bytes / lineBytes * transposeLineCycles;
  return cycles;
}

/// How much longer a padded convolution's products take in a small task. Its
/// filters have to fill two vectors. And its register tiles skip all padding
/// only if they have enough images for their rows.
static double convolutionSlowdown(const MachineModel &machine, const Work &work,
                                  ArrayRef<double> extents) {
  constexpr double manyImages = 8;
  auto isPadded = [](Expr factor) {
    return factor->isRead() && factor->attribute;
  };
  if (!work.contraction)
    return 1;
  Contraction product = isPadded(work.contraction->left)
                            ? *work.contraction
                            : work.contraction->transposed();
  if (!isPadded(product.left))
    return 1;
  double share = 0, images = 1, filters = 1;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    filters *= product.columns & axisBit(axis) ? extent : 1;
    if (!(product.rows & axisBit(axis)))
      continue;
    double own = cpu::paddedShare(*work.stage, axis);
    share = std::max(share, own);
    images = own == 0 ? std::max(images, extent) : images;
  }
  double wanted = std::min<double>(2 * machine.getLanes(),
                                   volumeOf(*work.stage, product.columns));
  return (images < manyImages ? 1 + share : 1) *
         (share > 0 ? std::sqrt(std::max(1.0, wanted / filters)) : 1);
}

static double stageCycles(const MachineModel &machine, const Work &work,
                          ArrayRef<Supply> supplies, ArrayRef<int64_t> sizes) {
  // A panel is read in the order of memory, so all but this share of it can
  // arrive while the arithmetic runs.
  constexpr double exposedShare = 1.0 / 8;
  SmallVector<double> extents = work.extentsIn(sizes);
  double terms = 1, outputs = 1;
  for (auto [axis, extent] : llvm::zip(work.stage->axes, extents)) {
    terms *= extent;
    outputs *= axis.reduces ? 1 : extent;
  }
  terms *= convolutionSlowdown(machine, work, extents);
  double arithmetic = work.repeats *
                      (terms * work.termOps + outputs * work.outputOps) *
                      machine.rates.opCycles / machine.getLanes();
  double total = work.repeats * machine.rates.stageCycles + arithmetic;
  for (auto [axes, ops] : work.decodings) {
    // Each vector is also stored, and transposed.
    constexpr double packingOps = 6;
    double cycles = work.repeats * (ops + packingOps) * machine.rates.opCycles /
                    machine.getLanes();
    for (auto [axis, extent] : llvm::enumerate(extents))
      cycles *= axes & axisBit(axis) ? extent : 1;
    total += cycles;
  }
  // A product that packs its columns prefetches its rows, to nearly that
  // effect.
  bool sweepsRows = llvm::has_single_bit(work.stage->reductionAxes()) &&
                    llvm::is_contained(supplies, Supply::Transposed);
  for (auto [access, supply] : llvm::zip(work.accesses, supplies)) {
    double moving =
        access.repeats * trafficCycles(machine, access, supply, extents);
    if (sweepsRows && supply == Supply::InPlace && !access.local &&
        access.read && (access.read->axes & work.stage->reductionAxes()))
      moving = std::max(moving * 2 * exposedShare, moving - arithmetic);
    total += supply == Supply::Panels
                 ? std::max(moving * exposedShare, moving - arithmetic)
                 : moving;
    // What every block of a loop reads again has to stay in L2.
    Work::Access::Spans spans = access.spansIn(extents);
    if (double bytes = spans.count * spans.bytes;
        bytes > machine.memory[Chip::L2].usableBytes())
      total += (work.repeats - access.repeats) * machine.passCycles(bytes);
  }
  return total;
}

MachineModel::Timer cpu::Model::createTimer(const Workload &load) const {
  double streams = llvm::count_if(load.works, [](const Work &work) {
    return !work.inLoop && streamsItsMatrix(*work.stage);
  });
  // The cores finish this share of a task apart. Tasks that wait for the same
  // memory keep in step.
  double imbalance = streams > 0 ? 0.05 : 0.25;
  return [this, &load, streams, imbalance,
          supplies = chooseSupplies(load)](const Tiling &tiling, double cores) {
    // A stream starts by packing its rows, and by waiting for its first lines.
    constexpr double streamStartCycles = 1200;
    double task = rates.taskCycles + streams * streamStartCycles;
    for (auto [work, own] : llvm::zip(load.works, supplies))
      task +=
          stageCycles(*this, work, own, tiling.sizes) *
          (1 + load.maskedPoints(work, tiling.sizes) / rates.maskedTilePoints);
    if (tiling.tasks == 1)
      return task;
    return rates.launchCycles +
           task * (std::ceil(tiling.tasks / cores) + imbalance);
  };
}
