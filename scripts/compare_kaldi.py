"""Compare the Kaldi front ends with Kaldi's own programs, or rewrite the tests' golden outputs.

    python scripts/compare_kaldi.py KALDI_BIN AUDIO_FOLDER...
    python scripts/compare_kaldi.py KALDI_BIN --write-golden

conda-forge's `kaldi` package has the programs. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from kaldi_programs import FEATURES, RATE, Kaldi, read_recordings

from ocdata.core.arrays import Array, Float32
from ocdata.features.vad import energy_vad

TOLERANCE = 0.01
PITCH_TOLERANCE = 0.02
VOICED_NCCF = 0.5  # Kaldi makes no voicing decision of its own

# What was compared, each value's difference, the tolerance, and the share that must be within it.
Comparison = tuple[str, Array, float, float]


def comparisons(kaldi: Kaldi, recordings: list[Float32]) -> Iterator[Comparison]:
    for name, feature in FEATURES.items():
        ours = [feature.compute(samples).values for samples in recordings]
        values, reference = joined(ours, kaldi.features(name))
        if name == "pitch":
            error = np.abs(values[:, 1] / reference[:, 1] - 1)
            voiced = reference[:, 0] > VOICED_NCCF
            yield "pitch, voiced (relative)", error[voiced], PITCH_TOLERANCE, 0.98
            yield "pitch, all (relative)", error, PITCH_TOLERANCE, 0.98
            yield "nccf", np.abs(values - reference)[:, 0], TOLERANCE, 0.98
        else:
            # Kaldi's PLP of digital silence is NaN.
            yield name, np.abs(values - reference)[np.isfinite(reference)], TOLERANCE, 0.999
    speech, reference = joined([energy_vad(samples, RATE) for samples in recordings], kaldi.vad())
    yield "vad", np.abs(speech - reference), 0, 0.999


def joined(ours: list[Array], theirs: list[Float32]) -> tuple[Array, Array]:
    if [len(values) for values in ours] != [len(values) for values in theirs]:
        raise SystemExit("The numbers of frames differ from Kaldi's.")
    return np.concatenate(ours), np.concatenate(theirs)


def compare(programs: Path, folder: Path) -> bool:
    recordings = read_recordings(folder)
    minutes = sum(map(len, recordings)) / RATE / 60
    print(f"{folder}: {len(recordings)} recordings, {minutes:.1f} minutes")
    print(f"  {'':26}{'values':>12}{'tolerance':>11}{'within':>12}{'largest':>10}")
    met = []
    with TemporaryDirectory() as scratch:
        kaldi = Kaldi(programs, Path(scratch), recordings)
        for name, differences, tolerance, target in comparisons(kaldi, recordings):
            share = np.mean(differences <= tolerance)
            met.append(share >= target)
            print(
                f"  {name:26}{differences.size:>12,}{tolerance:>11}{share:>12.4%}"
                f"{differences.max(initial=0):>10.2g}{'' if met[-1] else '  MISSED'}"
            )
    return all(met)


def write_golden(programs: Path) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from kaldi_signal import GOLDEN, RATES, SPECTROGRAM_STRIDE, utterance

    for rate in RATES:
        with TemporaryDirectory() as scratch:
            kaldi = Kaldi(programs, Path(scratch), [utterance(rate)], rate)
            outputs = {name: kaldi.features(name)[0] for name in FEATURES}
            outputs["spectrogram"] = outputs["spectrogram"][::SPECTROGRAM_STRIDE]
            path = GOLDEN / f"kaldi-{rate}.npz"
            np.savez_compressed(path, allow_pickle=False, vad=kaldi.vad()[0] > 0, **outputs)
            print(f"Wrote {path}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", type=Path, help="Kaldi's bin folder")
    parser.add_argument("folders", type=Path, nargs="*", help="folders of WAV or FLAC files")
    parser.add_argument("--write-golden", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.programs / "compute-mfcc-feats").exists():
        parser.error(f"{arguments.programs} does not hold compute-mfcc-feats")
    if not arguments.folders and not arguments.write_golden:
        parser.error("give an audio folder, or --write-golden")
    if arguments.write_golden:
        write_golden(arguments.programs)
    met = [compare(arguments.programs, folder) for folder in arguments.folders]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
