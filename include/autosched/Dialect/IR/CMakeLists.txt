autosched_tablegen(Ops.td Dialect.h.inc -gen-dialect-decls -dialect=autosched)
autosched_tablegen(Ops.td Dialect.cpp.inc -gen-dialect-defs -dialect=autosched)
autosched_tablegen(Ops.td Attributes.h.inc -gen-attrdef-decls
                   -attrdefs-dialect=autosched)
autosched_tablegen(Ops.td Attributes.cpp.inc -gen-attrdef-defs
                   -attrdefs-dialect=autosched)
autosched_tablegen(Ops.td Ops.h.inc -gen-op-decls)
autosched_tablegen(Ops.td Ops.cpp.inc -gen-op-defs)
autosched_tablegen(Ops.td Dialect.md -gen-dialect-doc -dialect=autosched)
