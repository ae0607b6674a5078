import tracemalloc

import kaldi_native_fbank
import numpy as np
import pytest
from kaldi_signal import GOLDEN, RATES, SPECTROGRAM_STRIDE, utterance
from support import voice

from ocdata.features.extractors.kaldi import (
    KALDI_LTAS,
    KaldiMfcc,
    KaldiPlp,
    KaldiSpectrogram,
)
from ocdata.features.extractors.kaldi_pitch import KaldiPitch
from ocdata.features.vad import energy_vad
from ocdata.features.viterbi import smoothest_path

EXTRACTORS = [KaldiMfcc(), KaldiPlp(), KaldiSpectrogram(), KaldiPitch()]
each_extractor = pytest.mark.parametrize("extractor", EXTRACTORS, ids=lambda e: type(e).__name__)
each_rate = pytest.mark.parametrize("rate", RATES)


def golden(name, rate):
    with np.load(GOLDEN / f"kaldi-{rate}.npz") as outputs:
        return outputs[name]


@each_rate
@pytest.mark.parametrize(("name", "extractor"), [("mfcc", KaldiMfcc()), ("plp", KaldiPlp())])
def test_cepstra_are_kaldis(name, extractor, rate):
    values = extractor.extract(utterance(rate), rate)
    np.testing.assert_allclose(values, golden(name, rate), atol=0.01, strict=True)


@each_rate
def test_spectrogram_is_kaldis(rate):
    values = KaldiSpectrogram().extract(utterance(rate), rate)[::SPECTROGRAM_STRIDE]
    assert np.mean(np.abs(values - golden("spectrogram", rate)) <= 0.01) >= 0.999


@each_rate
def test_pitch_is_kaldis(rate):
    values, reference = KaldiPitch().extract(utterance(rate), rate), golden("pitch", rate)
    np.testing.assert_allclose(values[:, 1], reference[:, 1], rtol=0.02, strict=True)
    assert np.mean(np.abs(values - reference).max(axis=1) < 0.001) >= 0.9


@each_rate
def test_vad_is_kaldis(rate):
    reference = golden("vad", rate)
    assert 0 < reference.sum() < len(reference)
    np.testing.assert_array_equal(energy_vad(utterance(rate), rate), reference)


def test_other_mfcc_settings_agree_with_kaldi_native_fbank():
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.dither, options.frame_opts.preemph_coeff = 0, 0.9
    options.frame_opts.frame_length_ms, options.frame_opts.frame_shift_ms = 40, 5
    options.mel_opts.num_bins, options.mel_opts.low_freq = 30, 100
    options.num_ceps, options.cepstral_lifter = 20, 0
    samples = utterance(16000)
    online = kaldi_native_fbank.OnlineMfcc(options)
    online.accept_waveform(16000, (samples * 32768).tolist())
    reference = [online.get_frame(frame) for frame in range(online.num_frames_ready)]
    ours = KaldiMfcc(0.04, 0.005, 0.9, coefficients=20, mel_bands=30, low_hz=100, lifter=0)
    np.testing.assert_allclose(ours.extract(samples, 16000), reference, atol=0.01)


def test_ltas_is_the_mean_and_sd_of_the_spectrogram():
    samples = utterance(16000)
    frames = KaldiSpectrogram().extract(samples, 16000)
    (values,) = KALDI_LTAS.compute(samples).values
    assert len(values) == 514
    np.testing.assert_allclose(values, np.r_[frames.mean(axis=0), frames.std(axis=0)], atol=1e-4)


@pytest.mark.parametrize("extractor", EXTRACTORS[:3], ids=lambda e: type(e).__name__)
def test_a_frame_does_not_depend_on_its_block(extractor):
    samples = voice(0, seconds=45)
    later = extractor.extract(samples[160 * 7 :], 16000)
    np.testing.assert_allclose(later, extractor.extract(samples, 16000)[7:], atol=1e-3)


@pytest.mark.parametrize("rate", [4000, 16000, 44100])
def test_pitch_follows_a_planted_glide_through_several_blocks(rate):
    hz = np.linspace(80, 320, 8 * rate)
    phase = 2 * np.pi * hz.cumsum() / rate
    samples = sum(0.2 * np.sin(n * phase) / n for n in (1, 2, 3)).astype(np.float32)
    nccf, pitch = KaldiPitch().extract(samples, rate)[:-2].T
    first, step = KaldiPitch().timing(rate)
    planted = np.interp(first + step * np.arange(len(pitch)), [0, 8], [80, 320])
    np.testing.assert_allclose(pitch, planted, rtol=0.02)
    assert nccf.min() > 0.95


def test_the_smoothest_path_is_the_cheapest_of_all():
    costs = np.random.default_rng(0).random((60, 40), np.float32)
    jumps = 0.01 * np.subtract.outer(np.arange(40), np.arange(40)) ** 2
    totals = np.zeros(40)
    for cost in costs:
        totals = (totals + jumps).min(axis=1) + cost
    path = smoothest_path([costs[:25], costs[25:]], 60, 40, 0.01)
    paid = costs[np.arange(60), path].sum() + jumps[path[:-1], path[1:]].sum()
    assert paid == pytest.approx(totals.min(), rel=1e-5)


@each_extractor
@pytest.mark.parametrize(("length", "frames"), [(0, 0), (396, 0), (400, 1), (560, 2)])
def test_only_whole_frames_are_taken(extractor, length, frames):
    values = extractor.extract(voice(0)[:length], 16000)
    assert values.shape == (frames, len(extractor.columns(16000)["feature"]))


@each_extractor
@pytest.mark.filterwarnings("error")
def test_digital_silence_is_finite(extractor):
    silence = np.zeros(8000, np.float32)
    assert np.isfinite(extractor.extract(silence, 16000)).all()
    assert np.isfinite(extractor.extract(np.r_[voice(0), silence, voice(1)], 16000)).all()


@each_extractor
def test_memory_is_a_small_multiple_of_the_samples(extractor):
    samples = np.tile(voice(0, seconds=1), 120)
    extractor.extract(samples[:16000], 16000)
    tracemalloc.start()
    extractor.extract(samples, 16000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * samples.nbytes


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        (KaldiSpectrogram, "hop_seconds", 0),
        (KaldiMfcc, "coefficients", 24),
        (KaldiPlp, "order", 8),
        (KaldiPitch, "min_hz", 500),
        (KaldiPitch, "resolution", 0),
    ],
)
def test_an_impossible_setting_is_named(kind, setting, value):
    with pytest.raises(ValueError, match=f"{setting} is {value}"):
        kind(**{setting: value})
