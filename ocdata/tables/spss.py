"""SPSS files, whose cells are codes with a label for each."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from ocdata.core.errors import OcError
from ocdata.tables.grids import Grid, check_extent, stored_text
from ocdata.tables.numbers import parse_number
from ocdata.tables.sheet import Sheet
from ocdata.tables.text import clean, is_unknown

# Here a bare code beside labelled ones would pass for one more category.
CATEGORIES = (
    *("speaker", "visit", "stimulus", "source", "group", "sex"),
    *("surgery", "reconstruction", "diagnosis", "site", "excluded"),
)


def spss_grid(path: Path, encoding: str | None) -> Grid:
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(str(path), metadataonly=True, encoding=encoding)
        check_extent(path, about.number_rows or 0, about.number_columns or 0)
        columns, about = pyreadstat.read_sav(str(path), output_format="dict", encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OcError(f"{path.name} cannot be read as an SPSS file ({error}).") from None
    rows = [[*map(stored_text, row)] for row in zip(*columns.values(), strict=True)]
    labels = {
        place: {
            clean(stored_text(code)): clean(label)
            for code, label in about.variable_value_labels.get(name, {}).items()
        }
        for place, name in enumerate(columns)
    }
    return replace(Grid.of([list(columns), *rows]), value_labels=labels)


def apply_value_labels(sheet: Sheet, column: str, labels: Mapping[str, str]) -> None:
    """Put each code's label in its place, except in a scale or a measurement."""
    missing = {code: "" for code, label in labels.items() if is_unknown(label)}
    named = {code: label for code, label in labels.items() if code not in missing}
    unlabelled = sheet.distinct(column) - labels.keys()
    if column in CATEGORIES:
        if named and unlabelled:
            sheet.unlabelled[column] = unlabelled
    elif _is_scale(named, unlabelled):
        named = {}
    if named and len(set(named.values())) == len(named):
        sheet.codes[column] = {label: code for code, label in named.items()}
    replacements = named | missing
    for row in sheet.rows:
        row.values[column] = replacements.get(row[column], row[column])


def _is_scale(labelled: Collection[str], unlabelled: Collection[str]) -> bool:
    """Whether labels mark only some points, such as the ends, of a range of numbers.

    >>> _is_scale(["1", "5"], ["3"]), _is_scale(["1", "2"], ["7"]), _is_scale(["0"], ["12"])
    (True, False, True)
    """
    if len(unlabelled) >= len(labelled):
        return True
    points = [number for number in map(parse_number, labelled) if number is not None]
    others = [number for number in map(parse_number, unlabelled) if number is not None]
    return bool(points) and any(min(points) < number < max(points) for number in others)
