"""A spreadsheet's sheets, as `RawTable`s."""

import io
import re
import warnings
import zipfile
from dataclasses import replace
from typing import Any

import pyarrow as pa

from foretape.core.errors import InputError, suggestion
from foretape.io.readers.header import ROWS_SEARCHED, find_header, known_names
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.table import RawTable, cell_text

MOST_CELLS = 100_000_000  # from a sheet's first cell to its last, filled or not


def require_modest_sheets(archive: zipfile.ZipFile, source: str) -> None:
    """Calamine holds a sheet's whole rectangle, so one cell in the far corner would take all memory."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            xml = archive.read(member)
            if far := set(re.findall(rb' r="([A-Z]{2,3})[0-9]', xml)):
                width = max(sum((c - 64) * 26**place for place, c in enumerate(name[::-1])) for name in far)
                if width * max(map(int, re.findall(rb' r="[A-Z]*([0-9]{1,9})"', xml)), default=0) > MOST_CELLS:
                    raise InputError(f"{source} has a sheet of over {MOST_CELLS:,} cells, the limit. Save it as CSV.")


def read_workbook(data: bytes, source: str, name: str, options: ReadOptions) -> list[RawTable]:
    """The sheet that looks most like data. Sheets with the same header as it are further symbols, named by sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    warnings.filterwarnings("ignore", "The default load_merged_cells")  # either default will do
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if options.sheet:
            titles = [title for title in book.sheet_names if options.sheet.lower() == title.lower()]
        if not titles:
            hint = suggestion(options.sheet or "", book.sheet_names)
            raise InputError(f"{source} has no sheet {options.sheet!r}. {hint}")
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except (CalamineError, OverflowError) as error:
        raise InputError(f"{source} is not a workbook that can be opened: {error}.") from None
    tables = {title: table for title, rows in sheets.items() if (table := _table(rows, source, name))}
    if not tables:
        raise InputError(f"{source} has no rows of dates or numbers.")
    best = max(tables.values(), key=lambda table: ("date" in table.kinds, known_names(table.labels) > 1, len(table)))
    alike = [title for title, table in tables.items() if table.labels == best.labels]
    if others := [title for title in tables if title not in alike and "date" in tables[title].kinds]:
        best.notes.append(f"read sheet {alike[0]}, and not {', '.join(others[:5])}; --sheet chooses another.")
    if len(alike) == 1:
        return [best]
    by_year = all(re.fullmatch(r"(19|20)\d\d", title) for title in alike)
    return [t for title in alike if (t := _table(sheets[title], f"{source}[{title}]", name if by_year else title))]


def _table(rows: list[list[Any]], source: str, name: str) -> RawTable | None:
    header = find_header([[cell_text(cell) for cell in row] for row in rows[:ROWS_SEARCHED]])
    if header.start >= min(len(rows), ROWS_SEARCHED):
        return None
    columns = [_column(cells) for cells in zip(*rows[header.start :], strict=True)]
    labels, tickers, start, notes = header
    table = RawTable(source=source, name=name, labels=labels, tickers=tickers, columns=columns, first_row=start + 1)
    return replace(table, notes=[*notes], preamble=" ".join(str(cell) for row in rows[:start] for cell in row[:50]))


def _column(cells: tuple[Any, ...]) -> Any:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([cell_text(cell) for cell in cells], pa.string())
