"""A chart as it is given, by names, and as a view keeps it, by ids."""

from typing import cast

from pydantic import BaseModel

from countersign.errors import Conflict, Invalid
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_PAGE
from countersign.workspace.names import Arguments
from countersign.workspace.query import aggregates
from countersign.workspace.query.aggregates import Aggregation, GroupBy, is_date
from countersign.workspace.query.paths import Column, Path
from countersign.workspace.query.queries import Selection
from countersign.workspace.rights import HIDDEN
from countersign.workspace.structure import (
    Bucket,
    Chart,
    ChartType,
    Field,
    Object,
    Operation,
    Ref,
    Structure,
    View,
)
from countersign.workspace.system_fields import SYSTEM_FIELDS
from countersign.workspace.values import type_of
from countersign.workspace.views import layouts, plots, saved_filters
from countersign.workspace.views.plots import Axis, Plot

_NEEDS: dict[str, str] = {
    "bar": _("A bar chart needs one or two groupings."),
    "line": _("A line chart needs to be grouped by a date."),
    "funnel": _("A funnel needs to be grouped by one select field."),
    "figure": _("A single figure cannot be grouped."),
}


class ChartChanges(Arguments):
    group_by: GroupBy = None
    op: Operation | None = None
    field: str | None = None
    bucket: Bucket | None = None


class ChartSummary(BaseModel):
    op: Operation
    field: str | None
    group_by: list[str]
    bucket: Bucket | None


def summary(workspace: Workspace, obj: Object, chart: Chart) -> ChartSummary | None:
    """Return the chart by names, or None if it uses anything that is turned off or hidden from the caller."""
    field = saved_filters.name_of(workspace, obj, chart.field) if chart.field else None
    grouped = [name for path in chart.group_by if (name := saved_filters.name_of(workspace, obj, path))]
    if (chart.field and not field) or len(grouped) < len(chart.group_by):
        return None
    return ChartSummary(op=chart.op, field=field, group_by=grouped, bucket=chart.bucket)


def in_words(chart: ChartSummary | None) -> str:
    return plots.caption(chart.op, chart.field, chart.group_by, chart.bucket) if chart else HIDDEN


def changed(workspace: Workspace, obj: Object, view: View, kind: ChartType, given: ChartChanges) -> Chart:
    """Return the chart that the view has after these changes. What is not given stays as it is."""
    if view.chart and kind == view.type and not (given.op or given.field or given.bucket or given.group_by):
        return view.chart
    old = view.chart and summary(workspace, obj, view.chart)
    if view.chart and not old and not given.op:  # with an op, it is described afresh
        raise _unavailable(view)
    old = old or ChartSummary(op="sum" if given.field else "count", field=None, group_by=[], bucket=None)
    asked = Aggregation(
        op=given.op or old.op,
        field=given.field or (None if given.op == "count" else old.field),
        group_by=given.group_by or ([] if kind == "figure" else old.group_by),
        bucket=given.bucket,
    )
    measured, grouped = _resolve(workspace, obj, kind, asked)
    return Chart(
        op=asked.op,
        field=_refs(measured) if measured else (),
        group_by=tuple(map(_refs, grouped)),
        bucket=(given.bucket or old.bucket or "month") if any(map(is_date, grouped)) else None,
    )


def can_keep(structure: Structure, view: View, converted: Field) -> bool:
    """Return whether the view's chart, if it has one, can still be drawn now that a field has a new type."""
    if not (chart := view.chart):
        return True
    columns: dict[Ref, Column] = {field.slug: field for field in SYSTEM_FIELDS}
    columns |= {field.key: field for field in [*structure.live(Field), converted]}
    measured, *grouped = (columns.get(path[-1]) if path else None for path in (chart.field, *chart.group_by))
    return not _fault(view.type, chart.op, measured, grouped)


def require(view: View) -> Chart:
    if not view.chart:
        raise Invalid("invalid_view", _("The view {view} is not a chart.", view=view.name))
    return view.chart


def plot(workspace: Workspace, view: View, selection: Selection) -> Plot:
    obj, chart = workspace.structure.get(Object, view.object_id), require(view)
    if not (named := summary(workspace, obj, chart)):
        raise _unavailable(view)
    kind = cast(ChartType, view.type)
    asked = Aggregation(
        filters=selection.filters,
        match=selection.match,
        limit=MAX_PAGE,
        **named.model_dump(exclude={"bucket"}),
    )
    measured, grouped = _resolve(workspace, obj, kind, asked)
    if any(map(is_date, grouped)):
        asked.bucket = named.bucket or "month"
    axes = [
        Axis(name, asked.bucket if is_date(path) else None, _options(path))
        for name, path in zip(named.group_by, grouped, strict=True)
    ]
    result, column = aggregates.run(workspace, obj, asked), measured.column if measured else None
    drawn = plots.arrange(workspace.caller.language, kind, obj.name, asked, column, axes, result)
    return drawn.model_copy(update={"view": view.name or None})


def _resolve(
    workspace: Workspace, obj: Object, kind: ChartType, asked: Aggregation
) -> tuple[Path | None, list[Path]]:
    measured, grouped = aggregates.resolve(workspace, obj, asked)
    if fault := _fault(
        kind, asked.op, measured.column if measured else None, [path.column for path in grouped]
    ):
        raise Invalid("invalid_view", fault).advising(
            "A chart takes op, field, group_by and bucket as aggregate_data does."
        )
    return measured, grouped


def _fault(kind: str, op: Operation, measured: Column | None, grouped: list[Column | None]) -> str | None:
    """Say why these columns make no chart of this kind, if they do not. None stands for a relation."""
    if op != "count" and not (measured and type_of(measured).numeric):
        return _("A chart can only count records, or work with a field that holds numbers.")
    types = [type_of(column) for column in grouped if column]
    fits = {
        "bar": bool(grouped),
        "line": any(field_type.temporal for field_type in types),
        "funnel": len(grouped) == 1 and any(field_type.makes_lanes for field_type in types),
        "figure": not grouped,
    }
    return None if fits[kind] else _NEEDS[kind]


def _refs(path: Path) -> tuple[Ref, ...]:
    return tuple(layouts.ref_of(step) for step in path if step)


def _options(path: Path) -> list[str]:
    return [option.name for option in path.column.options] if isinstance(path.column, Field) else []


def _unavailable(view: View) -> Conflict:
    return Conflict(
        "view_unavailable",
        _("The chart {view} uses something that is turned off or that you may not read.", view=view.name),
    )
