//===- Mbarrier.cpp - A barrier in shared memory --------------------------===//

#include "Mbarrier.h"

using namespace llvm;
using namespace refold::sim;

Expected<bool> Mbarrier::apply(Update update) {
  // Copies deliver at once here. On a GPU, this update could reach their phase.
  if (mayBeInFlight)
    return complain("no thread has waited for the copies of its phase {0}",
                    phase - 1);
  if (update.arrivals > pending)
    return complain("it gets {0} more arrivals, but {1}", update.arrivals,
                    describe());
  pending -= update.arrivals;
  expectedBytes += update.expectedBytes;
  deliveredBytes += update.deliveredBytes;
  if (expectedBytes > deliveredBytes + maxCount)
    return complain("it expects {0} bytes, and the most is {1}", expectedBytes,
                    maxCount);
  if (pending || deliveredBytes < expectedBytes)
    return false;
  if (deliveredBytes > expectedBytes)
    return complain("{0}", describe());

  ++phase;
  pending = count;
  mayBeInFlight = deliveredBytes;
  expectedBytes = deliveredBytes = 0;
  completed = signal.publish();
  return true;
}

const SharedClock *Mbarrier::test(uint32_t parity) {
  if (parity % 2 == phase % 2)
    return nullptr;
  mayBeInFlight = false;
  return &completed;
}

std::string Mbarrier::describe() const {
  return formatv("its phase {0} has had {1} of {2} arrivals, and copies of {3} "
                 "bytes where {4} are expected",
                 phase, count - pending, count, deliveredBytes, expectedBytes);
}
