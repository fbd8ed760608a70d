list(TRANSFORM REFOLD_CATEGORIES PREPEND RefoldPasses OUTPUT_VARIABLE catalogue)

refold_library(RefoldPipelines
  AttachTarget.cpp
  CompilePass.cpp
  DescribePass.cpp
  Plugins.cpp
  Registration.cpp
  Script.cpp
  Stock.cpp
  LINKS RefoldCompileDialect RefoldFromLinalg RefoldTargetCPU RefoldTargetGPU
        RefoldTier RefoldToLinalg ${catalogue} ${CMAKE_DL_LIBS})

# The stock pipelines are compiled in, as a raw string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Stock.mlir)
file(READ Stock.mlir stock)
file(CONFIGURE OUTPUT Stock.inc CONTENT "R\"mlir(@stock@)mlir\"" @ONLY)
set_source_files_properties(Stock.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
