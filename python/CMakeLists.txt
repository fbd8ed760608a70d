find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The package is put together in build/python/refold.
set(package ${CMAKE_CURRENT_BINARY_DIR}/refold)

# In a domain of its own, the module's settings reach no other that uses nanobind.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN refold
  Arrays.cpp Chain.cpp Errors.cpp Interrupts.cpp Launcher.cpp Module.cpp Torch.cpp)
target_link_libraries(_core PRIVATE RefoldEngine)
add_dependencies(_core refold-worker)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} refold/*)
list(REMOVE_ITEM sources refold/__pycache__)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source}
    SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${package}/lib SYMBOLIC)

# PyTorch finds the backend through the package's metadata.
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/refold-${PROJECT_VERSION}.dist-info)
file(WRITE ${metadata}/METADATA
  "Metadata-Version: 2.1\nName: refold\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt
  "[torch_dynamo_backends]\nrefold = refold._torch.backend:compile_graph\n")

# What an emitted library is linked from.
set(runtime ${package}/runtime)
file(MAKE_DIRECTORY ${runtime}/refold)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/refold/Runtime ${runtime}/refold/Runtime
  SYMBOLIC)
file(CREATE_LINK ${REFOLD_COMPILER_RT} ${runtime}/libbuiltins.a SYMBOLIC)
set_target_properties(RefoldRuntime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${runtime})

configure_file(tensor-run.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tensor-run @ONLY)

include(Wheel)
