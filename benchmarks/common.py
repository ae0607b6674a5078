"""A synthetic corpus of the thesis's size, and timing whole commands with their memory."""

import itertools
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import soundfile
import soxr

from ocdata.demo.synthesiser import SAMPLE_RATE, Room, Voice, sentence

SPEAKERS = [f"HC{n}" for n in range(1, 6)] + [f"PT{n}" for n in range(1, 7)]
FILES = 2497
MINUTES = 330


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest single process
    cpu_seconds: float = 0  # 0 on Windows, which does not count a child's

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.cpu_seconds:7.2f} s of CPU {self.megabytes:6.0f} MB"


def write_corpus(folder, times=1, minutes=MINUTES):
    """`times` x 2,497 stereo WAV files at 22,050 Hz, as {speaker}/{stimulus}.wav.

    Each speaker has two minutes of sentences, and each file is a stretch of those at a speed of
    its own. So no file is a copy of another, and none takes long to make.
    """
    random = np.random.default_rng(0)
    mean_frames, rows = minutes * 60 * SAMPLE_RATE / FILES, ["speaker,group"]
    speeds = np.geomspace(0.8, 1.25, FILES // len(SPEAKERS))
    for name, repeat in itertools.product(SPEAKERS, range(times)):
        speaker = f"{name}x{repeat}" if repeat else name
        is_patient = name.startswith("PT")
        impairment = 0.4 if is_patient else 0
        voice = Voice(random.uniform(100, 210), random.uniform(0.95, 1.1), 0.015, 1, impairment)
        stream = np.concatenate([sentence(voice, Room(-24, -66), n, random) for n in range(60)])
        (folder / speaker).mkdir(parents=True)
        rows.append(f"{speaker},{'OC' if is_patient else 'CON'}")
        for stimulus, speed in enumerate(random.permutation(speeds)):
            frames = round(mean_frames * random.uniform(0.4, 1.6) * speed)
            start = random.integers(len(stream) - frames)
            samples = soxr.resample(
                stream[start : start + frames], speed * SAMPLE_RATE, SAMPLE_RATE, "QQ"
            )
            soundfile.write(folder / speaker / f"s{stimulus:03d}.wav", samples, SAMPLE_RATE)
    (folder / "speakers.csv").write_text("\n".join(rows))


def timed(*command):
    started, cpu_before, peak = time.perf_counter(), _childrens_cpu_seconds(), 0
    process = psutil.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while True:
        try:
            process.wait(0.2)
            break
        except psutil.TimeoutExpired:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
    seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(process.stderr.read().decode())
    return Timing(seconds, peak / 1e6, _childrens_cpu_seconds() - cpu_before)


def _childrens_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def oc(study, *arguments):
    return timed(sys.executable, "-m", "oc.cli", "--study", study, *arguments)


def script(source, *arguments):
    return timed(sys.executable, "-c", source, *arguments)


def study_of(corpus, folder: Path):
    oc(folder, "init", folder)
    return oc(folder, "ingest", corpus, "--speakers", corpus / "speakers.csv")


def show(title, timing, baseline=None):
    ratio = ""
    if baseline:
        ratio = f"  {timing.seconds / baseline.seconds:6.3f} of {baseline.seconds:.1f} s"
    print(f"{title:52}{timing}{ratio}", flush=True)


def describe_machine():
    print(f"{psutil.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
