"""An MP3 file's frames, without the tags and padding that lie between and after them.

FFmpeg takes those for damaged frames, and pads a last frame that is cut short.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ocdata.audio.containers import NOT_PADDING, id3_length
from ocdata.audio.file_parts import Content, release
from ocdata.audio.sound import BadAudio
from ocdata.audio.track import cut_short

SYNC = re.compile(rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]")  # of layer II or III
MPEG1, LAYER_III = 3, 1
SAMPLE_RATES = {0: (11025, 12000, 8000), 2: (22050, 24000, 16000), MPEG1: (44100, 48000, 32000)}
MPEG1_LAYER_II_KBITS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
MPEG1_LAYER_III_KBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
MPEG2_KBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
FRAMES_TO_RESUME = 3  # a tag's picture may hold one header by chance
TAG = re.compile(rb"ID3|TAG|APETAGEX|LYRICSBEGIN")
# An encoder's first frame holds no sound, but the number of frames and bytes that follow.
SUMMARY = re.compile(
    rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](?P<frames>.{4})(?P<bytes>.{4})"
    rb"|VBRI\0\x01.{4}(?P<vbri_bytes>.{4})(?P<vbri_frames>.{4})",
    re.DOTALL,
)
SUMMARY_WITHIN_BYTES = 56


class _Summary(NamedTuple):
    """What an encoder's first frame states, and where that frame lies."""

    frames: int
    size: int
    number: int
    start: int
    previous_stop: int  # of the frame before it


def frames_only(content: Content) -> list[slice]:
    """The file without what interrupts or follows its frames. Refuses one that lacks some."""
    runs: list[slice] = []
    summaries = []
    count = stop = 0
    for frame in _frames(content):
        if found := SUMMARY.search(content, frame.start, frame.start + SUMMARY_WITHIN_BYTES):
            frames = int.from_bytes(found["frames"] or found["vbri_frames"])
            size = int.from_bytes(found["bytes"] or found["vbri_bytes"])
            summaries.append(_Summary(frames, size, count, frame.start, stop))
        if not runs:
            # What comes before them stays: a tag there may say how many samples the encoder added.
            runs.append(slice(0, frame.stop))
        elif frame.start == stop:
            runs[-1] = slice(runs[-1].start, frame.stop)
        else:
            runs.append(frame)
        release(content, stop, frame.stop)
        count, stop = count + 1, frame.stop
    if not runs:  # layer I, a free bit rate, or no MP3 at all: that is left to FFmpeg
        return [slice(0, len(content))]
    _check_summaries(summaries, count, stop)
    return runs


@cache
def _frame_length(header: bytes) -> int:
    """The length of the frame that starts with these three bytes, or 0 if none does."""
    if len(header) < 3 or not SYNC.match(header):
        return 0
    version, layer = header[1] >> 3 & 3, header[1] >> 1 & 3
    bit_rate_code, sample_rate_code, padding = (
        header[2] >> 4,
        header[2] >> 2 & 3,
        header[2] >> 1 & 1,
    )
    if bit_rate_code in (0, 15) or sample_rate_code == 3:
        return 0
    if version == MPEG1:
        kbits = MPEG1_LAYER_III_KBITS if layer == LAYER_III else MPEG1_LAYER_II_KBITS
        samples = 1152
    else:
        kbits = MPEG2_KBITS
        samples = 576 if layer == LAYER_III else 1152
    bytes_a_second = kbits[bit_rate_code - 1] * 1000 // 8
    return samples * bytes_a_second // SAMPLE_RATES[version][sample_rate_code] + padding


def _length_at(content: Content, position: int) -> int:
    header = content[position : position + 3]
    return _frame_length(header) if header.startswith(b"\xff") else 0


def _frames(content: Content) -> Iterator[slice]:
    position = _next_run(content, id3_length(content, 0))
    while position < len(content):
        length = _length_at(content, position)
        if position + length > len(content):
            raise BadAudio(
                "the file is cut short: its last frame is incomplete. Copy it again from the "
                "recorder. If no more was recorded, export it as WAV or FLAC."
            )
        if length:
            yield slice(position, position + length)
            position += length
            continue
        resumed = _next_run(content, position + id3_length(content, position))
        other = NOT_PADDING.search(content, position, resumed)
        if other and resumed < len(content) and not TAG.search(content, position, resumed):
            raise BadAudio(
                f"the file is damaged after {100 * position // len(content)} % of its length. "
                "Copy it again from the recorder."
            )
        position = resumed


def _next_run(content: Content, position: int) -> int:
    """Where frames follow one another again, or the end of the file."""
    for candidate in SYNC.finditer(content, position):
        end = candidate.start()
        for _ in range(FRAMES_TO_RESUME):
            if not (length := _length_at(content, end)):
                break
            end += length
        else:
            return candidate.start()
    return len(content)


def _check_summaries(summaries: list[_Summary], frames: int, stop: int) -> None:
    """Encoders count in various ways, so a part is cut short only if it lacks frames and bytes."""
    for summary in reversed(summaries):
        present_bytes = stop - summary.start
        if frames - summary.number < summary.frames - 1 and present_bytes < summary.size:
            raise cut_short(present_bytes, summary.size)
        frames, stop = summary.number, summary.previous_stop
