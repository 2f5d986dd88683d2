"""Saved views. They are stored by id and read back by name, as far as each caller may see."""

from collections import Counter
from typing import Annotated, Any

import pydantic
from annotated_types import MaxLen
from pydantic import BaseModel

from countersign.errors import Conflict, Invalid
from countersign.messages import _, listed
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FILTERS, MAX_PERSONAL_VIEWS, MAX_VIEWS, check_limit
from countersign.workspace.names import Flag, Name
from countersign.workspace.query import aggregates, queries
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.query.queries import Query, Sort
from countersign.workspace.structure import Field, Object, Ref, SavedSort, View, ViewType
from countersign.workspace.values import type_of
from countersign.workspace.views import charts, layouts, saved_filters
from countersign.workspace.views.charts import ChartChanges, ChartSummary
from countersign.workspace.views.layouts import Column, ColumnNames
from countersign.workspace.views.plots import Plot

PERSONAL_LIMIT = (MAX_PERSONAL_VIEWS, _("personal views of an object"))

TYPE_WORDS = {
    "table": _("table"),
    "kanban": _("kanban"),
    "bar": _("bar chart"),
    "line": _("line chart"),
    "funnel": _("funnel"),
    "figure": _("single figure"),
}
_DIRECTIONS = {"asc": _("asc"), "desc": _("desc")}


class ViewChanges(ChartChanges):
    object: str
    name: Name | None = None
    type: ViewType | None = None
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] | None = None
    """The words "me" and "this month" stay relative."""
    match: Match | None = None
    sort: Annotated[list[Sort], MaxLen(5)] | None = None
    columns: ColumnNames | None = None
    """In order. All by default."""


class ViewSpec(ViewChanges):
    name: Name
    personal: bool = False


class ViewSummary(BaseModel):
    object: str
    name: str
    type: ViewType
    usable: bool  # if not, `filters` and `chart` leave out what the caller cannot use
    filters: list[Filter]
    match: Match
    sort: list[Sort]
    columns: list[str]
    group_by: str | None
    personal: Flag = False
    chart: ChartSummary | None = pydantic.Field(default=None, exclude_if=lambda chart: chart is None)


def as_query(workspace: Workspace, view: View) -> Query:
    """Return the view's query. A sort that the caller cannot use is dropped, but such a filter is refused.

    Dropping a filter would show the wrong records.
    """
    named = summary(workspace, view)
    if len(named.filters) < len(view.filters):
        raise Conflict(
            "view_unavailable",
            _(
                "The view {view} filters on something that is turned off or that you may not read.",
                view=view.name,
            ),
        )
    return Query(filters=named.filters, match=named.match, sort=named.sort)


def plot(workspace: Workspace, view: View) -> Plot:
    """Work out a chart's figures from the records that the caller may read."""
    return charts.plot(workspace, view, as_query(workspace, view))


def plot_unsaved(workspace: Workspace, obj: Object, view: View | None, changes: ViewChanges) -> Plot:
    """Work out a chart as it would be with these changes, or a new one as they describe it."""
    blank = View(id=obj.id, object_id=obj.id, name="", type="bar" if changes.group_by else "figure")
    return plot(workspace, _with_changes(workspace, obj, view or blank, changes))


def columns(workspace: Workspace, obj: Object, view: View | None = None) -> list[Column]:
    """Return the columns that the caller sees, in order."""
    available = layouts.available(workspace, obj)
    own = [available[ref] for ref in view.columns if ref in available] if view else []
    return own or [column for column, entry in layouts.table(workspace, obj) if not entry.hidden]


def summary(workspace: Workspace, view: View) -> ViewSummary:
    """Describe the view by names, without the parts that the caller cannot use."""
    obj = workspace.structure.get(Object, view.object_id)
    available = layouts.available(workspace, obj)
    restored = [saved_filters.restore(workspace, obj, saved) for saved in view.filters]
    sorted_by = [(saved_filters.name_of(workspace, obj, [sort.ref]), sort.direction) for sort in view.sort]
    chart = charts.summary(workspace, obj, view.chart) if view.chart else None
    return ViewSummary(
        object=obj.name,
        name=view.name,
        type=view.type,
        usable=None not in restored and bool(chart or not view.chart),
        filters=list(filter(None, restored)),
        match=view.match,
        sort=[Sort(field=name, direction=direction) for name, direction in sorted_by if name],
        columns=[available[ref].name for ref in view.columns if ref in available],
        group_by=available[view.group_by].name if view.group_by in available else None,
        personal=view.owner_id is not None,
        chart=chart,
    )


def recipients(workspace: Workspace, view: View) -> list[str]:
    """Name the members who are emailed the view. One who shares their name goes by their email."""
    if not view.mailing:
        return []
    bearers = Counter(member.name for member in workspace.members.values())
    members = (workspace.members[member_id] for member_id in view.mailing.recipient_ids)
    return [member.email if member.email and bearers[member.name] > 1 else member.name for member in members]


def create(draft: Draft, spec: ViewSpec) -> View:
    obj, owner_id = Workspace.object(draft, spec.object), draft.caller.id if spec.personal else None
    _take_control(draft, obj, personal=spec.personal)
    siblings = sum(view.owner_id == owner_id for view in draft.views(obj))
    check_limit(siblings + 1, *(PERSONAL_LIMIT if spec.personal else (MAX_VIEWS, _("views of an object"))))
    blank = View(
        id=draft.new_id("view", obj.id, spec.name), object_id=obj.id, name=spec.name, owner_id=owner_id
    )
    view = draft.save(_with_changes(draft, obj, blank, spec))
    show(draft, None, view)
    draft.describe(obj, _("Create the view {view} of {object}", view=view.name, object=obj.name))
    return view


def update(draft: Draft, name: str, changes: ViewChanges) -> None:
    obj = Workspace.object(draft, changes.object)
    old = to_change(draft, obj, name)
    show(draft, old, draft.save(_with_changes(draft, obj, old, changes)))
    draft.describe(obj, _("Change the view {view} of {object}", view=old.name, object=obj.name))


def delete(draft: Draft, object_name: str, name: str) -> None:
    obj = Workspace.object(draft, object_name, inactive=True)
    view = to_change(draft, obj, name)
    show(draft, view, None)
    draft.save(view.changed(deleted=True))
    draft.describe(obj, _("Delete the view {view} of {object}", view=view.name, object=obj.name))


def to_change(draft: Draft, obj: Object, name: str) -> View:
    """Find a view that the caller may change, and lock its object."""
    _take_control(draft, obj, personal=any(view.owner_id for view in names.matching(name, draft.views(obj))))
    return draft.view(obj, name)


def _take_control(draft: Draft, obj: Object, *, personal: bool) -> None:
    """Judge the caller, and only then lock the object. A personal view needs no right, and keeps no writer out."""
    if not personal:
        layouts.require_control(draft, obj)
    draft.hold(obj.id, exclusive=draft.restructures and not personal)


def _with_changes(workspace: Workspace, obj: Object, view: View, given: ViewChanges) -> View:
    changes: dict[str, Any] = given.model_dump(include={"name", "type", "match"}, exclude_none=True)
    if given.name:
        names.check_free("view", given.name, [other for other in workspace.views(obj) if other.id != view.id])
    if given.filters or given.sort:  # what a query would refuse is not saved
        queries.run(workspace, obj, Query(filters=given.filters or [], sort=given.sort or [], limit=1))
    if given.filters is not None:
        changes["filters"] = [
            saved_filters.save(workspace, obj, given_filter) for given_filter in given.filters
        ]
    if given.sort is not None:
        changes["sort"] = [
            SavedSort(ref=layouts.ref_of(layouts.find(workspace, obj, sort.field)), direction=sort.direction)
            for sort in given.sort
        ]
    if given.columns is not None:
        changes["columns"] = layouts.find_each(workspace, obj, given.columns)
    return _shaped(workspace, obj, view, given).changed(**changes)


def _shaped(workspace: Workspace, obj: Object, view: View, given: ViewChanges) -> View:
    """Return the view with what its type needs, and without what belongs to another type."""
    view_type, grouped = given.type or view.type, aggregates.groupings(given.group_by)
    if view_type != "table" and view_type != "kanban":
        return view.changed(group_by=None, chart=charts.changed(workspace, obj, view, view_type, given))
    if given.op or given.field or given.bucket or len(grouped) > 1:
        raise Invalid("invalid_view", _("Only a chart has a figure, a period or two groupings.")).advising(
            "Give type: bar, line, funnel or figure."
        )
    if view_type == "table":
        if grouped:
            raise Invalid("invalid_view", _("Only a kanban or a chart can be grouped.")).advising(
                "A view of the type table has no group_by."
            )
        return view.as_table()
    if view.group_by and not grouped:
        return view
    return view.as_table().changed(group_by=_lanes(workspace, obj, next(iter(grouped), None)))


def _lanes(workspace: Workspace, obj: Object, name: str | None) -> Ref:
    """Find the field that groups a kanban. With no name, it is the object's only select field."""
    selects: list[Field] = [field for field in workspace.fields(obj) if type_of(field).makes_lanes]
    named = layouts.find(workspace, obj, name) if name else None
    fitting = [field for field in selects if named in (None, field)]
    if len(fitting) != 1:
        choices = [field.name for field in selects]
        message = _(
            "A kanban is grouped by a select field. {object} has: {fields}.",
            object=obj.name,
            fields=names.listing(choices),
        )
        raise Invalid("invalid_view", message, choices=choices).advising("Give one of them as group_by.")
    return fitting[0].key


def show(draft: Draft, old: View | None, new: View | None) -> None:
    """Put what differs on the card."""
    before, after = (_shown(draft, view) if view else {} for view in (old, new))
    for label in before | after:
        draft.show(label, before.get(label), after.get(label))


def sort_in_words(workspace: Workspace, sorts: list[Sort]) -> str:
    return listed([f"{sort.field} {workspace.translate(_DIRECTIONS[sort.direction])}" for sort in sorts])


def _shown(draft: Draft, view: View) -> dict[str, str | None]:
    named = summary(draft, view)
    obj = draft.structure.get(Object, view.object_id)
    return {
        _("Name"): view.name,
        _("Type"): TYPE_WORDS[view.type],
        _("Visible to"): draft.members[view.owner_id].name if view.owner_id else None,
        _("Grouped by"): named.group_by,
        _("Shows"): charts.in_words(named.chart) if view.chart else None,
        _("Filters"): saved_filters.in_words(draft, obj, view.filters, view.match) or None,
        _("Sort"): sort_in_words(draft, named.sort) or None,
        _("Columns"): listed(named.columns) or None,
        _("Recipients"): listed(recipients(draft, view)) or None,
    }
