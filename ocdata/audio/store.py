"""A study's audio/ folder: bare WAV files, named by their samples."""

import stat
from dataclasses import dataclass
from pathlib import Path

import soundfile

from ocdata.audio.decode import SNDFILE_TYPES, sndfile_name
from ocdata.audio.sound import BadAudio, Sound, Span

SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT", "float64": "DOUBLE"}
AUDIO_FILES = "audio/??/a*.wav"


def audio_path(audio: str) -> str:
    """A stored file's place, relative to the study."""
    return f"audio/{audio[1:3]}/{audio}.wav"


def write_audio(path: Path, sound: Sound) -> None:
    subtype = SUBTYPES[sound.samples.dtype.name]
    if subtype == "PCM_32" and not (sound.samples.view("uint8").reshape(-1, 4)[:, 0]).any():
        subtype = "PCM_24"
    container = "WAV" if sound.samples.nbytes < 2**32 - 4096 else "RF64"
    try:  # soundfile syncs the samples to the disk as it closes the file
        soundfile.write(
            sndfile_name(path), sound.samples, sound.sample_rate, subtype, format=container
        )
    except (soundfile.LibsndfileError, AssertionError):  # how soundfile reports a short write
        raise OSError(f"Could not write {path.name}. Is the disk full?") from None
    path.chmod(stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH)


def read_audio(path: Path, span: Span | None = None) -> Sound:
    """A stored file, or one span of it, without reading the rest."""
    try:
        with soundfile.SoundFile(sndfile_name(path)) as file:
            frames = range(file.frames)[span.frames(file.samplerate) if span else slice(None)]
            file.seek(frames.start)
            kind = SNDFILE_TYPES.get(file.subtype, "float32")
            sound = Sound.canonical(file.read(len(frames), kind, always_2d=True), file.samplerate)
    except soundfile.LibsndfileError:
        raise BadAudio("its stored audio is missing or damaged. Run oc verify.") from None
    return sound.cut(Span(span.channel)) if span else sound


@dataclass(frozen=True)
class StoredRecording:
    """Where a recording's samples lie."""

    recording: str
    audio: str
    span: Span
    seconds: float
    text: str | None = None

    def read(self, study_root: Path) -> Sound:
        sound = read_audio(study_root / audio_path(self.audio), self.span)
        if sound.recording_id != self.recording:
            raise BadAudio("its stored audio is not what was ingested. Run oc verify.")
        return sound
