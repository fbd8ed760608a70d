//===- Payoff.cpp - Whether chunks or a scan beat the loop ----------------===//

#include "Plan.h"

using namespace refold;
using namespace refold::recurrence;

int64_t recurrence::chooseChunk(Family &family, const MachineModel &machine) {
  return 0;
}

int64_t recurrence::chooseScanChunk(Family &family,
                                    const MachineModel &machine) {
  return 0;
}
