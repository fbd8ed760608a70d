# The target and the component `wheel`: the Python package, with no need of MLIR.
#
# The usual build loads MLIR's and LLVM's shared libraries, which link quickly
# but hold every back end, and load Z3 and ICU. Here the same objects are linked
# again, with the static libraries, into one libRefold.so. The extension and the
# tools share it. Only the plugin stays as it is, since it uses its host's MLIR.

set(REFOLD_ABI3_HEADERS "" CACHE PATH
  "Headers of Python 3.12 or later. The component `wheel` then also serves those versions.")

set(linked ${PROJECT_BINARY_DIR}/wheel)
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
find_package(Threads REQUIRED)
set(runtimes Threads::Threads ${CMAKE_DL_LIBS})

add_custom_target(wheel)
add_dependencies(wheel RefoldPlugin)

#===-- libRefold.so --------------------------------------------------------===#

set(unused ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused AArch64 NVPTX X86 ${LLVM_NATIVE_ARCH})
list(TRANSFORM unused REPLACE ".+" "LEAVE_OUT(\\0)")
list(JOIN unused "\n" REFOLD_UNUSED_BACK_ENDS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/Overrides.c.in ${linked}/Overrides.c @ONLY)

# These are files and no targets, since each target would bring the shared LLVM.
get_property(own GLOBAL PROPERTY REFOLD_LIBRARIES)
list(TRANSFORM own REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
file(GLOB upstream ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)

add_library(wheel-compiler SHARED EXCLUDE_FROM_ALL ${linked}/Overrides.c)
add_dependencies(wheel-compiler ${own})
set_target_properties(wheel-compiler PROPERTIES
  OUTPUT_NAME Refold LIBRARY_OUTPUT_DIRECTORY ${linked} LINKER_LANGUAGE CXX
  LINK_DEPENDS ${linked}/exports.ld)
target_link_libraries(wheel-compiler PRIVATE
  -Wl,--start-group ${archives} ${upstream} -Wl,--end-group
  -l:libboost_context.a -l:libz.a -l:libzstd.a ${REFOLD_COMPILER_RT} ${runtimes})
target_link_options(wheel-compiler PRIVATE
  ${linked}/exports.ld LINKER:--gc-sections,--strip-all,--undefined-version,-z,defs)

# A fifth of the code is copies of templates that came out alike.
include(CheckLinkerFlag)
set(fold -fuse-ld=lld LINKER:--icf=all)
check_linker_flag(CXX "${fold}" REFOLD_CAN_FOLD_CODE)
if(REFOLD_CAN_FOLD_CODE)
  target_link_options(wheel-compiler PRIVATE ${fold})
endif()
install(TARGETS wheel-compiler LIBRARY DESTINATION refold/lib ${in_wheel})

#===-- Its users -----------------------------------------------------------===#

# refold_wheel_file(<target> <file name> <folder in the package>)
function(refold_wheel_file target name folder)
  file(RELATIVE_PATH to_library /${folder} /refold/lib)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" SUFFIX "" LINKER_LANGUAGE CXX INSTALL_RPATH $ORIGIN/${to_library}
    LIBRARY_OUTPUT_DIRECTORY ${linked} RUNTIME_OUTPUT_DIRECTORY ${linked})
  target_link_libraries(${target} PRIVATE wheel-compiler ${runtimes})
  target_link_options(${target} PRIVATE LINKER:--gc-sections,--strip-all)
  install(TARGETS ${target} DESTINATION ${folder} ${in_wheel})
  add_dependencies(wheel ${target})
endfunction()

set(users)
foreach(tool refold-worker tensor-opt)
  add_executable(wheel-${tool} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${tool}>)
  refold_wheel_file(wheel-${tool} ${tool} refold/bin)
  list(APPEND users $<TARGET_OBJECTS:${tool}>)
endforeach()

get_target_property(suffix _core SUFFIX)
get_target_property(nanobind _core LINK_LIBRARIES)
list(FILTER nanobind INCLUDE REGEX ^nanobind)
add_library(wheel-core MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:_core>)
target_link_libraries(wheel-core PRIVATE ${nanobind})
refold_wheel_file(wheel-core _core${suffix} refold)
list(APPEND users $<TARGET_OBJECTS:_core>)

# One build has one Python, so nanobind_add_module cannot make this module.
if(REFOLD_ABI3_HEADERS AND NOT suffix MATCHES abi3)
  get_target_property(bindings _core SOURCES)
  add_library(abi3-objects OBJECT EXCLUDE_FROM_ALL ${bindings} ${NB_DIR}/src/nb_combined.cpp)
  add_dependencies(abi3-objects RefoldHeaders)
  set_target_properties(abi3-objects PROPERTIES
    CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(abi3-objects PRIVATE NB_DOMAIN=refold Py_LIMITED_API=0x030C0000)
  target_compile_options(abi3-objects PRIVATE -fno-strict-aliasing)
  target_include_directories(abi3-objects SYSTEM PRIVATE
    ${REFOLD_ABI3_HEADERS} ${NB_DIR}/include ${NB_DIR}/ext/robin_map/include)

  add_library(wheel-core-abi3 MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:abi3-objects>)
  refold_wheel_file(wheel-core-abi3 _core.abi3.so refold)
  list(APPEND users $<TARGET_OBJECTS:abi3-objects>)
endif()

set(list_exports ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake)
add_custom_command(OUTPUT ${linked}/exports.ld
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${users}" -DOUTPUT=${linked}/exports.ld
    -P ${list_exports}
  DEPENDS ${list_exports} ${users} VERBATIM)
target_sources(wheel-compiler PRIVATE ${linked}/exports.ld)

#===-- The other files -----------------------------------------------------===#

install(DIRECTORY refold DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(TARGETS RefoldPlugin RefoldRuntime
  LIBRARY DESTINATION refold/lib ${in_wheel}
  ARCHIVE DESTINATION refold/runtime ${in_wheel})
install(DIRECTORY ../include/refold/Runtime DESTINATION refold/runtime/refold ${in_wheel})
install(FILES ${REFOLD_COMPILER_RT} DESTINATION refold/runtime RENAME libbuiltins.a ${in_wheel})
