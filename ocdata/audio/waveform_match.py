"""Whether two narrowband signals hold the same recording, judged by their waveforms.

A high correlation is not enough: two steady vowels of one pitch have that too. Only a copy matches
at one lag and not a period later, and shares the noise between the harmonics and in the pauses.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ocdata.audio.landmarks import SAMPLE_RATE
from ocdata.core.arrays import Array
from ocdata.core.long_arrays import LongArray

MAX_SIDE_PEAK = 0.35  # of the whitened cross-correlation, against its main peak
MIN_CORRELATION = 0.8
MIN_NOISE_AGREEMENT = 0.2

SEARCH_SAMPLES = 1000  # how far the true lag may lie from the landmarks' estimate
MAIN_PEAK_SAMPLES = 10
OVERSAMPLING = 8
MIN_COMPARED_SAMPLES = 320
MAX_COMPARED_SAMPLES = 60 * SAMPLE_RATE
FRAME_LENGTH = 512
LOW_HZ, HIGH_HZ = 100, 1600
LOUD_POWER_RATIO = 10 ** (-25 / 10)
# Under this, against a frame's peak, a bin holds the window's leakage and no noise to compare.
FLOOR_POWER_RATIO = 10 ** (-75 / 10)
TINY = 1e-30

# No voice repeats itself this well after 0.1 to 0.3 s.
BUZZ_AUTOCORRELATION = 0.9
BUZZ_LAGS = range(400, 1200)
EVEN_NOISE_RATIO = 10 ** (2.5 / 10)
ROUNDING_NOISE_POWER = 10 ** (-90 / 10)  # more than rounding to 16 bits adds, with dither


def shared_seconds(first: LongArray, second: LongArray, offset: float) -> float:
    """How long a stretch the two have in common, or 0.

    Args:
        first: A signal from `narrowband`.
        second: Another.
        offset: About how many seconds into the first the second begins. It may be negative.
    """
    estimate = round(offset * SAMPLE_RATE)
    found = _single_lag(*_overlap(first, second, estimate))
    if found is None:
        return 0
    correction, sign = found
    whole, fraction = divmod(estimate + correction, 1)
    one, other = _overlap(first, second, int(whole))
    if len(one) < MIN_COMPARED_SAMPLES or not _are_alike(one, sign * _delayed(other, fraction)):
        return 0
    return (min(len(first), len(second) + whole) - max(whole, 0)) / SAMPLE_RATE


def _overlap(first: LongArray, second: LongArray, lag: int) -> tuple[Array, Array]:
    """What overlaps if the second begins at `lag`, or the middle minute of it."""
    start, end = max(lag, 0), min(len(first), len(second) + lag)
    length = min(max(end - start, 0), MAX_COMPARED_SAMPLES)
    start += max(end - start - length, 0) // 2
    return first[start : start + length], second[start - lag : start - lag + length]


def _single_lag(one: Array, other: Array) -> tuple[float, float] | None:
    """The lag in samples and the sign at which they match (GCC-PHAT), if no other comes near."""
    from scipy.fft import irfft, next_fast_len, rfft

    if len(one) < MIN_COMPARED_SAMPLES:
        return None
    size = 2 * next_fast_len(max(len(one), SEARCH_SAMPLES) // 2 + SEARCH_SAMPLES, real=True)
    # Abrupt ends would match each other, whatever lies between them.
    from_edge = np.minimum(np.arange(len(one)), np.arange(len(one))[::-1]) / len(one)
    taper = np.sin(2 * np.pi * np.minimum(from_edge, 0.25)) ** 2
    cross = rfft(one * taper, size) * rfft(other * taper, size).conj()
    hz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    cross[(hz < LOW_HZ) | (hz > HIGH_HZ)] = 0
    whitened = (cross / (np.abs(cross) + TINY)).astype(np.complex64)
    steps = np.arange(-SEARCH_SAMPLES * OVERSAMPLING, SEARCH_SAMPLES * OVERSAMPLING)
    correlation = irfft(whitened, size * OVERSAMPLING)[steps]
    heights = np.abs(correlation)
    main = heights.argmax()
    is_side = np.abs(steps - steps[main]) > MAIN_PEAK_SAMPLES * OVERSAMPLING
    if heights[is_side].max() >= MAX_SIDE_PEAK * heights[main]:
        return None
    return int(steps[main]) / OVERSAMPLING, float(np.sign(correlation[main]))


def _delayed(samples: Array, fraction: float) -> Array:
    size = 1 << len(samples).bit_length()
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(size) * fraction)
    return np.fft.irfft(np.fft.rfft(samples.astype(float), size) * delay)[: len(samples)]


def _are_alike(one: Array, other: Array) -> bool:
    from scipy.ndimage import uniform_filter

    quieter, louder = sorted((one, other), key=np.std)
    if not quieter.std():
        return False
    first, second = _spectrogram(quieter), _spectrogram(louder * (quieter.std() / louder.std()))
    # Smoothed, so that the weakest bins are not those in which a codec's noise happened to cancel.
    power = uniform_filter(np.abs(first) ** 2 + np.abs(second) ** 2, 3)
    power[np.abs(first * second) < TINY] = np.nan  # digital silence says nothing
    if np.isnan(power).all() or _median_correlation(first, second) < MIN_CORRELATION:
        return False
    low, high = np.nanquantile(power, [0.1, 0.9])
    weakest, strongest = power <= low, power >= high
    if _phase_agreement(first, second)[weakest].mean() < MIN_NOISE_AGREEMENT:
        return False
    return not (_is_buzz(quieter) and _differ_by_even_noise(first, second, weakest, strongest))


def _spectrogram(samples: Array) -> Array:
    """Scaled so that white noise has its own power in every bin."""
    length = min(FRAME_LENGTH, len(samples))
    window = np.kaiser(length, 9)
    frames = sliding_window_view(samples, length)[:: length // 4]
    spectra = np.fft.rfft(frames * (window / np.linalg.norm(window)), FRAME_LENGTH)
    low, high = (hz * FRAME_LENGTH // SAMPLE_RATE for hz in (LOW_HZ, HIGH_HZ))
    return spectra[:, low:high]


def _median_correlation(first: Array, second: Array) -> float:
    """Frame by frame, so that a fade or a compressor does not lower it."""
    energies = np.array([(np.abs(spectra) ** 2).sum(axis=1) for spectra in (first, second)])
    limits = LOUD_POWER_RATIO * np.quantile(energies, 0.95, axis=1, keepdims=True)
    is_loud = (energies >= limits).any(axis=0)
    correlations = (first * second.conj()).real.sum(axis=1) / np.sqrt(energies.prod(axis=0) + TINY)
    return float(np.median(correlations[is_loud]))


def _phase_agreement(first: Array, second: Array) -> Array:
    """The cosine of each bin's phase difference."""
    cross = first * second.conj()
    floor = FLOOR_POWER_RATIO * np.abs(cross).max(axis=1, keepdims=True) + TINY
    return np.asarray(cross.real / (np.abs(cross) + floor))


def _is_buzz(samples: Array) -> bool:
    lags = np.array(BUZZ_LAGS)
    lags = lags[lags < len(samples) // 2]
    products = np.fft.irfft(np.abs(np.fft.rfft(samples, 2 * len(samples))) ** 2)
    means = products[lags] / (len(samples) - lags)
    return bool((means > BUZZ_AUTOCORRELATION * np.mean(samples**2)).any())


def _differ_by_even_noise(first: Array, second: Array, weakest: Array, strongest: Array) -> bool:
    """As two runs of one synthesiser do. A codec's noise is higher where the signal is stronger."""
    response = (first * second.conj()).sum(axis=0) / ((np.abs(second) ** 2).sum(axis=0) + TINY)
    residual = np.abs(first - response * second) ** 2
    in_weakest, in_strongest = np.median(residual[weakest]), np.median(residual[strongest])
    return bool(in_weakest > ROUNDING_NOISE_POWER and in_strongest < EVEN_NOISE_RATIO * in_weakest)
