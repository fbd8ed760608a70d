refold_library(RefoldPassesFusionCse
  Cse.cpp
  Dce.cpp
  Fusion.cpp
  LINKS RefoldSchedule)
