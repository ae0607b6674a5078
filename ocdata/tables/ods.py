"""The merged cells of an OpenDocument spreadsheet, which calamine does not read."""

import zipfile
from pathlib import Path
from xml.etree.ElementTree import iterparse

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# The (row, column) of a merged cell's first and last corner, from 0.
Merge = tuple[tuple[int, int], tuple[int, int]]


def merged_down(path: Path) -> dict[str, list[Merge]]:
    """By sheet, the cells that span several rows."""
    by_sheet: dict[str, list[Merge]] = {}
    merges: list[Merge] = []
    row = column = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in iterparse(content):
            kind = element.tag.removeprefix(TABLE)
            if kind in ("table-cell", "covered-table-cell"):
                if (rows := int(element.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                    merges.append(((row, column), (row + rows - 1, column)))
                column += int(element.get(f"{TABLE}number-columns-repeated", 1))
            elif kind == "table-row":
                row, column = row + int(element.get(f"{TABLE}number-rows-repeated", 1)), 0
                element.clear()
            elif kind == "table":
                by_sheet[element.get(f"{TABLE}name", "")], merges, row = merges, [], 0
    return by_sheet
