autosched_tablegen(Ops.td Dialect.h.inc -gen-dialect-decls -dialect=autosched)
autosched_tablegen(Ops.td Dialect.cpp.inc -gen-dialect-defs -dialect=autosched)
autosched_tablegen(KernelAttributes.td Enums.h.inc -gen-enum-decls)
autosched_tablegen(KernelAttributes.td Enums.cpp.inc -gen-enum-defs)
autosched_tablegen(KernelAttributes.td KernelAttributes.h.inc -gen-attrdef-decls
                   -attrdefs-dialect=autosched)
autosched_tablegen(Attributes.td Attributes.h.inc -gen-attrdef-decls
                   -attrdefs-dialect=autosched)
autosched_tablegen(Ops.td Attributes.cpp.inc -gen-attrdef-defs
                   -attrdefs-dialect=autosched)
autosched_tablegen(Ops.td Ops.h.inc -gen-op-decls)
autosched_tablegen(Ops.td Ops.cpp.inc -gen-op-defs)
autosched_tablegen(SizeOps.td SizeOps.h.inc -gen-op-decls)
autosched_tablegen(SizeOps.td SizeOps.cpp.inc -gen-op-defs)
autosched_tablegen(Reference.td Dialect.md -gen-dialect-doc -dialect=autosched)
