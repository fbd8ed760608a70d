//===- Statistics.cpp - What a simulated launch did -----------------------===//

#include "refold/Simulator/Statistics.h"

using namespace llvm;
using namespace refold;

json::Value sim::toJSON(const Traffic &traffic) {
  json::Object accesses;
  for (auto [log, count] : enumerate(traffic.accesses))
    accesses[std::to_string(1 << log)] = count;
  return json::Object{{"bytes", traffic.bytes},
                      {"requested_bytes", traffic.requestedBytes},
                      {"accesses", std::move(accesses)}};
}

json::Value sim::toJSON(const Statistics &statistics) {
  return json::Object{
      {"kernel", statistics.kernel},
      {"blocks", statistics.blocks},
      {"threads", statistics.threads},
      {"shared_bytes", statistics.sharedBytes},
      {"global_reads", statistics.globalReads},
      {"global_writes", statistics.globalWrites},
      {"shared_accesses", statistics.sharedAccesses},
      {"bank_conflicts", statistics.bankConflicts},
      {"main_loop_bank_conflicts", statistics.mainLoopBankConflicts},
      {"mma", statistics.mma},
      {"wgmma", statistics.wgmma},
      {"ldmatrix", statistics.ldmatrix},
      {"stmatrix", statistics.stmatrix},
      {"async_copies", statistics.asyncCopies},
      {"tensor_loads", statistics.tensorLoads},
      {"tensor_stores", statistics.tensorStores},
      {"shuffles", statistics.shuffles},
      {"barriers", statistics.barriers}};
}
