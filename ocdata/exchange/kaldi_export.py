"""A Kaldi data directory, with one audio file an utterance."""

import shutil
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from ocdata.audio.sound import MIX
from ocdata.core.errors import count
from ocdata.exchange.contents import Contents, write_table
from ocdata.tables.numbers import number_text
from ocdata.tables.writer import cell_text

OWN_TABLE = "oc_utterances.csv"
GENDERS = {"F": "f", "M": "m"}


def kaldi_speaker(speaker: str) -> str:
    """
    >>> kaldi_speaker("PT 06")
    'PT%2006'
    """
    return quote(speaker, safe="")


def write_kaldi(contents: Contents, folder: Path) -> None:
    folder.mkdir()
    table = contents.table
    speakers = [kaldi_speaker(speaker) for speaker in table["speaker"]]
    utterances = utterance_ids(speakers, table["recording"].tolist())
    channels = _write_audio(contents, folder, utterances)
    write_table(folder / OWN_TABLE, table.assign(channel=channels, utterance=utterances))

    _write_list(folder / "utt2spk", utterances, speakers)
    spoken = pd.Series(utterances).groupby(speakers).agg(lambda own: " ".join(sorted(own)))
    _write_list(folder / "spk2utt", spoken.index, spoken)
    # Kaldi's checks want a line for every utterance or speaker in each list that exists.
    for name, column in (("text", "text"), ("utt2score", "utterance_score")):
        if any(values := _cells(table, column)):
            _write_list(folder / name, utterances, values)
    genders = [GENDERS.get(sex, "") for sex in _cells(table, "sex")]
    for name, values in (("spk2gender", genders), ("spk2score", _cells(table, "score"))):
        if all(values) and len(set(zip(speakers, values, strict=True))) == len(spoken):
            _write_list(folder / name, speakers, values)
        elif any(values):
            contents.notices.append(
                f"There is no {name}, because not every speaker has one value that it can hold. "
                f"The values are in {OWN_TABLE}."
            )
    for name in contents.features:
        _write_features(contents, folder, name, utterances)
    if first := next(iter(contents.features), None):
        shutil.copyfile(folder / f"feats_{first}.scp", folder / "feats.scp")


def utterance_ids(speakers: Sequence[str], recordings: Sequence[str]) -> list[str]:
    """Kaldi needs utterances to sort as their speakers do.

    The usual dash fails that for speakers such as P1 and P1-retest. A # never does, since it sorts
    before every character of a percent-encoded speaker.

    >>> utterance_ids(["P1", "P2"], ["rf0", "r0a"])
    ['P1-rf0', 'P2-r0a']
    >>> utterance_ids(["P1", "P1-retest"], ["rf0", "r0a"])
    ['P1#rf0', 'P1-retest#r0a']
    """
    pairs = list(zip(speakers, recordings, strict=True))
    dashed = ["-".join(pair) for pair in sorted(pairs)]
    joint = "-" if dashed == sorted(dashed) else "#"
    return [joint.join(pair) for pair in pairs]


def _write_audio(contents: Contents, folder: Path, utterances: Sequence[str]) -> list[str]:
    """Returns the channel that gives each recording back."""
    paths, durations, channels, over_16_bits = [], [], [], 0
    for relative, sound in contents.write_audio(folder):
        paths.append(contents.address(relative))
        durations.append(number_text(sound.seconds))
        channels.append(MIX if sound.samples.shape[1] > 1 else "")
        if sound.samples.dtype != "int16":
            over_16_bits += 1
    _write_list(folder / "wav.scp", utterances, paths)
    _write_list(folder / "utt2dur", utterances, durations)
    if over_16_bits:
        contents.notices.append(
            f"Kaldi's programs read only 16-bit audio, and {count(over_16_bits, 'recording')} "
            "kept more bits. Convert those with sox before you use them there."
        )
    if mixed := channels.count(MIX):
        contents.notices.append(
            f"{count(mixed, 'recording')} kept several channels. oc averages them, and Kaldi's "
            "programs take the first."
        )
    return channels


def _write_features(contents: Contents, folder: Path, name: str, utterances: Sequence[str]) -> None:
    """Kaldi's binary archive of float matrices, and its index."""
    arrays, archive, places = contents.features[name], f"feats_{name}.ark", {}
    with (folder / archive).open("wb") as file:
        for utterance, position in sorted(zip(utterances, contents.positions, strict=True)):
            if len(values := arrays.values(position)):
                file.write(f"{utterance} ".encode())
                places[utterance] = f"{contents.address(archive)}:{file.tell()}"
                file.write(b"\0BFM " + struct.pack("<bibi", 4, len(values), 4, values.shape[1]))
                file.write(values.astype("<f4").tobytes())
    _write_list(folder / f"feats_{name}.scp", places, places.values())
    if silent := len(arrays) - len(places):
        contents.notices.append(f"{archive} lacks {count(silent, 'recording')} without speech.")


def _cells(table: pd.DataFrame, column: str) -> list[str]:
    cells = table[column].tolist() if column in table else [None] * len(table)
    return [" ".join(cell_text(cell).split()) for cell in cells]


def _write_list(path: Path, keys: Iterable[str], values: Iterable[str]) -> None:
    pairs = sorted(set(zip(keys, values, strict=True)))
    lines = (f"{key} {value}".rstrip() + "\n" for key, value in pairs)
    path.write_text("".join(lines), encoding="utf-8", errors="surrogateescape", newline="")
