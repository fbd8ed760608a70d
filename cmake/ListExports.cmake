# cmake -DNM=<tool> -DOBJECTS=<list> -DOUTPUT=<file> -P ListExports.cmake
#
# Writes a linker script with which a library exports the C++ symbols that the
# objects need, and no others. The linker can then drop all that those do not
# reach, and another copy of LLVM in the process cannot be mixed up with this one.

execute_process(COMMAND ${NM} --undefined-only ${OBJECTS}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Za-z0-9_]*(llvm|mlir|refold)[A-Za-z0-9_]*" symbols "${listing}")
list(REMOVE_DUPLICATES symbols)
list(JOIN symbols "\n" roots)
list(JOIN symbols ";\n" exports)
file(WRITE ${OUTPUT} "EXTERN(${roots})\nVERSION { { global: ${exports};\nlocal: *; }; }\n")
