"""Compiles and measures on a Ray cluster. It needs `pip install autosched[ray]`.

ray.init(address="auto")
with autosched.ray.actors() as options:
    tuned = autosched.tune(model, (x,), db="tuning.db", **options)

The search, and with it the database, stays on this machine. To it, each
actor is one more launcher of `autosched-worker --serve`.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _hip
from ._errors import Error

try:
    import ray
except ImportError as error:
    raise ImportError(
        "autosched.ray needs Ray: pip install 'autosched[ray]'"
    ) from error

__all__ = ["actors"]

_CHUNK_BYTES = 1 << 20


class Host:
    """The actor: one `autosched-worker --serve`, which ends when the actor does."""

    def __init__(self, jobs: int) -> None:
        installed = Path(__file__).with_name("bin")
        program = shutil.which("autosched-worker", path=installed) or "autosched-worker"
        with _hip.share_with_children():
            self._process = subprocess.Popen(
                [program, "--serve", f"--jobs={jobs}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )

    def write(self, data: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def read(self) -> bytes:
        """Never waits long, since the worker sends heartbeats."""
        assert self._process.stdout
        if data := os.read(self._process.stdout.fileno(), _CHUNK_BYTES):
            return data
        raise Error(f"autosched-worker ended with status {self._process.wait()}")


def _forward_requests(channel: socket.socket, actor: Any) -> None:
    """Kills the actor when the search hangs up, even if it is yet to be placed."""
    with contextlib.suppress(OSError, ray.exceptions.RayError):
        while data := channel.recv(_CHUNK_BYTES):
            ray.get(actor.write.remote(data))
    ray.kill(actor)


class _Dispatcher:
    """Gives each launcher that the search starts a new actor."""

    def __init__(self, listener: socket.socket, options: dict[str, Any]) -> None:
        self._listener = listener
        # One thread reads while another writes.
        self._actor_class = ray.remote(max_concurrency=2, **options)(Host)
        self._threads: list[threading.Thread] = []
        self._actors: list[Any] = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        for actor in self._actors:
            ray.kill(actor)
        for thread in self._threads:
            thread.join()

    def _accept(self) -> None:
        while True:
            try:
                launcher, _ = self._listener.accept()
            except OSError:
                return
            try:
                request, (descriptor,), _, _ = socket.recv_fds(launcher, 1024, 1)
                channel, needs = socket.socket(fileno=descriptor), json.loads(request)
                actor = self._actor_class.options(**needs).remote(
                    needs["num_cpus"] or 1
                )
            except (OSError, ValueError, ray.exceptions.RayError) as error:
                _dismiss(launcher, error)
                continue
            self._actors.append(actor)
            thread = threading.Thread(
                target=_relay, args=(launcher, channel, actor), daemon=True
            )
            self._threads.append(thread)
            thread.start()


def _dismiss(launcher: socket.socket, reason: Exception) -> None:
    with launcher, contextlib.suppress(OSError):
        launcher.sendall(str(reason).encode())


def _relay(launcher: socket.socket, channel: socket.socket, actor: Any) -> None:
    requests = threading.Thread(
        target=_forward_requests, args=(channel, actor), daemon=True
    )
    requests.start()
    with channel:
        try:
            while True:
                channel.sendall(ray.get(actor.read.remote()))
        except (OSError, ray.exceptions.RayError) as error:
            _dismiss(launcher, error)
        with contextlib.suppress(OSError):
            channel.shutdown(socket.SHUT_RDWR)
        requests.join()


def _share_cpus(cpus: int) -> list[int]:
    """Fills the largest nodes first, with one actor each."""
    sizes = [
        int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]
    ]
    shares: list[int] = []
    for size in sorted(sizes, reverse=True):
        if share := min(size, cpus - sum(shares)):
            shares.append(share)
    return shares


def _count(resource: str, wanted: int | None) -> int:
    if wanted is None:
        return int(ray.available_resources().get(resource, 0))
    present = int(ray.cluster_resources().get(resource, 0))
    if not 0 <= wanted <= present:
        raise ValueError(
            f"{wanted} {resource}s are asked for, but the cluster has {present}"
        )
    return wanted


@contextlib.contextmanager
def actors(
    gpus: int | None = None, cpus: int | None = None, **options: Any
) -> Iterator[dict[str, str]]:
    """Gives the `workers` and `compilers` with which a search uses the cluster.

    Actors exist only while a search runs. One that dies, or whose node does, is
    started again wherever there is room. autosched must be installed on every node.

    Args:
        gpus: How many to measure on, with an actor each; by default all that are free.
            With 0, the search measures on this machine.
        cpus: How many to compile on, likewise.
        options: For every actor, as `ray.remote` takes them: `runtime_env`,
            `resources`, `label_selector` and so on.
    """
    if not ray.is_initialized():
        raise Error("there is no connection to a cluster; call ray.init first")
    needs = {
        "workers": [{"num_cpus": 0, "num_gpus": 1}] * _count("GPU", gpus),
        "compilers": [
            {"num_cpus": share} for share in _share_cpus(_count("CPU", cpus))
        ],
    }
    if not any(needs.values()):
        raise Error("the cluster has no free GPU or CPU")

    # Only this user can enter the folder, and so reach the socket.
    with (
        tempfile.TemporaryDirectory(prefix="autosched-") as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        address = os.path.join(folder, "ray")
        listener.bind(address)
        listener.listen()
        launcher = [
            sys.executable,
            "-IS",
            str(Path(__file__).with_name("_ray_launcher.py")),
        ]
        with contextlib.closing(_Dispatcher(listener, options)):
            yield {
                option: "; ".join(
                    shlex.join(
                        [*launcher, address, *(f"{k}={v}" for k, v in need.items())]
                    )
                    for need in kind
                )
                for option, kind in needs.items()
                if kind
            }
