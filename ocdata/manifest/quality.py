"""The recordings whose quality deserves a listen."""

import pandas as pd

from oc.schemas.tables import QUALITY_COLUMNS

CLIPPED_SHARE = 0.001
QUIET_DBFS = -45
NOISY_SNR_DB = 25
MOSTLY_SILENT = 0.6
BAND_LIMITED_SHARE = 0.45  # of half the sampling rate, or any band that ends under 7 kHz
NARROW_HZ = 7000
MIN_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS = 3.5
# How far from a speaker's median a value must also lie, so that steady speakers raise no alarms.
OUTLIER_DISTANCE = {"level": 8.0, "noise_floor": 10.0, "silence": 0.3, "bandwidth": 2000.0}


def quality_report(recordings: pd.DataFrame) -> pd.DataFrame:
    """Each recording's measures, with a list of `flags` for what deserves a listen."""
    nyquist = recordings["rate"].astype(float) / 2
    bandwidth = recordings["bandwidth"]
    flags = {
        "clipped": recordings["clipping"] > CLIPPED_SHARE,
        "quiet": recordings["level"] < QUIET_DBFS,
        "noisy": recordings["level"] - recordings["noise_floor"] < NOISY_SNR_DB,
        "mostly-silent": recordings["silence"] > MOSTLY_SILENT,
        "band-limited": (bandwidth < NARROW_HZ) | (bandwidth < BAND_LIMITED_SHARE * nyquist),
    }
    speakers = recordings["speaker"]
    for name, distance in OUTLIER_DISTANCE.items():
        flags[f"outlier-{name}"] = _outliers(recordings[name], speakers, distance)
    # Sentences differ in length, so a duration is set against the others of the same stimulus.
    same_text = recordings.groupby("stimulus")["duration"]
    pace = (recordings["duration"] / same_text.transform("median")).where(
        same_text.transform("size") > 2
    )
    flags["outlier-duration"] = _outliers(pace, speakers, 0.5)
    raised = pd.DataFrame(flags)
    report = recordings[["recording", "speaker", "visit", "stimulus", "rate", *QUALITY_COLUMNS]]
    named = [list(raised.columns[row]) for row in raised.to_numpy(bool)]
    return report.assign(flags=pd.Series(named, report.index, object))


def _outliers(values: pd.Series, speakers: pd.Series, distance: float) -> pd.Series:
    own = values.groupby(speakers)
    deviation = (values - own.transform("median")).abs()
    spread = 1.4826 * deviation.groupby(speakers).transform("median")
    enough = own.transform("count") >= MIN_FOR_OUTLIERS
    return enough & (deviation > OUTLIER_DEVIATIONS * spread) & (deviation > distance)
