"""An object's table: which columns it has for this caller, their order and widths, and which are hidden."""

from typing import Annotated

from annotated_types import Interval, MaxLen

from countersign.errors import Forbidden, Invalid
from countersign.messages import _, listed
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FIELDS, MAX_RELATIONS
from countersign.workspace.names import Arguments
from countersign.workspace.query import filters
from countersign.workspace.structure import ColumnLayout, Field, Object, Ref, Side
from countersign.workspace.system_fields import SYSTEM_FIELDS, SystemField

Column = Field | Side | SystemField

MAX_COLUMNS = MAX_FIELDS + 2 * MAX_RELATIONS + len(SYSTEM_FIELDS)

ColumnNames = Annotated[list[str], MaxLen(MAX_COLUMNS)]


class LayoutChanges(Arguments):
    order: ColumnNames = []
    """Columns to put first. The rest follow as they were."""
    widths: Annotated[dict[str, Annotated[int, Interval(ge=40, le=2000)] | None], MaxLen(MAX_COLUMNS)] = {}
    """Pixels by column; null is automatic."""
    hidden: Annotated[dict[str, bool], MaxLen(MAX_COLUMNS)] = {}
    """By column: true hides it, false shows it."""


def ref_of(column: Column) -> Ref:
    return column.slug if isinstance(column, SystemField) else column.key


def available(workspace: Workspace, obj: Object) -> dict[Ref, Column]:
    """Return the columns that are turned on and that the caller may read."""
    columns: list[Column] = [*workspace.fields(obj), *workspace.sides(obj), *SYSTEM_FIELDS]
    return {ref_of(column): column for column in columns}


def path(workspace: Workspace, obj: Object, name: str) -> list[Column]:
    """Return one column, or a relation and then a column of its far object."""
    return [step for step in filters.path(workspace, obj, name) if step]


def find(workspace: Workspace, obj: Object, name: str) -> Column:
    column, *beyond = path(workspace, obj, name)
    if beyond:
        raise Invalid(
            "invalid_view",
            _("{name} is not a column of {object} itself.", name=names.quoted(name), object=obj.name),
        )
    return column


def find_each(workspace: Workspace, obj: Object, given: list[str]) -> list[Ref]:
    return list(dict.fromkeys(ref_of(find(workspace, obj, name)) for name in given))


def table(workspace: Workspace, obj: Object) -> list[tuple[Column, ColumnLayout]]:
    """Return each column with its layout, in order, hidden columns too."""
    columns = available(workspace, obj)
    return [(columns[ref], entry) for ref, entry in _entries(obj, columns).items() if ref in columns]


def require_control(workspace: Workspace, obj: Object) -> None:
    """Refuse unless the caller may update every record, because all readers share the views and layout."""
    if workspace.level("update", obj) != "all":
        raise Forbidden(
            "forbidden",
            _(
                "The views and layout of {object} need the right to update all of its records.",
                object=obj.name,
            ),
        ).advising("Any reader can create a view for themselves, with personal: true.")


def configure(draft: Draft, obj: Object, changes: LayoutChanges) -> None:
    """Reorder, resize, hide or show columns of the object's table."""
    require_control(draft, obj)
    old = _entries(obj, available(draft, obj))
    entries = {ref: old[ref] for ref in [*find_each(draft, obj, changes.order), *old]}
    for setting, given in (("width", changes.widths), ("hidden", changes.hidden)):
        for name, value in given.items():
            ref = ref_of(find(draft, obj, name))
            entries[ref] = entries[ref].model_copy(update={setting: value})
    title = draft.title_field(obj)
    if title.key in entries and entries[title.key].hidden:
        raise Invalid("invalid_view", _("{field} is the title, so it cannot be hidden.", field=title.name))
    new = obj.changed(layout=entries.values())
    if table(draft, new) != table(draft, obj):
        after = _shown(draft, new)
        for label, before in _shown(draft, obj).items():
            draft.show(label, before, after[label])
        draft.save(new)
    draft.describe(obj, _("Change the table layout of {object}", object=obj.name))


def _entries(obj: Object, columns: dict[Ref, Column]) -> dict[Ref, ColumnLayout]:
    """Return the layout of every column. An entry outlasts its column, which has its place again if it returns."""
    entries = {entry.ref: entry for entry in obj.layout}
    for ref, column in columns.items():
        entries.setdefault(ref, ColumnLayout(ref=ref, hidden=isinstance(column, SystemField)))
    return entries


def _shown(draft: Draft, obj: Object) -> dict[str, str | None]:
    layout = table(draft, obj)
    lists = {
        _("Columns"): [column.name for column, entry in layout if not entry.hidden],
        _("Hidden"): [column.name for column, entry in layout if entry.hidden],
        _("Widths"): [f"{column.name} {entry.width}" for column, entry in layout if entry.width],
    }
    return {label: listed(items) or None for label, items in lists.items()}
