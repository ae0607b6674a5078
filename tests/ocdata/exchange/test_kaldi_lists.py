import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocdata import OcError
from ocdata.exchange.kaldi_lists import parse_audio, parse_segment, read_list

words = st.text(st.characters(categories=["Lu", "Ll", "Nd"], max_codepoint=0x17F), min_size=1)
gaps = st.text(" \t", min_size=1, max_size=3)


@given(
    entries=st.dictionaries(
        words, st.lists(words, max_size=4).map(" ".join), min_size=1, max_size=8
    ),
    gap=gaps,
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    blank_lines=st.integers(0, 2),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_list_reads_back_however_it_was_saved(
    tmp_path_factory, entries, gap, ending, blank_lines, encoding
):
    path = tmp_path_factory.mktemp("lists") / "text"
    between = ending * (blank_lines + 1)
    text = between.join(f"{key}{gap}{value}{gap}" for key, value in entries.items())
    path.write_bytes(text.encode(encoding))
    lines = read_list(path)
    assert {key: line.value for key, line in lines.items()} == entries
    assert [line.number for line in lines.values()] == [
        1 + place * (blank_lines + 1) for place in range(len(entries))
    ]


@given(st.binary(max_size=200))
def test_any_bytes_give_lines_with_a_key_of_their_own(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("lists") / "wav.scp"
    path.write_bytes(content)
    assert all(key == line.key and line.number > 0 for key, line in read_list(path).items())


@given(st.lists(st.sampled_from([*"|'\" -;1.", "sox", "flac", "-t wav", "a.wav", "1e999"])))
def test_any_entry_is_parsed_or_refused_with_a_message(pieces):
    entry = "".join(pieces).strip()
    for parse in (parse_audio, parse_segment):
        try:
            assert parse(entry)[0].strip("\"' ") in entry
        except OcError as error:
            assert str(error).endswith(".")


@given(st.lists(words, min_size=1, max_size=3).map(" ".join))
def test_a_conversion_gives_its_file(name):
    path = f"/corpus/{name}.flac"
    for command in ("flac -c -d -s {}", "/usr/bin/sox {} -t wav -", "cat {}"):
        assert parse_audio(command.format(shlex.quote(path)) + " |").path == path


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -r 8000 -t wav - |",
        "sox a.wav -t wav - speed 0.9 |",
        "sox -v 0.5 a.wav -t wav - |",
        "flac -c -d --skip=100 a.flac |",
        "flac -cds a.flac | sox - -t wav - vol 2 |",
        "ffmpeg -i a.m4a -ar 16000 -f wav - |",
        "sph2pipe -f wav -t 0:1 a.sph |",
        "cat a.wav b.wav |",
        "cat $CORPUS/a.wav |",
        "|",
    ],
)
def test_a_command_that_may_change_the_samples_is_refused(command):
    with pytest.raises(OcError, match="oc runs none"):
        parse_audio(command)
