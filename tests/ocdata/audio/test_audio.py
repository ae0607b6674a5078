import struct

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import voice

import ocdata
from ocdata.audio.decode import decode
from ocdata.audio.quality import measure
from ocdata.audio.sound import FULL_SCALE, BadAudio, Sound, Span
from ocdata.audio.store import read_audio, write_audio

RATE = 16000
PCM = np.round(voice(1, 1.0) * 32767).astype("<i2")
FORMAT_CHUNK = b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16)


def wav(path, claimed=PCM.nbytes, before=b"", chunk=FORMAT_CHUNK):
    body = b"WAVE" + chunk + before + b"data" + struct.pack("<I", claimed) + PCM.tobytes()
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def nsp(path):
    header = b"May 26 23:57:43 1995" + struct.pack("<IIHH", RATE, len(PCM), 20000, 0xFFFF)
    body = b"HEDR" + struct.pack("<I", 32) + header + b"SDA_" + struct.pack("<I", PCM.nbytes)
    path.write_bytes(b"FORMDS16" + struct.pack("<I", len(body) + PCM.nbytes) + body + PCM.tobytes())
    return path


def encoded(path, codec, samples=PCM, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def ingest_one(study, tmp_path, samples, **options):
    (tmp_path / "in/A").mkdir(parents=True, exist_ok=True)
    soundfile.write(tmp_path / "in/A/x.wav", samples, RATE, "FLOAT")
    ocdata.ingest_files(study, tmp_path / "in", **options)
    return study.recordings().iloc[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.flac", {}),
        ("a.wav", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "PCM_32", "format": "WAVEX"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("a.wav", {"subtype": "DOUBLE"}),
        ("a.sph", {"format": "NIST"}),
        ("a.aiff", {}),
    ],
)
def test_the_same_samples_have_one_identity_in_any_container(tmp_path, name, options):
    is_float = options.get("subtype") in ("FLOAT", "DOUBLE")
    samples = np.column_stack([PCM, PCM]) / 32768 if is_float else PCM
    soundfile.write(tmp_path / name, samples, RATE, **options)
    assert decode(tmp_path / name).sound.digest == decode(wav(tmp_path / "b.wav")).sound.digest


def test_nsp_streamed_and_padded_files_give_their_true_samples(tmp_path):
    padding = b"LIST" + struct.pack("<I", 70000) + bytes(70000)
    for path in (
        nsp(tmp_path / "a.nsp"),
        wav(tmp_path / "streamed.wav", claimed=2 * (2**31 - 1)),
        wav(tmp_path / "padded.wav", before=padding),
    ):
        np.testing.assert_array_equal(decode(path).sound.samples[:, 0], PCM)


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.ogg"])
def test_lossy_files_decode_to_the_same_sound(tmp_path, name):
    if name == "a.ogg":
        soundfile.write(tmp_path / name, PCM, RATE)
    else:
        encoded(tmp_path / name, "mp3" if name == "a.mp3" else "aac")
    sound = decode(tmp_path / name).sound
    assert sound.seconds == pytest.approx(1, abs=0.1)
    delays = (0, 1024)  # AAC may begin with its encoder's priming samples
    assert max(np.corrcoef(sound.mono()[d : d + 8000], PCM[:8000])[0, 1] for d in delays) > 0.95


def test_an_mp3_has_its_decoded_length_and_not_its_stated_one(tmp_path):
    whole = encoded(tmp_path / "a.mp3", "mp3", np.tile(PCM, 4)).read_bytes()
    (tmp_path / "half.mp3").write_bytes(whole[: len(whole) // 2])
    assert decode(tmp_path / "half.mp3").sound.seconds == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.sph", "a.aiff", "a.nsp", "a.m4a"])
def test_a_file_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    if name == "a.nsp":
        nsp(path)
    elif name == "a.m4a":
        encoded(path, "aac")
    else:
        soundfile.write(path, PCM, RATE, format="NIST" if name == "a.sph" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(BadAudio, match=r"cut short|cannot be decoded"):
        decode(path)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(0), "no samples"),
        (np.append(voice(1), np.nan), "NaN"),
        (voice(1, 0.05), "50 ms"),
        (np.zeros(RATE), "digital silence"),
        (np.column_stack([voice(1), -voice(1)]), "`channel`"),
        (np.column_stack([voice(1), np.sin(np.arange(9600) / 20) / 2]), "`channel`"),
    ],
)
def test_unusable_sound_is_refused_by_name(study, tmp_path, samples, message):
    with pytest.raises(ocdata.Refusal, match=rf"(?s)A/x\.wav.*{message}"):
        ingest_one(study, tmp_path, samples)


def test_an_empty_file_and_one_past_the_limit_are_refused(tmp_path):
    (tmp_path / "empty.wav").touch()
    with pytest.raises(BadAudio, match="empty"):
        decode(tmp_path / "empty.wav")
    seven_hours = 7 * 3600 * 2 * RATE
    with wav(tmp_path / "long.wav", claimed=seven_hours).open("r+b") as file:
        file.truncate(44 + seven_hours)
    with pytest.raises(BadAudio, match=r"7\.0 hours"):
        decode(tmp_path / "long.wav")


def test_a_chosen_channel_is_remembered_and_a_dead_one_is_passed_over(study, tmp_path):
    row = ingest_one(study, tmp_path, np.column_stack([voice(2), voice(1)]), channel=2)
    assert row["recording"] == Sound.canonical(voice(1)[:, None], RATE).recording_id
    assert ocdata.ingest_files(study, tmp_path / "in").unchanged == 1
    other = ocdata.create_study(tmp_path / "other")
    dead_left = np.column_stack([np.zeros(9600), voice(1)])
    assert ingest_one(other, tmp_path, dead_left)["recording"] == row["recording"]


@given(
    st.sampled_from(["int16", "int32", "float32", "float64"]), st.integers(1, 3), st.integers(0, 99)
)
def test_storing_loses_nothing(tmp_path_factory, kind, channels, seed):
    samples = np.random.default_rng(seed).uniform(-1, 1, (50, channels))
    if kind.startswith("int"):
        samples = (samples * np.iinfo(kind).max).astype(kind) >> 8 * (seed % 2) << 8 * (seed % 2)
    sound, path = (
        Sound.canonical(samples.astype(kind), RATE),
        tmp_path_factory.mktemp("a") / "a.wav",
    )
    write_audio(path, sound)
    stored = read_audio(path).samples
    np.testing.assert_array_equal(
        stored / FULL_SCALE[stored.dtype.name], samples.astype(kind) / FULL_SCALE[kind]
    )
    span = Span(str(channels), 10 / RATE, 30 / RATE)
    assert (
        read_audio(path, span).digest
        == sound.cut(span).digest
        == sound.only([span]).cut(span).digest
    )


def test_quality_measures_recover_what_was_planted():
    random = np.random.default_rng(0)
    tone = np.sqrt(2) * 0.1 * np.sin(np.arange(RATE) / 5)
    sound = np.concatenate([np.zeros(RATE), tone]) + 0.001 * random.standard_normal(2 * RATE)
    found = measure(Sound.canonical(sound[:, None], RATE))
    assert found == pytest.approx(
        {
            "duration": 2,
            "clipping": 0,
            "level": -20,
            "noise_floor": -60,
            "snr": 40,
            "hum": np.nan,
            "dc_offset": 0,
            "silence": 0.5,
            "bandwidth": 8000,
        },
        abs=0.2,
        nan_ok=True,
    )
    clipped = (tone * 10).clip(-1, 1)
    assert measure(Sound.canonical(clipped[:, None], RATE))["clipping"] == pytest.approx(
        0.5, abs=0.01
    )
    assert np.isnan(measure(Sound.canonical(tone[:, None], RATE))["noise_floor"])


@pytest.mark.parametrize("true_rate", [8000, 16000])
def test_upsampled_audio_shows_its_true_bandwidth(true_rate):
    upsampled = soxr.resample(voice(3, 1, true_rate), true_rate, 44100)
    found = measure(Sound.canonical(upsampled[:, None], 44100))["bandwidth"]
    assert found == pytest.approx(true_rate / 2, rel=0.1)
