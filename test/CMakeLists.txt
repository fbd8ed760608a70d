find_program(LLVM_EXTERNAL_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
set(LLVM_LIT_ARGS -sv CACHE STRING "Options for lit")

add_executable(tier-test-opt EXCLUDE_FROM_ALL Tier/tier-test-opt.cpp)
target_link_libraries(tier-test-opt PRIVATE RefoldTier)

add_executable(sim-test-run Simulator/sim-test-run.cpp)
target_link_libraries(sim-test-run PRIVATE RefoldSimulator)

add_executable(engine-forks Engine/forks.cpp)
target_link_libraries(engine-forks PRIVATE RefoldEngine)

# These tests have their own copy of the engine and the runtime, since TSan goes
# with no other sanitizer.
get_target_property(engine RefoldEngine SOURCES)
list(TRANSFORM engine PREPEND ../lib/Engine/)
add_library(WatchedEngine STATIC EXCLUDE_FROM_ALL
  ${engine} ../lib/Runtime/Memory.cpp ../lib/Runtime/Threads.cpp)
set_target_properties(WatchedEngine PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(WatchedEngine PRIVATE REFOLD_VERSION="${PROJECT_VERSION}")
target_compile_options(WatchedEngine PUBLIC -fsanitize=thread -gline-tables-only)
target_link_options(WatchedEngine PUBLIC -fsanitize=thread)
target_link_libraries(WatchedEngine PUBLIC $<TARGET_PROPERTY:RefoldEngine,LINK_LIBRARIES>)

add_executable(runtime-races EXCLUDE_FROM_ALL Runtime/races.cpp)
target_link_libraries(runtime-races PRIVATE WatchedEngine)
add_executable(engine-races EXCLUDE_FROM_ALL Engine/races.cpp)
target_link_libraries(engine-races PRIVATE WatchedEngine)

add_library(TinyPlugin MODULE EXCLUDE_FROM_ALL Pipelines/TinyPlugin.cpp)
set_target_properties(TinyPlugin PROPERTIES PREFIX "")
target_link_libraries(TinyPlugin PRIVATE MLIR LLVM)

configure_lit_site_cfg(
  ${CMAKE_CURRENT_SOURCE_DIR}/lit.site.cfg.py.in
  ${CMAKE_CURRENT_BINARY_DIR}/lit.site.cfg.py
  MAIN_CONFIG ${CMAKE_CURRENT_SOURCE_DIR}/lit.cfg.py)

add_lit_testsuite(check-refold "Running the lit tests"
  ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS engine-forks tensor-opt tier-test-opt RefoldPlugin TinyPlugin)
