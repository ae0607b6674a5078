"""The background noise of a recording: its level, the SNR, and where nothing else sounds.

Connected speech falls to the noise in every closure, so its quietest frames show the noise even
where it has no pause (minimum statistics). A vowel shows it only before or after the voice.
"""

from dataclasses import dataclass

import numpy as np

from ocdata.audio.pauses import (
    ABOVE_FLOOR_DB,
    FRAME_SECONDS,
    MIN_PAUSE_FRAMES,
    SILENT_DB,
    UNDER_SPEECH_DB,
    Tracks,
    by_loudness,
    emphasised_levels,
    frame_length,
    frame_levels,
    long_runs,
    mean_level,
    pause_frames,
    smoothed,
    speech_level,
)
from ocdata.audio.speech_type import has_steady_spectrum, voice_stops
from ocdata.audio.windows import band_power, spectra_at
from ocdata.core.arrays import Array
from ocdata.core.long_arrays import LongArray

QUIETEST_SHARE = 0.05
MIN_QUIETEST_FRAMES = 3
MAX_QUIETEST_FRAMES = 50
CANDIDATES_A_FRAME = 6  # the frames whose spectrum is taken, for each of the quietest
BAND_SPLIT_HZ = 600
BAND_BIAS_DB = 3.0  # the quietest frames of a band lie under its mean by about this much
LEAD_IN_DB = 50.0  # under the speech: a codec's priming samples, or the start of a fade
MAX_FADE_FRAMES = 25
FADE_STEP_DB = 0.5
LOUD_NOISE_DB = 20.0  # under the speech
NOISE_SHARE = 0.1
SMOOTHING_FRAMES = 5
MIN_SPEECH_ABOVE_NOISE_DB = 1.0
SPEECH_RANGE_DB = 25.0
MIN_SNR_DB = -10.0


@dataclass(frozen=True)
class Noise:
    level: float  # of the speech with its noise, in dBFS
    floor: float  # in dBFS. NaN for a bare vowel, where breath cannot be told from the room
    snr: float  # in dB. NaN when `floor` is
    pauses: Array  # whether each frame lies in a pause
    audible: Array  # whether each frame holds sound, and not digital silence


def estimate_noise(mono: LongArray, sample_rate: int) -> Noise:
    """The noise of at least one frame of sound."""
    levels = frame_levels(mono, sample_rate)
    level, pauses = speech_level(levels), pause_frames(levels)
    audible = _audible_frames(levels, level)
    has_clear_pause = np.count_nonzero(pauses & audible) >= MIN_PAUSE_FRAMES // 2
    if not has_clear_pause and _is_bare_vowel(mono, sample_rate, levels, audible):
        return Noise(level, np.nan, np.nan, pauses, audible)
    quietest = _quietest_level(levels[audible])
    if not has_clear_pause:
        quietest = min(quietest, _quietest_by_band(mono, sample_rate, levels, audible))
    floor = quietest
    if quietest + ABOVE_FLOOR_DB > level - UNDER_SPEECH_DB:
        tracks = levels, emphasised_levels(mono, sample_rate)
        pauses = pauses | _pauses_in_noise(tracks, audible)
        if quietest > level - LOUD_NOISE_DB:
            floor = max(floor, mean_level(levels[_least_speech(tracks, audible)]))
    if (pauses & audible).any():
        floor = max(floor, mean_level(levels[pauses & audible]))
    # The quietest frames understate noise that fluctuates, but a pause may hold a breath.
    floor = min(floor, quietest + ABOVE_FLOOR_DB)
    return Noise(level, floor, _snr(levels[~pauses], level, floor), pauses, audible)


def _audible_frames(levels: Array, level: float) -> Array:
    """Padding and dropouts say nothing of the room, and nor do the frames that they end in."""
    silent = _with_fade_in(levels <= SILENT_DB, levels)
    silent = _with_fade_in(silent[::-1], levels[::-1])[::-1]
    sounding = np.flatnonzero(levels > level - LEAD_IN_DB)
    if sounding[0] < MIN_PAUSE_FRAMES:
        silent[: sounding[0]] = True
    if sounding[-1] >= len(levels) - MIN_PAUSE_FRAMES:
        silent[sounding[-1] + 1 :] = True
    audible = ~silent
    audible[1:] &= ~silent[:-1]
    audible[:-1] &= ~silent[1:]
    return audible


def _with_fade_in(silent: Array, levels: Array) -> Array:
    """After silence at the start, count the frames as silent for as long as the level rises."""
    if not silent[0]:
        return silent
    first = int(np.argmin(silent))
    opening = smoothed(levels[first : first + MAX_FADE_FRAMES], 3)
    rises = np.diff(opening, append=SILENT_DB) > FADE_STEP_DB
    return silent | (np.arange(len(levels)) < first + np.argmin(rises))


def _is_bare_vowel(mono: LongArray, sample_rate: int, levels: Array, audible: Array) -> bool:
    if np.count_nonzero(audible) < MIN_PAUSE_FRAMES:
        return True
    if voice_stops(mono, sample_rate, levels, audible):
        return False
    return has_steady_spectrum(mono, sample_rate, levels)


def _quietest_number(frames: int) -> int:
    return int(np.clip(QUIETEST_SHARE * frames, MIN_QUIETEST_FRAMES, MAX_QUIETEST_FRAMES))


def _quietest_level(levels: Array) -> float:
    return mean_level(np.sort(levels)[: _quietest_number(len(levels))])


def _quietest_by_band(mono: LongArray, sample_rate: int, levels: Array, audible: Array) -> float:
    """Fluent speech is never quiet as a whole, but a fricative is below and a nasal is above."""
    frames, length = np.flatnonzero(audible), frame_length(sample_rate)
    number = _quietest_number(len(frames))
    quieter = frames[np.argsort(levels[frames])[: CANDIDATES_A_FRAME * number]]
    power = np.abs(spectra_at(mono, quieter * length, length, length // 2 + 1)) ** 2
    bands = np.split(power, [round(BAND_SPLIT_HZ * FRAME_SECONDS)], axis=1)
    total = sum(np.sort(band_power(band))[:number].mean() for band in bands)
    return max(SILENT_DB, float(10 * np.log10(total + np.finfo(float).tiny)) + BAND_BIAS_DB)


def _least_speech(tracks: Tracks, audible: Array) -> Array:
    """Chosen by the plain level alone, these frames would be the dips of the noise itself."""
    order = by_loudness(tracks, audible)
    return order[: max(MIN_QUIETEST_FRAMES, round(NOISE_SHARE * len(order)))]


def _pauses_in_noise(tracks: Tracks, audible: Array) -> Array:
    """Stretches that stay near the floor, both as they are and after pre-emphasis."""
    quiet, quiet_alone = audible.copy(), audible.copy()
    for track in tracks:
        smooth = smoothed(track, SMOOTHING_FRAMES)
        floor = _quietest_level(smooth[audible])
        halfway = (speech_level(track) - floor) / 2
        threshold = floor + np.clip(halfway, MIN_SPEECH_ABOVE_NOISE_DB, ABOVE_FLOOR_DB)
        quiet &= smooth < threshold
        quiet_alone &= track < threshold
    # Smoothing spreads the speech over the first and last frames of a pause.
    near_quiet = np.convolve(quiet, np.ones(SMOOTHING_FRAMES), "same") > 0
    return long_runs(quiet | (near_quiet & quiet_alone))


def _snr(levels: Array, level: float, floor: float) -> float:
    """The power of the active speech, less the noise in it, against the noise."""
    active = levels[levels > max(level - SPEECH_RANGE_DB, floor + MIN_SPEECH_ABOVE_NOISE_DB)]
    if not len(active):
        return MIN_SNR_DB
    return float(10 * np.log10(10 ** ((mean_level(active) - floor) / 10) - 1))
