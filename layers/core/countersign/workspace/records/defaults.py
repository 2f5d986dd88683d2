"""The values that a new record gets where none is given."""

from typing import Any

from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft, State
from countersign.workspace.query import periods
from countersign.workspace.structure import Default, Field, Object
from countersign.workspace.values import type_of

_NOW = ("now", "الآن")


def for_new_records(draft: Draft, obj: Object) -> State:
    """Return every default, also of the fields that the caller may not write."""
    found = (
        (field.key, value_of(draft, field)) for field in draft.structure.all_fields(obj) if field.default
    )
    defaults = {key: value for key, value in found if value is not None}
    draft.defaults |= defaults
    return defaults


def parse(workspace: Workspace, field: Field, given: Any) -> Default | None:
    """A day that is named from today, such as "in 30 days", stays as it was written."""
    if day_named(workspace, field, given):
        return Default(relative=given.strip())
    stored = values.parse(field, given, workspace.conventions)
    return None if stored is None else Default(stored=stored)


def shown(workspace: Workspace, field: Field) -> Any:
    if not field.default:
        return None
    return field.default.relative or values.show(field, value_of(workspace, field), workspace.conventions)


def value_of(workspace: Workspace, field: Field) -> Any:
    """Return the default as of now, or None if it is an option that has been removed."""
    assert field.default
    if field.default.relative:
        return values.parse(field, day_named(workspace, field, field.default.relative), workspace.conventions)
    return (
        field.default.stored
        if type_of(field).could_hold(field, field.default.stored, workspace.conventions)
        else None
    )


def day_named(workspace: Workspace, field: Field, phrase: Any) -> str | None:
    """Return what a phrase such as "in 3 days" means now, or None if it is no such phrase for this field."""
    if not (isinstance(phrase, str) and type_of(field).temporal):
        return None
    now = workspace.conventions.now
    if phrase.strip().lower() in _NOW:
        return (now.replace(microsecond=0) if type_of(field).has_time else now.date()).isoformat()
    try:
        days = periods.days(phrase, now.date(), workspace.caller.tenant.week_start)
    except OverflowError:
        return None
    return days[0].isoformat() if days and days[0] == days[1] else None
