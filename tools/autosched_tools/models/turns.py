"""Prepares many measurements at once, and then gives each the idle GPU in turn."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

import torch

from . import measures

T = TypeVar("T")


def _serve(prepare: Callable[[], Callable[[], T]], prepared: Any, gpu: Any) -> T:
    measures.set_up_pytorch()
    try:
        measure = prepare()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
    finally:
        prepared.wait()
    with gpu:
        return measure()


def take_turns(jobs: Sequence[Callable[[], Callable[[], T]]]) -> list[Future[T]]:
    """Each job runs in a process of its own, and returns what then measures."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(jobs), context) as pool:
        prepared, gpu = manager.Barrier(len(jobs)), manager.Lock()
        return [pool.submit(_serve, job, prepared, gpu) for job in jobs]
