# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: unshare --map-root-user --net %python %S/Inputs/loopback-only.py \
# RUN:   env PYTHONPATH=%{lib}/../python:%S/Inputs/no-outside:%S/../Measure/Inputs %{ray-python} %s
# ruff: noqa: E402
"""A search on a Ray cluster of four nodes, with emulated GPUs, outlives one of them."""

import contextlib
import os
import sqlite3
import tempfile
import threading
from pathlib import Path

# Unless it finds this file, Ray asks for cloud metadata even with its statistics off.
Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
os.environ.update(
    HOME=os.getcwd(),
    OUTSIDE_LOG=os.path.abspath("outside.log"),
    RAY_USAGE_STATS_ENABLED="0",
    # Ray reports that they are off, too. No request can be made of this.
    RAY_USAGE_STATS_REPORT_URL="nowhere",
    # Otherwise Ray replaces 127.0.0.1 with the address that leads outside.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_enable_worker_prestart="0",
    SEARCH_TAG=f"ray-{os.getpid()}",
)

import psutil
import ray
from ray.cluster_utils import Cluster
from searches import PROGRAM, find_tagged, query, wait_until

import autosched
import autosched.ray

TRIALS = 60
NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80_000_000}


def find_workers():
    found = []
    for process in find_tagged(os.environ["SEARCH_TAG"]):
        with contextlib.suppress(psutil.Error):
            if process.name() == "autosched-worker":
                found.append(process)
    return found


def has_trial():
    with contextlib.suppress(sqlite3.OperationalError):
        return Path("tuning.db").exists() and query("tuning.db", "SELECT 1 FROM trials")


def remove_busy_node(cluster, nodes, measuring):
    """Holds the search up meanwhile, by locking its database."""
    wait_until(has_trial, "a trial", 600)
    with contextlib.closing(sqlite3.connect("tuning.db", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        raylets = {node.all_processes["raylet"][0].process.pid: node for node in nodes}

        def are_both_in_use():
            for worker in find_workers():
                if "--serve" not in worker.cmdline():
                    measuring.update(
                        {parent.pid for parent in worker.parents()} & raylets.keys()
                    )
            return len(measuring) == 2

        wait_until(are_both_in_use, "workers on two nodes", 20)
        cluster.remove_node(raylets[min(measuring)], allow_graceful=False)


def search(cluster):
    nodes = [cluster.add_node(num_cpus=1, num_gpus=1, **NODE) for _ in range(3)]
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    lines, used = [], set()
    with autosched.ray.actors(gpus=2, cpus=2) as options:
        assert [text.count(";") for text in options.values()] == [1, 1], options
        killer = threading.Thread(target=remove_busy_node, args=(cluster, nodes, used))
        killer.start()
        tuned = autosched.tune(
            PROGRAM,
            entry="layers",
            device="gfx803",
            on="emulator",
            trials=TRIALS,
            db="tuning.db",
            timeout=60,
            progress=lines.append,
            **options,
        )
        killer.join()
    log = "\n".join(lines)
    print(log)
    assert len(used) == 2, used
    assert (
        "emulated on 2 GPUs" in log
        and "lost a worker" in log
        and "giving up" not in log
    )
    rows = query(
        "tuning.db", "SELECT sketch, decisions, failure FROM trials WHERE NOT retiming"
    )
    assert len(set(rows)) == len(rows) == tuned.report.new_trials == TRIALS
    assert {failure for _, _, failure in rows} <= {None, "rejected"}

    wait_until(lambda: not find_workers(), "the workers to end")
    wait_until(lambda: ray.available_resources().get("GPU") == 2, "the GPUs to be free")
    try:
        autosched.tune(
            PROGRAM, device="gfx803", on="emulator", progress=False, **options
        )
        raise AssertionError("the options outlive their block")
    except autosched.CompileError as error:
        assert "only inside their `with" in str(error), error


# Ray's sockets need a short path.
with tempfile.TemporaryDirectory() as folder:
    os.environ["RAY_TMPDIR"] = folder
    head = {"num_cpus": 0, "num_gpus": 0, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args={**head, **NODE})
    try:
        search(cluster)
    finally:
        ray.shutdown()
        cluster.shutdown()
assert not Path("outside.log").exists(), Path("outside.log").read_text()
