"""A file as a header and numbered rows. It is parsed once, and its rows are kept compressed."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from countersign.errors import Invalid, Problem
from countersign.messages import _, ngettext
from countersign.text import caseless, check_text, fold
from countersign.workspace import names, storage
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import MAX_FIELDS, MAX_FILE_BYTES, MAX_ROWS, check_limit
from countersign.workspace.transfer.imports import margins, pasted, workbooks
from countersign.workspace.transfer.imports.delimited import Delimited
from countersign.workspace.transfer.imports.faults import in_row
from countersign.workspace.transfer.imports.keep_alive import KeepAlive
from countersign.workspace.transfer.imports.margins import Row
from countersign.workspace.transfer.imports.request import Reading
from countersign.workspace.transfer.imports.spool import Spool

__all__ = ["REASON_COLUMN", "Heading", "Row", "Table"]

MAX_CHARACTERS = 2 * MAX_FILE_BYTES  # a workbook can repeat one long text in every cell
BATCH_CELLS = 20_000
BATCH_CHARACTERS = 1_000_000
QUICK_BYTES = 100_000
ZIPPED_ROW_BYTES = 40

_CHARACTERS, _ROWS = _("characters in a table"), _("rows in a file")

REASON_COLUMN = "Import error"  # a rejects file has it, and an import passes over it


@dataclass(frozen=True)
class Heading:
    indexes: tuple[int, ...]  # of several columns, if it joins them
    name: str
    note: str | None = None  # a message that says why its name was made up

    def cells(self, batch: list[Row]) -> list[str]:
        if len(self.indexes) == 1:
            [index] = self.indexes
            return [cells[index] for _row, cells in batch]
        return [" ".join(filter(None, (cells[index] for index in self.indexes))) for _row, cells in batch]


class Table:
    def __init__(self, content: bytes | str, request: Reading, keep_alive: KeepAlive) -> None:
        """The content is a file's bytes, or pasted text."""
        self.keep_alive = keep_alive
        self._batches = Spool[list[Row]](keep_alive)
        self._used: set[int] = set()  # the columns that have a value
        self.count = self._characters = 0
        self.notes: list[str] = []  # messages about what was left out
        self.bad_rows: dict[int, Problem] = {}
        self._is_workbook = isinstance(content, bytes) and workbooks.is_workbook(content)
        cells = pasted.rows(content) if isinstance(content, str) else self._file_rows(content, request)
        self.delimiter = cells.delimiter if isinstance(cells, Delimited) else None
        rows = self._filled(cells)
        top = list(islice(rows, margins.HEADER_SEARCH_ROWS))
        if (
            top and REASON_COLUMN in top[0][1]
        ):  # rejects, sent with the row numbers of the file that they came from
            request = request.model_copy(update={"header_row": None, "last_row": None})
        position = margins.header_position(top, request)
        self.header_row, self._header = top[position]
        if position:
            self.notes.append(
                _("Row {row} is taken as the header. What is above it is left out.", row=self.header_row)
            )
        records = self._checked(self._records(chain(top[position + 1 :], rows), request.last_row))
        while batch := list(_one_batch(records, len(self._header))):
            self._batches.append(batch)
        if not self.count:
            if request.text:
                raise margins.too_short(_("The text has no rows under its header."))
            raise Invalid("invalid_file", _("The file has no rows under its header."))
        self.headings = self._headings()
        self.size = progress.Size(self.count, self.count * len(self.headings), self._characters)

    def batches(self) -> Iterator[list[Row]]:
        """Yield the rows a batch at a time, each with a cell for every heading."""
        width = max(len(self._header), self.headings[-1].indexes[0] + 1)
        for rows in self._batches:
            yield [(number, cells + [""] * (width - len(cells))) for number, cells in rows]

    def is_empty(self, heading: Heading) -> bool:
        return self._used.isdisjoint(heading.indexes)

    def _file_rows(self, content: bytes, request: Reading) -> Iterable[list[str]]:
        check_limit(len(content), MAX_FILE_BYTES, _("bytes in a file"))
        if len(content) > QUICK_BYTES:  # an estimate, since counting is itself long work
            estimate = len(content) // ZIPPED_ROW_BYTES if self._is_workbook else content.count(b"\n")
            progress.expect(progress.Size(min(estimate, MAX_ROWS), bytes=len(content)))
            progress.report(0, min(estimate, MAX_ROWS))
        if not self._is_workbook:
            return Delimited(content, request.encoding)
        book = workbooks.Workbook(content, self.keep_alive)
        if not book.has_formats:
            self.notes.append(
                _(
                    "This workbook's number formats cannot be read, so 25% arrives as 0.25. To keep them, "
                    "save it as xlsx."
                )
            )
        return book.rows(request.sheet)

    def _filled(self, rows: Iterable[list[str]]) -> Iterator[Row]:
        for number, cells in enumerate(rows, 1):
            self.keep_alive()
            if not (whole := "".join(cells)).strip():
                continue
            try:
                check_text(whole)
            except Problem as problem:
                raise in_row(number, problem) from None
            self._characters += len(whole)
            check_limit(self._characters, MAX_CHARACTERS, _CHARACTERS)
            if len(cells) > MAX_FIELDS:
                last = max(index for index, cell in enumerate(cells) if cell.strip())
                check_limit(last + 1, 2 * MAX_FIELDS, _("columns in a file"))
            yield number, [cell if cell == cell.strip() else cell.strip() for cell in cells[: 2 * MAX_FIELDS]]

    def _records(self, rows: Iterator[Row], last_row: int | None) -> Iterator[Row]:
        """Leave out the rows of units, totals and notices. With `last_row`, every row up to it is a record."""
        if last_row:
            yield from takewhile(lambda row: row[0] <= last_row, rows)
            return
        start = next(index for index, name in enumerate(self._header) if name)
        held = deque(islice(rows, margins.FOOTER_SEARCH_ROWS))
        if len(held) > 1 and margins.holds_units(held[0][1][start:] or held[0][1]):
            self.notes.append(_("Row {row} holds units, and is left out.", row=held.popleft()[0]))
        for row in rows:
            held.append(row)
            yield held.popleft()
        tail = list(held)
        end = margins.notices_start(tail, sum(map(bool, self._header)))
        while end > 1 and margins.is_total(tail[end - 1][1]):
            end -= 1
        yield from tail[:end]
        self._note_ending(tail[:end], tail[end:])

    def _note_ending(self, records: list[Row], rest: list[Row]) -> None:
        if rest:
            self.notes.append(
                ngettext(
                    "Row {row} ({text}) looks like a total or a notice, and is left out.",
                    "{count:,} rows from row {row} on ({text}) look like totals or notices, and are left out.",
                    len(rest),
                    row=rest[0][0],
                    text=names.quoted(next(filter(None, rest[0][1]))),
                )
            )
        if records and margins.starts_like_a_total(records[-1][1]):
            row, cells = records[-1]
            self.notes.append(
                _(
                    "Row {row} starts with {cell}. It is imported as a record; remove it if it is a sum.",
                    row=row,
                    cell=names.quoted(next(filter(None, cells))),
                )
            )

    def _checked(self, rows: Iterable[Row]) -> Iterator[Row]:
        named, subtotals = sum(map(bool, self._header)), []
        for number, cells in rows:
            if margins.is_subtotal(cells):
                subtotals.append(str(number))
                continue
            if not self._is_workbook and any(cells[len(self._header) :]):
                self.bad_rows[number] = self._too_wide(len(cells))
            elif named > 1 and cells == self._header:
                self.bad_rows[number] = Invalid("invalid_file", _("it repeats the header. Remove it."))
            else:
                self._used.update(index for index, cell in enumerate(cells) if cell)
            self.count += 1
            check_limit(self.count, MAX_ROWS, _ROWS)
            yield number, cells
        if subtotals:
            self.notes.append(
                _("These rows hold subtotals, and are left out: {rows}.", rows=names.listing(subtotals, 10))
            )

    def _too_wide(self, count: int) -> Problem:
        message = _(
            "it has {cells} cells, and the header in row {row} has {columns}. Fix or remove the row, or "
            "say which row is the header.",
            cells=count,
            row=self.header_row,
            columns=len(self._header),
        )
        return Invalid("invalid_file", message).advising(
            "Fix or remove the row, or pass header_row if the header is elsewhere."
        )

    def _headings(self) -> list[Heading]:
        given = {index: " ".join(name.split()) for index, name in enumerate(self._header) if fold(name)}
        taken = set(map(caseless, given.values()))
        seen: Counter[str] = Counter()
        headings = []
        for index in sorted({*given, *self._used}):
            name = given.get(index) or f"Column {index + 1}"
            seen[caseless(name)] += 1
            if index in given and seen[caseless(name)] == 1:
                headings.append(Heading((index,), name))
                continue
            numbered = (f"{name} ({count})" for count in range(2, len(taken) + 3))
            made_up = next(choice for choice in chain([name], numbered) if caseless(choice) not in taken)
            taken.add(caseless(made_up))
            note = _(
                "Column {number} has no name of its own, and is called {column}.",
                number=index + 1,
                column=names.quoted(made_up),
            )
            headings.append(Heading((index,), made_up, note))
        return headings


def _one_batch(rows: Iterator[Row], width: int) -> Iterator[Row]:
    cells = characters = 0
    for row in islice(rows, storage.BATCH):
        yield row
        cells += max(width, len(row[1]))
        characters += sum(map(len, row[1]))
        if cells >= BATCH_CELLS or characters >= BATCH_CHARACTERS:
            return
