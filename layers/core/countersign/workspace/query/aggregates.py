"""Counts, sums, averages and extremes, worked out exactly in the database."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from typing import Annotated, Any, NamedTuple
from uuid import UUID

import pydantic
from annotated_types import Interval, MaxLen
from pydantic import BaseModel, BeforeValidator

from countersign.db import Row
from countersign.errors import Invalid, Malformed
from countersign.messages import _
from countersign.text import load_json, shorten
from countersign.workspace import names, values
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_PAGE, MAX_PAIRS
from countersign.workspace.query import filters, paths, periods
from countersign.workspace.query.filters import Params
from countersign.workspace.query.ordering import iso_utc
from countersign.workspace.query.paths import Column, Path
from countersign.workspace.query.queries import Selection
from countersign.workspace.structure import Bucket, Field, Object, Operation, Side
from countersign.workspace.values import FieldType, type_of
from countersign.workspace.values.numbers import canonical


class _Operation(NamedTuple):
    formula: str  # over the parts below
    takes: Callable[[FieldType], bool] | None  # None: it needs no field


_OPERATIONS = {
    "count": _Operation("{count}", None),
    "sum": _Operation("coalesce({sum}, 0)", attrgetter("numeric")),
    "avg": _Operation("round({sum} * 1.00000000 / {count}, {decimals} + 4)", attrgetter("numeric")),
    "min": _Operation("{min}", attrgetter("has_extremes")),
    "max": _Operation("{max}", attrgetter("has_extremes")),
}
_OF_VALUES = {
    "count": "count(stored)",
    "sum": "sum(value)",
    "decimals": "max(scale(value))",
    "min": "min(value)",
    "max": "max(value)",
}
_OF_GROUPS = {
    "count": "(sum(count(stored)) OVER ())::bigint",
    "sum": "sum(sum(value)) OVER ()",
    "decimals": "max(max(scale(value))) OVER ()",
    "min": "min(min(value)) OVER ()",
    "max": "max(max(value)) OVER ()",
}


def _unpacked(given: Any) -> Any:
    """Accept a list as JSON text, because models send that."""
    if isinstance(given, str) and given.startswith('["'):
        with suppress(Malformed):
            return load_json(given)
    return given


GroupBy = Annotated[str | Annotated[list[str], MaxLen(2)] | None, BeforeValidator(_unpacked)]
Label = str | bool | None  # what a group is called. None is the group of empty values


def groupings(given: GroupBy) -> list[str]:
    return [name for name in (given if isinstance(given, list) else [given]) if name]


class Aggregation(Selection):
    op: Operation
    field: str | None = None
    """The one to sum, average or compare."""
    group_by: GroupBy = None
    """A field or relation, or two, for one figure each."""
    bucket: Bucket | None = None
    """When group_by is a date."""
    limit: Annotated[int, Interval(ge=1, le=MAX_PAGE)] = 50


class Subgroup(BaseModel):
    group: Label
    value: int | str | None
    count: int


class Group(Subgroup):
    subgroups: list[Subgroup] | None = pydantic.Field(default=None, exclude_if=lambda parts: parts is None)


class Aggregate(BaseModel):
    value: int | str | None
    currency: str | None
    count: int
    groups: list[Group] = []
    total_groups: int = 0
    groups_capped: bool = False
    field: str | None = None  # the one that was measured
    note: str | None = None


def run(workspace: Workspace, obj: Object, asked: Aggregation) -> Aggregate:
    """Compute the aggregate. Its `value` covers all that matches, because a record may be in several groups."""
    measured, grouped = resolve(workspace, obj, asked)

    def query() -> _AggregateQuery:  # each has only the joins that it needs
        return _AggregateQuery(workspace, obj, asked, measured)

    if not grouped:
        return query().whole()
    aggregate, groups = query().in_groups(grouped[0], asked.limit)
    if len(grouped) == 1 or not groups:
        return aggregate
    # Every group is split by the same subgroups, so one that a group lacks has no records there.
    crosswise, subgroups = query().in_groups(grouped[1], min(asked.limit, MAX_PAIRS // len(groups)))
    return aggregate.model_copy(
        update={
            "groups": query().in_pairs(grouped, groups, subgroups),
            "groups_capped": aggregate.groups_capped or crosswise.groups_capped,
        }
    )


def resolve(workspace: Workspace, obj: Object, asked: Aggregation) -> tuple[Path | None, list[Path]]:
    """Return what is measured and what it is grouped by, or refuse what cannot be worked out."""
    takes = _OPERATIONS[asked.op].takes
    measured = paths.path(workspace, obj, asked.field) if asked.field else _only(workspace, obj, takes)
    grouped = [paths.path(workspace, obj, name) for name in groupings(asked.group_by)]
    if takes and not (measured and measured.column and takes(type_of(measured.column))):
        holder = workspace.far_object(measured.side) if measured and measured.side else obj
        choices = [field.name for field in workspace.fields(holder) if takes(type_of(field))]
        message = _(
            "This figure needs one of these fields of {object}: {fields}.",
            object=holder.name,
            fields=names.listing(choices),
        )
        raise Invalid("invalid_arguments", message, choices=choices).advising(
            f"{asked.op} needs one of them as field."
        )
    if asked.bucket and not any(map(is_date, grouped)):
        raise Invalid("invalid_arguments", _("Only dates can be grouped by period.")).advising(
            "bucket needs a group_by that is a date or a datetime."
        )
    if len(set(grouped)) < len(grouped):
        raise Invalid("invalid_arguments", _("The two groupings must differ."))
    return measured, grouped


def is_date(path: Path) -> bool:
    return bool(path.column and type_of(path.column).temporal)


def _only(workspace: Workspace, obj: Object, takes: Callable[[FieldType], bool] | None) -> Path | None:
    """Return the only field that the operation can take, if there is just one."""
    fitting = [field for field in workspace.fields(obj) if takes and takes(type_of(field))]
    return Path(None, fitting[0]) if len(fitting) == 1 else None


_Keyed = dict[Any, Group]  # by the key that tells groups apart in SQL


class _AggregateQuery:
    def __init__(self, workspace: Workspace, obj: Object, asked: Aggregation, measured: Path | None) -> None:
        self.workspace, self.asked, self.measured, self.params = workspace, asked, measured, Params()
        self.formula, takes = _OPERATIONS[asked.op]
        self.column = measured.column if measured else None
        self.currency = self.column.currency if takes and isinstance(self.column, Field) else None
        self.matching = filters.where(workspace, obj, asked.filters, asked.match, self.params)
        self.aliases: dict[Side | None, str] = {None: "record"}
        self.joins = ""
        self.row = self._join(measured.side if measured else None)

    def whole(self) -> Aggregate:
        row = self.workspace.tx.one(
            f"SELECT {self.formula.format(**_OF_VALUES)} AS value, count(stored) FROM {self._measured('')}",
            **self.params,
        )
        return self._result(row["value"], row["count"])

    def in_groups(self, grouped: Path, limit: int) -> tuple[Aggregate, _Keyed]:
        """Compute a figure for each group.

        Dates come in order, and anything else by its figure, largest first. The empty group is last among equals.
        """
        several_links = grouped.side and grouped.side.many
        overlapping = several_links or (grouped.column and type_of(grouped.column).many)
        whole = self.whole() if overlapping else None  # otherwise the groups add up to it
        key, label = self._group(grouped, "keyed")
        once = self._once([grouped], "key")
        rows = self.workspace.tx.rows(
            f"""SELECT key, min(label COLLATE "C") AS label, {self.formula.format(**_OF_VALUES)} AS value,
                count(stored), count(*) OVER () AS groups,
                {self.formula.format(**_OF_GROUPS)} AS whole_value, {_OF_GROUPS["count"]} AS whole_count
            FROM {self._measured(f"{once} {key} AS key, {label} AS label,")} GROUP BY key
            ORDER BY {"key" if is_date(grouped) else "3 DESC NULLS LAST, 2, key"} LIMIT {limit}""",
            **self.params,
        )
        if not rows:
            return whole or self.whole(), {}
        groups = {
            row["key"]: Group(group=self._name(grouped, row["key"], row["label"]), **self._figure(row))
            for row in rows
        }
        whole, total = (
            whole or self._result(rows[0]["whole_value"], rows[0]["whole_count"]),
            rows[0]["groups"],
        )
        shown = {"groups": list(groups.values()), "total_groups": total, "groups_capped": total > len(groups)}
        return whole.model_copy(update=shown), groups

    def in_pairs(self, grouped: list[Path], groups: _Keyed, subgroups: _Keyed) -> list[Group]:
        """Return the groups, each with a figure for those of the subgroups in which it has records."""
        key, subkey = self._group(grouped[0], "keyed")[0], self._group(grouped[1], "subkeyed")[0]
        once = self._once(grouped, "key, subkey")
        rows = self.workspace.tx.rows(
            f"""SELECT key, subkey, {self.formula.format(**_OF_VALUES)} AS value, count(stored)
            FROM {self._measured(f"{once} {key} AS key, {subkey} AS subkey,")}
            WHERE {self._among("key", groups)} AND {self._among("subkey", subgroups)} GROUP BY key, subkey""",
            **self.params,
        )
        figures = {(row["key"], row["subkey"]): self._figure(row) for row in rows}

        def parts(outer: Any) -> list[Subgroup]:
            found = (inner for inner in subgroups if (outer, inner) in figures)
            return [Subgroup(group=subgroups[inner].group, **figures[outer, inner]) for inner in found]

        return [group.model_copy(update={"subgroups": parts(outer)}) for outer, group in groups.items()]

    def _once(self, grouped: list[Path], keys: str) -> str:
        """Two linked records that fall in one group must not put their record in it twice."""
        several_links = any(path.side and path.side.many for path in grouped)
        return f"DISTINCT ON (record.id, {self.row}.id, {keys})" if several_links else ""

    def _among(self, key: str, groups: _Keyed) -> str:
        known = self.params.add([value for value in groups if value is not None])
        return f"coalesce({key} = ANY ({known}), {key} IS NULL AND {None in groups})"

    def _figure(self, row: Row) -> dict[str, Any]:
        return {"value": self._shown(row["value"]), "count": row["count"]}

    def _measured(self, columns: str) -> str:
        """Return SQL for the rows to aggregate. Counting `stored` spares reading each value as a number twice."""
        stored = value = f"{self.row}.number"
        if self.column:
            stored = self._stored(self.column, self.row)
            value = type_of(self.column).comparable_sql(stored)
        return f"""(SELECT {columns} {stored} AS stored, {value} AS value
            FROM workspace.record {self.joins} WHERE {self.matching}) measured"""

    def _result(self, value: Any, count: int) -> Aggregate:
        return Aggregate(
            value=self._shown(value),
            currency=self.currency,
            count=count,
            field=self.measured.name if self.measured else None,
        )

    def _join(self, side: Side | None) -> str:
        """Join the side's records, once, and return their alias. So a field and a grouping share each record."""
        if side and side not in self.aliases:
            alias = self.aliases[side] = f"far_{len(self.aliases)}"
            linked = filters.linked(self.workspace, side, self.params)
            self.joins += f" LEFT JOIN LATERAL (SELECT far.* {linked}) {alias} ON true"
        return self.aliases[side]

    def _stored(self, column: Column, row: str) -> str:
        if isinstance(column, Field):
            return f"({row}.data ->> {self.params.add(column.key)})"
        return f"{row}.{column.column}::text" if column.holds_member else iso_utc(f"{row}.{column.column}")

    def _group(self, grouped: Path, keyed: str) -> tuple[str, str]:
        """Return SQL for the key that tells groups apart, and for a value that names a group if its key cannot."""
        row, column = self._join(grouped.side), paths.end(self.workspace, grouped)
        stored = self._stored(column, row)
        if not grouped.column:
            return f"{row}.number", stored
        field_type = type_of(column)
        if field_type.temporal:
            return self._bucket(column, stored), "NULL::text"
        if not isinstance(column, Field) or not (field_type.searchable or field_type.many):
            return f'{stored} COLLATE "C"', "NULL::text"
        self.joins += f""" LEFT JOIN workspace.record_key {keyed}
            ON {keyed}.field_id = {self.params.add(column.id)} AND {keyed}.number = {row}.number"""
        return f"{keyed}.key", f"convert_from({keyed}.key, 'UTF8')" if field_type.many else stored

    def _bucket(self, column: Column, stored: str) -> str:
        """Return SQL for the first day of the value's period, in the caller's time zone."""
        caller, unit = self.workspace.caller, self.asked.bucket or "day"
        zoned = f"{stored}::timestamptz AT TIME ZONE {self.params.add(caller.time_zone)}"
        local = zoned if type_of(column).has_time else f"{stored}::timestamp"
        shift = (
            f"interval '{periods.days_after_monday(caller.tenant.week_start) if unit == 'week' else 0} days'"
        )
        return f"to_char(date_trunc('{unit}', ({local}) - {shift}) + {shift}, 'YYYY-MM-DD')"

    def _name(self, grouped: Path, key: Any, label: str | None) -> Any:
        column = paths.end(self.workspace, grouped)
        if key is None or (grouped.column and type_of(column).temporal):
            return key
        if not isinstance(column, Field):
            return self.workspace.members[UUID(key)].name
        if grouped.column:
            field_type = type_of(column)
            item = field_type.from_sql(key if label is None else label)
            shown = field_type.show_item(column, item, self.workspace.conventions)
            return shorten(shown, 200) if isinstance(shown, str) else shown
        title = values.show(column, label, self.workspace.conventions)
        return f"#{key} {shorten(str(title or ''), 80)}".strip()

    def _shown(self, value: Any) -> Any:
        if isinstance(value, Decimal):
            try:
                return canonical(value, self.currency)
            except values.BadValue:  # a sum may have more digits than a field holds
                return format(value, "f")
        if isinstance(value, str) and self.column and type_of(self.column).has_time:
            return datetime.fromisoformat(value).astimezone(self.workspace.caller.zone).isoformat()
        return value
