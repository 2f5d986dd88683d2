"""The sheets of a workbook. openpyxl reads xlsx with its number formats, and calamine reads the other kinds."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.text import fold
from countersign.workspace import names
from countersign.workspace.limits import check_limit
from countersign.workspace.transfer import cell_escaping
from countersign.workspace.transfer.imports import cell_text
from countersign.workspace.transfer.imports.faults import bad_row

MAX_UNZIPPED_BYTES = 250 * 1024 * 1024
MAX_SHARED_TEXT_BYTES = 50 * 1024 * 1024  # these parts are held in memory, unlike the sheets
MAX_OTHER_PART_BYTES = 10 * 1024 * 1024
SHEET_ROWS = 1_048_576

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _XLS))


class Workbook:
    def __init__(self, content: bytes, keep_alive: Callable[[], None]) -> None:
        self._content, self._keep_alive = content, keep_alive
        self._sheets: dict[str, Any] = {}
        with _refusing_damage():
            if content.startswith(_ZIP) and "xl/workbook.xml" in _checked_parts(content):
                with suppress(IndexError):  # one style names another that is missing
                    self._sheets = self._open(results=True)
        self.has_formats = bool(self._sheets)

    def in_use(self) -> list[str]:
        """Return the titles of the visible sheets that hold values."""
        with _refusing_damage():
            if not self._sheets:
                return [title for title, in_use in self._calamine() if in_use]
            return [title for title, sheet in self._sheets.items() if _is_in_use(sheet)]

    def rows(self, name: str | None) -> Iterator[list[str]]:
        """Yield the rows of the sheet that has this name, or else of the only one in use."""
        with _refusing_damage():
            title = self._choose(name)
            if self._sheets:
                yield from self._formatted_rows(title)
            else:
                yield from (list(map(cell_text.of, row)) for row in self._calamine(title))

    def _choose(self, name: str | None) -> str:
        titles = list(self._sheets) or [title for title, _in_use in self._calamine()]
        if name is None:
            found = self.in_use() or titles[:1]
        else:
            found = [title for title in titles if fold(title) == fold(name)]
        if len(found) == 1:
            return found[0]
        if found:
            message = _(
                "The workbook has several sheets. Choose one of: {sheets}.", sheets=names.listing(found)
            )
        else:
            message = _(
                "The workbook has no sheet {name}. Choose one of: {sheets}.",
                name=names.quoted(name),
                sheets=names.listing(titles),
            )
        code = "ambiguous" if found else "invalid_file"
        raise Invalid(code, message, choices=found or titles, argument="sheet").advising(
            "Pass sheet as one of them. Others can go in also."
        )

    def _open(self, *, results: bool) -> dict[str, Any]:
        import openpyxl

        source = _Source(self._content, self._keep_alive)
        with warnings.catch_warnings(action="ignore"):  # of formatting that it does not support
            book = openpyxl.load_workbook(source, read_only=True, data_only=results, keep_links=False)
        sheets: list[Any] = book.worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
        return {sheet.title: sheet for sheet in sheets}

    def _formatted_rows(self, title: str) -> Iterator[list[str]]:
        blanks: dict[int, int] = {}  # by row, a bit for each cell that exists and holds nothing
        for number, cells in enumerate(self._sheets[title].iter_rows(), 1):
            self._keep_alive()
            check_limit(number, SHEET_ROWS, _("rows in a sheet"))
            for cell in cells:
                if cell.value is None and cell.data_type == "n" and hasattr(cell, "column"):
                    blanks[number] = blanks.get(number, 0) | 1 << cell.column
            yield [_text(cell) for cell in cells]
        if blanks:
            _refuse_uncomputed(self._open(results=False)[title], blanks)

    def _calamine(self, *sheet: str) -> Iterator[Any]:
        program = [sys.executable, "-P", str(Path(__file__).with_name("calamine_child.py")), *sheet]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        with tempfile.TemporaryFile() as source:
            source.write(self._content)
            source.seek(0)
            with subprocess.Popen(
                program, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
            ) as child:
                yield from map(json.loads, child.stdout or ())
        if child.returncode < 0:
            raise Invalid("invalid_file", _("The workbook is too large to read. Save it as xlsx or CSV."))
        if child.returncode:
            raise _damaged()


class _Source(io.BytesIO):
    """Calls back as it is read, since openpyxl offers no other break in its work."""

    def __init__(self, content: bytes, keep_alive: Callable[[], None]) -> None:
        super().__init__(content)
        self._keep_alive = keep_alive

    def read(self, size: int | None = -1, /) -> bytes:
        self._keep_alive()
        return super().read(size)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (Problem, psycopg.Error):
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file
        raise _damaged() from None


def _damaged() -> Invalid:
    return Invalid("invalid_file", _("The file is damaged, has a password, or is not a workbook."))


def _checked_parts(content: bytes) -> list[str]:
    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_limit(sum(part.file_size for part in parts), MAX_UNZIPPED_BYTES, _("bytes in an unzipped workbook"))
    for part in parts:
        if "sharedStrings" in part.filename:
            check_limit(part.file_size, MAX_SHARED_TEXT_BYTES, _("bytes of text in a workbook"))
        elif not re.match("xl/(worksheets/|media/|calcChain|pivotCache/)|content.xml$", part.filename):
            check_limit(part.file_size, MAX_OTHER_PART_BYTES, _("bytes of styles or settings in a workbook"))
    return [part.filename for part in parts]


def _is_in_use(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=SHEET_ROWS, values_only=True)
    return sheet.sheet_state == "visible" and any(value is not None for row in rows for value in row)


def _text(cell: Any) -> str:
    if isinstance(cell.value, str):
        return cell_escaping.from_xlsx(cell.value)
    try:
        return cell_text.of(cell.value, cell.number_format or "")
    except IndexError:  # it names a style that is missing
        return cell_text.of(cell.value)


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
