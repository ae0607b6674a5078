"""One speaker over visits: the questionnaire, clarity and voice measures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import ocdata
from ocdata.core.arrays import Array
from ocdata.core.errors import count, listing
from ocdata.core.extras import has_extra, require_extra
from ocmodels.measures.hearing import hearings
from ocmodels.measures.recogniser import choose_recogniser
from ocmodels.measures.scoring import MIN_SOUNDS
from ocmodels.measures.series import Series, form_series, speech_series
from ocmodels.measures.visits import Visit, needed_part, sorted_by_visit, visits_of
from ocmodels.notices import RESEARCH_ONLY, SYNTHETIC

VOICE_TITLES = {
    "f0-median": "Median F0 (Hz)",
    "jitter-local": "Jitter (%)",
    "shimmer-local": "Shimmer (%)",
    "hnr": "Harmonics to noise (dB)",
    "cpps": "CPPS (dB)",
    "f2-iqr": "Spread of F2 (Hz)",
    "frication-centre": "Centre of frication (Hz)",
}
TITLES = {"clarity": "Clarity (higher is clearer)"} | VOICE_TITLES
EXTRAS = {"pretrained": "Clarity", "voice": "Measuring the voice"}


@dataclass(frozen=True)
class Track:
    speaker: str
    visits: list[Visit]
    measures: list[Series]
    notes: list[str]


def track_speaker(
    study: ocdata.Study,
    speaker: str,
    *,
    dataset: str | None = None,
    model: str | None = None,
    jobs: int | None = None,
) -> Track:
    """From a dataset version, or from the manifest as it stands. Notes name what is left out."""
    version = study.dataset(dataset) if dataset else None
    visits = visits_of(study, speaker, version)
    scoring = version.summary()["scoring"]["questionnaire"] if version else None
    form = study.settings.form(scoring)
    totals = {visit.visit: visit.shi for visit in visits if visit.shi is not None}
    measures = [form_series(f"{form.name} total (lower is better)", totals, form.meaningful_change)]
    notes = []
    if len(totals) > 1 and form.meaningful_change is None:
        notes.append(f"{form.name} has no meaningful_change, so its changes are never marked.")
    source = version or _manifest_as_it_stands(study)
    if part := source and needed_part(source, speaker):
        rows = part.recordings[["speaker", "visit", "stimulus"]]
        is_own = (rows["speaker"] == speaker).to_numpy()
        for name, values in _measured(part, is_own, model, jobs, notes).items():
            valued = rows.assign(value=values.astype(float))
            own = sorted_by_visit(valued[is_own], visits)
            measures.append(speech_series(name, TITLES[name], own, valued[~is_own]))
    else:
        notes.append(f"{speaker} has no recordings, or only excluded ones.")
    measures = [series for series in measures if series.points]
    notes += [*_remarks(visits, measures), *[SYNTHETIC] * bool(part and part.is_synthetic)]
    return Track(speaker, visits, measures, [*notes, RESEARCH_ONLY])


def _manifest_as_it_stands(study: ocdata.Study) -> ocdata.Dataset | None:
    try:
        return ocdata.draft_dataset(study)
    except ocdata.Refusal:
        raise
    except ocdata.OcError:  # it has no recording to offer, and the forms can still be shown
        return None


def _measured(
    part: ocdata.Dataset, is_own: Array, model: str | None, jobs: int | None, notes: list[str]
) -> dict[str, Array]:
    """Each measure that this install can take, by recording. The rest goes into the notes."""
    values = {}
    for extra, purpose in EXTRAS.items():
        try:
            require_extra(extra, purpose)
        except ocdata.UsageError as error:
            notes.append(str(error))
    if has_extra("pretrained"):
        try:
            values["clarity"] = _clarity(part, is_own, model, jobs, notes)
        except ocdata.ModelUnavailable as error:
            if model:
                raise
            notes.append(f"Clarity is left out. {error}")
    if has_extra("voice"):
        part.require_built(["voice"], jobs=jobs)
        voice = part.arrays("voice")
        columns = dict(zip(voice.columns["feature"], voice.vectors().T, strict=True))
        values |= {name: columns[name] for name in VOICE_TITLES}
    return values


def _clarity(
    part: ocdata.Dataset, is_own: Array, model: str | None, jobs: int | None, notes: list[str]
) -> Array:
    recogniser = choose_recogniser(part, model)
    part.require_built([recogniser.posteriors], jobs=jobs)
    heard = hearings(part.arrays(recogniser.posteriors))
    notes += [f"Clarity is by {recogniser.model}.", *recogniser.notes]
    if few := sum(heard[p].counts.sum() < MIN_SOUNDS for p in np.flatnonzero(is_own)):
        notes.append(
            f"The model recognised little or nothing in {count(few, 'recording')}. Clarity needs "
            "running speech, and says little about a sustained vowel."
        )
    return np.array([hearing.clarity for hearing in heard])


def _remarks(visits: Sequence[Visit], measures: Sequence[Series]) -> Iterator[str]:
    if len(visits) == 1:
        yield "There is only one visit, so there is no change to show."
        return
    if undated := [visit.visit for visit in visits if not visit.date]:
        yield f"Visits without a date are placed by their names: {listing(undated)}."
    points = [point for series in measures if series.measure != "shi" for point in series.points]
    if apart := dict.fromkeys(point.visit for point in points if not point.comparable):
        yield f"Not compared, for want of a value on the same stimuli: visit {listing(apart)}."
    bases = {point.since_previous.basis for point in points if point.since_previous}
    if None in bases:
        yield (
            "Without a threshold a change is never marked. One needs 3 shared stimuli, repeated "
            "takes, or 3 controls with several visits."
        )
    if bases - {None} and "controls" not in bases:
        yield (
            "The thresholds come from variation within a visit. Another day or microphone can add "
            "to it: controls with several visits would show how much."
        )
