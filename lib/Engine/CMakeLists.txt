refold_library(RefoldEngine
  BufferEntry.cpp
  CacheFile.cpp
  Call.cpp
  CodeCache.cpp
  Compilation.cpp
  CpuCall.cpp
  Crashes.cpp
  CudaCall.cpp
  Emit.cpp
  Executable.cpp
  FrontEnds.cpp
  GpuCall.cpp
  Jobs.cpp
  Kernel.cpp
  Object.cpp
  Optimizer.cpp
  Options.cpp
  Program.cpp
  Reference.cpp
  SimulatedCall.cpp
  Tensor.cpp
  Timer.cpp
  Trial.cpp
  Tuning.cpp
  Worker.cpp
  WorkerPool.cpp
  LINKS RefoldPipelines RefoldReference RefoldRuntime RefoldSimulator)

set_source_files_properties(Timer.cpp PROPERTIES
  COMPILE_DEFINITIONS REFOLD_VERSION="${PROJECT_VERSION}")
