"""A filter as it is given, by names, and as a view keeps it, by ids. "Me" and "this month" stay as they are."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from countersign.errors import Problem
from countersign.messages import _, joined
from countersign.text import fold
from countersign.workspace import lookup, names
from countersign.workspace.access import ME, Workspace
from countersign.workspace.query import queries
from countersign.workspace.query.filters import Filter, Match, Op
from countersign.workspace.query.queries import Query
from countersign.workspace.rights import HIDDEN
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import NESTING, Field, Object, Ref, SavedFilter, Side
from countersign.workspace.system_fields import SystemField
from countersign.workspace.values import type_of
from countersign.workspace.values.dates import read_datetime
from countersign.workspace.views import layouts
from countersign.workspace.views.layouts import Column


def save(workspace: Workspace, obj: Object, given: Filter) -> SavedFilter:
    """Return the stored form of a filter that `filters.where` has accepted."""
    path = layouts.path(workspace, obj, given.field)
    refs = tuple(map(layouts.ref_of, path))
    if given.op in NESTING:
        far = _far_object(workspace, obj, refs)
        return SavedFilter(
            path=refs, op=given.op, value=[save(workspace, far, inner) for inner in given.inner]
        )
    value = None if given.op in ("empty", "not_empty") else given.value
    stored = _each(value, lambda operand: _stored(workspace, path[-1], given.op, operand))
    return SavedFilter(path=refs, op=given.op, value=stored)


def restore(workspace: Workspace, obj: Object, saved: SavedFilter) -> Filter | None:
    """Return the filter by names, or None if it uses anything that is turned off, gone or hidden from the caller."""
    with suppress(LookupError):
        return _restored(workspace, obj, saved)
    return None


def in_words(workspace: Workspace, obj: Object, filters: Iterable[SavedFilter], match: Match = "all") -> str:
    """Return a message for a card: `Stage = Won`, or `Deals: at least one with (Stage = Won and Amount > 5)`."""
    separator = _(" and ") if match == "all" else _(" or ")
    return joined((_filter_in_words(workspace, obj, saved) for saved in filters), separator)


def _filter_in_words(workspace: Workspace, obj: Object, saved: SavedFilter) -> str:
    if not (named := restore(workspace, obj, saved)):
        return HIDDEN
    if saved.op in NESTING:
        inner = in_words(workspace, _far_object(workspace, obj, saved.path), saved.inner)
        return _nesting_in_words(named.field, saved.op, inner)
    column = _columns(workspace, obj, saved.path)[-1]
    shown = _each(named.value, lambda operand: _mention(workspace, column, str(operand)))
    operands = ", ".join(shown) if isinstance(shown, list) else shown or ""
    return _comparison_in_words(named.field, named.op, operands)


def _comparison_in_words(field: str, op: str, value: str) -> str:
    """Word one comparison. A sign is part of its message, so that right-to-left layout mirrors it."""
    return {
        "eq": _("{field} = {value}", field=field, value=value),
        "ne": _("{field} ≠ {value}", field=field, value=value),
        "lt": _("{field} < {value}", field=field, value=value),
        "lte": _("{field} ≤ {value}", field=field, value=value),
        "gt": _("{field} > {value}", field=field, value=value),
        "gte": _("{field} ≥ {value}", field=field, value=value),
        "between": _("{field} between {value}", field=field, value=value),
        "in": _("{field} in {value}", field=field, value=value),
        "not_in": _("{field} not in {value}", field=field, value=value),
        "contains": _("{field} contains {value}", field=field, value=value),
        "starts_with": _("{field} starts with {value}", field=field, value=value),
        "empty": _("{field} empty", field=field),
        "not_empty": _("{field} not empty", field=field),
    }[op]


def _nesting_in_words(relation: str, op: str, filters: str) -> str:
    if op == "some" and filters:
        return _("{relation}: at least one with ({filters})", relation=relation, filters=filters)
    if op == "some":
        return _("{relation}: at least one", relation=relation)
    if filters:
        return _("{relation}: none with ({filters})", relation=relation, filters=filters)
    return _("{relation}: none", relation=relation)


def name_of(workspace: Workspace, obj: Object, refs: Sequence[Ref]) -> str | None:
    """Return a name that leads back to this very path. A field named Owner hides that system field's first name."""
    try:
        *through, last = _columns(workspace, obj, refs)
    except LookupError:
        return None
    for spelling in [last.name, *last.aliases] if isinstance(last, SystemField) else [last.name]:
        name = ".".join([*(column.name for column in through), spelling])
        with suppress(Problem):
            if layouts.path(workspace, obj, name) == [*through, last]:
                return name
    return None


def _restored(workspace: Workspace, obj: Object, saved: SavedFilter) -> Filter:
    if not (name := name_of(workspace, obj, saved.path)):
        raise LookupError
    if saved.op in NESTING:
        far = _far_object(workspace, obj, saved.path)
        value = [_restored(workspace, far, inner).model_dump() for inner in saved.inner]
    else:
        column = _columns(workspace, obj, saved.path)[-1]
        value = _each(saved.value, lambda operand: _named(workspace, column, operand))
    return Filter.model_validate({"field": name, "op": saved.op, "value": value})


def _far_object(workspace: Workspace, obj: Object, refs: Sequence[Ref]) -> Object:
    """Return the object that the filters inside `some` or `none` are about."""
    [side] = _columns(workspace, obj, refs)
    assert isinstance(side, Side)
    return workspace.far_object(side)


def _columns(workspace: Workspace, obj: Object, refs: Sequence[Ref]) -> list[Column]:
    path = []
    for ref in refs:
        path.append(column := layouts.available(workspace, obj)[ref])
        obj = workspace.far_object(column) if isinstance(column, Side) else obj
    return path


def _each(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [convert(element) for element in value]
    return None if value is None else convert(value)


def _stored(workspace: Workspace, column: Column, op: Op, given: Any) -> Any:
    if isinstance(column, Side):
        return _reference(workspace, column, given) if op in ("eq", "ne", "in", "not_in") else given
    if isinstance(column, Field) and type_of(column).has_options:
        return names.find("option", str(given), column.options).id
    if isinstance(column, SystemField) and column.holds_member:
        return "me" if fold(str(given)) in ME else str(workspace.member(str(given)).id)
    if type_of(column).has_time and ":" in str(given):
        # A time of day is the author's, whatever the viewer's time zone.
        return read_datetime(str(given), workspace.conventions).isoformat()
    return given


def _reference(workspace: Workspace, side: Side, given: Any) -> Any:
    """Return "#42" for a title that names one record, because that outlasts a new title."""
    if str(given).startswith("#"):
        return given
    far = workspace.far_object(side)
    titled = Filter(field=workspace.title_field(far).name, op="eq", value=given)
    found = queries.run(workspace, far, Query(filters=[titled], limit=2)).records
    return found[0].reference if len(found) == 1 else given


def _named(workspace: Workspace, column: Column, stored: Any) -> Any:
    if isinstance(column, Field) and type_of(column).has_options:
        return {option.id: option.name for option in column.options}[stored]
    if isinstance(column, SystemField) and column.holds_member and stored != "me":
        return member_name(workspace, UUID(stored))
    return stored


def member_name(workspace: Workspace, member_id: UUID) -> str:
    """Return a name that leads back to this very member, or raise `LookupError`."""
    member = workspace.members[member_id]
    for name in filter(None, [member.name, member.email]):
        with suppress(Problem):
            if fold(name) not in ME and workspace.member(name) == member:
                return name
    raise LookupError


def _mention(workspace: Workspace, column: Column, value: str) -> str:
    if isinstance(column, Side) and value.startswith("#"):
        far = workspace.far_object(column)
        with suppress(Problem):
            return linked_records.mention(workspace, far, lookup.find(workspace, far, value))
    return value
