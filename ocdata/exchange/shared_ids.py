"""The IDs by which a dataset version's speakers, stimuli and visits are known outside the study."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from ocdata.core.errors import OcError
from ocdata.datasets.dataset import Dataset
from ocdata.manifest.visit_order import UnknownVisitOrder, order_visits
from ocdata.storage.aliases import ALIAS_FORM, ALIASES, AliasKey
from ocdata.tables.codes import DATE, IdKind, holds_date_or_long_number, is_ordinary_code
from ocdata.tables.text import slug

MIN_SPEAKERS_IN_COMMON = 3  # what so many call a stimulus or a visit is not about one of them
NAME = re.compile(r"[^\W\d_]{3,}")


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
    unnumbered = {visit for _, visit in visits - numbers.keys()}
    hidden: dict[IdKind, set[str]] = {"speaker": set(), "stimulus": set(), "visit": set()}
    if not with_dates:
        hidden["visit"] = set(filter(DATE.search, unnumbered))
    if not with_codes:
        hidden["speaker"] = {speaker for speaker in speakers if not is_ordinary_code(speaker)}
        hidden["stimulus"] = personal_stimuli(recordings)
        hidden["visit"] |= unnumbered & _personal_visits(recordings)
    aliases = _aliases(dataset, hidden)
    return SharedIds(
        speakers={code: aliases["speaker"].get(code, code) for code in speakers},
        stimuli={code: aliases["stimulus"].get(code, code) for code in stimuli},
        visits={key: numbers.get(key) or aliases["visit"].get(key[1], key[1]) for key in visits},
        aliases=aliases,
        numbered_visits=set(numbers),
    )


def listener_aliases(dataset: Dataset) -> dict[str, str]:
    """The alias of each listener whose ID is not an ordinary code."""
    listeners = dataset.manifest.distinct("ratings", "listener")
    hidden = {listener for listener in listeners if not is_ordinary_code(listener, "listener")}
    return _aliases(dataset, {"listener": hidden})["listener"]


def personal_stimuli(recordings: pd.DataFrame) -> set[str]:
    """The stimuli whose IDs could be about their speaker, as a file's name often is."""
    texts = dict(zip(recordings["stimulus"], recordings["text"].fillna(""), strict=True))
    return {
        stimulus
        for stimulus in _personal(recordings["stimulus"], recordings["speaker"], "stimulus")
        if not _repeats_its_text(stimulus, texts[stimulus])
    }


def _personal_visits(recordings: pd.DataFrame) -> set[str]:
    """The visits whose names could be about their speaker, apart from any date in them."""
    undated = {visit: DATE.sub(" ", visit).strip(" _-") for visit in recordings["visit"].unique()}
    personal = _personal(recordings["visit"].map(undated), recordings["speaker"], "visit")
    return {visit for visit, rest in undated.items() if rest in personal}


def _personal(names: "pd.Series[str]", speakers: "pd.Series[str]", kind: IdKind) -> set[str]:
    """The names that are neither ordinary codes nor words that several speakers have in common."""
    holders: dict[str, set[str]] = defaultdict(set)
    for name, speaker in set(zip(names.fillna(""), speakers, strict=True)):
        holders[_without_digits(name)].add(speaker)
    codes = set(speakers)
    enough = max(2, min(MIN_SPEAKERS_IN_COMMON, len(codes)))
    speakers_names = {
        word
        for code in codes
        if not is_ordinary_code(code)
        for word in NAME.findall(code.casefold())
    }
    personal = set()
    for name in names.dropna().unique():
        is_common = (
            len(holders[_without_digits(name)]) >= enough
            and not holds_date_or_long_number(name)
            and speakers_names.isdisjoint(NAME.findall(name.casefold()))
        )
        if ALIAS_FORM.match(name) or not (is_common or is_ordinary_code(name, kind)):
            personal.add(name)
    return personal


def _without_digits(name: str) -> str:
    return re.sub(r"\d", "", name)


def _repeats_its_text(stimulus: str, text: str) -> bool:
    """Such an ID adds nothing to the text, which is shared. The Kaldi import adds a checksum.

    >>> _repeats_its_text("good_morning-1f0c2a77", "Good morning!"), _repeats_its_text("Bos", "")
    (True, False)
    """
    opening = slug(re.sub(r"-(?=\d*[a-f])[0-9a-f]{8}$", "", stimulus))
    return bool(opening) and slug(text).startswith(opening)


def _visit_numbers(dataset: Dataset, recordings: pd.DataFrame) -> dict[tuple[str, str], str]:
    """The visits of each speaker who has one named by a date, counted from 1 in order of time."""
    dates: dict[str, dict[str, str | None]] = {}
    visits = recordings[["speaker", "visit", "date"]].drop_duplicates()
    for speaker, visit, date in visits.itertuples(index=False):
        dates.setdefault(speaker, {})[visit] = date if pd.notna(date) else None
    numbers: dict[tuple[str, str], str] = {}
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
        if study.storage.is_read_only:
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
