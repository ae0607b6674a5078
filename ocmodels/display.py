"""Results as rows of text, the same in the terminal, in a page and in a paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ocdata.core.errors import count

SHOWN_SPEAKERS = 12


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]


def interval(figure: Any, sign: str = "") -> str | None:
    """
    >>> interval({"value": 0.8, "low": 0.712, "high": 0.87})
    '0.80 (0.71 to 0.87)'
    """
    if figure is None:
        return None
    value, low, high = (figure if isinstance(figure, dict) else vars(figure)).values()
    return f"{value:{sign}.2f} ({low:{sign}.2f} to {high:{sign}.2f})"


def metric_label(is_regression: bool) -> str:
    return "r" if is_regression else "AUC"


def class_title(column: str, label: str) -> str:
    """A label such as 2 or yes says nothing without its column."""
    is_bare = label in ("yes", "no") or not any(map(str.isalpha, label))
    return f"{column} {label}" if is_bare else label


def class_sizes(column: str, speakers_per_class: Mapping[str, int]) -> str:
    """
    >>> class_sizes("group", {"control": 5, "patient": 6}), class_sizes("severity", {"1": 3})
    (' (control: 5, patient: 6)', ' (severity 1: 3)')
    """
    sizes = (f"{class_title(column, name)}: {size}" for name, size in speakers_per_class.items())
    return f" ({', '.join(sizes)})" if speakers_per_class else ""


def p_value(p: float | None) -> str | None:
    return None if p is None or p != p else "< 0.001" if p < 0.001 else f"{p:.3f}"


def metrics_table(result: dict[str, Any]) -> Table:
    levels = [result["speaker"], result["recording"]]
    rows = [
        [name.replace("_", " "), *(interval(level.get(name)) for level in levels)]
        for name in levels[0]
    ]
    return Table(
        "Figures, with 95 % intervals over speakers", ["metric", "speakers", "recordings"], rows
    )


def controls_table(result: dict[str, Any]) -> Table:
    controls, rows = result["controls"], []
    for baseline in controls["baselines"]:
        remark = baseline["unchecked"] or "not shown to beat chance"
        if baseline["is_confound"]:
            remark = f"CONFOUND (corrected p {p_value(baseline['p'])})"
        rows.append(
            [f"{baseline['name'].replace('_', ' ')} alone", interval(baseline["figure"]), remark]
        )
    if controls["together"]:
        rows.append(["all of these together", interval(controls["together"]), ""])
        rows.append(["the model minus that", interval(controls["gain"], "+"), ""])
        rows.append(["the model, those held equal", interval(controls["beyond"]), ""])
    rows += [
        [f"the model, {s['name']}", interval(s["figure"]), count(s["speakers"], "speaker")]
        for s in controls["strata"]
    ]
    if controls["mean_mae"]:
        rows.append(["predicting the mean", interval(controls["mean_mae"]), "MAE, not r"])
    return Table(
        "Controls, on the same folds", ["control", metric_label(not result["classes"]), ""], rows
    )


def describe_permutation(audit: dict[str, Any]) -> str:
    test = audit["permutation"]
    if not test["permutations"]:
        return (
            "Permutation test: all speakers have the same labels, so none can be moved "
            "between them."
        )
    floor = "is below 1e-9" if test["smallest_p"] < 1e-9 else f"is {test['smallest_p']:.2g}"
    reach = (
        ""
        if test["is_exact"]
        else f", and {1 / (test['permutations'] + 1):.2g} with this many permutations"
    )
    ways = f"{'all ' * test['is_exact']}{test['permutations']} other ways"
    return (
        f"Permutation test: p = {test['p']:.3g}, from {ways} to move labels between speakers. On "
        f"one repeat of the folds the true labels score {test['observed']:.2f}; moved labels "
        f"average {test['null_mean']:.2f}, and 95 % stay at or under {test['null_95']:.2f}. The "
        f"smallest p that these speakers allow {floor}{reach}."
    )


def audit_tables(audit: dict[str, Any]) -> Iterator[Table]:
    metric = metric_label(audit["metric"] == "r")

    def signed(change: float | None) -> str | None:
        return None if change is None else f"{change:+.3f}"

    influence = [
        [s["speaker"], signed(s["change"]), signed(s["change_refitted"])]
        for s in audit["influence"]
    ]
    readings = [
        [r["speaker"], r["visit"], r["label"], r["other"], interval(r["figure"])]
        for r in audit["uncertain_labels"]
    ]
    curve = [
        [point["training_speakers"], interval(point["figure"])] for point in audit["learning_curve"]
    ]
    surgery = [
        [s["surgery"], s["speakers"], interval(s["figure"]), interval(s["recall"])]
        for s in audit["by_surgery"]
    ]
    sources = [[s["source"], s["recordings"], interval(s["figure"])] for s in audit["by_source"]]
    tables = (
        Table(
            f"Change in {metric} without the most influential speakers",
            ["speaker", "not scored", "nor trained on"],
            influence[:SHOWN_SPEAKERS],
        ),
        Table(
            "Under the other reading of an uncertain label",
            ["speaker", "visit", "label", "other", metric],
            readings,
        ),
        Table("Learning curve", ["training speakers", metric], curve),
        Table(
            "By surgery, with any controls",
            ["surgery", "speakers", metric, "classed rightly"],
            surgery,
        ),
        Table("By stimulus source", ["source", "recordings", metric], sources),
    )
    return (table for table in tables if table.rows)
