"""Freezing a selection of the manifest under a name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from ocdata.core.arguments import listed, names_in
from ocdata.core.errors import OcError, UsageError, listing, unknown_name
from ocdata.datasets.conditions import Condition, find_column
from ocdata.datasets.dataset import Dataset
from ocdata.datasets.frozen import Frozen, fingerprint
from ocdata.datasets.matching import match as match_controls
from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.labels import joined, visit_labels
from ocdata.manifest.log import Change, append_to_log, read_log
from ocdata.questionnaires.forms import answer_value
from ocdata.tables.text import keyword
from ocdata.tables.writer import cell_text

NAME = re.compile(r"\w([\w.-]{0,62}\w)?")
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def create_dataset(
    study: StudyFolder,
    name: str,
    *,
    where: Sequence[str] = (),
    match: Sequence[str] = (),
    tolerances: Mapping[str, float] | None = None,
    parent: str | None = None,
    include_sources: Sequence[str] = (),
) -> Dataset:
    """Freeze a version. Doing so again with the same content changes nothing."""
    if not NAME.fullmatch(name) or WINDOWS_DEVICES.fullmatch(name):
        raise UsageError(f'"{name}" cannot name a version. Use letters, digits, - and _, as in v2.')
    with study.storage.writing() as transaction:
        where, match, sources = listed(where), names_in(match), names_in(include_sources)
        frozen = _select(study, name, where, match, tolerances or {}, parent, sources)
        for taken in study.dataset_names():
            if taken.casefold() == name.casefold():
                existing = Dataset.open(study, taken, allow_revoked=True)
                if (taken, existing.fingerprint) == (name, frozen.header["fingerprint"]):
                    return Dataset.open(study, name)
                raise OcError(
                    f"{taken} exists with other content, and never changes. Use a new name."
                )
        # The log remembers the name of a version whose folder was deleted by hand.
        _require_unused(study, name, frozen.header["fingerprint"])
        frozen.stage(transaction)
        made = Change(
            "added", "datasets", "", name, "fingerprint", new=frozen.header["fingerprint"]
        )
        append_to_log(study.root, transaction, "dataset create", [made])
    return Dataset.open(study, name)


def draft_dataset(study: StudyFolder) -> Dataset:
    """What `create_dataset` would freeze now, without storing it."""
    return Dataset(study, _select(study, "manifest", (), (), {}, None, ()))


def _require_unused(study: StudyFolder, name: str, content: str) -> None:
    versions = (change for _, _, change in read_log(study.root) if change.table == "datasets")
    if any(version.key == name and version.new != content for version in versions):
        raise OcError(f"{name} once named other content, and is not used again. Use a new name.")


def _select(
    study: StudyFolder,
    name: str,
    where: Sequence[str],
    match: Sequence[str],
    tolerances: Mapping[str, float],
    parent: str | None,
    include_sources: Sequence[str],
) -> Frozen:
    conditions = [Condition.parse(text) for text in where]
    if tolerances and not match:
        raise UsageError("--tolerance belongs to --match.")
    if parent and include_sources:
        raise UsageError("--from takes a version's own rows, so --include-source has none to add.")
    live, settings = study.manifest(), study.settings
    header: dict[str, Any] = {
        "name": name,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "selection": {
            "from": parent,
            "where": [str(condition) for condition in conditions],
            "match": list(match),
            "include_sources": list(include_sources),
        },
    }
    if parent:
        source = Dataset.open(study, parent, allow_revoked=True).frozen
        frozen = Frozen(
            header | {"scoring": source.header["scoring"]}, source.manifest, source.labels
        )
    else:
        form = settings.form()
        scoring = {"questionnaire": form.name, "imputation": settings.imputation}
        header["scoring"] = scoring | {"severity_cutoffs": list(form.severity_cutoffs)}
        frozen = Frozen(header, live, visit_labels(live, settings))
    everything = joined(frozen.manifest, frozen.labels)
    if everything.empty:
        raise OcError("There are no recordings yet. Add some with oc ingest.")
    selection = _Selection(everything)

    if not parent:
        for table, column in (
            ("speakers", "speaker"),
            ("stimuli", "stimulus"),
            ("recordings", "recording"),
        ):
            reasons = {
                row[column]: row["excluded"] for row in live.rows(table) if "excluded" in row
            }
            reasons = {
                name: reasons[name]
                for name in everything.loc[selection.kept, column]
                if name in reasons
            }
            said = [f"{name}: {reason}" for name, reason in reasons.items()]
            selection.leave_out(
                f"excluded {column}", everything[column].isin(list(reasons)), reasons=said
            )
        sources = everything["source"].fillna("").map(keyword)
        for included in include_sources:
            if keyword(included) not in {*sources, *map(keyword, settings.excluded_sources)}:
                raise unknown_name(
                    "source", included, sorted(everything["source"].dropna().unique())
                )
        for left in sorted(
            {*map(keyword, settings.excluded_sources)} - {*map(keyword, include_sources)}
        ):
            selection.leave_out(f"source {left}", sources == left)
    for condition in conditions:
        fails, column = ~condition.holds(everything), find_column(condition.column, everything)
        selection.leave_out(f"{column} unknown", fails & everything[column].isna(), name_them=True)
        selection.leave_out(f"not {condition}", fails)
    if match and selection.kept.any():
        _match(frozen, selection, match, tolerances)
    if not selection.kept.any():
        rules = listing(f"{rule['rule']} ({rule['recordings']})" for rule in selection.left_out)
        raise OcError(f"No recording is left. Left out: {rules}.")

    frozen.keep_only(set(everything.loc[selection.kept, "recording"]))
    frozen.header["left_out"] = selection.left_out
    frozen.header["fingerprint"] = fingerprint(
        frozen.manifest, frozen.labels, _answers(study, frozen)
    )
    return frozen


class _Selection:
    """Which recordings are still in, and how many each rule took out."""

    def __init__(self, recordings: pd.DataFrame) -> None:
        self.recordings = recordings
        self.kept = pd.Series(True, recordings.index)
        self.left_out: list[dict[str, Any]] = []

    def leave_out(
        self, rule: str, rows: pd.Series, *, name_them: bool = False, reasons: Sequence[str] = ()
    ) -> None:
        speakers = self.recordings["speaker"]
        taken, before = self.kept & rows, speakers[self.kept].nunique()
        self.kept &= ~rows
        if taken.any():
            lost = before - speakers[self.kept].nunique()
            named = {"who": speakers[taken].unique().tolist()} if name_them else {}
            named |= {"reasons": list(reasons)} if reasons else {}
            self.left_out.append(
                {"rule": rule, "recordings": int(taken.sum()), "speakers": lost, **named}
            )


def _match(
    frozen: Frozen, selection: _Selection, columns: Sequence[str], tolerances: Mapping[str, float]
) -> None:
    recordings = selection.recordings
    matching = match_controls(recordings[selection.kept], columns, tolerances)
    lacking = recordings["speaker"].isin(matching.lacking)
    selection.leave_out(f"group or {' or '.join(columns)} unknown", lacking, name_them=True)
    visits: Iterable[tuple[str, str]] = zip(recordings["speaker"], recordings["visit"], strict=True)
    selection.leave_out("not matched", pd.Series([visit not in matching.sets for visit in visits]))
    for row in frozen.manifest.rows("recordings"):
        row.pop("match_set", None)
    for visit, pair in matching.sets.items():
        frozen.manifest["visits"][visit]["match_set"] = pair
    frozen.header["selection"]["tolerances"] = matching.tolerances
    frozen.header["balance"] = matching.balance


def _answers(study: StudyFolder, frozen: Frozen) -> list[list[object]]:
    """What the answers count for, since "soms" and 2 are the same content."""
    forms = {
        name: study.settings.form(name)
        for name in frozen.manifest.distinct("responses", "questionnaire")
    }
    return [
        [*key, cell_text(answer_value(forms[row["questionnaire"]], row)), row.get("manual_value")]
        for key, row in sorted(frozen.manifest["responses"].items())
    ]
