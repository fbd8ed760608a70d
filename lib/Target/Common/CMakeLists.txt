refold_library(RefoldTargetCommon
  ExtentTable.cpp
  Interface.cpp
  Legalize.cpp
  Loops.cpp
  MathFunctions.cpp
  SharedCode.cpp
  Structs.cpp
  LINKS RefoldSchedule RefoldSupport)
