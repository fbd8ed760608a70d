refold_library(RefoldPassesAlgebraic
  AtomicMinimize.cpp
  Canonicalize.cpp
  ConstFold.cpp
  Evaluate.cpp
  EvaluateStage.cpp
  NormalizeAtomics.cpp
  StrengthReduce.cpp
  LINKS RefoldAnalysis)
