refold_library(RefoldSupport
  CacheFolder.cpp
  Files.cpp
  Lanes.cpp
  Llvm.cpp
  LoadedObject.cpp
  Vectors.cpp
  LINKS RefoldRuntime)
