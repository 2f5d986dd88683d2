"""One table of an import, and the name of what each of its columns goes to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import MAX_FIELDS, MAX_NAME, MAX_ROWS, MAX_TABLES, check_limit
from countersign.workspace.transfer.imports.column_names import CURRENCY, words
from countersign.workspace.transfer.imports.faults import Faults, in_source
from countersign.workspace.transfer.imports.request import NUMBER, Source
from countersign.workspace.transfer.imports.tables import MAX_CHARACTERS, REASON_COLUMN, Heading, Table


class Part:
    def __init__(self, position: int, name: str, request: Source, table: Table, faults: Faults) -> None:
        """`name` is what the card calls its file."""
        self.position, self.name, self.request, self.table, self.faults = (
            position,
            name,
            request,
            table,
            faults,
        )
        for row, problem in table.bad_rows.items():
            faults.add(row, None, problem)

    @cached_property
    def types(self) -> dict[Heading, str]:
        return {self.heading(column): chosen for column, chosen in self.request.types.items()}

    @cached_property
    def mapped(self) -> dict[Heading, str | None]:
        return {self.heading(column): target for column, target in self.request.mapping.items()}

    @cached_property
    def targets(self) -> dict[Heading, str]:
        """The name of what each column goes to, without the columns that are left out."""
        joined_away = {(index,) for joined in self._joined for index in joined.indexes}
        kept = {}
        for heading in sorted([*self._joined, *self.table.headings], key=lambda heading: heading.indexes[0]):
            if heading in self.mapped:
                target = self.mapped[heading]
            elif heading.name == REASON_COLUMN or (
                heading.indexes in joined_away and heading not in self.types
            ):
                continue
            elif len(target := heading.name) > MAX_NAME:
                fault = _(
                    "The column {column} has a name of over {limit} characters.",
                    column=names.quoted(heading.name),
                    limit=MAX_NAME,
                )
                raise Invalid("invalid_file", fault, column=heading.name).advising(
                    "Map it to a field or to null, or pass header_row if the header is elsewhere."
                )
            if target:
                kept[heading] = target
        if not kept:
            raise Invalid("invalid_file", _("The mapping leaves out every column."))
        check_limit(
            len(kept),
            2 * MAX_FIELDS if self.request.match_on == NUMBER else MAX_FIELDS,
            _("columns in an import"),
        )
        return kept

    @cached_property
    def currency_columns(self) -> list[Heading]:
        """The columns that say which currency a row's amounts are in, whether or not they are imported."""
        return [heading for heading in self.table.headings if CURRENCY.fullmatch(words(heading.name))]

    def heading(self, column: str) -> Heading:
        return next(iter(names.matching(column, self._joined)), None) or self._own_heading(column)

    def cells(self, heading: Heading) -> Iterator[tuple[int, str]]:
        """Yield each of a column's cells that is not empty, with its row."""
        for batch in self.table.batches():
            yield from (
                (row, cell) for (row, _cells), cell in zip(batch, heading.cells(batch), strict=True) if cell
            )

    def stop(self, heading: Heading, problem: Problem) -> None:
        self.faults.stop(self.table.header_row, heading.name, problem)

    @cached_property
    def _joined(self) -> list[Heading]:
        return [
            Heading(tuple(self._own_heading(column).indexes[0] for column in columns), name)
            for name, columns in self.request.join.items()
        ]

    def _own_heading(self, column: str) -> Heading:
        if len(found := names.matching(column, self.table.headings)) != 1:
            message = _(
                "The file has no column {column}. It has: {columns}.",
                column=names.quoted(column),
                columns=names.listing([heading.name for heading in self.table.headings]),
            )
            raise Invalid("invalid_file", message, column=column)
        return found[0]


def check_total(parts: list[Part]) -> None:
    """Refuse tables that are too large together, and say how long their work will be."""
    size = sum((part.table.size for part in parts), progress.Size())
    check_limit(len(parts), MAX_TABLES, _("files or sheets in an import"))
    check_limit(size.records, MAX_ROWS, _("rows in an import"))
    check_limit(size.bytes, MAX_CHARACTERS, _("characters in an import"))
    progress.expect(size)


@contextmanager
def naming(source: str | None) -> Iterator[None]:
    """Make any problem in the block name its file, where an import has several."""
    try:
        yield
    except Problem as problem:
        raise in_source(source, problem) from None
