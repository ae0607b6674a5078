"""Reasons not to trust a prediction for a file."""

from collections.abc import Iterator

import numpy as np

import ocdata
from ocmodels.training.run import Run

NOISIER_DB = 6
NOISY_SNR_DB = 20  # for training data without pauses, which has no noise floor to compare with
BANDWIDTH_RATIO = 0.85
LENGTH_RATIO = 1.5
CLIPPED_SHARE = 0.001
FLOOR_BAND_HZ = (4500, 7500)  # speech is weak here, so added noise shows even without pauses
FLOOR_MARGIN_DB = 3


class Novelty:
    """Sets a file's spectrum against the training recordings'."""

    def __init__(self, run: Run) -> None:
        self.feature = run.versions[0].feature("ltas")
        arrays = run.versions[0].only(run.task.table["recording"]).arrays(self.feature)
        hz, is_mean = (
            np.array(arrays.columns["hz"]),
            np.array(arrays.columns["statistic"]) == "mean",
        )
        self._band = is_mean & (hz >= FLOOR_BAND_HZ[0]) & (hz <= FLOOR_BAND_HZ[1])
        self._usual = float(np.quantile(arrays.vectors()[:, self._band].mean(axis=1), 0.99))

    def doubts(self, file: ocdata.AnalysedFile) -> Iterator[tuple[str, str]]:
        excess = float(file.arrays[self.feature.name].vector(0)[self._band].mean()) - self._usual
        if excess > FLOOR_MARGIN_DB:
            yield (
                "unlike-noise",
                f"It has {excess:.0f} dB more hiss than nearly all training recordings, from "
                "the room or from the voice.",
            )


def doubts(run: Run, file: ocdata.AnalysedFile) -> Iterator[tuple[str, str]]:
    """Codes and messages."""
    quality, training = file.quality, run.task.table[run.task.table["version_number"] == 0]
    known = training[(training["recording"] == file.recording) | (training["audio"] == file.audio)]
    if len(known):
        yield (
            "training-recording",
            f"The model was trained on this recording of {known['speaker'].iloc[0]}, so this "
            "is no test of it.",
        )
    # Sound above half the features' rate never reaches the model.
    ceiling = max(feature.preprocessing.rate for feature in run.features) / 2
    low, high = training["bandwidth"].clip(upper=ceiling).quantile([0.02, 0.98])
    if not BANDWIDTH_RATIO * low <= min(quality["bandwidth"], ceiling) <= high / BANDWIDTH_RATIO:
        yield (
            "unlike-bandwidth",
            f"Its sound reaches {quality['bandwidth']:.0f} Hz, and the training data's "
            f"{low:.0f} to {high:.0f} Hz.",
        )
    margins = (training["level"] - training["noise_floor"]).dropna()
    has_pauses, margin = (
        len(margins) >= len(training) / 2,
        quality["level"] - quality["noise_floor"],
    )
    if has_pauses and margin < margins.quantile(0.02) - NOISIER_DB:
        yield (
            "unlike-noise",
            f"Its speech is {margin:.0f} dB above the noise, and the training data's "
            f"{margins.median():.0f} dB.",
        )
    elif has_pauses and np.isnan(margin) and len(margins) > 0.9 * len(training):
        yield (
            "unlike-noise",
            f"It has no pause {NOISY_SNR_DB} dB under its speech, as the training data has: "
            "it is noisy, or cut differently.",
        )
    elif not has_pauses and quality["silence"] > training["silence"].quantile(0.98) + 0.2:
        yield (
            "unlike-silence",
            f"It is {quality['silence']:.0%} silence, and the training data has almost "
            "none. Trim it.",
        )
    low, high = training["duration"].quantile([0.01, 0.99])
    if not low / LENGTH_RATIO <= quality["duration"] <= high * LENGTH_RATIO:
        yield (
            "unlike-length",
            f"It lasts {quality['duration']:.1f} s, and the training recordings {low:.1f} to "
            f"{high:.1f} s.",
        )
    if quality["clipping"] > max(CLIPPED_SHARE, float(training["clipping"].quantile(0.98))):
        yield "unlike-clipping", f"{quality['clipping']:.1%} of its samples are clipped."
    if run.is_synthetic:
        yield "synthetic", "The model was trained on synthetic data, and knows no real speech."
    for caveat in run.plan.caveats():
        yield "caveat", caveat
    for finding in run.findings:
        if finding["code"].startswith(("confound", "chance", "constant")):
            yield (
                finding["code"],
                f"The run itself has the finding {finding['code']}. See oc report {run.name}.",
            )
