"""One rule for each op that ONNX does not define well enough by others."""

from . import (  # noqa: F401 (they fill the table)
    attention,
    casts,
    control,
    convolutions,
    elementwise,
    indexing,
    moves,
    norms,
    pooling,
    products,
    quantization,
    random,
    recurrence,
    reductions,
    resizing,
    runtime_attention,
    runtime_layers,
    sampling,
    sequences,
    shapes,
    signals,
)
from .table import apply_rule

__all__ = ["apply_rule"]
