"""Kill real oc processes in the middle of their writes, and check that nothing is lost.

    python scripts/kill_test.py [--kills 200] [--seed 0]

The commands are ingest, dataset create, features build and withdraw, on synthetic audio. Most
kills come just before a randomly chosen file operation in the study, which reaches moments that
last microseconds; the rest come after a random delay. One in four is Ctrl-C, the others kill -9.
After each, the study must validate and verify, hold the old state or the new, and reach the new
one when the command runs again. POSIX only.
"""

import argparse
import contextlib
import io
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

import ocdata
from oc.cli import app
from oc.commands.main import run

FEATURES = ["mfcc", "ltas"]
# Runs oc, and signals itself before the chosen file operation. Arguments: its number, the signal.
VICTIM = """
import os, sys
from oc.cli import app
from oc.commands.main import run
import ocdata.maintenance.withdrawal, ocdata.ingest.ingest, ocdata.datasets.creation
fatal, number, study, seen = int(sys.argv[1]), int(sys.argv[2]), sys.argv[4], 0
def watch(event, details):
    global seen
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and study in str(details[0])
    if writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"):
        seen += 1
        if seen == fatal:
            os.kill(os.getpid(), number)
sys.addaudithook(watch)
print(flush=True)
try:
    run(app, sys.argv[3:])
finally:
    print(seen)
"""


def oc(study, *arguments):
    quiet = io.StringIO()
    with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
        try:
            run(app, ["--study", str(study), *arguments])
        except SystemExit as stopped:
            assert stopped.code == 0, quiet.getvalue()


def prepare(folder):
    """A study with a version and arrays, and a folder of further recordings."""
    noise = np.random.default_rng(0)
    for batch, stimuli in (("first", "ab"), ("second", "cd")):
        for speaker in ("S1", "S2", "S3"):
            (folder / batch / speaker).mkdir(parents=True)
            for stimulus in stimuli:
                path = folder / batch / speaker / f"{stimulus}.wav"
                soundfile.write(path, noise.uniform(-0.3, 0.3, 8 * 16000), 16000)
    study = ocdata.create_study(folder / "start")
    ocdata.ingest_files(study, folder / "first")
    ocdata.create_dataset(study, "v1").build(FEATURES[:1])
    return {
        "ingest": ["ingest", str(folder / "second")],
        "dataset create": ["dataset", "create", "v2", "--where", "stimulus=a"],
        "features build": ["features", "build", "--features", "ltas,monen-ltas", "--jobs", "2"],
        "withdraw": ["withdraw", "S2", "--yes"],
    }


def state(root):
    """What a user would miss, and the cached arrays."""
    study = ocdata.open_study(root)
    assert ocdata.validate(study).errors == []
    assert ocdata.verify(study).faults == []
    versions = [study.dataset(name, allow_revoked=True) for name in study.dataset_names()]
    return (
        study.manifest().tables,
        [(v.name, v.fingerprint, v.manifest.tables) for v in versions],
        sorted(path.name for path in root.glob("audio/*/*")),
        len((root / "log.csv").read_text().splitlines()),
    ), Counter({feature.name: feature.cached for feature in ocdata.list_features(study)})


def attempt(folder, command, operation=0, delay=None, number=signal.SIGKILL):
    """Run a command on a fresh copy. Returns whether it was stopped, and else its operations."""
    root = folder / "study"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(folder / "start", root)
    arguments = [str(operation), str(int(number)), "--study", str(root), *command]
    victim = subprocess.Popen(
        [sys.executable, "-c", VICTIM, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    victim.stdout.readline()
    started = time.monotonic()
    if delay is not None:
        time.sleep(delay)
        victim.send_signal(number)
    output = victim.communicate(timeout=300)[0]
    was_stopped = victim.returncode != 0
    return was_stopped, 0 if was_stopped else int(output.split()[-1]), time.monotonic() - started


def kill_many(folder, kills, seed):
    """How often each command was left undone or done. Any loss raises an AssertionError."""
    commands, chance, root = prepare(folder), random.Random(seed), folder / "study"
    old, old_arrays = state(folder / "start")
    whole = {}
    for name, command in commands.items():
        _, operations, seconds = attempt(folder, command)
        whole[name] = operations, seconds, state(root)
    outcomes = Counter()
    while (done := sum(outcomes.values())) < kills:
        name = list(commands)[done % len(commands)]
        operations, seconds, (new, new_arrays) = whole[name]
        number = signal.SIGINT if chance.random() < 0.25 else signal.SIGKILL
        moment = {"operation": chance.randint(1, operations)}
        if chance.random() < 0.25:
            moment = {"delay": chance.uniform(0, seconds / 2)}
        if not attempt(folder, commands[name], number=number, **moment)[0]:
            continue
        left, arrays = state(root)
        assert left in (old, new), (name, moment)
        assert old_arrays & new_arrays <= arrays, (name, moment)
        outcomes[name, "done" if (left, arrays) == (new, new_arrays) else "not done"] += 1
        oc(root, *commands[name])
        again, arrays = state(root)
        assert (again[:3], arrays) == (new[:3], new_arrays), (name, moment)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcomes = kill_many(Path(folder).resolve(), options.kills, options.seed)
    for (name, outcome), number in sorted(outcomes.items()):
        print(f"{name}: {outcome} when stopped, {number} times")
    print(f"{sum(outcomes.values())} kills, nothing lost")


if __name__ == "__main__":
    main()
