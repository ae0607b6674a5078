"""Which reader a table file takes."""

from dataclasses import replace
from pathlib import Path

from ocdata.core.errors import OcError
from ocdata.tables.delimited import delimited_grids
from ocdata.tables.grids import MAX_MEGABYTES, MAX_ROWS, WORKBOOKS, Grid, check_size, decode_text
from ocdata.tables.spss import spss_grid
from ocdata.tables.toolkit_lists import toolkit_cells


def read_grids(path: Path, encoding: str | None = None) -> list[Grid]:
    if not path.is_file():
        raise OcError(f"{path}: there is no such file.")
    check_size(path, path.stat().st_size / 1e6, MAX_MEGABYTES, "MB")
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        from ocdata.tables.workbooks import workbook_grids

        return workbook_grids(path)
    if suffix in (".sav", ".zsav"):
        return [spss_grid(path, encoding)]
    if suffix == ".gz":
        raise OcError(f"{path.name} is compressed. Unpack it first, with gunzip.")
    text, guessed_encoding = decode_text(path.name, path.read_bytes(), encoding)
    check_size(path, max(text.count("\n"), text.count("\r")) - 1, MAX_ROWS, "rows")
    if listed := toolkit_cells(path, text):
        header, rows = listed
        grids = [replace(Grid.of([header, *rows]), first_row=0)]
    else:
        grids = delimited_grids(path, text)
    return [replace(grid, guessed_encoding=guessed_encoding) for grid in grids]
