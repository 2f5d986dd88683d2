"""A file as a header and numbered rows. It is parsed once, and its rows are kept compressed."""

import pickle
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from countersign.errors import Invalid
from countersign.messages import _, joined
from countersign.text import caseless, check_text, fold, plain
from countersign.workspace import names, storage
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import MAX_FIELDS, MAX_FILE_BYTES, MAX_ROWS, check_limit
from countersign.workspace.transfer.imports import delimited, pasted, workbooks
from countersign.workspace.transfer.imports.keep_alive import KeepAlive
from countersign.workspace.transfer.imports.request import Import, bad_row, in_row

Row = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 50
MAX_CHARACTERS = 2 * MAX_FILE_BYTES  # a workbook can repeat one long text in every cell
BATCH_CELLS = 20_000
BATCH_CHARACTERS = 1_000_000
QUICK_BYTES = 100_000
ZIPPED_ROW_BYTES = 40

_UNIT = re.compile(r"\W+|[(\[]\D+[)\]]")


@dataclass(frozen=True)
class Heading:
    index: int
    name: str
    fault: str | None = None  # a message that says why its name was made up


class Table:
    def __init__(self, content: bytes | str, request: Import, keep_alive: KeepAlive) -> None:
        """The content is a file's bytes, or pasted text."""
        workbook = isinstance(content, bytes) and workbooks.is_workbook(content)
        cells = pasted.rows(content) if isinstance(content, str) else _file_rows(content, request, keep_alive)
        self._keep_alive = keep_alive
        self._batches: list[bytes] = []
        self._used: dict[int, int] = {}  # each column that has a value, with the first such row
        self.count = self._characters = 0
        self.last: Row = (0, [])
        rows = self._filled(cells)
        top = list(islice(rows, HEADER_SEARCH_ROWS))
        self.skipped = _header_position(top, request)
        self.header_row, self._header = top[self.skipped]
        self._keep(self._checked(chain(top[self.skipped + 1 :], rows), padded=workbook))
        if not self.count:
            if request.text:
                raise _too_short(_("The text has no rows under its header."))
            raise Invalid("invalid_file", _("The file has no rows under its header."))
        self.headings = self._headings()
        self.size = progress.Size(self.count, self.count * len(self.headings), self._characters)

    def batches(self) -> Iterator[list[Row]]:
        """Yield the rows a batch at a time, each with a cell for every heading."""
        width = self.headings[-1].index + 1
        for packed in self._batches:
            self._keep_alive()
            rows: list[Row] = pickle.loads(zlib.decompress(packed))
            yield [(number, cells + [""] * (width - len(cells))) for number, cells in rows]

    def _filled(self, rows: Iterable[list[str]]) -> Iterator[Row]:
        for number, cells in enumerate(rows, 1):
            self._keep_alive()
            if not (whole := "".join(cells)).strip():
                continue
            with in_row(number):
                check_text(whole)
            self._characters += len(whole)
            check_limit(self._characters, MAX_CHARACTERS, _("characters in a table"))
            if len(cells) > MAX_FIELDS:
                last = max(index for index, cell in enumerate(cells) if cell.strip())
                check_limit(last + 1, 2 * MAX_FIELDS, _("columns in a file"))
            yield number, [cell if cell == cell.strip() else cell.strip() for cell in cells[: 2 * MAX_FIELDS]]

    def _checked(self, rows: Iterable[Row], *, padded: bool) -> Iterator[Row]:
        named = max(index for index, name in enumerate(self._header) if name) + 1
        for number, cells in rows:
            if not padded and (len(cells) < named or any(cells[len(self._header) :])):
                raise bad_row(
                    number,
                    _(
                        "it has {cells} cells, and the header in row {row} has {columns}. Fix or remove the row, or "
                        "say which row is the header.",
                        cells=len(cells),
                        row=self.header_row,
                        columns=named,
                    ),
                ).advising("Fix or remove the row, or pass header_row if the header is elsewhere.")
            if named > 1 and cells == self._header:
                raise bad_row(number, _("it repeats the header. Remove it."))
            if not self.count and not cells[0] and all(_UNIT.fullmatch(cell) for cell in cells if cell):
                raise bad_row(number, _("it holds units or signs, not a record. Remove it."))
            self.count += 1
            check_limit(self.count, MAX_ROWS, _("rows in a file"))
            for index, cell in enumerate(cells):
                if cell:
                    self._used.setdefault(index, number)
            self.last = number, cells
            yield self.last

    def _keep(self, rows: Iterator[Row]) -> None:
        while batch := list(_one_batch(rows, len(self._header))):
            self._batches.append(zlib.compress(pickle.dumps(batch), 1))

    def _headings(self) -> list[Heading]:
        given = {index: name for index, name in enumerate(self._header) if fold(name)}
        seen: Counter[str] = Counter()
        headings = []
        for index in sorted({*given, *self._used}):
            name = " ".join(given.get(index, "").split())
            seen[caseless(name)] += 1
            if not name:
                made_up = f"Column {index + 1}"
                fault = _(
                    "The column {column} has a value in row {row} but no name in row {header_row} (is the "
                    "header merged?).",
                    column=names.quoted(made_up),
                    row=self._used[index],
                    header_row=self.header_row,
                )
                headings.append(Heading(index, made_up, fault))
            elif (count := seen[caseless(name)]) > 1:
                made_up = f"{name} ({count})"
                fault = _(
                    "The column {column} repeats the name of an earlier one.", column=names.quoted(made_up)
                )
                headings.append(Heading(index, made_up, fault))
            else:
                headings.append(Heading(index, name))
        return headings


def _file_rows(content: bytes, request: Import, keep_alive: KeepAlive) -> Iterable[list[str]]:
    check_limit(len(content), MAX_FILE_BYTES, _("bytes in a file"))
    workbook = workbooks.is_workbook(content)
    if len(content) > QUICK_BYTES:  # an estimate, since counting is itself long work
        estimate = len(content) // ZIPPED_ROW_BYTES if workbook else content.count(b"\n")
        progress.expect(progress.Size(min(estimate, MAX_ROWS), bytes=len(content)))
        progress.report(0, min(estimate, MAX_ROWS))
    return (
        workbooks.rows(content, request.sheet, keep_alive)
        if workbook
        else delimited.rows(content, request.encoding)
    )


def _too_short(fault: str) -> Invalid:
    """Return the error for pasted text without records, which may only lack its header."""
    return Invalid("invalid_file", joined([fault, pasted.HEADER_HINT]))


def _one_batch(rows: Iterator[Row], width: int) -> Iterator[Row]:
    cells = characters = 0
    for row in islice(rows, storage.BATCH):
        yield row
        cells += max(width, len(row[1]))
        characters += sum(map(len, row[1]))
        if cells >= BATCH_CELLS or characters >= BATCH_CHARACTERS:
            return


def _header_position(top: list[Row], request: Import) -> int:
    """Return the place of the header among the first rows.

    Titles and notes may come before it. They fill at most half of the columns, or stand apart and fill fewer.
    """
    if not top:
        raise (
            _too_short(_("The text is empty."))
            if request.text
            else Invalid("invalid_file", _("The file is empty."))
        )
    numbers = [number for number, _cells in top]
    if stated := request.header_row:
        if stated not in numbers:
            message = _(
                "The header must be one of the first {limit} rows that are not empty.",
                limit=HEADER_SEARCH_ROWS,
            )
            raise Invalid("invalid_file", message, argument="header_row", limit=HEADER_SEARCH_ROWS)
        return numbers.index(stated)
    filled = [sum(map(bool, cells)) for _row, cells in top]
    position = next(at for at, count in enumerate(filled) if 2 * count > max(filled))
    fullest = filled.index(max(filled))
    if position < fullest and max(filled[:fullest]) <= 2 and numbers[fullest] > numbers[fullest - 1] + 1:
        position = fullest
    headings = [plain(cell) for cell in top[position][1] if cell]
    like_values = [name for name in headings if re.fullmatch(r"[\d\W]*\d[\d\W]*|\S+@\S+\.\S+", name)]
    if len(like_values) == len(headings) or any(not re.fullmatch(r"\d{4}", name) for name in like_values):
        fault = _("it holds values, where a header was expected.")
        if request.text:
            raise bad_row(numbers[position], joined([fault, pasted.HEADER_HINT]))
        hint = _("Add a row of column names, or say which row has them.")
        raise bad_row(numbers[position], joined([fault, hint])).advising(
            "Add a row of column names, or pass header_row to say which row has them."
        )
    return position
