refold_library(RefoldFromLinalg
  Concatenation.cpp
  ConstantToStage.cpp
  Extents.cpp
  ImportPass.cpp
  InlineMoves.cpp
  JoinAxes.cpp
  LinalgToStage.cpp
  PeeledTerms.cpp
  Powers.cpp
  Predicates.cpp
  ScalarOps.cpp
  ShapeArithmetic.cpp
  SplitAxes.cpp
  TensorToStage.cpp
  UnifyExtents.cpp
  LINKS RefoldFromLoops)
