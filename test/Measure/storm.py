# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %{faulty-gpu} FAULTY_SHARE=20 %python %s %if endurance %{ 2000 %} %else %{ 60 %}
"""A fifth of the candidates hang, crash or lie, and workers are killed all the while."""

import collections
import contextlib
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil
from searches import PROGRAM, SERVE, Search, reproduce

TRIALS = int(sys.argv[1])
SYMPTOMS = {
    "hang": "gave no answer",
    "crash": "died of signal 6",
    "lie": "values differ",
}
OPTIONS = "entry=layers on=hip timeout=1"

# Large enough to have thousands of schedules.
Path("program.mlir").write_text(
    PROGRAM.read_text().replace("32x32", "64x64").replace("24x32", "48x64")
)
search = Search(
    "storm",
    f"{OPTIONS} strategy=random trials={TRIALS} jobs=4 workers='local; {SERVE}'",
    "program.mlir",
)
dice = random.Random(0)
kills = 0
search.wait_for_trials(1)
while search.is_running():
    nodes = search.children(*SERVE.split()) if kills % 5 == 4 else []
    with contextlib.suppress(psutil.NoSuchProcess, IndexError):
        dice.choice(nodes or search.children("autosched-worker")).kill()
        kills += 1
    time.sleep(2)
search.end().expect("lost a worker")

# Every trial is accounted for, in the database and in the report.
rows = search.trials("sketch || decisions, code_hash, failure, message")
[task] = search.report["tasks"]
assert len(rows) == len({row[0] for row in rows}) == task["trials"] == TRIALS
failures = collections.Counter(failure for _, _, failure, _ in rows)
for kind in ["device-fault", "wrong-result"]:
    assert failures[kind] == task["rejected"][kind], (failures, task)

# Only bad candidates are blamed, and each one's command shows its fault again.
blamed = [
    message for _, _, failure, message in rows if failure not in (None, "rejected")
]
symptoms = {
    name: [text for text in blamed if sign in text] for name, sign in SYMPTOMS.items()
}
repeats = [text for text in blamed if "the same code failed" in text]
assert sum(map(len, symptoms.values())) + len(repeats) == len(blamed), {
    text.split("\n")[0] for text in blamed
}
assert 0.05 < len(blamed) / TRIALS < 0.4, len(blamed)
for name, messages in symptoms.items():
    assert messages or TRIALS < 1000, name
    for message in messages[:1]:
        assert SYMPTOMS[name] in reproduce(message)

# The winner is sound on that same GPU, and against the CPU.
assert {failure for _, code, failure, _ in rows if code == task["code_hash"]} == {None}
Path("best").mkdir()
with open(f"best/{task['name']}.schedule.mlir", "w") as schedule:
    subprocess.run(["autosched-db", "best", "storm.db"], stdout=schedule, check=True)
again = Search("again", f"{OPTIONS} schedules=best timeout=60", "program.mlir").end()
assert again.report["tasks"][0]["code_hash"] == task["code_hash"]
subprocess.run(
    ["autosched-run", "storm.mlir", "--on=emulator", "--check=program.mlir"], check=True
)

counts = {name: len(messages) for name, messages in symptoms.items()}
print(f"{dict(failures)}; {counts}, {len(repeats)} repeats; {kills} kills")
