"""Helpers that several test files share."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
needs_real_data = pytest.mark.skipif(
    not SHARED.exists(), reason="the real recordings in ../shared are absent"
)


def voice(seed, seconds=0.6, rate=16000):
    """A synthetic vowel with a little breath noise, different for every seed."""
    random = np.random.default_rng(seed)
    pulses = np.diff(
        np.floor(np.arange(round(seconds * rate) + 1) * random.uniform(100, 220) / rate)
    )
    sound = pulses + 0.01 * random.standard_normal(len(pulses))
    for hz in np.array([700, 1200, 2600]) * random.uniform(0.9, 1.1):
        radius = np.exp(-np.pi * 100 / rate)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hz / rate), radius**2], sound)
    sound -= sound.mean()
    sound = 0.4 * sound / np.abs(sound).max() + 0.001 * random.standard_normal(len(sound))
    return sound.astype(np.float32)


def write_audio(path, seed, seconds=0.6, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.round(voice(seed, seconds, rate) * 32767).astype(np.int16)
    soundfile.write(path, samples, rate, **options)
    return path


def write_text(path, *lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def snapshot(root):
    """The bytes of every file of a study, apart from its locks."""
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def oc_process(study, *arguments, **options):
    """The real command, in a process of its own."""
    command = [sys.executable, "-m", "oc.cli", "--study", str(study), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, **options)


def load_script(name):
    """One of scripts/, as a module."""
    spec = importlib.util.spec_from_file_location(name, ROOT / "scripts" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
