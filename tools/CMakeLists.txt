add_executable(tensor-opt tensor-opt/tensor-opt.cpp)
target_link_libraries(tensor-opt PRIVATE RefoldEngine)

add_executable(refold-worker refold-worker/refold-worker.cpp)
target_link_libraries(refold-worker PRIVATE RefoldEngine)

add_library(RefoldPlugin MODULE plugin/RefoldPlugin.cpp)
set_target_properties(RefoldPlugin PROPERTIES PREFIX "")
target_compile_definitions(RefoldPlugin PRIVATE REFOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(RefoldPlugin PRIVATE RefoldPipelines)

set_target_properties(tensor-opt refold-worker RefoldPlugin PROPERTIES
  INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS tensor-opt refold-worker RefoldPlugin
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
