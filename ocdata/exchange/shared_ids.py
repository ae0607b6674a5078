"""The IDs by which a dataset version's speakers, stimuli and visits are known outside the study."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from ocdata.core.errors import OcError
from ocdata.datasets.dataset import Dataset
from ocdata.manifest.visit_order import UnknownVisitOrder, order_visits
from ocdata.storage.aliases import ALIAS_FORM, ALIASES, AliasKey
from ocdata.tables.codes import DATE, IdKind, holds_date_or_long_number, is_ordinary_code

MIN_READERS = 3  # a stimulus that this many speakers read is a prompt, and not one person's


@dataclass
class SharedIds:
    """What to show for each ID of a version. Most IDs are shown as they are."""

    speakers: dict[str, str]
    stimuli: dict[str, str]
    visits: dict[tuple[str, str], str]  # by speaker and visit
    aliases: dict[IdKind, dict[str, str]] = field(default_factory=dict)
    numbered_visits: set[tuple[str, str]] = field(default_factory=set)


def shared_ids(
    dataset: Dataset, recordings: pd.DataFrame, *, with_codes: bool, with_dates: bool
) -> SharedIds:
    """Number the visits that are named by a date, and give aliases to the IDs that need one."""
    visits = set(zip(recordings["speaker"], recordings["visit"], strict=True))
    speakers, stimuli = set(recordings["speaker"]), set(recordings["stimulus"].dropna())
    numbers = {} if with_dates else _visit_numbers(dataset, recordings)
    hidden: dict[IdKind, set[str]] = {
        "speaker": set(),
        "stimulus": set(),
        "visit": {
            visit
            for _, visit in visits - numbers.keys()
            if not _may_show_visit(visit, with_codes=with_codes, with_dates=with_dates)
        },
    }
    if not with_codes:
        hidden["speaker"] = {speaker for speaker in speakers if not is_ordinary_code(speaker)}
        hidden["stimulus"] = personal_stimuli(recordings)
    aliases = _aliases(dataset, hidden)
    return SharedIds(
        speakers={code: aliases["speaker"].get(code, code) for code in speakers},
        stimuli={code: aliases["stimulus"].get(code, code) for code in stimuli},
        visits={key: numbers.get(key) or aliases["visit"].get(key[1], key[1]) for key in visits},
        aliases=aliases,
        numbered_visits=set(numbers),
    )


def personal_stimuli(recordings: pd.DataFrame) -> set[str]:
    """The stimuli whose IDs could be about their speaker, as a file's name often is."""
    readers = recordings.groupby("stimulus")["speaker"].nunique()
    enough = max(2, min(MIN_READERS, recordings["speaker"].nunique()))
    personal = set()
    for stimulus, speakers in zip(readers.index, readers.tolist(), strict=True):
        is_prompt = speakers >= enough and not holds_date_or_long_number(stimulus)
        if ALIAS_FORM.match(stimulus) or not (is_prompt or is_ordinary_code(stimulus, "stimulus")):
            personal.add(stimulus)
    return personal


def _may_show_visit(visit: str, *, with_codes: bool, with_dates: bool) -> bool:
    if DATE.search(visit) and not with_dates:
        return False
    rest = DATE.sub(" ", visit).strip(" _-")
    return with_codes or not rest or is_ordinary_code(rest, "visit")


def _visit_numbers(dataset: Dataset, recordings: pd.DataFrame) -> dict[tuple[str, str], str]:
    """The visits of each speaker who has one named by a date, counted from 1 in order of time."""
    dates: dict[str, dict[str, str | None]] = {}
    visits = recordings[["speaker", "visit", "date"]].drop_duplicates()
    for speaker, visit, date in visits.itertuples(index=False):
        dates.setdefault(speaker, {})[visit] = date if pd.notna(date) else None
    numbers = {}
    for speaker, own in dates.items():
        if not any(map(DATE.search, own)):
            continue
        try:
            ordered = order_visits(own, dataset.settings)
        except UnknownVisitOrder:
            continue  # numbers would claim an order, so these get aliases
        numbers |= {(speaker, visit): str(place) for place, visit in enumerate(ordered, start=1)}
    return numbers


def _aliases(
    dataset: Dataset, hidden: Mapping[IdKind, Collection[str]]
) -> dict[IdKind, dict[str, str]]:
    """Look the aliases up in the study's key, after adding those that it lacks."""
    study = dataset.study
    if not any(hidden.values()):
        return {kind: {} for kind in hidden}
    with study.storage.reading():
        key = AliasKey.read(study.root)
    if any(len(key.aliases(kind, codes)) < len(codes) for kind, codes in hidden.items()):
        if not os.access(study.root, os.W_OK):
            raise OcError(
                f"Some IDs need aliases, whose key is kept in {ALIASES}, and this study is "
                "read-only. Work on a copy of it, or show the IDs with `with_codes=True`."
            )
        with study.storage.writing() as transaction:
            if dataset.name in study.dataset_names():
                # Refuses if it was revoked meanwhile: a withdrawn code must not return to the key.
                Dataset.open(study, dataset.name)
            key = AliasKey.read(study.root)
            for kind, codes in hidden.items():
                key.assign(kind, codes)
            key.stage(transaction)
    return {kind: key.aliases(kind, codes) for kind, codes in hidden.items()}
