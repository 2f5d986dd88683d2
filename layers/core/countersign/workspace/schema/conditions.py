"""Conditions on a record's own values, for a rollup or for `required_when`. What they say never changes by itself."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.query import filters, periods
from countersign.workspace.query.filters import Filter, Params
from countersign.workspace.structure import Conditions, Field, Object, SavedFilter
from countersign.workspace.values import type_of
from countersign.workspace.views import saved_filters


def save(workspace: Workspace, obj: Object, given: list[Filter]) -> Conditions:
    filters.where(workspace, obj, given, "all", Params())  # what a query would refuse is not saved
    saved, types = [], []
    for one in given:
        side, field = filters.path(workspace, obj, one.field)
        if side or not isinstance(field, Field):
            message = _(
                "This condition can use only the own fields of {object}, and {name} is not one.",
                object=obj.name,
                name=one.field,
            )
            raise Invalid("invalid_filter", message, field=one.field)
        operands = (
            []
            if one.op in ("empty", "not_empty")
            else one.value
            if isinstance(one.value, list)
            else [one.value]
        )
        stored = [_stored(workspace, field, one.op, operand) for operand in operands]
        value = stored if isinstance(one.value, list) and stored else next(iter(stored), None)
        saved.append(SavedFilter(path=(field.key,), op=one.op, value=value))
        types.append(field.type)
    return Conditions(filters=tuple(saved), types=tuple(types))


def restore(workspace: Workspace, obj: Object, conditions: Conditions) -> list[Filter]:
    """Return by name those that the caller can see."""
    return list(filter(None, (saved_filters.restore(workspace, obj, saved) for saved in conditions.filters)))


def _stored(workspace: Workspace, field: Field, op: str, operand: Any) -> Any:
    held = type_of(field)
    if op in ("contains", "starts_with") and not held.many:
        return str(operand)
    if held.temporal and not _is_fixed(workspace, field, str(operand)):
        message = _(
            "The condition on {field} needs a fixed date, and a time if the field has one.", field=field.name
        )
        raise Invalid("invalid_filter", message, field=field.name).advising(
            'A stored result cannot follow the clock. For "this month", use aggregate_data or a view.'
        )
    return held.items(values.parse(field, [operand] if held.many else operand, workspace.conventions))[0]


def _is_fixed(workspace: Workspace, field: Field, text: str) -> bool:
    now = workspace.conventions
    if periods.days(text, now.now.date(), "monday") or (type_of(field).has_time and ":" not in text):
        return False
    return bool(
        values.parse(field, text, now) == values.parse(field, text, replace(now, now=now.now + timedelta(1)))
    )
