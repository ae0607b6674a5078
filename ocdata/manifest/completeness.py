"""What `oc validate` reports: contradictions are errors, gaps in a growing corpus are warnings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ocdata.audio.store import audio_path
from ocdata.core.errors import Refusal, listing, suggestion
from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.labels import scores
from ocdata.manifest.manifest import Key, Manifest, key_of
from ocdata.storage.settings import Settings
from ocdata.tables.text import natural_order


class Remark(NamedTuple):
    code: str
    message: str
    speaker: str | None = None


@dataclass(frozen=True)
class Validation:
    errors: list[Remark]
    warnings: list[Remark]


def validate(study: StudyFolder) -> Validation:
    try:
        manifest = study.manifest()
    except Refusal as refusal:
        return Validation([Remark(p.code, str(p), p.speaker) for p in refusal.problems], [])
    active = _Active(manifest)
    gaps = [
        *_group_gaps(active, study.settings),
        *_form_gaps(active, study.settings),
        *_recording_gaps(active),
    ]
    gaps.sort(key=lambda remark: (remark.code, natural_order(remark.speaker or "")))
    return Validation(list(_missing_audio(study, manifest)), gaps)


class _Active:
    """The visits of speakers who are not excluded."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.speakers = {s["speaker"] for s in manifest.rows("speakers") if "excluded" not in s}
        self.visits = {k: row for k, row in manifest["visits"].items() if k[0] in self.speakers}
        self._visits_of = Counter(speaker for speaker, _ in self.visits)

    def remark(self, code: str, visit: Key, gap: str) -> Remark:
        who = visit[0] if self._visits_of[visit[0]] == 1 else f"{visit[0]} (visit {visit[1]})"
        return Remark(code, f"{who} {gap}", visit[0])


def _missing_audio(study: StudyFolder, manifest: Manifest) -> Iterator[Remark]:
    for row in manifest.rows("recordings"):
        if not (study.root / audio_path(row["audio"])).exists():
            message = f"The audio of recording {row['recording']} is missing. Run oc verify."
            yield Remark("missing-audio", message, row["speaker"])


def _group_gaps(active: _Active, settings: Settings) -> Iterator[Remark]:
    for key, visit in active.visits.items():
        if "group" not in visit:
            yield active.remark("unknown-group", key, "has no group.")
        elif not settings.is_control(group := visit["group"]) and (
            suggestion(group, settings.control_groups, cutoff=0.82)
            or any(map(settings.is_control, re.findall(r"[^\W\d_]+", group)))
        ):
            gap = f'is in group "{group}", which counts as patients. See control_groups in oc.toml.'
            yield active.remark("group-spelling", key, gap)


def _form_gaps(active: _Active, settings: Settings) -> Iterator[Remark]:
    scored = scores(active.manifest, settings)
    for key, visit in active.visits.items():
        if (result := scored.get(key)) is None:
            if "group" in visit and not settings.is_control(visit["group"]):
                gap = f"is a patient with no {settings.questionnaire} form."
                yield active.remark("missing-shi", key, gap)
        elif result.total is None:
            gap = f"left {listing(result.missing)} blank, and has no score."
            yield active.remark("no-score", key, gap)
        elif result.missing:
            doubt = " The severity label rests on that." if result.severity_uncertain else ""
            gap = f"left {listing(result.missing)} blank; a value was imputed.{doubt}"
            yield active.remark("blank-items", key, gap)


def _recording_gaps(active: _Active) -> Iterator[Remark]:
    manifest = active.manifest
    read: dict[Key, set[str]] = defaultdict(set)
    for row in manifest.rows("recordings"):
        if "excluded" not in row and row["speaker"] in active.speakers:
            read[key_of("visits", row)].add(row.get("stimulus", ""))
    for speaker in active.speakers - {speaker for speaker, _ in active.visits}:
        yield Remark("no-recordings", f"{speaker} has no recordings.", speaker)
    for key in sorted(active.visits.keys() - read.keys()):
        yield active.remark("no-recordings", key, "has no recordings.")
    readers = Counter(stimulus for stimuli in read.values() for stimulus in stimuli if stimulus)
    usual = {
        stimulus
        for stimulus, number in readers.items()
        if 2 * number >= len(read) - 1 and "excluded" not in manifest["stimuli"][stimulus,]
    }
    for key, stimuli in read.items():
        if lacking := sorted(usual - stimuli, key=natural_order):
            gap = f"lacks {len(lacking)} of the stimuli that others read: {listing(lacking)}."
            yield active.remark("missing-stimuli", key, gap)
