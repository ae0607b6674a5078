"""From an audio file to its samples, or to the reason why it has none that can be trusted."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from ocdata.audio.sound import BadAudio, Sound
from ocdata.core.arrays import Array

MAX_HOURS = 6
MAX_SAMPLES = 1_000_000_000  # over all channels; at 32 bits this still fits a WAV file
RATES = range(4000, 384001)
MAX_CHANNELS = 64

# The container is named so that FFmpeg never takes a file for a playlist and opens other things.
FFMPEG_CONTAINERS = {".mp3": "mp3", ".m4a": "mp4", ".mp4": "mp4", ".3gp": "mp4", ".aac": "aac"}
NSP_SUFFIXES = (".nsp", ".egg")
WFDB_SUFFIX = ".dat"
SNDFILE_SUFFIXES = (
    ".wav .wave .w64 .rf64 .flac .ogg .oga .opus .aif .aiff .aifc .au .caf .sph .nist"
)
AUDIO_SUFFIXES = frozenset([*FFMPEG_CONTAINERS, ".nsp", *SNDFILE_SUFFIXES.split()])
# The further ones are read when they are named, but an ingest does not look for them.
DECODED_SUFFIXES = AUDIO_SUFFIXES | {*NSP_SUFFIXES, WFDB_SUFFIX}
SNDFILE_TYPES = {"PCM_24": "int32", "PCM_32": "int32", "DOUBLE": "float64"} | dict.fromkeys(
    ("PCM_16", "PCM_S8", "PCM_U8", "ULAW", "ALAW"), "int16"
)


class Decoded(NamedTuple):
    sound: Sound
    format: str
    channels: int


def decode(path: Path) -> Decoded:
    if path.stat().st_size == 0:
        raise BadAudio("the file is empty. Copy it again from the recorder.")
    suffix = path.suffix.lower()
    if suffix in FFMPEG_CONTAINERS:
        samples, sample_rate, kind = _with_ffmpeg(path, FFMPEG_CONTAINERS[suffix])
    elif suffix == WFDB_SUFFIX and path.with_suffix(".hea").is_file():
        samples, sample_rate, kind = _with_wfdb(path)
    elif suffix in NSP_SUFFIXES:
        samples, sample_rate, kind = _with_nspfile(path)
    else:
        samples, sample_rate, kind = _with_sndfile(path)
    if not len(samples):
        raise BadAudio(
            "its header says that it holds no samples. If the recorder stopped before closing "
            "the file, recover the sound with an audio editor's raw import."
        )
    if samples.dtype.kind == "f" and not np.isfinite([samples.min(), samples.max()]).all():
        raise BadAudio("some samples are not numbers (NaN or infinite). Export it again.")
    return Decoded(Sound.canonical(samples, sample_rate), kind, samples.shape[1])


def _with_wfdb(path: Path) -> tuple[Array, int, str]:
    """A PhysioNet record's signal file, with the gain and baseline of the header beside it."""
    import wfdb

    name = str(path.absolute().with_suffix(""))
    try:
        header = wfdb.rdheader(name)
        if set(header.file_name) != {path.name}:
            raise BadAudio(f"{path.stem}.hea describes another file. Download the record again.")
        _check_limits(header.sig_len, header.n_sig, header.fs)
        record = wfdb.rdrecord(name, physical=False)
        sums = zip(record.checksum, record.calc_checksum(), strict=True)
        if any(stated is not None and (stated - found) % 2**16 for stated, found in sums):
            raise BadAudio(f"it fails the checksum in {path.stem}.hea. Download the record again.")
        samples = record.dac()
    except (ValueError, TypeError, LookupError, AttributeError) as error:  # all are wfdb's ways
        raise BadAudio(
            f"it cannot be read with {path.stem}.hea ({error}). Download the record again."
        ) from None
    # 16-bit sound that was stretched over 32 bits comes back with a rounding error.
    steps = np.round(samples * 2**15)
    if np.allclose(samples * 2**15, steps, rtol=0, atol=1e-3):
        samples = steps / 2**15
    return samples, int(record.fs), f"WFDB {record.fmt[0]}"


def _with_sndfile(path: Path) -> tuple[Array, int, str]:
    try:
        with soundfile.SoundFile(sndfile_name(path)) as file:
            _check_limits(file.frames, file.channels, file.samplerate)
            kind = SNDFILE_TYPES.get(file.subtype, "float32")
            samples = file.read(file.frames, dtype=kind, always_2d=True)
            if len(samples) < file.frames or _promises_more(file, path):
                raise BadAudio(
                    f"the file is cut short after {len(samples) / file.samplerate:.2f} s: its "
                    "header promises more. Copy it again from the recorder."
                )
            return samples, file.samplerate, f"{file.format} {file.subtype}"
    except soundfile.LibsndfileError as error:
        raise _unreadable(error.error_string) from None
    except TypeError:  # how soundfile asks for the sampling rate of a .raw file
        raise _unreadable("it has no header") from None


def sndfile_name(path: Path) -> str | bytes:
    """Bytes outside Windows, where a name need not be valid in any encoding."""
    return str(path) if sys.platform == "win32" else bytes(path)


def _promises_more(file: soundfile.SoundFile, path: Path) -> bool:
    """libsndfile reads what there is of a truncated file, and says so only in its log."""
    if file.format == "NIST":
        with path.open("rb") as raw:
            stated = re.search(rb"sample_count -i (\d+)", raw.read(1024))
        return bool(stated and int(stated[1]) > file.frames)
    sizes = re.search(r"(?:data|SSND) *: (\d+) \(should be (\d+)\)", file.extra_info)
    if not sizes:
        return False
    claimed, actual = int(sizes[1]), int(sizes[2])
    # A streamed file claims about the largest size that a signed or unsigned field can hold.
    streamed = any(abs(claimed - largest) <= 1 << 16 for largest in (1 << 31, 1 << 32))
    return claimed > actual + 1 and not streamed


def _with_ffmpeg(path: Path, container_name: str) -> tuple[Array, int, str]:
    import av

    try:
        with path.open("rb") as raw, av.open(raw, format=container_name) as container:
            if not container.streams.audio:
                raise BadAudio("the file has no sound track.")
            stream = container.streams.audio[0]
            if stream.duration and stream.time_base and stream.rate:
                stated = int(stream.duration * stream.time_base * stream.rate)
                _check_limits(stated, stream.channels, stream.rate)
            to_float = av.AudioResampler(format="fltp")
            blocks, frames, sample_rate = [], 0, 0
            for decoded in container.decode(stream):
                for frame in to_float.resample(decoded):
                    blocks.append(frame.to_ndarray().T)
                    frames, sample_rate = frames + frame.samples, frame.rate
                    _check_limits(frames, blocks[-1].shape[1], sample_rate)
            kind = f"{container_name} {stream.codec_context.codec.canonical_name}".upper()
    except (av.FFmpegError, ValueError) as error:
        raise _unreadable(getattr(error, "strerror", None) or str(error)) from None
    return np.concatenate(blocks or [np.empty((0, 1), np.float32)]), sample_rate, kind


def _with_nspfile(path: Path) -> tuple[Array, int, str]:
    import nspfile

    _check_limits(path.stat().st_size // 4, 2, RATES[-1])
    try:
        sample_rate, samples = nspfile.read(str(path))
    except (ValueError, RuntimeError, MemoryError) as error:
        raise _unreadable(str(error)) from None
    _check_limits(len(samples), samples.shape[1], sample_rate)
    return samples, sample_rate, "NSP PCM_16"


def _check_limits(frames: int, channels: int, sample_rate: int) -> None:
    if sample_rate not in RATES or channels > MAX_CHANNELS:
        raise BadAudio(
            f"it has {channels} channel(s) at {sample_rate} Hz. A file may have up to "
            f"{MAX_CHANNELS} channels at {RATES[0]} to {RATES[-1]} Hz."
        )
    if frames > MAX_HOURS * 3600 * sample_rate or frames * channels > MAX_SAMPLES:
        raise BadAudio(
            f"it lasts {frames / sample_rate / 3600:.1f} hours. A file may last "
            f"{MAX_HOURS} hours and hold {MAX_SAMPLES:,} samples over all channels. Split it."
        )


def _unreadable(reason: str) -> BadAudio:
    return BadAudio(
        f"it cannot be decoded ({reason.strip().rstrip('.')}). If it is whole and its ending fits "
        "its format, export it as WAV or FLAC."
    )
