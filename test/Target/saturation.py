# RUN: %python %s > %t.mlir
# DEFINE: %{chip} =
# DEFINE: %{check} = autosched-opt %t.mlir --autosched="device=%{chip} trials=0" -o %t.out && \
# DEFINE:   autosched-run %t.out --on=emulator --check=%t.mlir
# REDEFINE: %{chip} = gfx803
# RUN: %{check}
# REDEFINE: %{chip} = gfx900
# RUN: %{check}
# REDEFINE: %{chip} = gfx1100
# RUN: %{check}
"""Prints sums and differences that LLVM takes for saturating ones.

They have every width, and constants that do and do not need a literal.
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


def print_function(bits):
    """Its result is a hash of all the cases, for numbers near 0 and the limits."""
    lines = [
        "%ones = arith.constant -1 : !t",
        "%three = arith.constant 3 : !t",
        f"%sign = arith.constant {bits - 1} : !t",
        f"%least = arith.constant {-(2 ** (bits - 1))} : !wide",
        f"%most = arith.constant {2 ** (bits - 1) - 1} : !wide",
        "%top = arith.shli %b, %sign : !t",
        "%x = arith.addi %a, %top : !t",
        "%hash0 = arith.constant 0 : !t",
    ]
    forms = [*FORMS, saturate_signed("addi"), saturate_signed("subi")]
    cases = [(form, value) for form in forms for value in (5, 100, -100)]
    for n, (form, value) in enumerate(cases):
        # LLVM keeps a constant with several users in a register.
        lines.append(f"%c{n} = arith.constant {value + n} : !t")
        for step, text in enumerate(form):
            text = text.replace("%c", f"%c{n}") + " : !t" * (":" not in text)
            for earlier in range(step):
                text = text.replace(f"%{earlier}", f"%v{n}_{earlier}")
            lines.append(f"%v{n}_{step} = arith.{text}")
        lines.append(f"%more{n} = arith.muli %hash{n}, %three : !t")
        lines.append(f"%hash{n + 1} = arith.xori %more{n}, %v{n}_{len(form) - 1} : !t")
    body = "\n    ".join(lines)
    text = f"""func.func @i{bits}(%p: !all, %q: !all) -> !all {{
  %y = linalg.map ins(%p, %q : !all, !all) outs(%p : !all) (%a: !t, %b: !t, %o: !t) {{
    {body}
    linalg.yield %hash{len(cases)} : !t
  }}
  return %y : !all
}}"""
    text = text.replace("!all", "tensor<200x!t>").replace("!wide", f"i{2 * bits}")
    print(text.replace("!t", f"i{bits}"))


for bits in (8, 16, 32, 64):
    print_function(bits)
