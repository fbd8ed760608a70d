# Every generated header is a dependency of this target.
add_custom_target(RefoldHeaders)

# refold_tablegen(<file.td> <output> <flags> [<output> <flags>]...)
function(refold_tablegen definitions)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    cmake_path(GET output PARENT_PATH folder)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    mlir_tablegen(${output} ${flags})
  endwhile()
  string(MAKE_C_IDENTIFIER Refold_${definitions} target)
  add_public_tablegen_target(${target})
  add_dependencies(RefoldHeaders ${target})
endfunction()

# Users of find_package know RefoldEngine as Refold::Engine.
function(refold_install_library name)
  string(REGEX REPLACE "^Refold" "" short ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${short})
  target_compile_features(${name} INTERFACE cxx_std_20)
  target_include_directories(${name} SYSTEM INTERFACE
    "$<INSTALL_INTERFACE:${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}>")
  install(TARGETS ${name} EXPORT Refold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  set_property(GLOBAL APPEND PROPERTY REFOLD_LIBRARIES ${name})
endfunction()

# refold_library(<name> <source>... [LINKS <library>...])
#
# Only the shared MLIR and LLVM are linked. A component library would bring a
# second copy of their globals into a process that loads the plugin.
function(refold_library name)
  cmake_parse_arguments(ARG "" "" LINKS ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  add_dependencies(${name} RefoldHeaders)
  target_link_libraries(${name} PUBLIC ${ARG_LINKS} MLIR LLVM)
  target_compile_options(${name} PRIVATE -fno-exceptions)
  refold_install_library(${name})

  # The first library precompiles MLIR's headers for all of them.
  get_property(precompiled GLOBAL PROPERTY REFOLD_PRECOMPILED)
  if(precompiled)
    target_precompile_headers(${name} REUSE_FROM ${precompiled})
  else()
    target_precompile_headers(${name} PRIVATE
      <mlir/Dialect/Affine/IR/AffineOps.h>
      <mlir/Dialect/Arith/IR/Arith.h>
      <mlir/Dialect/Bufferization/IR/Bufferization.h>
      <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
      <mlir/Dialect/Func/IR/FuncOps.h>
      <mlir/Dialect/GPU/IR/GPUDialect.h>
      <mlir/Dialect/LLVMIR/NVVMDialect.h>
      <mlir/Dialect/Linalg/IR/Linalg.h>
      <mlir/Dialect/Math/IR/Math.h>
      <mlir/Dialect/MemRef/IR/MemRef.h>
      <mlir/Dialect/SCF/IR/SCF.h>
      <mlir/Dialect/Tensor/IR/Tensor.h>
      <mlir/Dialect/Vector/IR/VectorOps.h>
      <mlir/Pass/PassManager.h>)
    set_property(GLOBAL PROPERTY REFOLD_PRECOMPILED ${name})
  endif()
endfunction()
