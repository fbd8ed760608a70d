refold_library(RefoldSupport
  CacheFile.cpp
  Files.cpp
  Lanes.cpp
  Llvm.cpp
  LoadedObject.cpp
  Remark.cpp
  SmallFloats.cpp
  StableHlo.cpp
  Vectors.cpp
  LINKS RefoldRuntime ${CMAKE_DL_LIBS})
