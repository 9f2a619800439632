# RUN: rm -rf %t && mkdir %t && cd %t && %{faulty-gpu} %python %s
"""A search uses every visible GPU of one kind, and each for one measurement at a time."""

from pathlib import Path

from searches import SERVE, Search, run_tests

OPTIONS = "entry=sum on=hip"


def take_used_gpus():
    files = sorted(Path().glob("on-gpu-*"))
    for file in files:
        file.unlink()
    return [int(file.name[-1]) for file in files]


def test_all_of_a_kind_at_once():
    gpus = {
        "FAULTY_GPUS": "4",
        "FAULTY_ODD": "2",
        "FAULTY_MEET": "3",
        "FAULTY_LOCK": "busy",
    }
    Search("all", f"{OPTIONS} trials=9", **gpus).end_unharmed(9).expect(
        "measured on 3 GPUs"
    )
    assert take_used_gpus() == [0, 1, 3]


def test_visible_devices():
    gpus = {"FAULTY_GPUS": "4", "HIP_VISIBLE_DEVICES": "3,1", "FAULTY_MEET": "2"}
    Search("visible", f"{OPTIONS} trials=4", **gpus).end_unharmed(4).expect("on 2 GPUs")
    assert take_used_gpus() == [1, 3]


def test_processes_take_turns():
    """One GPU, under different numbers and by way of a launcher."""
    options = f"{OPTIONS} trials=12 jobs=2"
    gpus = {"FAULTY_GPUS": "2", "FAULTY_LOCK": "busy"}
    searches = [
        Search("left", options, **gpus),
        Search(
            "right",
            f"{options} workers='{SERVE}; local'",
            HIP_VISIBLE_DEVICES="1",
            **gpus,
        ),
    ]
    for search in searches:
        assert "giving up" not in search.end_unharmed(12).log, search.log


def test_partitions_share_a_lock():
    gpus = {"FAULTY_GPUS": "2", "FAULTY_ONE_CARD": "1", "AUTOSCHED_LOCK_DIR": "card"}
    Search("card", f"{OPTIONS} trials=4", **gpus).end_unharmed(4).expect("on 2 GPUs")
    assert len(list(Path("card").iterdir())) == 1


def test_no_place_for_locks():
    search = Search(
        "unlocked", f"{OPTIONS} trials=1", AUTOSCHED_LOCK_DIR="/dev/null/locks"
    )
    search.end_unharmed(1).expect("warning: other processes may disturb the times")


def test_one_gpu_is_broken():
    search = Search(
        "dead", f"{OPTIONS} trials=6 jobs=2", FAULTY_GPUS="2", FAULTY_DEAD="1"
    )
    assert (
        "warning" not in search.end_unharmed(6).expect("giving up on GPU 1: kernel").log
    )


def test_memory_for_one_worker():
    search = Search("tight", f"{OPTIONS} trials=9 jobs=3", FAULTY_MEMORY="1")
    search.end_unharmed(9).expect("one worker fewer on GPU 0: cannot allocate")


def test_no_memory():
    search = Search("full", f"{OPTIONS} trials=4 jobs=2", FAULTY_MEMORY="0").end(1)
    search.expect(
        "does not run: cannot allocate", "error: no candidate could be measured"
    )
    assert not search.trials()


run_tests(globals())
