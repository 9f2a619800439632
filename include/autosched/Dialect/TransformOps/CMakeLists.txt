autosched_tablegen(TransformOps.td TransformOps.h.inc -gen-op-decls)
autosched_tablegen(TransformOps.td TransformOps.cpp.inc -gen-op-defs)
autosched_tablegen(TransformOps.td TransformOps.md -gen-op-doc)
