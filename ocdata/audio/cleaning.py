"""The voice alone: a recording without its DC offset, its mains hum and the noise of its pauses."""

import numpy as np

from ocdata.audio.hum import find_hum, without_hum
from ocdata.audio.noise import estimate_noise
from ocdata.audio.pauses import SILENT_DB, frame_length, frame_levels
from ocdata.core.arrays import Float32

HARMLESS_HUM_DB = -50.0  # against the speech
# In louder noise, a pause cannot be told from a voice that breaks off into breath.
MIN_SNR_TO_MUTE_DB = 10.0


def voice_alone(mono: Float32, sample_rate: int) -> Float32:
    """A copy with the same timing. Broadband noise under the voice stays, as breath must."""
    noise = estimate_noise(mono, sample_rate)
    hum = find_hum(mono, sample_rate, noise)
    muted = frame_levels(mono, sample_rate) <= SILENT_DB
    if hum and hum.level > noise.level + HARMLESS_HUM_DB:
        mono = without_hum(mono, sample_rate, hum)
        noise = estimate_noise(mono, sample_rate)
    if noise.snr >= MIN_SNR_TO_MUTE_DB:
        muted |= noise.pauses
    kept = np.repeat(~muted, frame_length(sample_rate))
    kept = np.pad(kept, (0, len(mono) - len(kept)), mode="edge")
    if not kept.any():
        return np.zeros_like(mono)
    # Padding has no offset, so the mean of the whole would miss part of it.
    offset = np.float32(mono[kept].mean(dtype=np.float64))
    return np.where(kept, mono - offset, np.float32(0))
