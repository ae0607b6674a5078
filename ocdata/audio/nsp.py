"""KayPENTAX's NSP files: chunks of 16-bit samples, among notes and markers."""

import numpy as np

from ocdata.audio.containers import RIFF, chunks
from ocdata.audio.file_parts import Content
from ocdata.audio.track import Track, check_limits, cut_short, unreadable

# The chunks that hold samples, in the order of their channels, with the number of channels in each.
SAMPLE_CHUNKS = {b"SDAB": 2, b"SDA_": 1, b"SD_B": 1} | {b"SD_%d" % n: 1 for n in range(2, 9)}
FORM_HEADER_BYTES = 12


def read_nsp(content: Content) -> Track:
    found = dict(chunks(content, RIFF))
    present = [name for name in SAMPLE_CHUNKS if name in found]
    form_size = int.from_bytes(content[8:FORM_HEADER_BYTES], "little")
    promised = max([form_size, *(found[name].stop for name in present)])
    if promised > len(content):
        raise cut_short(len(content), promised)
    header = found.get(b"HEDR") or found.get(b"HDR8")
    if not header or not present:
        raise unreadable("it has no NSP header or no samples")
    sample_rate, stated_frames = (
        int.from_bytes(content[offset : offset + 4], "little")
        for offset in (header.start + 20, header.start + 24)
    )
    check_limits(stated_frames, sum(SAMPLE_CHUNKS[name] for name in present), sample_rate)
    channels = []
    for name in present:
        chunk, width = found[name], SAMPLE_CHUNKS[name]
        if chunk.size != 2 * width * stated_frames:
            raise unreadable(
                f"its header states {stated_frames:,} samples, and a channel holds "
                f"{chunk.size // (2 * width):,}"
            )
        channels.append(np.frombuffer(content[chunk.start : chunk.stop], "<i2").reshape(-1, width))
    return Track(np.hstack(channels), sample_rate, "NSP PCM_16")
