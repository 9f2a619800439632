"""What each ATen op means in the nn dialect. Each module has the rules of one kind."""

from . import (  # noqa: F401 (they fill the tables)
    composites,
    elementwise,
    gradients,
    indexing,
    layers,
    losses,
    moves,
    products,
    reductions,
    resizing,
    spectra,
    windows,
)
from .table import DECOMPOSITIONS, Call, apply_rule, bind, get_dtype

__all__ = ["DECOMPOSITIONS", "Call", "apply_rule", "bind", "get_dtype"]
