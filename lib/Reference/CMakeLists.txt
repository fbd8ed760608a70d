refold_library(RefoldReference
  Adapter.cpp
  ByteFloats.cpp
  Checks.cpp
  Compile.cpp
  Evaluator.cpp
  Generalize.cpp
  Lower.cpp
  OrderLoops.cpp
  Retype.cpp
  Scalars.cpp
  LINKS RefoldSupport)
