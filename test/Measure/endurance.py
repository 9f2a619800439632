# REQUIRES: endurance
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %{faulty-gpu} %python %s %{workloads}/resnet50-layers.mlir
"""The rate grows with the workers, and the search's memory does not with the trials.

Compiling takes no time here, so that the search itself is what could hold things up.
"""

import sys
import time
from datetime import datetime

from searches import SERVE, Search, install, run_tests

COMPILERS = f"on=hip compilers='{install('instant', 'exec autosched-instant-compiler')} --jobs=8'"


def get_rate(workers):
    """Trials a second, between the first and the last."""
    launchers = "; ".join(
        f"env HIP_VISIBLE_DEVICES={gpu} {SERVE}" for gpu in range(workers)
    )
    trials = 100 * workers
    options = f"{COMPILERS} entry=task_9 strategy=random trials={trials} workers='{launchers}'"
    search = Search(f"rate-{workers}", options, sys.argv[1], FAULTY_DELAY="100")
    ends = sorted(
        datetime.fromisoformat(end) for (end,) in search.end().trials("ended_at")
    )
    assert len(ends) == trials
    return (trials - 1) / (ends[-1] - ends[0]).total_seconds()


def test_scaling():
    one, eight = get_rate(1), get_rate(8)
    print(f"{one:.1f} trials a second with one worker, {eight:.1f} with eight")
    assert eight >= 6 * one


def test_memory():
    trials = 100_000
    options = f"{COMPILERS} strategy=random trials={trials} jobs=2"
    search = Search("long", options, sys.argv[1], FAULTY_DELAY="0")
    megabytes = {}
    for count in [20_000, 40_000, 60_000, 80_000, 99_000]:
        while search.count_trials() < count and search.is_running():
            time.sleep(0.2)
        megabytes[count] = round(search.process.memory_info().rss / 1e6, 1)
    print("resident MB by trials:", megabytes)
    assert search.end().report["new_trials"] == trials
    assert megabytes[99_000] <= 1.05 * megabytes[20_000]


run_tests(globals())
