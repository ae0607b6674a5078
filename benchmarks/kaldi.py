"""Time the Kaldi front ends beside Kaldi's programs, and the MFCC beside Lhotse's, on one thread.

    python benchmarks/kaldi.py KALDI_BIN AUDIO_FOLDER

Every side reads the same 16 kHz WAV files and discards its output. Kaldi's times include starting
one process; Python's leave out imports. Lhotse (pip install lhotse) is skipped if absent.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
from threadpoolctl import threadpool_limits

from ocdata.core.arrays import Float32

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripts"))
from kaldi_programs import FEATURES, RATE, Kaldi, read_recordings

FrontEnd = Callable[[Float32], object]


def lhotse_mfcc() -> FrontEnd:
    import torch
    from lhotse import Mfcc, MfccConfig

    torch.set_num_threads(1)
    extractor = Mfcc(MfccConfig(sampling_rate=RATE, num_ceps=13, num_filters=23, dither=0.0))
    return partial(extractor.extract, sampling_rate=RATE)


def run_on_files(front_end: FrontEnd, folder: Path) -> None:
    for file in folder.glob("*.wav"):
        front_end(soundfile.read(file, dtype="float32")[0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", type=Path, help="Kaldi's bin folder")
    parser.add_argument("folder", type=Path, help="a folder of WAV or FLAC files")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run is reported")
    arguments = parser.parse_args()
    recordings = read_recordings(arguments.folder)
    duration = sum(map(len, recordings)) / RATE
    print(f"{len(recordings)} recordings, {duration / 60:.1f} minutes")
    print(f"{'front end':13}{'by':8}{'seconds':>9}{'x real time':>13}{'x our time':>12}")
    with TemporaryDirectory() as scratch:
        kaldi = Kaldi(arguments.programs, Path(scratch), recordings)
        for name, feature in FEATURES.items():
            feature.compute(recordings[0])  # loads the libraries, so that the limit reaches them
            runs = {
                "oc": partial(run_on_files, feature.compute, kaldi.scratch),
                "Kaldi": partial(kaldi.run, name, "ark:/dev/null"),
            }
            if name == "mfcc" and find_spec("lhotse"):
                runs["Lhotse"] = partial(run_on_files, lhotse_mfcc(), kaldi.scratch)
            best = dict.fromkeys(runs, float("inf"))
            with threadpool_limits(1):
                for side in [*runs] * arguments.repeats:  # in turn, so that all meet the same load
                    started = time.perf_counter()
                    runs[side]()
                    best[side] = min(best[side], time.perf_counter() - started)
            for side, seconds in best.items():
                print(
                    f"{name:13}{side:8}{seconds:>9.2f}{duration / seconds:>13,.0f}"
                    f"{seconds / best['oc']:>12.2f}"
                )


if __name__ == "__main__":
    main()
