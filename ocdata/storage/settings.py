"""oc.toml."""

import json
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from ocdata.core.errors import OcError, Problem, Refusal
from ocdata.questionnaires.definition import Questionnaire, find_questionnaire
from ocdata.tables.grids import read_text
from ocdata.tables.text import keyword

FORMAT = 1
CONTROL_GROUPS = (
    "CON",
    "HC",
    "control",
    "healthy",
    "controls",
    "ctrl",
    "healthy control",
    "controle",
    "gezond",
)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int = FORMAT
    language: str | None = None
    questionnaire: str = "shi15-nl"
    control_groups: tuple[str, ...] = CONTROL_GROUPS
    excluded_sources: tuple[str, ...] = ("custom",)
    imputation: Literal["subscale-mean", "prorate", "none"] = "subscale-mean"
    severity_cutoffs: tuple[float, ...] | None = None
    questionnaires: dict[str, Questionnaire] = {}
    features: dict[str, dict[str, Any]] = {}

    @field_validator("control_groups", "excluded_sources", "severity_cutoffs", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("language")
    @classmethod
    def _language_code(cls, value: str | None) -> str | None:
        code = (value or "").lower().replace("_", "-").partition("-")[0]
        if code and not (code.isascii() and code.isalpha() and len(code) in (2, 3)):
            raise ValueError(f'"{value}" is not a language code. Use one such as nl, en or de')
        return code or None

    def form(self, name: str | None = None) -> Questionnaire:
        """The study's questionnaire, or another by name."""
        form = find_questionnaire(name or self.questionnaire, self.questionnaires)
        if name is None and self.severity_cutoffs is not None:
            return form.model_copy(update={"severity_cutoffs": self.severity_cutoffs})
        return form

    def is_control(self, group: str) -> bool:
        return keyword(group) in map(keyword, self.control_groups)

    def toml(self) -> str:
        def line(name: str, example: object = None) -> str:
            value = getattr(self, name)
            text = json.dumps(example if value is None else value, ensure_ascii=False)
            return f"{'# ' if value is None else ''}{name} = {text}"

        cutoffs = [round(cutoff) for cutoff in self.form().severity_cutoffs] or [20]
        return "\n".join(
            [
                line("format"),
                line("language", "nl"),
                "\n# The groups that mean control, in any letter case.",
                line("control_groups"),
                "\n# Stimuli from these sources are left out of dataset versions.",
                line("excluded_sources"),
                "",
                line("questionnaire"),
                '# What becomes of blank items: "subscale-mean", "prorate" or "none".',
                line("imputation"),
                "# The lowest total of severity 2, 3 and so on.",
                line("severity_cutoffs", cutoffs),
                "",
            ]
        )


def parse_settings(values: dict[str, Any], source: str) -> Settings:
    try:
        settings = Settings.model_validate(values)
        settings.form()
    except ValidationError as error:
        raise Refusal(validation_problems(source, error)) from None
    return settings


def read_settings(path: Path) -> Settings:
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise OcError(f"{path} is not valid TOML: {error}.") from None
    written = values.get("format")
    if not isinstance(written, int):
        raise OcError(f"{path} has no format version. Put this line back: format = {FORMAT}")
    if written > FORMAT:
        raise OcError(
            f"This study has format {written}, and this oc reads up to format {FORMAT}. "
            "Upgrade oc. Nothing was changed."
        )
    return parse_settings(values, path.name)


def validation_problems(source: str, error: ValidationError, prefix: str = "") -> list[Problem]:
    unknown_key = ("extra_forbidden", "unexpected_keyword_argument")
    return [
        Problem(
            source,
            "there is no such setting."
            if found["type"] in unknown_key
            else f"{found['msg'].removeprefix('Value error, ').rstrip('.')}.",
            column=".".join(map(str, filter(None, [prefix, *found["loc"]]))),
        )
        for found in error.errors()
    ]
