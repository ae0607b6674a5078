"""The one reader of tables: it finds the sheet, the header and the rows, and names the columns."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ocdata.core.errors import OcError, Problem, Refusal, listing
from ocdata.tables.grids import Cells, Grid, read_grids
from ocdata.tables.headers import (
    FIRST_UNSURE_TIER,
    OTHER_UNIT,
    REDCAP_BOOKKEEPING,
    Headers,
    identifies_a_person,
)
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import clean, keyword, slug
from ocdata.tables.writer import unescape

SUMMARY = re.compile(r"totals?|totaal|sum|som|mean|average|gemiddelde|median|mediaan")
FURTHER_SUMMARY = re.compile(r"sd|std|n|min|max|count|aantal")  # alone, these could be initials
FULL_NAME = re.compile(r"[^\W\d_]+([ .,'-]+[^\W\d_]+)*[ ,][ ]*[^\W\d_]{3,}")

# Each entry lists columns of which the table must have one.
Needs = Sequence[Collection[str]]


def read_table(
    path: Path,
    needs: Needs,
    headers: Headers | None = None,
    sheet: str | None = None,
    *,
    screen: bool = True,
    encoding: str | None = None,
    verbatim: bool = False,
) -> Sheet:
    """Read any table file. With `screen`, columns that identify a person are left out."""
    headers = headers or Headers()
    screen = screen and not verbatim
    grid, header_index = _find_table(path, read_grids(path, encoding), needs, headers, sheet)
    cells = [[unescape(clean(cell)) for cell in row] for row in grid.cells()]
    header, body = cells[header_index], cells[header_index + 1 :]
    table = Sheet(path.name, [], [])
    places = _name_columns(table, header, body, headers, screen)
    unnamed = {place for place in range(max(map(len, cells))) if not any(header[place : place + 1])}
    if 0 in unnamed and all(row[0].isdecimal() for row in body if any(row)):
        unnamed.remove(0)  # the row numbers that R and pandas write
    for number, row in enumerate(body, start=header_index + 2):
        if not any(row) or row == header or row[0].startswith("```"):
            continue
        values = {name: row[place] if place < len(row) else "" for name, place in places.items()}
        table.rows.append(Row(path.name, number, values))
        if stray := [row[place] for place in unnamed if place < len(row) and row[place]]:
            message = (
                f'"{stray[0]}" stands under no header. Name its column, or put quotation marks '
                "around a value that contains the separator."
            )
            table.rows[-1].refuse(None, message)
    if screen:
        _drop_footer(table)
    return table


def _find_table(
    path: Path, grids: list[Grid], needs: Needs, headers: Headers, sheet: str | None
) -> tuple[Grid, int]:
    names = [grid.sheet for grid in grids if grid.sheet is not None]
    if sheet is not None and names:
        grids = [grid for grid in grids if keyword(grid.sheet or "") == keyword(sheet)]
        if not grids:
            raise OcError(f'{path.name} has no sheet "{sheet}". Its sheets: {listing(names, 30)}.')
    found = [(grid, *at) for grid in grids if (at := _find_header(grid.top, needs, headers))]
    if names and len(found) > 1:
        raise OcError(
            f"{path.name}: the sheets {listing(grid.sheet for grid, _, _ in found)} could each be "
            "this table. Choose one with --sheet NAME."
        )
    if not found:
        raise OcError(_why_no_header(path, grids, needs, headers))
    grid, _, header_index = max(found, key=lambda candidate: candidate[1])
    return grid, header_index


def _find_header(top: Cells, needs: Needs, headers: Headers) -> tuple[tuple[int, int], int] | None:
    """How good the best candidate for a header row is, and its index."""
    best, widest_above = None, 0
    for index, raw in enumerate(top):
        row = [clean(cell) for cell in raw]
        known, width = headers.recognised(row), sum(map(bool, row))
        # "patient" in a row of data is not a header, although the real one was not understood.
        plausible = len(known) > 1 or width > widest_above or "speaker" in map(slug, row)
        complete = all(known.intersection(options) for options in needs)
        if plausible and complete and (best is None or (len(known), width) > best[0]):
            best = (len(known), width), index
        widest_above = max(widest_above, width)
    return best


def _why_no_header(path: Path, grids: list[Grid], needs: Needs, headers: Headers) -> str:
    rows = [[cell for cell in map(clean, row) if cell] for grid in grids for row in grid.top]
    if not any(rows):
        return f"{path.name} is empty."
    if rows[0][:1] and rows[0][0].startswith("PK") and not path.suffix.lower().startswith(".x"):
        return f"{path.name} looks like a workbook. Give it the ending .xlsx or .ods."
    widest = max(map(len, rows))
    header = max(rows, key=len)
    header = next(
        (r for r in rows if len(headers.recognised(r)) > 1 and len(r) > widest / 2), header
    )
    known = headers.recognised(header)
    absent = next((list(options) for options in needs if not known.intersection(options)), [])
    wanted = absent or list(needs[0])
    remedy = "" if headers.mapped is None else f" Name the right one with --map {wanted[0]}=HEADER."
    return (
        f"{path.name} has no column for {listing(wanted, 4)}. Its headers seem to be: "
        f"{listing((cell[:40] for cell in header), 12)}.{remedy}"
    )


def _name_columns(
    table: Sheet, header: list[str], body: Cells, headers: Headers, screen: bool
) -> dict[str, int]:
    """Our name for each column that is kept, with its place in a row."""
    meanings = {place: headers.meaning(cell) for place, cell in enumerate(header) if cell}
    is_redcap = any(re.match(r"redcap_|record_id$", slug(cell)) for cell in header)
    places: dict[str, int] = {}
    private, problems = [], []
    for place in sorted(meanings, key=lambda place: (meanings[place] or ("", 99))[1]):
        cell, meaning = header[place], meanings[place]
        name = meaning[0] if meaning else slug(cell) or f"column_{place + 1}"
        winner = meanings[places[name]] if name in places else None
        # "Patient" and "ID" are both unsure: either could be the name, or the hospital's number.
        is_unsure = name == "speaker" and winner is not None and winner[1] >= FIRST_UNSURE_TIER
        if meaning and name in places and winner != meaning and not is_unsure:
            # A second ID beside the speaker's code is a hospital's number or a name.
            if name in ("speaker", "birth_date") and screen:
                private.append(cell)
                continue
            name, meaning = slug(cell) if slug(cell) != name else f"own_{name}", None
        if meaning is None and screen:
            if is_redcap and REDCAP_BOOKKEEPING.search(name):
                continue
            if identifies_a_person(cell, (row[place] for row in body if place < len(row))):
                private.append(cell)
                continue
        if name in places:
            message = (
                f'"{header[places[name]]}" and "{cell}" both mean {name}. Choose with --map '
                f"{name}=HEADER."
            )
            problems.append(Problem(table.name, message))
        places[name] = place
        cells = [row[place] for row in body if place < len(row) and row[place]]
        is_guessed = name == "speaker" and meaning is not None and meaning[1] >= FIRST_UNSURE_TIER
        if is_guessed and 2 * sum(bool(FULL_NAME.fullmatch(c)) for c in cells) > len(cells):
            message = (
                f'"{cell}" seems to hold names. Name the codes\' column with --map speaker=HEADER.'
            )
            problems.append(Problem(table.name, message))
        edge, _, unit = name.partition("_")
        if screen and edge in ("start", "end") and OTHER_UNIT.fullmatch(unit) and "file" in places:
            problems.append(Problem(table.name, f'"{cell}": give start and end in seconds.'))
    if problems:
        raise Refusal(problems)
    if private:
        table.notices.append(
            f"{table.name}: not stored, because it may identify a person: {listing(private, 30)}."
        )
    table.columns = list(places)
    return places


def _drop_footer(table: Sheet) -> None:
    """Leave out totals and footnotes under the table, which would pass for speakers."""
    keys, first = {}, len(table.rows)
    for place in reversed(range(len(table.rows))):
        row = table.rows[place]
        filled = [cell for cell in row.values.values() if cell]
        keys[row] = key = row["file"] or row["speaker"] or row["stimulus"] or next(iter(filled), "")
        is_note = len(filled) == 1 < len(table.columns) and len(key.split()) > 2 and not row["file"]
        if is_note or SUMMARY.fullmatch(keyword(key).rstrip(":")):
            first = place
        elif not FURTHER_SUMMARY.fullmatch(keyword(key).rstrip(":")):
            break
    table.notices += [
        f'{r.place}: "{keys[r]}" was left out as a footer.' for r in table.rows[first:]
    ]
    del table.rows[first:]
