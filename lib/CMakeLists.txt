# Each folder is one library, and links only those above it.

# What a program is made of, and what is known of it and of the machine.
add_subdirectory(Dialect/Refold)
add_subdirectory(Dialect/Compile)
add_subdirectory(Analysis)
add_subdirectory(Machine)

# What knows nothing of programs.
add_subdirectory(Runtime)
add_subdirectory(Support)

# The compiler, in the order in which a program meets it.
add_subdirectory(Conversion/Common)
add_subdirectory(Conversion/FromLoops)
add_subdirectory(Conversion/Steps)
add_subdirectory(Conversion/FromLinalg)
add_subdirectory(Tier)
add_subdirectory(Conversion/ToLinalg)
add_subdirectory(Schedule)
foreach(category ${REFOLD_CATEGORIES})
  add_subdirectory(Passes/${category})
endforeach()
add_subdirectory(Target/Common)
add_subdirectory(Target/CPU)
add_subdirectory(Target/GPU)
add_subdirectory(Pipelines)

# The two checkers, which link none of the compiler.
add_subdirectory(Reference)
add_subdirectory(Simulator)

add_subdirectory(Engine)
