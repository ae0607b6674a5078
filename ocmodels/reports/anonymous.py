"""A run as it may be shown to someone outside the study.

Aliases take care of the speakers. This takes care of what users name themselves: a table of
features, a version called "without-jansen", a folder with a model, or a path in a parameter.
"""

import re
from contextlib import suppress
from typing import Any

import ocdata
from ocdata import OcError
from ocmodels.reports.repeating import lineage
from ocmodels.runs import files
from ocmodels.runs.result import Finding
from ocmodels.runs.run import Run

WITHHELD = "[withheld]"
RENAMED_RUN = "last"  # what a command calls the run that was just repeated
ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"=(\[])(?:~|[A-Za-z]:)?[/\\]+[^\s'"/\\]+[/\\][^'"`,)\]]*""")
DAY = r"(?:[0-2]?\d|3[01])"
DATE = re.compile(rf"(?<!\d)(?:(?:19|20)\d\d\D?[01]\d|{DAY}[-._]{DAY}[-._]\d\d|\d{{6}})")


class Redactor:
    """Replaces the names in a run that could identify a person or a computer."""

    def __init__(self, run: Run) -> None:
        self._names: dict[str, str] = {}
        for number, feature in enumerate(run.spec.features):
            if feature.origin == "table" and "." in feature.name:
                self._names[feature.name] = files.table_file(number)
            model = feature.recipe.get("model")
            if model and (run.study.root / model).exists():
                self._names[model] = WITHHELD
        versions = [ancestor for version in run.versions for ancestor in lineage(version)]
        hidden = _hidden_codes(run, versions)
        named = {version.name for version in versions}
        named |= {version.summary()["selection"]["from"] for version in versions} - {None}
        self.versions = [
            name for name in sorted(named) if DATE.search(name) or _holds_one(name, hidden)
        ]
        for number, name in enumerate(self.versions, start=1):
            self._names[name] = f"version-{number}"
        if self._names:
            self._names[run.name] = RENAMED_RUN
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, longest_first))})(?!\w)")

    def __call__(self, value: Any) -> Any:
        """Text, or a list or dict with text anywhere in its values."""
        if isinstance(value, list | tuple):
            return [self(inner) for inner in value]
        if isinstance(value, dict):
            return {key: self(inner) for key, inner in value.items()}
        if not isinstance(value, str):
            return value
        if self._names:
            value = self._pattern.sub(lambda found: self._names[found[0]], value)
        return ABSOLUTE_PATH.sub(WITHHELD, value)


def _hidden_codes(run: Run, versions: list[ocdata.Dataset]) -> set[str]:
    """Also of speakers outside the run, since a version is often named for leaving one out."""
    shared = ocdata.shareable(run.versions[0])
    manifests = [run.study.manifest(), *(version.manifest for version in versions)]
    codes = {row["speaker"] for manifest in manifests for row in manifest.rows("speakers")}
    return {code for code in codes if shared.speaker(code) != code}


def _holds_one(name: str, codes: set[str]) -> bool:
    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.casefold())

    words = set(re.split(r"[\W_]+", name.casefold()))
    return any(
        letters(code) in letters(name) if len(letters(code)) > 3 else letters(code) in words
        for code in codes
    )


def anonymous_run(run: Run, redact: Redactor) -> Run:
    """The same run, whose spec and result hold the redacted names.

    Raises:
        OcError: If its classes are the values of a column that may not leave the study.
    """
    target = run.spec.target
    shared = [ocdata.shareable(version) for version in run.versions]
    is_an_id = target.column in ("visit", "stimulus")
    has_hidden_class = is_an_id and any(s.text(c) != c for s in shared for c in target.classes)
    if has_hidden_class or not all(each.shows(target.column) for each in shared):
        raise OcError(
            f"This run predicts {target.column}, whose values may identify a person and so stay in "
            "the study. Replace them by categories, create a new version, and train on that."
        )

    def redacted(record: Any, *fields: str) -> Any:
        return record.model_copy(update={name: redact(getattr(record, name)) for name in fields})

    spec = redacted(run.spec, "datasets", "split")
    spec.options = redacted(spec.options, "features", "params", "recipe_call")
    spec.features = [redacted(each, "name", "description", "recipe") for each in spec.features]
    spec.candidates = [
        redacted(each, "features", "title", "main_parameters") for each in spec.candidates
    ]
    result = redacted(run.result, "run", "dataset", "features", "feature_choice", "split", "notes")
    result.chosen = {
        what: {redact(value): folds for value, folds in counts.items()}
        for what, counts in result.chosen.items()
    }
    # A finding's remedy can quote any column, and is of no use without the study.
    result.findings = [
        Finding(code=each["code"], message=redact(_without_remedy(each)), remedy="")
        for each in result.findings
    ]

    shown = Run(run.study, run.name)
    shown.spec, shown.result = spec, result
    shown.versions, shown.task = run.versions, run.task
    with suppress(OcError):  # the features are gone, which the report says where it needs them
        shown.sources = {redact(name): source for name, source in run.sources.items()}
    return shown


def _without_remedy(finding: Finding) -> str:
    """The message ends in a sentence of advice, which leads up to the remedy."""
    return finding["message"].removesuffix(finding["remedy"]).rpartition(". ")[0] + "."
