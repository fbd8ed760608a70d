refold_library(RefoldSteps
  Absorb.cpp
  CountedLoops.cpp
  Distribute.cpp
  Scalars.cpp
  Series.cpp
  LINKS RefoldConversionCommon)
