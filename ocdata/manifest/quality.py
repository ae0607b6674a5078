"""Quality flags: which recordings to check by ear."""

import pandas as pd

from oc.schemas.tables import QUALITY_COLUMNS

CLIPPED_SHARE = 0.001
QUIET_DBFS = -45
NOISY_SNR_DB = 25
HUM_DB = -30
DC_OFFSET = 0.01
MOSTLY_SILENT = 0.6
BAND_LIMITED_SHARE = 0.45  # of half the sampling rate, or any band that ends under 7 kHz
NARROW_HZ = 7000
MIN_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS = 3.5
# How far from a speaker's median a value must also lie, so that steady speakers raise no alarms.
OUTLIER_DISTANCE = {"level": 8.0, "noise_floor": 10.0, "silence": 0.3, "bandwidth": 2000.0}
DURATION_DISTANCE = 0.5  # as a share of the stimulus's median duration
# The column on which each flag rests.
FLAG_COLUMNS = {
    "clipped": "clipping",
    "quiet": "level",
    "over-full-scale": "level",
    "noisy": "snr",
    "hum": "hum",
    "dc-offset": "dc_offset",
    "mostly-silent": "silence",
    "band-limited": "bandwidth",
    "wrong-text": "text_match",
    **{f"outlier-{name}": name for name in (*OUTLIER_DISTANCE, "duration")},
}
REPORT_COLUMNS = [
    *("recording", "speaker", "visit", "stimulus", "rate"),
    *QUALITY_COLUMNS,
    *("original", "start", "end", "text_match", "matches_text"),
]


def quality_report(recordings: pd.DataFrame) -> pd.DataFrame:
    """Flag the recordings that should be checked by ear.

    Args:
        recordings: A study's or a dataset version's table of recordings. Pass it through
            `with_text_match` first, to flag the recordings that are not their stimulus's text.

    Returns:
        A row a recording, with its quality measures, its `original` file, its `start` and `end` in
        that file if it is a part of it, and a list of `flags`. An unknown value raises no flag.
    """
    recordings = recordings.reindex(columns=REPORT_COLUMNS)
    # A version that was frozen before the SNR was measured has only the level of its pauses.
    snr = recordings["snr"].fillna(recordings["level"] - recordings["noise_floor"])
    nyquist = recordings["rate"].astype(float) / 2
    bandwidth = recordings["bandwidth"]
    clipped = recordings["clipping"] > CLIPPED_SHARE
    flags = {
        "clipped": clipped,
        "quiet": recordings["level"] < QUIET_DBFS,
        "over-full-scale": recordings["level"] > 0,  # which only float samples can be
        "noisy": snr < NOISY_SNR_DB,
        "hum": recordings["hum"] > HUM_DB,
        "dc-offset": (recordings["dc_offset"] > DC_OFFSET) & ~clipped,  # clipping shifts the mean
        "mostly-silent": recordings["silence"] > MOSTLY_SILENT,
        "band-limited": (bandwidth < NARROW_HZ) | (bandwidth < BAND_LIMITED_SHARE * nyquist),
        "wrong-text": ~recordings["matches_text"].astype("boolean").fillna(True),
    }
    speakers = recordings["speaker"]
    for name, distance in OUTLIER_DISTANCE.items():
        flags[f"outlier-{name}"] = _outliers(recordings[name], speakers, distance)
    # Sentences differ in length, so a duration is set against the others of the same stimulus.
    same_text = recordings.groupby("stimulus")["duration"]
    pace = (recordings["duration"] / same_text.transform("median")).where(
        same_text.transform("size") > 2
    )
    flags["outlier-duration"] = _outliers(pace, speakers, DURATION_DISTANCE)
    raised = pd.DataFrame(flags)
    named = [list(raised.columns[row]) for row in raised.to_numpy(bool)]
    return recordings.assign(flags=pd.Series(named, recordings.index, object))


def _outliers(values: pd.Series, speakers: pd.Series, distance: float) -> pd.Series:
    own = values.groupby(speakers)
    deviation = (values - own.transform("median")).abs()
    spread = 1.4826 * deviation.groupby(speakers).transform("median")
    enough = own.transform("count") >= MIN_FOR_OUTLIERS
    return enough & (deviation > OUTLIER_DEVIATIONS * spread) & (deviation > distance)
