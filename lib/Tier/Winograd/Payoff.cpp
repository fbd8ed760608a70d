//===- Payoff.cpp - What a convolution costs, directly and by tiles -------===//

#include "Convolution.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::winograd;

static double lanesOf(const Convolution &convolution,
                      const MachineModel &machine) {
  return machine.vectorBits /
         (convolution.stage.accumulators[0].term->type.isF64() ? 64.0 : 32.0);
}

/// With few positions, nothing hides the time that a filter takes to arrive.
static double streamCycles(double vectors, const MachineModel &machine) {
  double bytes = vectors * machine.vectorBits / 8;
  return bytes / lineBytes * machine.fetchCycles(bytes);
}

double winograd::directCycles(const Convolution &convolution,
                              const MachineModel &machine) {
  const Stage &stage = convolution.stage;
  double lanes = lanesOf(convolution, machine);
  return volumeOf(stage, stage.allAxes()) / lanes *
             machine.payoffs.productCycles +
         streamCycles(volumeOf(stage, convolution.filter->axes) / lanes,
                      machine);
}

double winograd::winogradCycles(const Convolution &convolution, int64_t tile,
                                const MachineModel &machine) {
  const Stage &stage = convolution.stage;
  double lanes = lanesOf(convolution, machine), points = 1, tiles = 1, edge = 0;
  bool crops = false;
  for (const Window &window : convolution.windows) {
    OpFoldResult extent = stage.axes[window.position].extent;
    edge = std::max<double>(edge, tile + window.taps - 1);
    points *= tile + window.taps - 1;
    tiles *= llvm::divideCeil(estimate(extent), tile);
    crops |= isa<Value>(extent) || estimate(extent) % tile != 0;
  }
  AxisSet others =
      stage.allAxes() & ~convolution.positions() & ~convolution.taps();
  AxisSet data = convolution.data->axes & others,
          filter = convolution.filter->axes & others;
  AxisSet channels = data & stage.reductionAxes(), filters = filter & ~data;
  // Those of one tile, or of the filter.
  auto vectors = [&](AxisSet axes, AxisSet inLanes) {
    return points * volumeOf(stage, axes & ~inLanes) *
           std::ceil(volumeOf(stage, inLanes) / lanes);
  };

  const PayoffRates &rates = machine.payoffs;
  double cycles = rates.winogradStartCycles +
                  tiles * vectors(others, filters) * rates.productCycles;
  cycles += tiles *
            (vectors(data, channels) +
             vectors(others & stage.parallelAxes(), filters)) *
            edge * rates.transformCycles;
  if (crops)
    cycles += volumeOf(stage, stage.parallelAxes()) / lanes * rates.cropCycles;
  if (!convolution.isPrepared)
    cycles += vectors(filter, filters) * rates.filterTransformCycles;
  return cycles + streamCycles(vectors(filter, filters), machine);
}
