"""Prepares many measurements at once, and then gives each the idle GPU in turn."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

import torch

from . import measures

T = TypeVar("T")


def _serve(
    name: str, prepare: Callable[[], Callable[[], T]], prepared: Any, gpu: Any
) -> T:
    measures.set_up_pytorch()
    start = time.monotonic()

    def tell(step: str) -> None:
        print(f"{name}: {step} at {time.monotonic() - start:.0f} s", file=sys.stderr)

    try:
        measure = prepare()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        tell("prepared")
    finally:
        prepared.wait()
    with gpu:
        figures = measure()
    tell("measured")
    return figures


def take_turns(
    jobs: Sequence[Any], prepare: Callable[[Any], Callable[[], T]]
) -> list[Future[T]]:
    """Each job has a process, in which `prepare` returns what then measures."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(jobs), context) as pool:
        prepared, gpu = manager.Barrier(len(jobs)), manager.Lock()
        return [
            pool.submit(_serve, str(job), partial(prepare, job), prepared, gpu)
            for job in jobs
        ]
