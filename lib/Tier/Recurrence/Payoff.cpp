//===- Payoff.cpp - Whether chunks or a scan beat the loop ----------------===//
//
// A loop passes over its state a few times in each step. That is hard to beat
// while the state stays in the first cache, and there are rows for all cores.
// Chunks have more to do for each step, but little of it grows with the state.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::recurrence;

static double matrixSizeOf(const Family &family, const Plan &plan) {
  const Domain &domain = family.domain;
  return volumeOf(domain,
                  domain.axesOf(plan.point) & ~batchOf(domain, plan.point));
}

bool recurrence::hasScalarDecay(const Family &family) {
  return llvm::all_of(family.plans, [&](const Plan &plan) {
    AxisSet matrix =
        family.domain.axesOf(plan.point) & ~batchOf(family.domain, plan.point);
    return llvm::none_of(
        plan.decay, [&](const Monomial &term) { return term.axes() & matrix; });
  });
}

bool recurrence::multipliesDenseMatrix(const Family &family) {
  return llvm::any_of(family.plans, [](const Plan &plan) {
    return llvm::any_of(
        plan.loop.sourcesOf(plan.loop.after(plan.state)), [&](Value value) {
          auto op = value.getDefiningOp<StageOp>();
          return op && !isElementwise(op) &&
                 sizeOf(value) >= sizeOf(plan.before()) &&
                 plan.loop.sourcesOf(value).contains(plan.before());
        });
  });
}

/// The contractions with a state that one step takes, by chunks or not.
static double countProducts(const Family &family) {
  double products = 0;
  for (const Plan &plan : family.plans)
    products += plan.writes.size() + 3 * plan.ranks.size();
  for (const Readout &readout : llvm::make_second_range(family.readouts))
    for (const Monomial &term : readout.terms)
      products += 1 + llvm::count_if(term.factors, [&](Expr factor) {
                        return family.expander.isState(factor);
                      }) / 2.0;
  return products;
}

int64_t recurrence::chooseChunk(Family &family, const MachineModel &machine) {
  const PayoffRates &rates = machine.payoffs;
  const Plan &first = family.plans[0];
  double matrix = matrixSizeOf(family, first), side = std::sqrt(matrix);
  // Decays for each feature need a table of all pairs of a chunk's steps.
  bool isScalar = hasScalarDecay(family);
  bool hasMatrixUnit =
      llvm::any_of(machine.instructions, [](const auto &instruction) {
        return instruction.rows > 1;
      });
  int64_t chunk = !isScalar ? 16 : hasMatrixUnit || side > 128 ? 64 : 32;
  if (estimate(first.loop.getLength()) < 2 * chunk || side < 16)
    return 0;
  if (hasMatrixUnit)
    return chunk;

  // Both are cycles for one vector of the state, in one step.
  double products = countProducts(family);
  double edge = isScalar ? rates.chunkEdge : rates.featureChunkEdge;
  double chunks =
      products * rates.productCycles * (1 + edge / side) / machine.cores;
  double loop = products * rates.stepProductCycles;
  // A gradient sums along both sides of the state, so neither can be cut.
  double tasks = sizeOf(first.before()) / matrix;
  if (family.plans.size() == 1)
    tasks *= side / machine.getLanes();
  else
    loop *= 2 * matrix * bytesOf(first.type()) > machine.memory[Chip::L1].bytes
                ? rates.spilledStateSlowdown
                : 1;
  return chunks < loop / std::min<double>(machine.cores, tasks) ? chunk : 0;
}

int64_t recurrence::chooseSlab(Family &family, int64_t chunk,
                               const MachineModel &machine) {
  constexpr double fewestSteps = 512;
  const Plan &plan = family.plans[0];
  double matrix = matrixSizeOf(family, plan), side = std::sqrt(matrix);
  // The largest temporary: an operand, the states, or a table of decays.
  double stepBytes = bytesOf(plan.type()) * sizeOf(plan.before()) / matrix *
                     std::max({side, matrix / chunk,
                               chunk * (hasScalarDecay(family) ? 1 : side)});
  int64_t size =
      llvm::alignTo(llvm::bit_floor<uint64_t>(std::max(
                        fewestSteps, machine.payoffs.slabBytes / stepBytes)),
                    chunk);
  return boundOf(plan.loop.getLength()).value_or(INT64_MAX) > 2 * size ? size
                                                                       : 0;
}

// A scan does each step twice, and so needs several times the loop's lanes.
int64_t recurrence::chooseScanChunk(Family &family,
                                    const MachineModel &machine) {
  constexpr double leastGain = 8;
  constexpr int64_t fewestSteps = 1024;
  const Plan &plan = family.plans[0];
  double lanes =
      machine.cores * std::max<int64_t>(machine.warps, 1) * machine.getLanes();
  int64_t length = estimate(plan.loop.getLength());
  if (leastGain * sizeOf(plan.before()) > lanes || length < fewestSteps)
    return 0;
  return llvm::bit_floor<uint64_t>(std::sqrt(length));
}
