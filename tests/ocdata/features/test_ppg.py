import shutil
import tempfile

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from support import DATA, needs_real_data, voice

from ocdata.features.extractors import ppg
from ocdata.features.extractors.kaldi_pitch import KaldiPitch
from ocdata.features.extractors.ppg import PHONES, PPG, UNITS, Ppg
from ocdata.features.preprocessing import resample

pytest.importorskip("pocketsphinx")

SIBILANTS = np.isin(PHONES, ["S", "Z", "SH", "ZH", "CH", "JH"])
VOWELS = np.array([phone[0] in "AEIOU" for phone in PHONES])


def syllables(seconds):
    """Vowels and hisses in turn, 0.2 s of each."""
    random = np.random.default_rng(0)
    parts = [
        voice(n, 0.2) if n % 2 else 0.02 * np.diff(random.standard_normal(3202), 2)
        for n in range(round(seconds / 0.2))
    ]
    return np.concatenate(parts, dtype=np.float32)


def weights_on_clear_frames(files):
    """Posteriors in frames of strong frication, and in loud voiced ones, chosen by acoustics."""
    fricative, vocalic = [], []
    for file in files:
        samples, rate = soundfile.read(file, dtype="float32")
        posteriors = Ppg().extract(samples, rate)
        frames = sliding_window_view(samples, 410)[::160]
        power = np.abs(np.fft.rfft(frames * np.hanning(410))) ** 2
        total, high = power.sum(axis=1), power[:, np.fft.rfftfreq(410, 1 / rate) > 3000].sum(axis=1)
        nccf = KaldiPitch().extract(samples, rate)[: len(frames), 0]
        fricative.append(posteriors[(high > 0.8 * total) & (high > np.quantile(high, 0.9))])
        vocalic.append(posteriors[(nccf > 0.9) & (total > np.quantile(total, 0.8))])
    return np.concatenate(fricative), np.concatenate(vocalic)


@needs_real_data
def test_frication_is_sibilant_and_loud_voice_is_vocalic():
    readers = sorted((DATA / "librispeech" / "audio").iterdir())
    fricative, vocalic = weights_on_clear_frames(sorted(reader.iterdir())[1] for reader in readers)
    assert min(len(fricative), len(vocalic)) > 200
    assert fricative[:, SIBILANTS].sum(axis=1).mean() > 0.5
    assert vocalic[:, VOWELS].sum(axis=1).mean() > 0.5


def test_the_units_are_the_models_own():
    definition = (ppg._model_folder() / "mdef").read_bytes()
    assert "\0".join(["", *UNITS, ""]).encode() in definition
    assert len(PHONES) == 39
    assert PPG.columns()["phone"] == PPG.columns()["feature"] == list(PHONES)


def test_silence_is_dropped_without_renormalising():
    quiet = 0.0003 * np.random.default_rng(0).standard_normal(8000, np.float32)
    values = Ppg().extract(np.r_[quiet, syllables(1.2)], 16000)
    sums = values.sum(axis=1)
    assert values.min() >= 0
    assert sums.max() <= 1 + 1e-6
    assert sums[:45].mean() < sums[55:].mean() - 0.1


def test_digital_silence_has_no_phone():
    silence = np.zeros(8000, np.float32)
    assert not Ppg().extract(silence, 16000).any()
    values = Ppg().extract(np.r_[voice(0), silence, voice(1)], 16000)
    assert not values[60:108].any()
    assert values[:60].any(axis=1).all()


@pytest.mark.parametrize(("length", "frames"), [(0, 0), (409, 0), (410, 1), (1600, 8)])
def test_only_whole_frames_are_taken(length, frames):
    assert Ppg().extract(voice(0)[:length], 16000).shape == (frames, 39)


def test_nothing_carries_over_between_recordings():
    first = Ppg().extract(syllables(0.8), 16000)
    Ppg().extract(voice(3), 16000)
    np.testing.assert_array_equal(Ppg().extract(syllables(0.8), 16000), first)


def test_level_does_not_matter():
    samples = syllables(0.8)
    np.testing.assert_array_equal(
        Ppg().extract(samples / 256, 16000), Ppg().extract(samples * 4, 16000)
    )


def test_another_rate_is_brought_to_the_models():
    samples = resample(syllables(0.8), 16000, 44100)
    np.testing.assert_array_equal(
        Ppg().extract(samples, 44100), Ppg().extract(resample(samples, 44100, 16000), 16000)
    )


def test_pieces_join_in_step():
    samples = syllables(4.4)
    whole = Ppg().extract(samples, 16000)
    joined = Ppg(piece_seconds=1.5).extract(samples, 16000)
    assert joined.shape == whole.shape
    distances = [np.abs(np.roll(joined, shift, axis=0) - whole).mean() for shift in (-1, 0, 1)]
    assert np.argmin(distances) == 1
    assert np.corrcoef(joined.ravel(), whole.ravel())[0, 1] > 0.8


def test_no_file_is_left_even_when_the_log_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Ppg().extract(voice(0), 16000)
    assert not list(tmp_path.iterdir())

    def read_half(score_log, frames, read=ppg._read_scores):
        assert score_log.is_relative_to(tmp_path)
        score_log.write_bytes(score_log.read_bytes()[: score_log.stat().st_size // 2])
        return read(score_log, frames)

    monkeypatch.setattr(ppg, "_read_scores", read_half)
    with pytest.raises(OSError, match="disk full"):
        Ppg().extract(voice(0), 16000)
    assert not list(tmp_path.iterdir())


def test_weights_follow_the_models_content(tmp_path, monkeypatch):
    original = Ppg().weights()
    same = shutil.copytree(ppg._model_folder(), tmp_path / "same")
    changed = shutil.copytree(same, tmp_path / "changed")
    (changed / "means").write_bytes((same / "means").read_bytes()[::-1])
    monkeypatch.setattr(ppg, "_model_folder", lambda: same)
    assert Ppg().weights() == original
    monkeypatch.setattr(ppg, "_model_folder", lambda: changed)
    assert Ppg().weights() != original


def test_other_languages_get_a_caveat():
    assert Ppg().caveat("en") is None
    assert "English" in Ppg().caveat("nl")
    assert "English" in Ppg().caveat(None)
