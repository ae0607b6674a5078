"""Files as recorders, phones and browsers write them: whole, cut short, joined and mislabelled."""

import io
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
from ocdata.audio.sound import BadAudio

RATE = 16000
PCM = np.round(voice(1, 1.0) * 32767).astype("<i2")
FORMAT_CHUNK = b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16)
LATIN_1_TAG = b"ID3\3\0\0\0\0\0\x0fTIT2\0\0\0\5\0\0\3caf\xe9"
ID3V1_TAG = b"TAG" + b"caf\xe9".ljust(125, b"\0")


class Pipe(io.BytesIO):
    """A writer cannot go back to fill in sizes."""

    def seekable(self):
        return False


def wav(claimed=PCM.nbytes, before=b"", after=b""):
    body = b"WAVE" + FORMAT_CHUNK + before + b"data" + struct.pack("<I", claimed) + PCM.tobytes()
    return b"RIFF" + struct.pack("<I", len(body + after)) + body + after


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def nsp(before=b"", after=b"", frames=RATE):
    header = b"May 26 23:57:43 1995" + struct.pack("<IIHH", RATE, frames, 20000, 0xFFFF)
    body = chunk(b"HEDR", header) + before + chunk(b"SDA_", PCM.tobytes()) + after
    return b"FORMDS16" + struct.pack("<I", len(body)) + body


def by_sndfile(container, subtype=None, samples=PCM):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=container)
    return file.getvalue()


def by_ffmpeg(container, codec, file_type=io.BytesIO, video=None, rate=RATE, **options):
    file = file_type()
    with av.open(file, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        stream.bit_rate = 48000
        if video:
            pictures = output.add_stream(video, rate=1, width=32, height=32, pix_fmt="yuv420p")
            output.mux([*pictures.encode(av.VideoFrame(32, 32, "yuv420p")), *pictures.encode()])
        frame = av.AudioFrame.from_ndarray(PCM[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def with_flac_length(flac, frames):
    return flac[:22] + struct.pack(">I", frames) + flac[26:]


MP3 = by_ffmpeg("mp3", "mp3")
BARE_MP3 = by_ffmpeg("mp3", "mp3", write_xing="0", id3v2_version="0")
FLAC = by_sndfile("FLAC")
AMR = b"#!AMR\n" + (b"\x3c" + bytes(range(1, 32))) * 25 + b"\x44\1\2\3\4\5" + b"\x7c" * 24
LOSSLESS = {
    "a.wav": wav(),
    "a.flac": FLAC,
    "a.sph": by_sndfile("NIST"),
    "a.aiff": by_sndfile("AIFF"),
    "a.rf64": by_sndfile("RF64"),
    "a.w64": by_sndfile("W64"),
    "a.au": by_sndfile("AU"),
    "a.caf": by_sndfile("CAF"),
    "a.nsp": nsp(),
    "alac.m4a": by_ffmpeg("mp4", "alac"),
    "pcm.mov": by_ffmpeg("mov", "pcm_s16le", video="mpeg4"),
}
LOSSY = {
    "a.mp3": MP3,
    "bare.mp3": BARE_MP3,
    "a.ogg": by_sndfile("OGG"),
    "a.opus": by_sndfile("OGG", "OPUS"),
    "a.m4a": by_ffmpeg("mp4", "aac"),
    "a.mp4": by_ffmpeg("mp4", "aac", video="mpeg4"),
    "a.aac": by_ffmpeg("adts", "aac"),
    "a.webm": by_ffmpeg("webm", "libopus"),
    "a.wma": by_ffmpeg("asf", "wmav2"),
    "mp3-inside.wav": by_ffmpeg("wav", "mp3"),
}
UNUSUAL_LOSSLESS = {
    "24.wav": by_sndfile("WAV", "PCM_24"),
    "24.flac": by_sndfile("FLAC", "PCM_24"),
    "32.wav": by_sndfile("WAVEX", "PCM_32"),
    "float-stereo.wav": by_sndfile("WAV", "FLOAT", np.column_stack([PCM, PCM]) / 32768),
    "double.wav": by_sndfile("WAV", "DOUBLE", PCM / 32768),
    "integer-scale.wav": by_sndfile("WAV", "FLOAT", PCM * 1.0),
    "24-bit-scale.wav": by_sndfile("WAV", "FLOAT", PCM * 256.0),
    "32-bit-scale.wav": by_sndfile("WAV", "DOUBLE", PCM * 65536.0),
    "streamed.wav": wav(claimed=2 * (2**31 - 1)),
    "never-closed.wav": wav(claimed=0),
    "list-before.wav": wav(before=chunk(b"LIST", bytes(70000))),
    "chunks-after.wav": wav(
        after=chunk(b"iXML", b"x" * 999) + bytes(99) + chunk(b"_PMX", b"y" * 999)
    ),
    "padded.wav": wav() + bytes(5000),
    "tagged.wav": wav() + LATIN_1_TAG * 50,
    "streamed.flac": with_flac_length(FLAC, 0),
    "understated.flac": with_flac_length(FLAC, 5000),
    "tagged.flac": LATIN_1_TAG + FLAC + ID3V1_TAG,
    "flac.oga": by_ffmpeg("ogg", "flac"),
    "streamed.aiff": by_ffmpeg("aiff", "pcm_s16be", Pipe),
    "streamed.caf": by_ffmpeg("caf", "pcm_s16le", Pipe),
    "notes.nsp": nsp(chunk(b"NOTE", b"caf\xe9 1"), chunk(b"MKA_", b"\1\0\0\0onset")),
    "is-wav.mp3": wav(),
}


@pytest.fixture
def read(tmp_path):
    def sound_of(name, content):
        (tmp_path / name).write_bytes(content)
        return decode(tmp_path / name).sound

    return sound_of


@pytest.mark.parametrize("name", LOSSLESS | UNUSUAL_LOSSLESS)
def test_the_same_samples_have_one_identity_in_any_container(read, name):
    sound = read(name, (LOSSLESS | UNUSUAL_LOSSLESS)[name])
    assert (sound.sample_rate, sound.samples.dtype) == (RATE, np.int16)
    np.testing.assert_array_equal(sound.samples, PCM[:, None])


def assert_is_the_vowel(sound):
    assert sound.seconds == pytest.approx(1, abs=0.12)
    found = soxr.resample(sound.mono(), sound.sample_rate, RATE)
    part = PCM[4000:8000] / np.linalg.norm(PCM[4000:8000])
    # A codec may begin with its encoder's priming samples.
    start = np.correlate(found, part).argmax()
    assert np.corrcoef(found[start : start + len(part)], part)[0, 1] > 0.9


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_files_decode_to_the_same_sound(read, name):
    assert_is_the_vowel(read(name, LOSSY[name]))


def test_what_a_browser_streams_is_read_under_any_ending(read):
    assert_is_the_vowel(read("blob.wav", by_ffmpeg("webm", "libopus", Pipe)))
    assert_is_the_vowel(read("blob.mp3", by_ffmpeg("mp4", "aac", Pipe, movflags="empty_moov")))


def test_the_pauses_of_an_amr_file_keep_their_length(read):
    sound = read("a.amr", AMR)
    assert (sound.sample_rate, sound.seconds) == (8000, 1)
    assert sound.samples[:4000].any() and not sound.samples[4000:].any()


@pytest.mark.parametrize("name", ["a.webm", "pcm.mov", "a.mp4", "a.wma", "a.amr"])
def test_an_ingest_finds_what_phones_and_browsers_record(study, tmp_path, name):
    (tmp_path / "in/A").mkdir(parents=True)
    (tmp_path / "in/A" / name).write_bytes((LOSSY | LOSSLESS | {"a.amr": AMR})[name])
    ocdata.ingest_files(study, tmp_path / "in")
    assert study.recordings()["duration"].tolist() == pytest.approx([1], abs=0.12)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (LATIN_1_TAG, ID3V1_TAG),
        (b"", bytes(5000)),
        (b"", b"\xff" * 5000),
        (b"", b"APETAGEX" + np.random.default_rng(0).bytes(9000)),
    ],
    ids=["latin-1", "zeros", "ones", "picture"],
)
def test_tags_and_padding_do_not_change_an_mp3(read, before, after):
    assert read("a.mp3", before + BARE_MP3 + after).digest == read("b.mp3", BARE_MP3).digest


@pytest.mark.parametrize("name", ["a.mp3", "bare.mp3", "a.ogg", "a.opus", "a.flac", "a.webm"])
def test_joined_files_are_read_whole(read, name):
    one = (LOSSLESS | LOSSY)[name]
    between = ID3V1_TAG + LATIN_1_TAG if name.endswith("mp3") else b""
    expected = 2 * read(name, one).seconds
    assert read(name, one + between + one).seconds == pytest.approx(expected, abs=0.2)


def test_an_mp3_whose_stated_length_is_wrong_has_its_decoded_one(read):
    count = MP3.index(b"Info") + 8
    for stated in (10, 5000):
        wrong = MP3[:count] + struct.pack(">I", stated) + MP3[count + 4 :]
        assert read("a.mp3", wrong).seconds == pytest.approx(1, abs=0.1)


def test_an_mp3_under_another_ending_has_libsndfiles_samples(read, tmp_path):
    sound = read("a.wav", by_sndfile("MP3"))
    with soundfile.SoundFile(tmp_path / "a.wav") as file:
        np.testing.assert_array_equal(sound.mono(), file.read(dtype="float32"))


@pytest.mark.parametrize("share", [0.61, 0.97])
@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_a_file_cut_short_is_refused(read, name, share):
    whole = (LOSSLESS | LOSSY)[name]
    with pytest.raises(BadAudio, match="cut short"):
        read(name, whole[: int(share * len(whole))])


def test_an_mp3_cut_between_two_frames_is_refused(read):
    frame_bytes = 576 * 48000 // 8 // RATE
    with pytest.raises(BadAudio, match="of what its header promises"):
        read("a.mp3", MP3[: -10 * frame_bytes])


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.ogg", "a.opus", "a.aac", "a.webm"])
def test_a_file_with_a_hole_is_refused(read, name):
    whole = (LOSSLESS | LOSSY)[name]
    first, stop = int(0.4 * len(whole)), int(0.7 * len(whole))
    with pytest.raises(BadAudio, match=r"Copy it again|malformed"):
        read(name, whole[:first] + bytes(stop - first) + whole[stop:])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.wav", wav(claimed=PCM.nbytes // 2), "accounts for only 50 %"),
        ("a.wav", wav() * 2, "accounts for only 50 %"),
        *((name, LOSSLESS[name] * 2, "accounts") for name in ("a.aiff", "a.au", "a.w64", "a.rf64")),
        ("a.nsp", nsp(frames=8000), "states 8,000 samples"),
        ("a.m4a", LOSSY["a.m4a"] * 2, "several files"),
        ("a.wma", LOSSY["a.wma"] * 2, "several files"),
        ("a.mp3", MP3 + by_ffmpeg("mp3", "mp3", rate=22050), "differ in sampling rate"),
        ("a.wav", b"", "empty"),
        ("a.wav", by_sndfile("WAV", "FLOAT", np.r_[PCM / 32768, 9999]), "fit no integer scale"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_would_be_misread_is_refused_with_the_cause(read, name, content, message):
    with pytest.raises(BadAudio, match=message):
        read(name, content)


def test_a_wfdb_signal_longer_than_its_header_is_refused(read, tmp_path):
    (tmp_path / "a.hea").write_text(f"a 1 {RATE} {RATE}\na.dat 16 32768\n")
    np.testing.assert_array_equal(read("a.dat", PCM.tobytes()).samples[:, 0], PCM)
    with pytest.raises(BadAudio, match="accounts for only 50 %"):
        read("a.dat", PCM.tobytes() * 2)


def test_floats_a_little_over_full_scale_stay_as_they_are(read):
    loud = 5 * voice(1)
    np.testing.assert_array_equal(read("a.wav", by_sndfile("WAV", "FLOAT", loud)).mono(), loud)


def test_a_file_past_the_limit_is_refused(tmp_path):
    seven_hours = 7 * 3600 * 2 * RATE
    with (tmp_path / "long.wav").open("wb") as file:
        file.write(wav(claimed=seven_hours))
        file.truncate(44 + seven_hours)
    with pytest.raises(BadAudio, match=r"7\.0 hours"):
        decode(tmp_path / "long.wav")


@given(
    st.sampled_from(sorted(LOSSLESS | LOSSY)),
    st.integers(0, 200),
    st.binary(max_size=8),
    st.none() | st.integers(1, 400),
)
def test_a_broken_header_gives_sound_or_a_refusal(tmp_path_factory, name, place, other, length):
    whole = (LOSSLESS | LOSSY)[name]
    path = tmp_path_factory.getbasetemp() / f"broken-{name}"
    path.write_bytes((whole[:place] + other + whole[place + len(other) :])[:length])
    try:
        assert len(decode(path).sound.samples)
    except BadAudio as refusal:
        assert str(refusal).endswith(".")
