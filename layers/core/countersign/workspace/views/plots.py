"""An aggregate laid out for drawing: points along an axis, each with a figure for every series."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from pydantic import BaseModel

from countersign.messages import _, joined, translate
from countersign.workspace.limits import MAX_CHART_POINTS, MAX_CHART_SERIES
from countersign.workspace.names import Flag
from countersign.workspace.query import periods
from countersign.workspace.query.aggregates import Aggregate, Aggregation, Label, Subgroup
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.query.paths import Column
from countersign.workspace.structure import Bucket, ChartType, Operation
from countersign.workspace.values import type_of
from countersign.workspace.values.numbers import canonical
from countersign.workspace.values.types.numeric import Percent

_PER = {
    "day": _("per day"),
    "week": _("per week"),
    "month": _("per month"),
    "quarter": _("per quarter"),
    "year": _("per year"),
}

# A label, and how many groups before it have the same one. Two members can share a name.
_Key = tuple[Label, int]


class Axis(NamedTuple):
    name: str
    bucket: Bucket | None = None  # of a date
    options: Sequence[str] = ()  # of a select, in order


class Grouping(BaseModel):
    name: str
    bucket: Bucket | None = None


class Point(BaseModel):
    group: Label = None
    values: list[str | None]  # one for each series, or just one. None is an average or an extreme of nothing


class Plot(BaseModel):
    type: ChartType
    object: str
    view: str | None = None
    caption: str
    op: Operation
    filters: list[Filter] = []
    match: Match = "all"
    currency: str | None = None
    percent: Flag = False
    value: str | None = None  # of all the records that match
    groupings: list[Grouping] = []  # of the points, and then of the series
    series: list[Label] = []
    points: list[Point] = []
    capped: bool = False  # some groups are left out


def caption(op: Operation, field: str | None, group_by: Sequence[str], bucket: Bucket | None) -> str:
    """Return a message such as `Sum of Amount by Stage and Close date, per month`."""
    words: str = {
        "count": _("Count of {field}", field=field) if field else _("Number of records"),
        "sum": _("Sum of {field}", field=field),
        "avg": _("Average of {field}", field=field),
        "min": _("Lowest {field}", field=field),
        "max": _("Highest {field}", field=field),
    }[op]
    if group_by:
        groupings = joined(group_by, _(" and "))
        words = _("{figure} by {groupings}", figure=words, groupings=groupings)
    return _("{figure}, {period}", figure=words, period=_PER[bucket]) if bucket else words


def arrange(
    language: str,
    kind: ChartType,
    object_name: str,
    asked: Aggregation,
    measured: Column | None,
    axes: list[Axis],
    result: Aggregate,
) -> Plot:
    """Lay out the result's own figures. A date is always the axis, whichever grouping it is."""
    words = caption(asked.op, result.field, [axis.name for axis in axes], asked.bucket)
    cells = dict(_cells(result, split=len(axes) == 2))
    if len(axes) == 2 and axes[1].bucket and not axes[0].bucket:
        axes, cells = axes[::-1], {(inner, outer): cell for (outer, inner), cell in cells.items()}
    along = list(dict.fromkeys(key for key, _series in cells))
    sizes: defaultdict[_Key, Decimal] = defaultdict(Decimal)
    for (_key, series), cell in cells.items():
        sizes[series] += abs(Decimal(cell.value or 0))
    across = nlargest(MAX_CHART_SERIES, sizes, key=sizes.__getitem__)
    if cells:
        along = _in_order(axes[0], _with_gaps(axes[0], along, complete=not result.groups_capped))
        across = _in_order(axes[1], across) if axes[1:] else across
    nothing = canonical(Decimal(0), result.currency) if asked.op in ("count", "sum") else None

    def figure(key: _Key, series: _Key) -> str | None:
        return _text(cells[key, series].value) if (key, series) in cells else nothing

    return Plot(
        type=kind,
        object=object_name,
        caption=translate(words, language),
        op=asked.op,
        filters=asked.filters,
        match=asked.match,
        currency=result.currency,
        percent=asked.op != "count" and measured is not None and isinstance(type_of(measured), Percent),
        value=_text(result.value),
        groupings=[Grouping(name=axis.name, bucket=axis.bucket) for axis in axes],
        series=[label for label, _repeat in across] if axes[1:] else [],
        points=[
            Point(group=key[0], values=[figure(key, series) for series in across])
            for key in along[:MAX_CHART_POINTS]
        ],
        capped=result.groups_capped or len(along) > MAX_CHART_POINTS or len(sizes) > len(across),
    )


def _cells(result: Aggregate, *, split: bool) -> Iterator[tuple[tuple[_Key, _Key], Subgroup]]:
    for key, group in zip(_keys(result.groups), result.groups, strict=True):
        if split:
            parts = group.subgroups or []
            yield from zip(((key, inner) for inner in _keys(parts)), parts, strict=True)
        else:
            yield (key, (None, 0)), group


def _keys(groups: Sequence[Subgroup]) -> Iterator[_Key]:
    seen: Counter[Label] = Counter()
    for group in groups:
        yield group.group, seen[group.group]
        seen[group.group] += 1


def _with_gaps(axis: Axis, keys: list[_Key], *, complete: bool) -> list[_Key]:
    """Add the periods and options that have no records. Unless the result is `complete`, an option may have some."""
    labels = list(axis.options) if complete else []
    if axis.bucket and (days := [date.fromisoformat(str(label)) for label, _repeat in keys if label]):
        starts = islice(periods.starts(axis.bucket, min(days), max(days)), MAX_CHART_POINTS + 1)
        labels = [start.isoformat() for start in starts]
    return list(dict.fromkeys([*keys, *((label, 0) for label in labels)]))


def _in_order(axis: Axis, keys: list[_Key]) -> list[_Key]:
    """Dates and options have an order of their own, and the rest keep theirs. The empty group is last."""
    places: dict[Label, int] = {name: place for place, name in enumerate(axis.options)}
    return sorted(
        keys, key=lambda key: (key[0] is None, str(key[0]) if axis.bucket else places.get(key[0], 0))
    )


def _text(value: int | str | None) -> str | None:
    return None if value is None else str(value)
