"""The rows of an xlsx sheet, as its cells show them but never rounded to fit."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

import psycopg

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.text import fold
from countersign.workspace import names
from countersign.workspace.limits import check_limit
from countersign.workspace.transfer.imports.request import bad_row
from countersign.workspace.values import numbers

MAX_UNZIPPED_BYTES = 250 * 1024 * 1024
MAX_SHARED_TEXT_BYTES = 50 * 1024 * 1024  # these parts are held in memory, unlike the sheets
MAX_OTHER_PART_BYTES = 10 * 1024 * 1024
SHEET_ROWS = 1_048_576

_LITERAL = re.compile(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|"([^"]*)"|[_*].|\\(.)|([$€£¥])')


class Number(str):
    """A cell that holds a number, not text. Its decimal mark is always the point."""

    __slots__ = ()


class _Source(io.BytesIO):
    """Calls back as it is read, since openpyxl offers no other break in its work."""

    def __init__(self, content: bytes, keep_alive: Callable[[], None]) -> None:
        super().__init__(content)
        self._keep_alive = keep_alive

    def read(self, size: int | None = -1, /) -> bytes:
        self._keep_alive()
        return super().read(size)


def is_workbook(content: bytes) -> bool:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(
            "invalid_file", _("This is an old .xls file, or has a password. Save it as plain .xlsx.")
        )
    return content.startswith(b"PK\x03\x04")


def rows(content: bytes, sheet: str | None, keep_alive: Callable[[], None]) -> Iterator[list[str]]:
    try:
        _check_size(content)
        yield from _rows(content, sheet, keep_alive)
    except (Problem, psycopg.Error):
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file
        raise Invalid("invalid_file", _("The file is damaged, or is not an xlsx workbook.")) from None


def _check_size(content: bytes) -> None:
    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_limit(sum(part.file_size for part in parts), MAX_UNZIPPED_BYTES, _("bytes in an unzipped workbook"))
    for part in parts:
        if "sharedStrings" in part.filename:
            check_limit(part.file_size, MAX_SHARED_TEXT_BYTES, _("bytes of text in a workbook"))
        elif not re.match("xl/(worksheets/|media/|calcChain|pivotCache/)", part.filename):
            check_limit(part.file_size, MAX_OTHER_PART_BYTES, _("bytes of styles or settings in a workbook"))


def _rows(content: bytes, name: str | None, keep_alive: Callable[[], None]) -> Iterator[list[str]]:
    sheet = _choose(_sheets(_Source(content, keep_alive), results=True), name)
    blanks: dict[int, int] = {}  # by row, a bit for each cell that exists and holds nothing
    for number, cells in enumerate(sheet.iter_rows(), 1):
        keep_alive()
        check_limit(number, SHEET_ROWS, _("rows in a sheet"))
        for cell in cells:
            if cell.value is None and cell.data_type == "n" and hasattr(cell, "column"):
                blanks[number] = blanks.get(number, 0) | 1 << cell.column
        yield [_text(cell) for cell in cells]
    if blanks:
        title = sheet.title
        del sheet
        _refuse_uncomputed(_choose(_sheets(_Source(content, keep_alive), results=False), title), blanks)


def _refuse_uncomputed(sheet: Any, blanks: dict[int, int]) -> None:
    for cell in (cell for cells in sheet.iter_rows(max_row=max(blanks)) for cell in cells):
        if cell.data_type == "f" and blanks.get(cell.row, 0) >> cell.column & 1:
            raise bad_row(
                cell.row,
                _(
                    "the formula in {cell} has no saved result. Open the file in a spreadsheet program and save "
                    "it again.",
                    cell=cell.coordinate,
                ),
            )


def _sheets(source: _Source, *, results: bool) -> list[Any]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of formatting that it does not support
        book = openpyxl.load_workbook(source, read_only=True, data_only=results, keep_links=False)
    sheets: list[Any] = book.worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    return sheets


def _choose(sheets: list[Any], name: str | None) -> Any:
    if name is None:
        found = [
            sheet for sheet in sheets if sheet.sheet_state == "visible" and _has_values(sheet)
        ] or sheets[:1]
    else:
        found = [sheet for sheet in sheets if fold(sheet.title) == fold(name)]
    if len(found) != 1:
        titles = [sheet.title for sheet in found or sheets]
        if found:
            message = _(
                "The workbook has several sheets. Choose one of: {sheets}.", sheets=names.listing(titles)
            )
        else:
            message = _(
                "The workbook has no sheet {name}. Choose one of: {sheets}.",
                name=names.quoted(name),
                sheets=names.listing(titles),
            )
        code = "ambiguous" if found else "invalid_file"
        raise Invalid(code, message, choices=titles, argument="sheet").advising("Pass sheet as one of them.")
    return found[0]


def _has_values(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=SHEET_ROWS, values_only=True)
    return any(value is not None for row in rows for value in row)


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():
            return _number(value, cell.number_format or "")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case _:
            return str(value)


def _number(value: float, pattern: str) -> Number:
    # A spreadsheet keeps 15 digits. Those after them are the noise of binary fractions.
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if re.fullmatch("00+", pattern) and isinstance(value, int):
        return Number(str(value).zfill(len(pattern)))
    if "%" in _LITERAL.sub("", pattern):
        return Number(f"{exact.scaleb(2):f}%")
    return Number(f"{exact:f} {_unit(pattern)}".strip())


@lru_cache(maxsize=256)
def _unit(pattern: str) -> str:
    literal = "".join(map("".join, _LITERAL.findall(pattern.split(";")[0]))).strip()
    spelled = numbers.spelling(f"1 {literal}")
    return literal if spelled and spelled.unit and not spelled.zeros else ""
