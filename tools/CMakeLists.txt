add_executable(tensor-opt tensor-opt/tensor-opt.cpp)
target_link_libraries(tensor-opt PRIVATE RefoldEngine)

add_executable(refold-worker refold-worker/refold-worker.cpp)
target_link_libraries(refold-worker PRIVATE RefoldEngine)

add_library(RefoldPlugin MODULE plugin/RefoldPlugin.cpp)
set_target_properties(RefoldPlugin PROPERTIES PREFIX "")
target_compile_definitions(RefoldPlugin PRIVATE REFOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(RefoldPlugin PRIVATE RefoldPipelines)

# A wheel has MLIR in that folder. Unlike a RUNPATH, an RPATH also serves the
# libraries that MLIR loads.
set_target_properties(tensor-opt refold-worker RefoldPlugin PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib)
target_link_options(tensor-opt PRIVATE LINKER:--disable-new-dtags)
target_link_options(refold-worker PRIVATE LINKER:--disable-new-dtags)
install(TARGETS tensor-opt refold-worker RefoldPlugin
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
