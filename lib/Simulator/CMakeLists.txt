find_package(Boost CONFIG REQUIRED COMPONENTS context)

refold_library(RefoldSimulator
  AsyncHooks.cpp
  Barriers.cpp
  Block.cpp
  Collectives.cpp
  Counter.cpp
  Device.cpp
  Fibers.cpp
  HookBuilder.cpp
  Hooks.cpp
  InlineAsm.cpp
  Instrument.cpp
  Mbarrier.cpp
  Memory.cpp
  Ordering.cpp
  Outline.cpp
  Program.cpp
  RaiseAsm.cpp
  Retarget.cpp
  Scalars.cpp
  Shadow.cpp
  Site.cpp
  Stalls.cpp
  Statistics.cpp
  TensorCopy.cpp
  TensorMap.cpp
  TraceRegisters.cpp
  Warpgroups.cpp
  Wgmma.cpp
  WgmmaCall.cpp
  WgmmaQueue.cpp
  LINKS RefoldSupport)
target_link_libraries(RefoldSimulator PRIVATE Boost::context)
