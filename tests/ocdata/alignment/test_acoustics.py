"""Formants, centres of gravity and TextGrids, against Praat."""

import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call
from scipy.signal import lfilter
from support import needs_real_data

import ocdata
from ocdata.alignment.acoustics import measure_phones
from ocdata.alignment.textgrid import textgrid_text

SAMPLE_RATE = 16000
CEILING_HZ = 5250


def test_planted_formants_are_found():
    samples = np.float64(np.arange(SAMPLE_RATE // 2) % 160 == 0)
    samples = lfilter([1], [1, -0.95], samples)
    for hz in (500, 1700, 2500, 3500, 4500):
        pole = np.exp((-np.pi * 80 + 2j * np.pi * hz) / SAMPLE_RATE)
        samples = lfilter([1], np.poly([pole, pole.conjugate()]).real, samples)
    phones = [ocdata.Phone("e", 0.1, 0.4), ocdata.Phone("m", 0.1, 0.4), ocdata.Phone("e", 0.4, 0.4)]
    measures = measure_phones(np.float32(samples), SAMPLE_RATE, phones, CEILING_HZ)
    assert measures[0, :2] == pytest.approx([500, 1700], rel=0.03)
    assert np.isnan(measures[0, 2]) and np.isnan(measures[1:]).all()


@needs_real_data
def test_real_phones_measure_as_in_praat():
    from benchmarks.alignment import against_praat

    differences = against_praat(["nl0001", "nl0002", "nl0003", "nl0008", "nl0009"])
    assert (differences.count() >= 15).all()
    assert (differences.median() < 0.01).all()
    assert (differences.quantile(0.9) < 0.05).all()


def test_praat_reads_a_textgrid_with_gaps_overlaps_and_quotation_marks(tmp_path):
    words = [(0.5, 1.0, 'zo\'n "café"'), (1.0, 1.0, "omitted"), (0.9, 2.5, "\u0263")]
    path = tmp_path / "grid.TextGrid"
    path.write_text(textgrid_text(2.0, {"words": words, "empty": []}), encoding="utf-8")
    grid = parselmouth.read(str(path))
    intervals = [
        (call(grid, "Get end time of interval", 1, n), call(grid, "Get label of interval", 1, n))
        for n in range(1, call(grid, "Get number of intervals", 1) + 1)
    ]
    assert intervals == [(0.5, ""), (1.0, 'zo\'n "café"'), (2.0, "\u0263")]
    assert call(grid, "Get number of intervals", 2) == 1
