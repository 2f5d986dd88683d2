"""Matching records in sorted order. Where an index holds the first sort, it is walked and not sorted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from countersign.db.transactions import Row
from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.names import Arguments
from countersign.workspace.query import filters, paths
from countersign.workspace.query.filters import Params
from countersign.workspace.query.paths import Column, Path
from countersign.workspace.storage import BRIEF_COLUMNS, sizes
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import type_of

MAX_WALKED_OPTIONS = 30  # each costs a query

_LATER = {"asc": ">", "desc": "<"}


class Sort(Arguments):
    field: str
    direction: Literal["asc", "desc"] = "asc"


class Position(NamedTuple):
    """Where a record stands in a sorted list."""

    keys: Sequence[bytes | None]
    number: int


@dataclass(frozen=True)
class _Index:
    """SQL for reading records in the order of one column."""

    column: Column
    value: str
    number: str = "record.number"
    join: str = ""


def iso_utc(timestamp: str) -> str:
    """Return SQL for a system time in the form in which a datetime field is stored."""
    return f"""to_char({timestamp} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"')"""


class Ordering:
    """Reads matching records in sorted order. Empty values come last either way, and ties go by record number."""

    def __init__(
        self, workspace: Workspace, obj: Object, sorts: list[Sort], matching: str, params: Params
    ) -> None:
        self._workspace, self._matching, self._params = workspace, matching, params
        found = [paths.path(workspace, obj, sort.field) for sort in sorts]
        self._directions = [sort.direction for sort in sorts]
        self._keys = [self._sort_key(path) for path in found]
        self._index = self._index_of(found[0]) if found else None

    def first(self, count: int, after: Position | None) -> list[Row]:
        """Return the first rows after a position.

        Each has a record's brief columns, whether it `is_small` and so whole, and its `sort_keys`.
        """
        if not self._index:
            return self._sorted("true", 0, after, count)
        rows: list[Row] = []
        for run in self._walk(self._index, count, after):
            rows += run
            if len(rows) >= count:
                break
        return rows[:count]

    def _walk(self, index: _Index, count: int, after: Position | None) -> Iterator[list[Row]]:
        """Yield runs of rows: the rest of the last page's value, the values beyond it, then the empty ones."""
        last = after.keys[0] if after else None
        if last is not None:
            yield self._tied(index, last, after, count)
        if last is not None or not after:
            yield from self._beyond(index, last, count)
        if isinstance(index.column, Field):
            empty = f"""NOT EXISTS (SELECT FROM workspace.record_key
                WHERE field_id = {self._params.add(index.column.id)} AND number = record.number)"""
            yield self._sorted(empty, 1, after if last is None else None, count)

    def _beyond(self, index: _Index, last: bytes | None, count: int) -> Iterator[list[Row]]:
        direction = self._directions[0]
        if options := _option_keys(index.column):
            for key in sorted(options, reverse=direction == "desc"):
                if last is None or (key > last if direction == "asc" else key < last):
                    yield self._tied(index, key, None, count)
            return
        later = "true" if last is None else f"{index.value} {_LATER[direction]} {self._indexed(index, last)}"
        nearest = self._select(
            index.join, later, f"{index.value} {direction}, {index.number} {direction}", count
        )
        rows = self._rows(f"SELECT * FROM ({nearest}) record ORDER BY {self._order(0, 'record.number')}")
        if len(rows) < count:
            yield rows
            return
        # The limit may have cut the last value's records, and at the wrong end.
        boundary = rows[-1]["sort_keys"][0]
        yield [row for row in rows if row["sort_keys"][0] != boundary]
        yield self._tied(index, boundary, None, count)

    def _tied(self, index: _Index, key: bytes, after: Position | None, count: int) -> list[Row]:
        condition = f"{index.value} = {self._indexed(index, key)} AND {self._after(1, after, index.number)}"
        return self._rows(self._select(index.join, condition, self._order(1, index.number), count))

    def _sorted(self, condition: str, start: int, after: Position | None, count: int) -> list[Row]:
        """Return rows ordered by the sorts from `start` on. The condition makes the earlier sorts tie."""
        condition += f" AND {self._after(start, after, 'record.number')}"
        return self._rows(self._select("", condition, self._order(start, "record.number"), count))

    def _select(self, join: str, condition: str, order: str, count: int) -> str:
        return f"""SELECT {BRIEF_COLUMNS}, {sizes.IS_SMALL} AS is_small, sort_keys FROM workspace.record {join},
            LATERAL (SELECT ARRAY[{", ".join(self._keys)}]::bytea[] AS sort_keys) sorting
            WHERE {self._matching} AND {condition} ORDER BY {order} LIMIT {count}"""

    def _rows(self, sql: str) -> list[Row]:
        return self._workspace.tx.rows(sql, **self._params)

    def _order(self, start: int, number: str) -> str:
        by_keys = [
            f"sort_keys[{at}] {direction} NULLS LAST" for at, direction in enumerate(self._directions, 1)
        ]
        return ", ".join([*by_keys[start:], number])

    def _after(self, start: int, after: Position | None, number: str) -> str:
        if not after:
            return "true"
        condition = f"{number} > {self._params.add(after.number)}"
        for at in reversed(range(start, len(self._keys))):
            mine, theirs = f"sort_keys[{at + 1}]", self._params.add(after.keys[at])
            later = f"{mine} IS NULL OR {mine} {_LATER[self._directions[at]]} {theirs}"
            tied = f"{mine} IS NOT DISTINCT FROM {theirs} AND {condition}"
            condition = f"({tied})" if after.keys[at] is None else f"({later} OR {tied})"
        return condition

    def _index_of(self, found: Path) -> _Index | None:
        column = found.column
        if found.side or not column or type_of(column).many:
            return None
        if not isinstance(column, Field):
            return None if column.holds_member else _Index(column, f"record.{column.column}")
        if len(column.options) > MAX_WALKED_OPTIONS:
            return None
        join = f"""JOIN workspace.record_key walked
            ON walked.field_id = {self._params.add(column.id)} AND walked.number = record.number"""
        return _Index(column, "walked.key", "walked.number", join)

    def _indexed(self, index: _Index, key: bytes) -> str:
        """Return a parameter with what the index holds for this sort key."""
        if isinstance(index.column, Field):
            return self._params.add(_option_keys(index.column).get(key, key))
        try:
            return self._params.add(datetime.fromisoformat(key.decode()).replace(tzinfo=UTC))
        except ValueError:
            raise foreign_cursor() from None

    def _sort_key(self, found: Path) -> str:
        column = paths.end(self._workspace, found)
        if not found.side:
            return self._column_key(column, "record")
        if found.side.many:
            message = _(
                "A record can have several {side}, so {field} cannot sort it.",
                side=found.side.name,
                field=found.name,
            )
            raise Invalid("invalid_filter", message)
        return f"(SELECT {self._column_key(column, 'far')} {filters.linked(self._workspace, found.side, self._params)})"

    def _column_key(self, column: Column, row: str) -> str:
        if isinstance(column, Field):
            options = [option.id.encode() for option in column.options]
            key = f"int4send(array_position({self._params.add(options)}, key))" if options else "key"
            return f"""(SELECT {key} FROM workspace.record_key
                WHERE field_id = {self._params.add(column.id)} AND number = {row}.number ORDER BY 1 LIMIT 1)"""
        if not column.holds_member:
            return f"convert_to({iso_utc(f'{row}.{column.column}')}, 'UTF8')"
        return (
            f"(SELECT convert_to(lower(name), 'UTF8') FROM identity.actor WHERE id = {row}.{column.column})"
        )


def foreign_cursor() -> Invalid:
    return Invalid("invalid_cursor", _("The cursor does not belong to this query."))


def _option_keys(column: Column) -> dict[bytes, bytes]:
    """Map each option's sort key, which is its place in the list, to its id, by which it is indexed."""
    options = column.options if isinstance(column, Field) else ()
    return {place.to_bytes(4): option.id.encode() for place, option in enumerate(options, 1)}
