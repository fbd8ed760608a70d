refold_library(RefoldMachine
  MachineModel.cpp
  Workload.cpp
  LINKS RefoldAnalysis)
