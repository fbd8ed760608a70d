refold_library(RefoldPassesCleanup
  BranchCoalesce.cpp
  BufferDeclSort.cpp
  CommonCode.cpp
  ConstantBranches.cpp
  EmptyBlockCollapse.cpp
  InlineRegions.cpp
  NoopAssignEliminate.cpp
  RegionFusionHint.cpp
  RematerializeCheapLet.cpp
  LINKS RefoldSchedule)
