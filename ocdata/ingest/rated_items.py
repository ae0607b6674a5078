"""Finding the speaker, visit, stimulus or recording that a row of ratings is of."""

from collections import defaultdict
from pathlib import PurePosixPath

from ocdata.core.errors import listing, suggestion
from ocdata.ingest.draft import Draft
from ocdata.manifest.manifest import Key, Values
from ocdata.manifest.ratings import ALL_VISITS, item_of
from ocdata.tables.sheet import Row
from ocdata.tables.text import keyword, natural_order

MAX_HINTS = 20
FILING = ("speaker", "visit", "stimulus", "take")


class RatedItems:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._hints: dict[str, str] = {}
        self._visits: dict[str, list[str]] = defaultdict(list)
        for speaker, visit in draft.manifest["visits"]:
            self._visits[speaker].append(visit)
        self._originals = draft.manifest.distinct("recordings", "original")
        self._whole_names = {name.casefold() for name in self._originals}
        # By name and speaker, where no speaker stands for any.
        self._by_name: dict[Key, list[Values]] = defaultdict(list)
        self._by_stimulus: dict[Key, list[Values]] = defaultdict(list)
        for recording in draft.manifest.rows("recordings"):
            self._by_stimulus[recording["speaker"], recording.get("stimulus", "")].append(recording)
            for name in {recording["recording"], *_names_of(recording.get("original", ""))}:
                self._by_name[name, ""].append(recording)
                self._by_name[name, recording["speaker"]].append(recording)

    def item(self, row: Row) -> Key | None:
        """The row's speaker, visit, stimulus and recording. Without one, the row is refused."""
        if row["recording"] or row["file"]:
            return self._named_recording(row, "recording" if row["recording"] else "file")
        speaker, stimulus = row["speaker"], row["stimulus"]
        if (speaker,) not in self._draft.manifest["speakers"]:
            message = f'"{speaker}" is not in this study. Add the speaker first, with `speakers`.'
            row.refuse("speaker", message, "unknown-speaker")
            return None
        is_of_all = keyword(row["visit"]) == ALL_VISITS
        if is_of_all and row["visit"] not in self._visits[speaker] and not stimulus:
            return item_of({"speaker": speaker})
        if (visit := self._visit(row)) is None:
            return None
        if stimulus and (stimulus,) not in self._draft.manifest["stimuli"]:
            row.refuse("stimulus", f'"{stimulus}" is not in this study.', "unknown-stimulus")
            return None
        if row["take"]:
            takes = [r for r in self._by_stimulus[speaker, stimulus] if _agrees(row, r)]
            if len(takes) != 1:
                row.refuse("take", f"there is no take {row['take']} of this.", "unknown-recording")
                return None
            return item_of({"speaker": speaker, "recording": takes[0]["recording"]})
        return item_of({"speaker": speaker, "visit": visit, "stimulus": stimulus})

    def _visit(self, row: Row) -> str | None:
        speaker = row["speaker"]
        visits = self._visits[speaker]
        if not visits and not row["visit"]:
            created = self._draft.visit_of(row)
            return created[1] if created else None
        if row["visit"] in visits:
            return row["visit"]
        if not row["visit"] and row["stimulus"]:
            recorded = {r["visit"] for r in self._by_stimulus[speaker, row["stimulus"]]}
            visits = list(recorded) or visits
        if not row["visit"] and len(visits) == 1:
            return visits[0]
        names = listing(sorted(visits, key=natural_order)) or "none"
        if row["visit"]:
            message = (
                f'"{row["visit"]}" is not among this speaker\'s visits: {names}. Correct it, or '
                "add the visit first, with `speakers`."
            )
        else:
            message = (
                f"there are visits {names}. Say which with a visit column, or "
                '`fixed={"visit": "NAME"}`.'
            )
            if not row["stimulus"]:
                message += f' For the speaker as a whole, the visit is "{ALL_VISITS}".'
        row.refuse("visit", message, "unknown-visit")
        return None

    def _named_recording(self, row: Row, column: str) -> Key | None:
        name = row[column]
        ending = self._known_ending(name)
        named = self._by_name.get((ending, row["speaker"])) or self._by_name.get((ending, ""), [])
        fitting = [recording for recording in named if _agrees(row, recording)]
        if len(fitting) == 1:
            return item_of({key: fitting[0][key] for key in ("speaker", "recording")})
        if fitting:
            message = (
                f'"{name}" fits {len(fitting)} recordings. Add their speaker, visit or stimulus, '
                "or give the recording's ID."
            )
        elif named:
            filing = " / ".join(named[0].get(key, "") for key in FILING[:3])
            message = f'"{name}" is filed as {filing}, and this row says otherwise. Correct one.'
        else:
            if name not in self._hints and len(self._hints) < MAX_HINTS:
                self._hints[name] = suggestion(name, self._originals, 0.8)
            message = (
                f'"{name}" is no recording of this study.{self._hints.get(name, "")} Give its ID, '
                "or the name of its file."
            )
        row.refuse(column, message, "unknown-recording")
        return None

    def _known_ending(self, name: str) -> str:
        """A sheet's path may start above the folder that was ingested."""
        parts = PurePosixPath(name.replace("\\", "/").casefold()).parts
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            # Another speaker's file of the same name must not stand in for a missing one.
            if ending in self._whole_names or (start == 0 and (ending, "") in self._by_name):
                return ending
        return ""


def _names_of(original: str) -> set[str]:
    """
    >>> sorted(_names_of("PT1/Zin1.wav"))
    ['pt1/zin1', 'pt1/zin1.wav', 'zin1', 'zin1.wav']
    """
    path = PurePosixPath(original.casefold())
    endings = {"/".join(path.parts[start:]) for start in range(len(path.parts))}
    return endings | {ending.removesuffix(path.suffix) for ending in endings}


def _agrees(row: Row, recording: Values) -> bool:
    return all(row[column] in ("", recording.get(column)) for column in FILING)
