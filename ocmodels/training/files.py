"""A run's folder. Each fold is saved as it finishes, and result.json last. See docs/formats.md."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.digests import file_digest
from ocdata.core.errors import OcError
from ocdata.core.json_values import to_json
from ocmodels.metrics.predictions import Scored
from ocmodels.splits import Fold
from ocmodels.tasks import Task
from ocmodels.training.experiment import FoldResult

SETTINGS, RESULT, HASHES = "settings.json", "result.json", "hashes.json"
EXPLANATION = "explanation_"


def write_json(path: Path, value: Any) -> None:
    ocdata.write_whole(path, json.dumps(to_json(value), indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError:
        raise OcError(f"{path} is damaged. Delete the run's folder and train again.") from None


def write_hashes(folder: Path, paths: Sequence[Path]) -> None:
    write_json(
        folder / HASHES, {p.relative_to(folder).as_posix(): file_digest(p) for p in sorted(paths)}
    )


def fold_path(folder: Path, number: int) -> Path:
    return folder / "folds" / f"{number + 1:04d}.npz"


def save_fold(folder: Path, number: int, result: FoldResult) -> None:
    arrays: dict[str, Any] = {"scores": result.scores, "candidate": result.candidate}
    arrays |= {EXPLANATION + name: values for name, values in result.explanation.items()}
    if result.training_scores is not None:
        arrays["training_scores"] = result.training_scores
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    ocdata.write_whole(fold_path(folder, number), buffer.getvalue())


def load_fold(folder: Path, number: int) -> FoldResult | None:
    """None if the fold has yet to be fitted, or to be fitted again."""
    try:
        with np.load(fold_path(folder, number), allow_pickle=False) as stored:
            explanation = {
                n.removeprefix(EXPLANATION): stored[n] for n in stored if n.startswith(EXPLANATION)
            }
            return FoldResult(
                stored["scores"],
                int(stored["candidate"]),
                explanation,
                stored.get("training_scores"),
            )
    except (FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def folds_table(task: Task, folds: Sequence[Fold]) -> pd.DataFrame:
    rows = [
        (fold.repeat + 1, number + 1, task.speakers[speaker], role, fold.use)
        for number, fold in enumerate(folds)
        for role, speakers in (("test", fold.test), ("train", fold.train))
        for speaker in speakers
    ]
    return pd.DataFrame(rows, columns=["repeat", "fold", "speaker", "role", "use"])


def folds_from_table(task: Task, table: pd.DataFrame) -> list[Fold]:
    place = table["speaker"].map({name: number for number, name in enumerate(task.speakers)})
    return [
        Fold(
            place[rows.index[rows["role"] == "test"]].to_numpy(int),
            place[rows.index[rows["role"] == "train"]].to_numpy(int),
            int(rows["repeat"].iloc[0]) - 1,
            rows["use"].iloc[0],
        )
        for _, rows in table.groupby("fold", sort=False)
    ]


def predictions_table(task: Task, scored: Scored) -> pd.DataFrame:
    table = task.table.loc[scored.item, ["recording", "speaker", "visit"]].reset_index(drop=True)
    table["repeat"], table["fold"] = scored.repeat + 1, scored.fold + 1
    if task.is_regression:
        return table.assign(
            label=scored.y, predicted=scored.predicted, training_mean=scored.training_mean
        )
    names = np.array(task.classes)
    table["label"], table["predicted"] = names[scored.y], names[scored.predicted]
    if len(names) == 2:
        return table.assign(score=scored.scores[:, 1])
    return table.assign(**{f"score_{c + 1}": scored.scores[:, c] for c in range(len(names))})
