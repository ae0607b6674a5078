"""The samples that other releases of FFmpeg give for an m4a file.

AAC comes in whole frames, so the last one is padded. PyAV up to 18 keeps that padding, and later
releases cut it off where the file says that the sound ends.
"""

from pathlib import Path

import numpy as np

from ocdata.audio.decode import Decoded
from ocdata.audio.sound import Sound


def other_decodings(path: Path, decoded: Decoded) -> list[Sound]:
    """The sound with its padding, and cut at each length that the file states."""
    import av

    if decoded.format != "MP4 AAC":
        return []
    try:
        with path.open("rb") as raw, av.open(raw, format="mp4") as container:
            stream = container.streams.audio[0]
            stream.codec_context.options = {"flags2": "+skip_manual"}  # so that nothing is cut
            to_float = av.AudioResampler(format="fltp")
            blocks, starts, ends = [], [], []
            for packet in container.demux(stream):
                if packet.pts is not None:
                    starts.append(packet.pts)
                    ends.append(packet.pts + (packet.duration or 0))
                for decoded_frame in packet.decode():
                    blocks += [frame.to_ndarray().T for frame in to_float.resample(decoded_frame)]
            ticks = [-min(starts[0], 0), ends[-1], stream.duration or 0]
            priming, *lengths = (
                round(tick * stream.time_base * decoded.sound.sample_rate) for tick in ticks
            )
    except (av.FFmpegError, ValueError, IndexError):
        return []
    samples = np.concatenate(blocks)[priming:]
    return [
        Sound.canonical(samples[:length], decoded.sound.sample_rate)
        for length in {len(samples), *lengths}
        if length > 0
    ]
