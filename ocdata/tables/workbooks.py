"""The sheets of an Excel or OpenDocument workbook."""

import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ocdata.core.errors import OcError
from ocdata.tables.grids import MAX_MEGABYTES, Cells, Grid, check_extent, check_size, stored_text
from ocdata.tables.workbook_xml import SheetFacts, ods_facts, xlsx_facts

DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError)


def workbook_grids(path: Path) -> list[Grid]:
    """One grid for each visible sheet."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return _packed_grids(path, archive)
        with CalamineWorkbook.from_path(path) as workbook:
            return [_grid(path, workbook, name, SheetFacts()) for name in _visible(workbook)]
    except DAMAGE as error:
        raise OcError(
            f"{path.name} cannot be read as a workbook ({error}). Remove any password and save "
            "it again, or save it as CSV."
        ) from None


def _packed_grids(path: Path, archive: zipfile.ZipFile) -> list[Grid]:
    # A small file can unpack to a sheet that no memory holds, so sizes are checked beforehand.
    unpacked = sum(member.file_size for member in archive.infolist()) / 1e6
    check_size(path, unpacked, 2 * MAX_MEGABYTES, "MB unpacked")
    facts = ods_facts(archive) if _is_ods(path) else {}
    for sheet in facts.values():
        check_extent(path, sheet.rows, sheet.columns)
    grids = []
    with CalamineWorkbook.from_path(path) as workbook:
        for name in _visible(workbook):
            if "xl/workbook.xml" in archive.namelist():
                facts[name] = xlsx_facts(archive, name)
                check_extent(path, facts[name].rows, facts[name].columns)
            grids.append(_grid(path, workbook, name, facts.get(name, SheetFacts())))
    return grids


def _is_ods(path: Path) -> bool:
    return path.suffix.lower() == ".ods"


def _visible(workbook: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _grid(path: Path, workbook: CalamineWorkbook, name: str, facts: SheetFacts) -> Grid:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=not _is_ods(path))
    check_extent(path, sheet.height, sheet.width)
    cells = [
        [cell if isinstance(cell, str) else _text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    for (row, column), error in facts.errors.items():
        _put(cells, row, column, error)
    merges = facts.merges if _is_ods(path) else sheet.merged_cell_ranges
    for (top, left), (bottom, _) in merges:
        for merged in cells[top + 1 : bottom + 1]:
            merged[left : left + 1] = cells[top][left : left + 1]
    return Grid.of(cells, name)


def _text(cell: object) -> str:
    return cell.value if isinstance(cell, CellError) else stored_text(cell)


def _put(cells: Cells, row: int, column: int, text: str) -> None:
    """A formula without a result may lie outside the cells that have values."""
    cells.extend([] for _ in range(len(cells), row + 1))
    cells[row].extend("" for _ in range(len(cells[row]), column + 1))
    cells[row][column] = text
