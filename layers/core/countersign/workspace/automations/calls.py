"""An automation's fixed calls. They are saved by id, and get their names back when a run starts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from pydantic import BaseModel, TypeAdapter, ValidationError

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.workspace import lookup, records, values
from countersign.workspace.access import Workspace
from countersign.workspace.automations import conditions
from countersign.workspace.automations.call_arguments import (
    MAX_RECORDS,
    SIGNATURES,
    TRIGGER,
    FixedCall,
    ToolName,
)
from countersign.workspace.automations.conditions import Condition
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import check_limit
from countersign.workspace.records import bulk, defaults
from countersign.workspace.structure import Field, Object, Ref, Side
from countersign.workspace.values import type_of
from countersign.workspace.views import layouts, saved_filters

Target = str | None  # a record's "#42", or None for the one that set the trigger off


class Assignment(BaseModel, frozen=True, extra="forbid"):
    """A field's new value. Options go by id, and anything else as it was given, so "today" is the day of the run."""

    path: tuple[Ref]
    type: str  # on another type, the value would mean something else
    given: Any


class Linking(BaseModel, frozen=True, extra="forbid"):
    path: tuple[Ref]
    add: tuple[Target, ...]
    remove: tuple[Target, ...] | None = None  # none: all others


class SavedCall(BaseModel, frozen=True, extra="forbid"):
    tool: ToolName
    object_id: UUID
    records: tuple[Target, ...] = ()
    condition: Condition | None = None
    assignments: tuple[Assignment, ...] = ()
    links: tuple[Linking, ...] = ()
    owner_id: UUID | None = None


_SAVED_CALLS = TypeAdapter(list[SavedCall])


def read(stored: Any) -> list[SavedCall] | None:
    """Return the calls that an automation or a task has stored, or None if they cannot be read."""
    try:
        return _SAVED_CALLS.validate_python(stored) or None
    except ValidationError:
        return None


def save(draft: Draft, call: FixedCall, watched_id: UUID | None) -> SavedCall:
    """Check a call as far as that can be done without running it, and return the form in which it is stored."""
    args = call.parsed()
    obj = draft.object(args.object)
    draft.require(SIGNATURES[call.tool].verb, obj)

    def targets(among: Object, given: Sequence[Any]) -> tuple[Target, ...]:
        check_limit(len(given), MAX_RECORDS, _("records that an action names"))
        return tuple(_target(draft, among, name, watched_id) for name in given)

    own, links = {}, []
    for name, value in args.values.items():
        if isinstance(column := records.column_named(draft, obj, name), Field):
            own[name] = value
        else:
            linked = value if isinstance(value, list) else [] if value in (None, "") else [value]
            links.append(Linking(path=(column.key,), add=targets(draft.far_object(column), linked)))
    if args.relation:
        side = draft.side(obj, args.relation)
        add, remove = (targets(draft.far_object(side), given) for given in (args.add, args.remove))
        links.append(Linking(path=(side.key,), add=add, remove=remove))
    as_of_now = {name: _dated(draft, draft.field(obj, name), value) for name, value in own.items()}
    parsed = records.parse_values(draft, obj, as_of_now)
    _check_values(draft, obj, call.tool, parsed, has_links=bool(links))
    assignments = (_assignment(draft.field(obj, name), value, parsed) for name, value in own.items())
    # In an order of their own, because a card's stored arguments may come back in any.
    return SavedCall(
        tool=call.tool,
        object_id=obj.id,
        records=targets(obj, args.records if args.record is None else [args.record]),
        condition=conditions.save(draft, obj, args.filters, args.match) if args.filters else None,
        assignments=tuple(sorted(assignments, key=lambda assignment: assignment.path)),
        links=tuple(sorted(links, key=lambda linking: linking.path)),
        owner_id=records.new_owner(draft, args.owner).id if args.owner else None,
    )


def restore(
    workspace: Workspace, saved: list[SavedCall] | None, trigger: Any = TRIGGER
) -> list[FixedCall] | None:
    """Return the calls by today's names, with `trigger` for the record that set the run off. A run's have their dates.

    Return None if they use something that is gone, turned off, of another type now, or hidden from the caller.
    """
    with suppress(LookupError, Problem):
        named = [FixedCall(tool=call.tool, args=_arguments(workspace, call, trigger)) for call in saved or ()]
        return named or None
    return None


def trigger_objects(workspace: Workspace, saved: list[SavedCall]) -> set[UUID]:
    """Return the objects of which the calls take the trigger's record to be one. They must be restorable."""
    found = {call.object_id for call in saved if None in call.records}
    for call in saved:
        for linking in call.links:
            if None in (*linking.add, *(linking.remove or ())):
                found.add(side_of(workspace, call, linking).far_id)
    return found


def may_make(workspace: Workspace, call: SavedCall) -> bool:
    """Return whether the caller's role allows a restorable call, on some records at least."""
    obj = workspace.structure.get(Object, call.object_id)
    fields = (field_of(workspace, call, assignment) for assignment in call.assignments)
    return workspace.level(SIGNATURES[call.tool].verb, obj) != "none" and all(
        map(workspace.may_write_field, fields)
    )


def field_of(workspace: Workspace, call: SavedCall, assignment: Assignment) -> Field:
    field = _column(workspace, call, assignment.path)
    if not (isinstance(field, Field) and field.type == assignment.type):
        raise LookupError
    return field


def side_of(workspace: Workspace, call: SavedCall, linking: Linking) -> Side:
    if not isinstance(side := _column(workspace, call, linking.path), Side):
        raise LookupError
    return side


def value_of(workspace: Workspace, field: Field, assignment: Assignment) -> Any:
    if assignment.given is None or not type_of(field).has_options:
        return assignment.given
    if not type_of(field).could_hold(field, assignment.given, workspace.conventions):
        raise LookupError
    return values.show(field, assignment.given, workspace.conventions)


def _target(draft: Draft, obj: Object, given: Any, watched_id: UUID | None) -> Target:
    if given == TRIGGER and obj.id == watched_id:
        return None
    if type(given) not in (str, int):
        raise Invalid(
            "invalid_arguments",
            _("An action needs a record of {object}, and this is none.", object=obj.name),
        ).advising('Give a title, a "#42" or, in a trigger that watches this object, {"trigger": "record"}.')
    [record] = lookup.hold(draft, obj, [str(given)], brief=True, to_link=True)
    return record.reference


def _check_values(
    draft: Draft, obj: Object, tool: ToolName, parsed: dict[str, Any], *, has_links: bool
) -> None:
    """Refuse what the tool would refuse at every run."""
    draft.require_writable(parsed)
    fields = [field for field in draft.fields(obj) if field.key in parsed]
    if tool == "bulk_update_records":
        if has_links:
            raise bulk.needs_fields()
        bulk.refuse_wiping(draft, obj, fields, [field for field in fields if parsed[field.key] is None])
    if tool == "create_record":
        fields = [
            field for field in records.required_of_new(draft, obj) if field in fields or not field.default
        ]
    records.check_required(fields, parsed)


def _assignment(field: Field, given: Any, parsed: dict[str, Any]) -> Assignment:
    stored = parsed[field.key]
    return Assignment(
        path=(field.key,),
        type=field.type,
        given=stored if stored is None or type_of(field).has_options else given,
    )


def _dated(workspace: Workspace, field: Field, given: Any) -> Any:
    return defaults.day_named(workspace, field, given) or given


def _column(workspace: Workspace, call: SavedCall, path: tuple[Ref]) -> layouts.Column:
    return layouts.available(workspace, _object(workspace, call))[path[0]]


def _object(workspace: Workspace, call: SavedCall) -> Object:
    return {obj.id: obj for obj in workspace.objects()}[call.object_id]


def _arguments(workspace: Workspace, call: SavedCall, trigger: Any) -> dict[str, Any]:
    def named(targets: Sequence[Target]) -> list[Any]:
        return [trigger if target is None else target for target in targets]

    obj, signature = _object(workspace, call), SIGNATURES[call.tool]
    # Two objects may share a name, and a name may be another's slug.
    args: dict[str, Any] = {"object": obj.name if _finds(workspace, obj) else obj.slug}
    if "record" in signature.required:
        args["record"] = named(call.records)[0]
    elif call.records:
        args["records"] = named(call.records)
    if call.condition:
        if not (filters := conditions.restore(workspace, obj, call.condition)):
            raise LookupError
        args |= {"filters": [given.model_dump() for given in filters], "match": call.condition.match}
    given = {}
    for assignment in call.assignments:
        field = field_of(workspace, call, assignment)
        value = value_of(workspace, field, assignment)
        given[field.name] = value if trigger == TRIGGER else _dated(workspace, field, value)
    for linking in call.links:
        relation = side_of(workspace, call, linking).name
        if linking.remove is None:
            given[relation] = named(linking.add)
        else:
            args |= {"relation": relation, "add": named(linking.add), "remove": named(linking.remove)}
    if given:
        args["values"] = given
    if call.owner_id:
        args["owner"] = saved_filters.member_name(workspace, call.owner_id)
    return args


def _finds(workspace: Workspace, obj: Object) -> bool:
    with suppress(Problem):
        return workspace.object(obj.name) == obj
    return False
