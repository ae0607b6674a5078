"""What a run was asked for."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Options:
    """What `oc train` was asked for. With the versions, it is all that a run depends on."""

    task: str = "detection"
    classes: list[str] | bool = False
    features: list[str] = field(default_factory=list)
    model: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    split: str = "kfold"
    folds: int | None = None
    repeats: int | None = None
    seed: int = 0
    test_sets: list[list[str]] = field(default_factory=list)  # a recipe's own folds
    most_folds: int | None = None  # a quick run stops after these
    score_training: bool = False

    def command(self, datasets: Sequence[str]) -> str:
        """The `oc train` that asks for this, on a training version and perhaps a test version."""
        words = ["oc", "train", "--dataset", datasets[0], "--task", self.task]
        if self.classes:
            words += (
                ["--classes"] if self.classes is True else ["--classes", ",".join(self.classes)]
            )
        for option, value in (
            ("--features", ",".join(self.features)),
            ("--model", self.model),
            *(("--param", f"{name}={value}") for name, value in self.params.items()),
            *(("--test-dataset", name) for name in datasets[1:]),
            ("--split", None if self.split == "kfold" else self.split),
            ("--folds", self.folds),
            ("--repeats", self.repeats),
            ("--seed", self.seed),
        ):
            words += [option, str(value)] if value else []
        return shlex.join(words)
