refold_library(RefoldTargetCommon
  Accesses.cpp
  Bufferize.cpp
  ExtentTable.cpp
  ForwardDestination.cpp
  Interface.cpp
  Legalize.cpp
  Loops.cpp
  LowerVectorsPass.cpp
  MathFunctions.cpp
  MemoryPlan.cpp
  Overwrites.cpp
  PlainTiles.cpp
  RaiseAffine.cpp
  SharedCode.cpp
  SkipBlocks.cpp
  Structs.cpp
  LINKS RefoldMachine RefoldSupport)
