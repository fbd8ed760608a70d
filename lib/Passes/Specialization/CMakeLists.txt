refold_library(RefoldPassesSpecialization
  Autotune.cpp
  LINKS RefoldSchedule)
