"""A run's model, refitted on its whole version, applied to new files."""

from collections.abc import Sequence

import numpy as np

import ocdata
from ocdata.core.arguments import StrPath, listed
from ocdata.core.errors import OcError, Problem, Refusal, UsageError
from ocdata.core.progress import notify, with_progress
from ocmodels.examples import Examples
from ocmodels.prediction.doubts import Novelty, doubts
from ocmodels.prediction.uncertainty import Calibration, Prediction, Residuals
from ocmodels.training.experiment import quiet_fitting, recording_scores
from ocmodels.training.run import Run
from ocmodels.training.saved_model import has_model, load_model
from ocmodels.training.train import fit_final_model


def predict(
    run: Run,
    files: StrPath | Sequence[StrPath],
    *,
    channel: int | str | None = None,
    text: str | None = None,
) -> list[Prediction]:
    """Probabilities are calibrated on the run's test predictions, for classes of equal size."""
    files = listed(files)
    plan, predictions, problems = run.plan, [], []
    if not has_model(run.folder):
        notify(f"Fitting the model of {run.name} on its whole version.")
        with run.job() as scratch, quiet_fitting():
            fit_final_model(plan, run.folder, scratch)
    chosen, model = load_model(run.folder)
    settings = run.settings["candidates"][chosen]
    features = [plan.features[name] for name in settings["features"].split(",")]
    novelty = Novelty(run)
    uncertainty = (
        Residuals(run.recordings)
        if run.task.is_regression
        else Calibration(run.recordings, run.task.classes)
    )
    for file in with_progress(files, "Predicting", len(files)):
        try:
            analysed = ocdata.analyse_file(file, [*features, novelty.feature], channel, text)
        except UsageError:
            raise
        except OcError as error:
            problems.append(Problem(str(file), str(error)))
            continue
        inputs = plan.inputs({f.name: [(analysed.arrays[f.name], 0)] for f in features})
        inputs = inputs.of_layer(settings["layer"]) if "layer" in settings else inputs
        scores = recording_scores(
            model, Examples(inputs, np.arange(len(inputs.recording)), run.task.classes)
        )
        predictions.append(uncertainty.prediction(str(file), scores[0]))
        predictions[-1].warnings = [
            {"code": c, "message": m}
            for c, m in (*novelty.doubts(analysed), *doubts(run, analysed))
        ]
    if problems:
        raise Refusal(problems, "nothing was predicted")
    return predictions
