"""Decisions about single rows, each with its reason."""

from typing import Literal

from ocdata.core.errors import OcError, UsageError, listing, suggestion
from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.manifest import Manifest, Values
from ocdata.tables.text import clean, is_unknown
from ocdata.tables.values import exclusion_reason

Kind = Literal["speaker", "stimulus", "recording"]
TABLE_OF = {"speaker": "speakers", "stimulus": "stimuli", "recording": "recordings"}


def exclude(study: StudyFolder, kind: Kind, name: str, reason: str) -> None:
    """Leave something out of dataset versions made from now on. Nothing is deleted."""
    if not exclusion_reason(clean(reason)):
        raise UsageError("Say why with --reason TEXT.")
    with study.editing("exclude") as edit:
        find_row(edit.manifest, kind, name)["excluded"] = exclusion_reason(clean(reason))


def undo_exclusion(study: StudyFolder, kind: Kind, name: str) -> None:
    with study.editing("exclude --undo") as edit:
        find_row(edit.manifest, kind, name).pop("excluded", None)


def impute(
    study: StudyFolder,
    speaker: str,
    item: str,
    value: int | None,
    reason: str = "",
    visit: str | None = None,
) -> None:
    """Let a value stand in for a blank item; None takes that back. The answer stays blank."""
    questionnaire = study.settings.form()
    if value is not None and not (clean(reason) and 0 <= value <= questionnaire.highest):
        raise UsageError(f"Give a value in 0-{questionnaire.highest}, and say why with --reason.")
    item = questionnaire.column_for(item) or item
    with study.editing("impute") as edit:
        speaker = find_row(edit.manifest, "speaker", speaker)["speaker"]
        blanks = [
            row
            for row in edit.manifest.rows("responses")
            if (row["speaker"], row["questionnaire"], row["item"])
            == (speaker, questionnaire.name, item)
            and visit in (None, row["visit"])
            and is_unknown(row.get("answer", ""))
        ]
        if not blanks:
            raise OcError(f"{speaker} has no form with {item} blank. See oc shi.")
        if len(blanks) > 1:
            visits = listing(row["visit"] for row in blanks)
            raise UsageError(
                f"{speaker} left {item} blank at visits {visits}. Choose with --visit."
            )
        blanks[0].pop("manual_value", None)
        blanks[0].pop("reason", None)
        if value is not None:
            blanks[0].update(manual_value=str(value), reason=clean(reason))


def find_row(manifest: Manifest, kind: Kind, name: str) -> Values:
    """A row by its ID. A recording also answers to its original file name."""
    name, table = clean(str(name)), TABLE_OF[kind]
    if row := manifest[table].get((name,)):
        return row
    named = [row for row in manifest.rows(table) if row.get("original") == name]
    if len(named) == 1:
        return named[0]
    if named:
        raise OcError(f"{name} holds several recordings: {listing(r[kind] for r in named)}.")
    hint = suggestion(name, manifest.distinct(table, kind))
    raise OcError(f'There is no {kind} "{name}" in this study.{hint}')
