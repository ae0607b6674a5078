"""Praat's pitch track, with a search range that follows the voice."""

from typing import Any, NamedTuple

import numpy as np

from ocdata.core.arrays import Array

Praat = Any  # an object of parselmouth, which is imported only when used

STEP_SECONDS = 0.01
# Candidates, "very accurate", silence and voicing thresholds; octave, jump and voicing costs.
PITCH_PATH = (15, "no", 0.03, 0.45, 0.01, 0.35, 0.14)
MIN_VOICED_FRAMES = 5
LOWEST_F0_HZ, HIGHEST_F0_HZ = 20.0, 2400.0
PROBE_STEP_SECONDS = 0.04
PERIODS_A_WINDOW = 3
# Every multiple of a period is a period too, so a lower F0 must fit much better, in most frames.
LOWER_F0_ADVANTAGE = 0.2
LOWER_F0_SHARE = 0.5
# A formant that rings looks like a higher F0, so that must fit nearly perfectly.
HIGHER_F0_STRENGTH = 0.95
HIGHER_F0_DISADVANTAGE = 0.01
HIGHER_F0_SHARE = 0.1
RANGE_MARGIN = 1.33


class Range(NamedTuple):
    floor_hz: float
    ceiling_hz: float


def call(objects: Praat, command: str, *arguments: object) -> Any:
    from parselmouth import praat

    return praat.call(objects, command, *arguments)


def first_pass(sound: Praat, usual: Range) -> tuple[Praat, Range]:
    """A pitch track and its range, which is the usual one unless the voice lies outside that."""
    pitch = _by_autocorrelation(sound, STEP_SECONDS, usual)
    found = Range(_floor(sound, pitch, usual), _ceiling(sound, pitch, usual))
    if found != usual:
        pitch = _by_autocorrelation(sound, STEP_SECONDS, found)
    return pitch, found


def _floor(sound: Praat, pitch: Praat, usual: Range) -> float:
    """Under the floor, Praat finds no voice, or takes the ringing of a formant for one."""
    lowest = max(LOWEST_F0_HZ, PERIODS_A_WINDOW / sound.duration * 1.01)
    if lowest >= usual.floor_hz:
        return usual.floor_hz
    probe = _by_autocorrelation(sound, PROBE_STEP_SECONDS, Range(lowest, 2 * usual.floor_hz))
    hz, strength, usual_strength = _side_by_side(probe, pitch)
    is_lower = (hz < usual.floor_hz) & (strength > usual_strength + LOWER_F0_ADVANTAGE)
    if not _is_common(is_lower, strength + usual_strength > 0, LOWER_F0_SHARE):
        return usual.floor_hz
    return max(lowest, float(np.median(hz[is_lower])) / RANGE_MARGIN)


def _ceiling(sound: Praat, pitch: Praat, usual: Range) -> float:
    """Over the ceiling, Praat reports a half or a third of the F0."""
    highest = min(HIGHEST_F0_HZ, sound.sampling_frequency / 4)
    if highest <= usual.ceiling_hz:
        return usual.ceiling_hz
    probe_range = Range(max(usual.floor_hz, usual.ceiling_hz / 2), highest)
    hz, strength, usual_strength = _side_by_side(
        _by_autocorrelation(sound, PROBE_STEP_SECONDS, probe_range), pitch
    )
    needed = np.maximum(HIGHER_F0_STRENGTH, usual_strength - HIGHER_F0_DISADVANTAGE)
    is_higher = (hz > usual.ceiling_hz) & (strength >= needed)
    if not _is_common(is_higher, strength + usual_strength > 0, HIGHER_F0_SHARE):
        return usual.ceiling_hz
    return min(highest, float(hz[is_higher].max()) * RANGE_MARGIN)


def _by_autocorrelation(sound: Praat, step_seconds: float, hz: Range) -> Praat:
    return call(sound, "To Pitch (ac)", step_seconds, hz.floor_hz, *PITCH_PATH, hz.ceiling_hz)


def _side_by_side(probe: Praat, pitch: Praat) -> tuple[Array, Array, Array]:
    """The probe's F0 and strength in each of its frames, and the other track's strength there."""
    own, other = probe.selected_array, pitch.selected_array
    nearest = np.rint((probe.xs() - pitch.t1) / pitch.dt).astype(int).clip(0, len(other) - 1)
    return own["frequency"], own["strength"], other["strength"][nearest]


def _is_common(chosen: Array, voiced: Array, share: float) -> bool:
    return bool(chosen.sum() > max(1, share * voiced.sum()))
