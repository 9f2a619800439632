# RUN: %python %s > %t.mlir
# DEFINE: %{chip} =
# DEFINE: %{check} = autosched-opt %t.mlir --autosched="device=%{chip} trials=0" -o %t.out && \
# DEFINE:   autosched-run %t.out --on=emulator --check=%t.mlir
# REDEFINE: %{chip} = gfx803
# RUN: %{check}
# REDEFINE: %{chip} = gfx900
# RUN: %{check}
"""Prints sums and differences that LLVM takes for saturating ones.

Each is a kernel of its own, since LLVM loses a clamp only near the end of a block.
"""

FORMS = [
    ["maxui %x, %c", "subi %0, %c"],
    ["maxui %x, %c", "subi %0, %x"],
    ["xori %c, %ones", "minui %x, %0", "addi %1, %c"],
    ["xori %x, %ones", "minui %c, %0", "addi %1, %x"],
]


def saturate_signed(operation):
    return [
        "extsi %x : !t to !wide",
        "extsi %c : !t to !wide",
        f"{operation} %0, %1 : !wide",
        "maxsi %2, %least : !wide",
        "minsi %3, %most : !wide",
        "trunci %4 : !wide to !t",
    ]


def print_function(name, bits, form):
    """Its inputs lie near zero and near the limits of signed numbers."""
    steps = "\n    ".join(
        f"%{step} = arith.{text}" + " : !t" * (":" not in text)
        for step, text in enumerate(form)
    )
    text = f"""func.func @{name}(%p: !all, %q: !all) -> !all {{
  %y = linalg.map ins(%p, %q : !all, !all) outs(%p : !all) (%a: !t, %b: !t, %o: !t) {{
    %c = arith.constant 100 : !t
    %ones = arith.constant -1 : !t
    %sign = arith.constant {bits - 1} : !t
    %least = arith.constant {-(2 ** (bits - 1))} : !wide
    %most = arith.constant {2 ** (bits - 1) - 1} : !wide
    %top = arith.shli %b, %sign : !t
    %x = arith.addi %a, %top : !t
    {steps}
    linalg.yield %{len(form) - 1} : !t
  }}
  return %y : !all
}}"""
    text = text.replace("!all", "tensor<200x!t>").replace("!wide", f"i{2 * bits}")
    print(text.replace("!t", f"i{bits}"))


FORMS += [saturate_signed("addi"), saturate_signed("subi")]
for bits in (8, 16, 32, 64):
    for number, form in enumerate(FORMS):
        print_function(f"i{bits}_{number}", bits, form)
