"""A run's methods, as a paragraph for a paper."""

from ocdata.core.errors import count, listing
from ocmodels.display import class_sizes, interval, metric_label
from ocmodels.metrics.intervals import RESAMPLES
from ocmodels.runners.registry import runner_class
from ocmodels.training.run import Run


def methods_paragraph(run: Run) -> str:
    result, task = run.result, run.task
    sizes = class_sizes(task.column, result["speakers_per_class"])
    features = "; ".join(
        f"{feature.name} ({feature.description}, at {feature.preprocessing.rate / 1000:g} kHz)"
        for feature in run.features
    )
    tuned = (
        f" Inner cross-validation over the training speakers chose: {listing(result['chosen'])}."
    ) * bool(result["chosen"])
    pooled = " Frames were pooled into their mean, SD and SD of deltas." * (
        any(feature.has_frames for feature in run.features) and not result["on_frames"]
    )
    how = (
        "The AUC was computed within each fold and averaged."
        if task.classes
        else "Correlations were computed on predictions less their fold's training mean."
    )
    widened = ", widened for the dependence between folds" * (run.resampling.inflation > 1)
    baselines = result["controls"]["baselines"]
    checked = ", ".join(b["description"] for b in baselines if not b["unchecked"])
    controls = (
        f" As controls, the label was predicted on the same folds from each of: {checked}; "
        "these were tested by permuting labels between speakers, corrected for their number."
    ) * bool(checked)
    version, metric = run.settings["libraries"]["oc"], metric_label(task.is_regression)
    recordings, speakers = (count(result[f"{noun}s"], noun) for noun in ("recording", "speaker"))
    return (
        f"We analysed {recordings} of {speakers}{sizes} from dataset version "
        f"{result['dataset']} (fingerprint {result['fingerprint'][:12]}) with oc {version}. The "
        f"features were {features}.{pooled} To predict the {task.title}, we used {_model(run)}. It "
        f"was evaluated by {result['split']} (seed {result['seed']}). No speaker was in both "
        "training and test data, and any scaling, tuning and early stopping used training "
        f"speakers only.{tuned} A speaker's prediction was the mean over their recordings. {how} "
        "The 95 % intervals are score intervals whose variance came from "
        f"{RESAMPLES} resamples of whole speakers{widened}.{controls} The speaker-level {metric} "
        f"was {interval(run.headline[1])}."
    )


def _model(run: Run) -> str:
    candidates = run.settings["candidates"]
    titles = " or ".join(dict.fromkeys(runner_class(c["model"]).title for c in candidates))
    fixed = {n: v for n, v in candidates[0].items() if all(c.get(n) == v for c in candidates)}
    told_apart = {"model", "features", "scale", "balance"}
    told_apart |= set() if fixed.get("kernel") == "poly" else {"degree"}
    settings = ", ".join(
        f"{name.replace('_', ' ')} = {value}"
        for name, value in fixed.items()
        if name not in told_apart and value not in ({}, None, False, -1)
    )
    inputs = "standardised" if fixed.get("scale") else "unscaled"
    equal = "classes and speakers" if run.task.classes else "speakers"
    weights = f", with {equal} weighted equally" * bool(fixed.get("balance"))
    return f"{titles}{f' ({settings})' * bool(settings)} on {inputs} inputs{weights}"
