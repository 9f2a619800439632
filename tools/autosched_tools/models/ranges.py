"""Models that are compiled once for a range of sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Size = tuple[int, ...]
FIXED, DYNAMIC, INDUCTOR = "fixed", "dynamic", "torch.compile"


@dataclass(frozen=True)
class Range:
    summary: str
    # The least and the greatest extent of each axis of the input that varies.
    bounds: Mapping[int, tuple[int, int]]
    # The first is the example. The compiler is told of no other.
    sizes: Sequence[Size]
    small_sizes: Sequence[Size]

    def list_sizes(self, *, small: bool) -> Sequence[Size]:
        return self.small_sizes if small else self.sizes


# By the names of the zoo.
RANGES = {
    "bert": Range(
        "BERT-base's layers, batch x tokens",
        {0: (1, 32), 1: (17, 512)},
        [
            (8, 256),
            (1, 17),
            (1, 128),
            (3, 77),
            (4, 333),
            (16, 64),
            (29, 200),
            (32, 512),
        ],
        [(2, 32), (1, 17)],
    ),
    "llama": Range(
        "Llama prefill, tokens",
        {1: (1, 4096)},
        [(512,), (1,), (7,), (64,), (333,), (1999,), (4096,)],
        [(16,), (1,), (7,)],
    ),
    "resnet50": Range(
        "ResNet-50, batch",
        {0: (1, 64)},
        [(8,), (1,), (3,), (16,), (37,), (64,)],
        [(2,), (1,)],
    ),
    "vae": Range(
        "VAE decoder, latent pixels",
        {2: (2, 128), 3: (2, 128)},
        [(64, 64), (32, 32), (45, 37), (64, 96), (101, 77), (128, 128)],
        [(2, 4), (3, 2)],
    ),
}


@dataclass(frozen=True)
class Job:
    """A model and some sizes. The fixed side has a build for each, and others one."""

    name: str
    side: str
    sizes: Sequence[Size]
    tuning_seconds: float
    # The chip that the emulator plays, if there is no GPU to measure.
    emulated_chip: str | None

    def __str__(self) -> str:
        return f"{self.name}, {self.side}"


@dataclass
class Cell:
    time_us: float
    error: float
    is_right: bool
    # What the first call at this size took beyond later ones, by the wall clock.
    first_extra_us: float | None = None
    report: Any = None
