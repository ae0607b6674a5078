"""One speaker over visits: the questionnaire, clarity and voice measures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

import ocdata
from ocmodels.measures.changes import Measure, Series, mark_changes, measure_series
from ocmodels.measures.conditions import QUALITY_COLUMNS
from ocmodels.measures.recogniser import MIN_SOUNDS, choose_recogniser
from ocmodels.measures.repeatability import Repeatability, published_repeatability
from ocmodels.measures.visits import (
    Visit,
    baseline_visits,
    current_visits,
    frozen_visits,
    tracked_recordings,
    with_current_names,
)
from ocmodels.notices import RESEARCH_ONLY, SYNTHETIC

ONE_VISIT = "There is only one visit, so there is no change to show."
MEASURES = {
    "clarity": Measure("Clarity (higher is clearer)", "logit"),
    "f0-median": Measure("Median F0 (Hz)", "log"),
    "jitter-local": Measure("Jitter (%)", "log"),
    "shimmer-local": Measure("Shimmer (%)", "log"),
    "hnr": Measure("Harmonics to noise (dB)", "linear"),
    "cpps": Measure("CPPS (dB)", "linear"),
    "f2-iqr": Measure("Spread of F2 (Hz)", "log"),
    "frication-centre": Measure("Centre of frication (Hz)", "log"),
}


@dataclass(frozen=True)
class Track:
    """A speaker's visits in the order of time, each measure over them, and remarks."""

    speaker: str
    visits: list[Visit]
    measures: list[Series]
    notes: list[str]


def track_speaker(
    study: ocdata.Study,
    speaker: str,
    *,
    dataset: str | None = None,
    baseline: str | Sequence[str] = (),
    model: str | None = None,
    jobs: int | None = None,
    progress: ocdata.ProgressCallback | None = None,
) -> Track:
    """Follow one speaker's questionnaire, clarity and voice over visits.

    Args:
        study: The study.
        speaker: The speaker's code.
        dataset: A version's name. By default the manifest as it stands.
        baseline: Visits between which the speaker did not change, as test-retest data. By default
            those with names such as "baseline 2" or "pre2".
        model: The CTC model for clarity, as in `score_clarity`.
        jobs: The number of worker processes. By default all cores.
        progress: Called with each `ocdata.Progress`.

    Returns:
        The track. At most 5 % of unchanged speakers have any change marked in it. Its notes name
        what is left out or not compared.

    Raises:
        UsageError: If there is no such speaker, baseline visit or published measure.
        UnknownVisitOrder: If neither dates, names nor oc.toml give the order of the visits.
    """
    version: ocdata.Dataset | None
    if dataset:
        version = study.dataset(dataset)
        speaker, recordings = with_current_names(version, speaker)
        found = frozen_visits(study, speaker, recordings[recordings["speaker"] == speaker])
        form = study.settings.form(version.summary()["scoring"]["questionnaire"])
    else:
        found, form = current_visits(study, speaker), study.settings.form()
        version, recordings = _manifest_as_it_stands(study)
    dates = {name: visit.date for name, visit in found.items()}
    visits = [found[name] for name in ocdata.order_visits(dates, study.settings)]
    baseline = baseline_visits(visits, ocdata.names_in(baseline))
    published = _published(study, form.name, form.meaningful_change)

    # Controls score near zero on every day, so only the speaker's own forms are retest data.
    forms = pd.DataFrame(visits, columns=["visit", "date", "shi"]).astype({"shi": float})
    total = {"shi": Measure(f"{form.name} total (lower is better)", "linear")}
    forms = forms.assign(speaker=speaker, stimulus="form")
    measures = measure_series(forms, speaker, total, baseline, published)
    if version and speaker in set(recordings["speaker"]):
        rows = tracked_recordings(recordings, speaker, visits)
        with ocdata.reporting_progress(progress):
            values, notes = _measured(version.only(rows["recording"]), model, jobs)
        rows = rows.drop(columns=values.columns, errors="ignore").join(values, on="recording")
        taken = {name: measure for name, measure in MEASURES.items() if name in values}
        measures += measure_series(rows, speaker, taken, baseline, published)
        notes += _recording_notes(rows, speaker)
    else:
        notes = [f"{speaker} has no recordings, or only excluded ones."]
    mark_changes(measures, baseline)
    notes += _threshold_notes(measures) if len(visits) > 1 else [ONE_VISIT]
    if version and version.is_synthetic:
        notes.append(SYNTHETIC)
    return Track(speaker, visits, measures, [*notes, RESEARCH_ONLY])


def _manifest_as_it_stands(study: ocdata.Study) -> tuple[ocdata.Dataset | None, pd.DataFrame]:
    try:
        draft = ocdata.draft_dataset(study)
    except ocdata.Refusal:
        raise
    except ocdata.OcError:  # it has no recording to offer, and the forms can still be shown
        return None, pd.DataFrame()
    return draft, draft.recordings


def _published(
    study: ocdata.Study, questionnaire: str, meaningful_change: float | None
) -> dict[str, Repeatability]:
    published = {}
    if meaningful_change:
        published["shi"] = published_repeatability(meaningful_change, questionnaire)
    for name, change in study.settings.detectable_change.items():
        if name not in (known := ["shi", *MEASURES]):
            raise ocdata.UsageError(
                f"oc.toml has a detectable_change for {name}. Use one of {', '.join(known)}."
            )
        published[name] = published_repeatability(change.value, change.source)
    return published


def _measured(
    dataset: ocdata.Dataset, model: str | None, jobs: int | None
) -> tuple[pd.DataFrame, list[str]]:
    """Each measure that this install can take, by recording, and notes on the rest."""
    values = ocdata.recordings_with_quality(dataset).set_index("recording")[QUALITY_COLUMNS]
    notes = []
    try:
        recogniser = choose_recogniser(dataset, model)
        dataset.require_built([recogniser.posteriors], jobs=jobs)
    except (ocdata.UsageError, ocdata.ModelUnavailable) as error:
        if model and ocdata.has_extra("pretrained"):
            raise
        notes.append(f"Clarity is left out. {error}")
    else:
        recognitions = recogniser.recognise(dataset)
        values["clarity"] = [recognition.clarity for recognition in recognitions]
        values["sounds"] = [recognition.sounds for recognition in recognitions]
        notes += [f"Clarity is by {recogniser.model}.", *recogniser.notes]
    try:
        ocdata.require_extra("voice", "Measuring the voice")
    except ocdata.UsageError as error:
        return values, [*notes, str(error)]
    dataset.require_built(["voice"], jobs=jobs)
    voice = dataset.arrays("voice")
    values[list(map(str, voice.columns["feature"]))] = voice.vectors().astype(float)
    return values, notes


def _recording_notes(rows: pd.DataFrame, speaker: str) -> Iterator[str]:
    own = rows[rows["speaker"] == speaker]
    if "sounds" in own and (few := int((own["sounds"] < MIN_SOUNDS).sum())):
        yield (
            f"The model recognised little or nothing in {ocdata.count(few, 'recording')}. Clarity "
            "needs running speech, and says little about a sustained vowel."
        )
    snr = own.groupby("visit", sort=False)["snr"].mean()
    if len(snr) > 1 and snr.isna().any():
        yield (
            f"The background noise is unknown at visit {ocdata.listing(snr.index[snr.isna()])}: in "
            "a vowel without a pause, a noisy room looks like a breathy voice."
        )
    if len(snr) > 1 and rows["date"].isna().any():
        yield "Visits without a date are taken to be on different days."


def _threshold_notes(measures: Sequence[Series]) -> Iterator[str]:
    points = [point for series in measures for point in series.points]
    yield from dict.fromkeys(point.not_compared for point in points if point.not_compared)
    by_source = defaultdict(list)
    for series in measures:
        source = series.repeatability.source if series.repeatability else None
        by_source[source].append(series.measure)
    for source, names in by_source.items():
        if source:
            yield f"Thresholds for {', '.join(names)} rest on {source}."
        else:
            yield (
                f"No change is marked in {', '.join(names)}: their variation from day to day is "
                "unknown. That takes 3 baseline days (see `baseline`), a published "
                "detectable_change in oc.toml or, for speech, 3 controls who came on two days."
            )
