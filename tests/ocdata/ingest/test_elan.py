import pytest
from support import write_audio

import ocdata

EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0">
  <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">{media}</HEADER>
  <TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="250"/>
    <TIME_SLOT TIME_SLOT_ID="ts2"/>
    <TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="1000"/>
    <TIME_SLOT TIME_SLOT_ID="ts4" TIME_VALUE="1500"/>
    <TIME_SLOT TIME_SLOT_ID="ts5" TIME_VALUE="2000"/>
  </TIME_ORDER>
  {tiers}
</ANNOTATION_DOCUMENT>
"""
# An annotation is its ID, its label, and either two time slots or its parent.
TIERS = {
    "gloss": [("g1", "one", "c1"), ("g2", "two", "c2")],
    "code": [("c1", "s01", "a1"), ("c2", "s02", "a2")],
    "sentences": [("a2", "twee", "ts4", "ts5"), ("a1", "één &amp; al", "ts1", "ts3")],
    "words": [("w1", "één", "ts1", "ts2"), ("w2", "al", "ts2", "ts3"), ("w3", "2", "ts4", "ts5")],
    "letters": [("l1", "t", "a2"), ("l2", "w", "a2")],
}


def annotation(name, label, *references):
    if len(references) == 1:
        kind, place = "REF_ANNOTATION", f'ANNOTATION_REF="{references[0]}"'
    else:
        kind = "ALIGNABLE_ANNOTATION"
        place = f'TIME_SLOT_REF1="{references[0]}" TIME_SLOT_REF2="{references[1]}"'
    value = f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
    return f'<ANNOTATION><{kind} ANNOTATION_ID="{name}" {place}>{value}</{kind}></ANNOTATION>'


@pytest.fixture
def cut(study, tmp_path):
    def ingest(*tiers, media=(), edit=("", ""), **options):
        audio = write_audio(tmp_path / "in/A one.wav", 1, seconds=3)
        text = EAF.format(
            media="".join(
                f'<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/{name}" TIME_ORIGIN="{offset}"/>'
                for name, offset in media
            ),
            tiers="".join(
                f'<TIER TIER_ID="{name}">{"".join(annotation(*one) for one in own)}</TIER>'
                for name, own in TIERS.items()
            ),
        )
        audio.with_suffix(".eaf").write_text(text.replace(*edit), encoding="utf-8")
        ocdata.ingest_files(study, audio.parent, pattern="{speaker} *.wav", tiers=tiers, **options)
        return study.recordings().sort_values("start")[["stimulus", "start", "end"]].values.tolist()

    return ingest


def test_aligned_annotations_cut_the_file(cut):
    assert cut("sentences") == [["één & al", 0.25, 1], ["twee", 1.5, 2]]


def test_a_reference_annotation_has_its_parents_times(cut, study):
    assert cut("gloss", "text=sentences") == [["one", 0.25, 1], ["two", 1.5, 2]]
    assert study.manifest()["stimuli"]["two",]["text"] == "twee"


@pytest.mark.parametrize(
    "media",
    [
        [("A%20one.mp4", 90), ("A%20ONE.wav", 500)],
        [("film.mp4", 0), ("A%20one.flac", 500)],
        [("renamed.wav", 500)],
    ],
)
def test_the_offset_of_the_audio_file_is_added(cut, media):
    assert cut("code", media=media) == [["s01", 0.75, 1.5], ["s02", 2, 2.5]]


def test_times_that_nobody_set_are_not_guessed(cut):
    with pytest.raises(ocdata.Refusal, match='"één" has no times of its own'):
        cut("words")
    with pytest.raises(ocdata.Refusal, match='"t" has no times of its own'):
        cut("letters")
    with pytest.raises(ocdata.Refusal, match='no times for "al" on tier "words"'):
        cut("sentences", "text=words")
    assert cut("words", skip_bad=True) == [["2", 1.5, 2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"media": [("film.mp4", 0), ("other.wav", 500)]}, "different offsets"),
        ({"edit": ("milliseconds", "PAL-frames")}, "counts time in PAL-frames"),
        ({"edit": ("</ANNOTATION_DOCUMENT>", "")}, r"A one\.eaf cannot be read"),
        ({"edit": ('"1500"', '"nan"')}, "not a number"),
        ({"edit": ('REF2="ts5"', 'REF2="ts9"')}, "a2 refers to a time slot"),
        ({"edit": ('REF="a1"', 'REF="g1"')}, "refers to a parent annotation"),
        ({"edit": ('"sentences"', '"zinnen"')}, "It has: gloss, code, zinnen"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(cut, options, message):
    with pytest.raises(ocdata.Refusal, match=message):
        cut("sentences", **options)
