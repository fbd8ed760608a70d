refold_tablegen(Dialect/Refold/RefoldOps.td
  Dialect/Refold/RefoldDialect.h.inc "-gen-dialect-decls -dialect=refold"
  Dialect/Refold/RefoldDialect.cpp.inc "-gen-dialect-defs -dialect=refold"
  Dialect/Refold/RefoldAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=refold"
  Dialect/Refold/RefoldAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=refold"
  Dialect/Refold/RefoldEnums.h.inc -gen-enum-decls
  Dialect/Refold/RefoldEnums.cpp.inc -gen-enum-defs
  Dialect/Refold/RefoldOps.h.inc -gen-op-decls
  Dialect/Refold/RefoldOps.cpp.inc -gen-op-defs)
refold_tablegen(Dialect/Compile/CompileOps.td
  Dialect/Compile/CompileDialect.h.inc "-gen-dialect-decls -dialect=compile"
  Dialect/Compile/CompileDialect.cpp.inc "-gen-dialect-defs -dialect=compile"
  Dialect/Compile/CompileTypes.h.inc "-gen-typedef-decls -typedefs-dialect=compile"
  Dialect/Compile/CompileTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=compile"
  Dialect/Compile/CompileOps.h.inc -gen-op-decls
  Dialect/Compile/CompileOps.cpp.inc -gen-op-defs)
refold_tablegen(Passes/Passes.td
  Passes/Passes.h.inc "-gen-pass-decls -name RefoldCatalogue")
foreach(folder Conversion Tier Schedule Target/Common Target/CPU Target/GPU
               Pipelines)
  cmake_path(GET folder FILENAME name)
  refold_tablegen(${folder}/Passes.td
    ${folder}/Passes.h.inc "-gen-pass-decls -name Refold${name}")
endforeach()
