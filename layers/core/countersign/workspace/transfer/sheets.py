"""Write rows to a CSV or xlsx file one at a time, so that none is held. Text stays text in a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from typing import IO, Any

from countersign.errors import TooLarge
from countersign.messages import _
from countersign.workspace.transfer import cell_escaping

MAX_XLSX_CELLS = 3_000_000  # its sheet waits on disk, at about 60 bytes a cell, until it is zipped
MAX_XLSX_CHARACTERS = 150_000_000
XLSX_ROWS = 1_048_576
XLSX_CELL_CHARACTERS = 32_767
XLSX_DIGITS = 15

Cell = str | Decimal | date
Write = Callable[[Iterable[Cell]], object]


@contextmanager
def csv_rows(file: IO[bytes]) -> Iterator[Write]:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    table = csv.writer(text)
    try:
        yield lambda cells: table.writerow(map(_csv_cell, cells))
    finally:
        text.detach()


@contextmanager
def xlsx_rows(file: IO[bytes]) -> Iterator[Write]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Records")
    sheet.freeze_panes = "A2"
    rows = cells_written = characters = 0

    def typed(value: Cell) -> Any:
        nonlocal characters
        if not value and isinstance(value, str):
            return None
        if _fits_a_cell(value):
            return value
        text = cell_escaping.to_xlsx(value if isinstance(value, str) else _csv_cell(value))
        if len(text) > XLSX_CELL_CHARACTERS:
            message = _(
                "A cell of an xlsx file holds {limit:,} characters at most. Export as CSV.",
                limit=XLSX_CELL_CHARACTERS,
            )
            raise TooLarge("limit_exceeded", message, limit=XLSX_CELL_CHARACTERS)
        characters += len(text)
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # never a formula
        return cell

    def write(cells: Iterable[Cell]) -> None:
        nonlocal rows, cells_written
        row = list(map(typed, cells))
        rows, cells_written = rows + 1, cells_written + len(row)
        if rows > XLSX_ROWS or cells_written > MAX_XLSX_CELLS or characters > MAX_XLSX_CHARACTERS:
            raise TooLarge(
                "limit_exceeded", _("This is too much for an xlsx file. Export as CSV, or fewer records.")
            )
        sheet.append(row)

    try:
        yield write
    finally:
        book.save(file)  # which also removes the sheet from the disk


def _csv_cell(value: Cell) -> str:
    if isinstance(value, str):
        return cell_escaping.guard(value)
    return format(value, "f") if isinstance(value, Decimal) else value.isoformat()


def _fits_a_cell(value: Cell) -> bool:
    """A spreadsheet would round a longer number, and has no days before 1900."""
    if isinstance(value, Decimal):
        return len(value.as_tuple().digits) <= XLSX_DIGITS
    return isinstance(value, date) and value.year > 1900
