refold_library(RefoldVectors
  LowerVectorsPass.cpp
  LINKS RefoldAnalysis RefoldSupport)
