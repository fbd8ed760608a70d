find_package(Threads REQUIRED)
find_library(REFOLD_COMPILER_RT REQUIRED
  NAMES clang_rt.builtins-${CMAKE_SYSTEM_PROCESSOR} clang_rt.builtins
  HINTS ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib
  PATH_SUFFIXES linux ${LLVM_HOST_TRIPLE})

# Not a refold_library, since it must not depend on LLVM.
add_library(RefoldRuntime STATIC
  Builtins.cpp Cuda.cpp CudaDriver.cpp Memory.cpp Preparer.cpp Quota.cpp Threads.cpp
  Library/Call.cpp Library/CpuLibrary.cpp Library/CudaLibrary.cpp)
target_link_libraries(RefoldRuntime PRIVATE
  Threads::Threads ${CMAKE_DL_LIBS} ${REFOLD_COMPILER_RT})
# An emitted library keeps only the sections that it uses.
target_compile_options(RefoldRuntime PRIVATE -fno-exceptions -ffunction-sections)
refold_install_library(RefoldRuntime)
