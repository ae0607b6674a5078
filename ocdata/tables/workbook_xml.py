"""What calamine does not report of a workbook's sheets, read from their XML."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from ocdata.tables.spreadsheet_errors import UNCALCULATED

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
FORMULA_TAG = re.compile(rb"f(?<=[<:]f)[\s/>]")
FAR_CELL = re.compile(rb"r=.([A-Z]{2}|[A-Z]?\d{6})")  # past column Z or row 99,999

# A row and a column, from 0.
Position = tuple[int, int]


@dataclass
class SheetFacts:
    # The extent of the cells that hold something. Formatting alone does not count.
    rows: int = 0
    columns: int = 0
    # Formulas whose result is missing, or is an error that calamine reads as a value.
    errors: dict[Position, str] = field(default_factory=dict)
    # The first and last corner of each merged cell, for ods only.
    merges: list[tuple[Position, Position]] = field(default_factory=list)

    def include(self, row: int, column: int) -> None:
        self.rows, self.columns = max(self.rows, row + 1), max(self.columns, column + 1)


def xlsx_facts(archive: ZipFile, name: str) -> SheetFacts:
    workbook = fromstring(archive.read("xl/workbook.xml"))
    # A script that cannot calculate stores 0 for each result, and asks for a recalculation.
    calculation = workbook.find("{*}calcPr")
    has_placeholders = calculation is not None and calculation.get("fullCalcOnLoad") in (
        "1",
        "true",
    )
    facts = SheetFacts()
    content = archive.read(_sheet_part(archive, workbook, name))
    # Parsing takes longer than all the rest, and a small sheet of plain values does not need it.
    if not FORMULA_TAG.search(content) and not FAR_CELL.search(content):
        return facts
    for row, column, cell in _xlsx_cells(content):
        facts.include(row, column)
        if not any(part.tag.endswith("}f") for part in cell):
            continue
        result = cell.findtext("{*}v")
        is_empty_text = result == "" and cell.get("t") == "str"
        if (not result and not is_empty_text) or (has_placeholders and result == "0"):
            facts.errors[row, column] = UNCALCULATED
    return facts


def _sheet_part(archive: ZipFile, workbook: Element, name: str) -> str:
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet")}
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    attributes = {key.rpartition("}")[2]: value for key, value in sheets[name].items()}
    return "xl/" + targets[attributes["id"]].removeprefix("/").removeprefix("xl/")


def _xlsx_cells(content: bytes) -> Iterator[tuple[int, int, Element]]:
    """The cells that hold a value or a formula. A cell that gives no address follows the last."""
    row = -1
    for _, element in iterparse(io.BytesIO(content)):
        if not element.tag.endswith("}row"):
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = _column_number(letters) if letters else column + 1
            if len(cell):
                yield row, column, cell
        element.clear()


@cache
def _column_number(letters: str) -> int:
    """
    >>> _column_number("A"), _column_number("XFD")
    (0, 16383)
    """
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def ods_facts(archive: ZipFile) -> dict[str, SheetFacts]:
    """By the sheet's name."""
    by_sheet: dict[str, SheetFacts] = {}
    facts, row = SheetFacts(), 0
    with archive.open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == f"{TABLE}table-row":
                repeats = int(element.get(f"{TABLE}number-rows-repeated", 1))
                _read_ods_row(facts, element, row, repeats)
                row += repeats
                element.clear()
            elif element.tag == f"{TABLE}table":
                by_sheet[element.get(f"{TABLE}name", "")] = facts
                facts, row = SheetFacts(), 0
    return by_sheet


def _read_ods_row(facts: SheetFacts, cells: Element, row: int, repeats: int) -> None:
    column = 0
    for cell in cells:
        width = int(cell.get(f"{TABLE}number-columns-repeated", 1))
        height = int(cell.get(f"{TABLE}number-rows-spanned", 1))
        has_value, has_formula = VALUE_TYPE in cell.attrib, f"{TABLE}formula" in cell.attrib
        if has_value or has_formula:
            facts.include(row + repeats - 1, column + width - 1)
        if height > 1:
            facts.merges.append(((row, column), (row + height - 1, column)))
        if has_formula:
            shown = "".join(cell.itertext()).strip()
            if re.match(r"#[A-Z]|\w+:5\d\d$", shown):
                facts.errors[row, column] = shown
            elif not has_value and len(cell) == 0:
                facts.errors[row, column] = UNCALCULATED
        column += width
