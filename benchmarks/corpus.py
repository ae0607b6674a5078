"""Ingest and the thesis's features at the thesis's size, beside the scripts that they replace.

    python benchmarks/corpus.py [--scale] [--scratch DIR]

The corpus is synthetic. --scale repeats both at ten times the size, which needs 36 GB of disk.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from common import describe_machine, oc, script, show, study_of, write_corpus

COPY_DECODE_HASH = """
import hashlib, pathlib, shutil, sys, soundfile
target = pathlib.Path(sys.argv[2]); target.mkdir()
for number, path in enumerate(sorted(pathlib.Path(sys.argv[1]).glob("*/*.wav"))):
    shutil.copy(path, target / f"{number}.wav")
    hashlib.sha256(soundfile.read(path, dtype="int16")[0]).hexdigest()
"""
LIBROSA_AND_H5PY = """
import pathlib, sys, h5py, librosa, numpy as np
with h5py.File(sys.argv[2], "w") as out:
    for number, path in enumerate(sorted(pathlib.Path(sys.argv[1]).glob("*/*.wav"))):
        y, rate = librosa.load(path, sr=16000)
        padded = librosa.util.pad_center(y, size=15 * rate, mode="reflect")
        mfcc = librosa.feature.mfcc(y=padded, sr=rate, n_mfcc=20, win_length=1024, hop_length=512)
        spectrum = np.abs(librosa.stft(y, win_length=512, hop_length=256))
        out[f"mfcc/{number}"] = mfcc.ravel()
        out[f"ltas/{number}"] = np.r_[spectrum.mean(1), spectrum.std(1)]
"""
BUILD = ("features", "build", "--features", "monen-mfcc,monen-ltas")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--scratch", type=Path)
    options = parser.parse_args()
    describe_machine()
    flush = getattr(os, "sync", lambda: None)  # so that no step pays for the writes of the last
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        corpus, study, folder = Path(name, "corpus"), Path(name, "study"), Path(name)
        write_corpus(corpus)
        copies, ingests = [], []
        for _ in range(3):  # disks are fickle, so these are medians
            shutil.rmtree(study, ignore_errors=True)
            flush()
            copies.append(script(COPY_DECODE_HASH, corpus, folder / "copy"))
            shutil.rmtree(folder / "copy")
            flush()
            ingests.append(study_of(corpus, study))
        show("copy, decode and hash", copying := sorted(copies)[1])
        show("oc ingest", ingest := sorted(ingests)[1], copying)
        show("oc ingest, unchanged", oc(study, "ingest", corpus), ingest)
        script("import librosa, numpy; librosa.feature.mfcc(y=numpy.ones(9999))")  # compiles once
        show("librosa and h5py", librosa := script(LIBROSA_AND_H5PY, corpus, folder / "plain.h5"))
        show("oc features build", build := oc(study, *BUILD), librosa)
        show("oc features build, cached", oc(study, *BUILD), librosa)
        if options.scale:
            corpus, study = folder / "corpus10", folder / "study10"
            write_corpus(corpus, times=10)
            flush()
            show("oc ingest, ten times the corpus", study_of(corpus, study), ingest)
            shutil.rmtree(corpus)
            show("oc features build, ten times the corpus", oc(study, *BUILD), build)


if __name__ == "__main__":
    main()
