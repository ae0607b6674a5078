"""The measures of speech that are followed over visits, and how each is judged and shown."""

from typing import NamedTuple

from ocmodels.measures.student_t import Scale


class Measure(NamedTuple):
    title: str
    scale: Scale  # on which its variation between days depends least on its value
    axis: tuple[float, float] = (0, 1)  # wide enough for healthy and for impaired speech
    higher_is_better: bool | None = None
    differs_by_sex: bool = False


def _voice(
    title: str, scale: Scale, axis: tuple[float, float], higher_is_better: bool | None
) -> Measure:
    return Measure(title, scale, axis, higher_is_better, differs_by_sex=True)


# By the name of the feature's column. Neither direction of the speech rate is called better:
# patients slow down, but therapy often teaches them to.
MEASURES = {
    "articulation": Measure("Articulation (higher is better)", "logit", (0, 1), True),
    "speech-rate": Measure("Speech rate (syllables a second)", "log", (0, 7)),
    "clarity": Measure("Clarity (higher is clearer)", "logit", (0.5, 1), True),
    "phonation-time": _voice("Phonation time (s)", "log", (0, 30), True),
    "f0-median": _voice("Pitch, median F0 (Hz)", "log", (50, 300), None),
    "jitter-local": _voice("Jitter (%)", "log", (0, 4), False),
    "shimmer-local": _voice("Shimmer (%)", "log", (0, 15), False),
    "hnr": _voice("Harmonics to noise (dB)", "linear", (0, 30), True),
    "cpps": _voice("CPPS (dB)", "linear", (0, 20), True),
    "f2-iqr": _voice("Spread of F2 (Hz)", "log", (0, 1200), None),
    "frication-centre": _voice("Centre of frication (Hz)", "log", (2000, 8000), None),
}
# Likeness to a reference never comes near 0, and that to a synthetic voice never near 1.
ARTICULATION_AXES = {"recogniser": (0.0, 1.0), "controls": (0.5, 1.0), "synthetic": (0.2, 0.7)}
