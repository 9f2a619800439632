"""What the backend of `torch.compile` has made of each graph."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .report import Report

_MAX_GRAPHS = 1024


@dataclass(frozen=True)
class LeftOp:
    """An op that PyTorch runs."""

    name: str
    location: str
    reason: str


@dataclass(frozen=True)
class Race:
    """Ways to run a stretch of a graph, which were timed on the GPU."""

    ops: Sequence[str]
    """Its products, convolutions and attentions."""
    times_us: dict[str, float | None]
    """By who runs what. None is for a way that failed."""
    winner: str


@dataclass(frozen=True)
class GraphReport:
    kind: Literal["inference", "forward", "backward"]
    own_ops: int
    """The ops that run in our kernels. Views and arithmetic on sizes do not count."""
    left: Sequence[LeftOp]
    races: Sequence[Race]
    reports: Sequence[Report] = field(repr=False)
    """One for each distinct stretch of our kernels."""
    was_cached: bool

    def __str__(self) -> str:
        lines = [
            f"{self.kind} graph{', from the cache' * self.was_cached}: {self.own_ops} "
            f"of {self.own_ops + len(self.left)} op(s) run in our kernels"
        ]
        for op, count in Counter(self.left).items():
            lines.append(f"  {count} x {op.name} at {op.location}: {op.reason}")
        for race in self.races:
            times = ", ".join(
                f"{way} {'failed' if time is None else f'{time:.1f} us'}"
                for way, time in race.times_us.items()
            )
            lines.append(f"  {', '.join(race.ops)}: kept {race.winner}, of {times}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Explanation:
    graphs: Sequence[GraphReport]

    @property
    def share(self) -> float:
        """Of all ops, those that run in our kernels."""
        own = sum(graph.own_ops for graph in self.graphs)
        return own / max(own + sum(len(graph.left) for graph in self.graphs), 1)

    def __str__(self) -> str:
        return "\n".join(map(str, self.graphs)) or "no graph was compiled"


compiled_graphs: deque[GraphReport] = deque(maxlen=_MAX_GRAPHS)


def explain(*, clear: bool = False) -> Explanation:
    """Says what `torch.compile` has left to PyTorch in this process, and why.

    With `clear`, the next call tells only of later graphs.
    """
    explanation = Explanation(tuple(compiled_graphs))
    if clear:
        compiled_graphs.clear()
    return explanation
