refold_library(RefoldSupport
  CacheFolder.cpp
  Files.cpp
  Llvm.cpp
  LoadedObject.cpp
  LINKS RefoldRuntime)
