"""Where each column of a table goes: to a field, a relation, or one of the things that every record has."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from countersign.errors import Invalid, NotFound, Problem
from countersign.messages import _
from countersign.text import fold_name
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FIELDS
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.system_fields import SystemField, system_field
from countersign.workspace.transfer.imports import additions, pasted
from countersign.workspace.transfer.imports.faults import bad_row
from countersign.workspace.transfer.imports.field_columns import FieldColumn
from countersign.workspace.transfer.imports.parts import Part
from countersign.workspace.transfer.imports.request import NUMBER
from countersign.workspace.transfer.imports.tables import Heading
from countersign.workspace.values import type_of

SETTABLE = ("owner_id", "created_at")  # of the system's fields


class Link(NamedTuple):
    """A relation, and the field of its far object by which a cell names records."""

    side: Side
    by: Field


@dataclass
class Columns:
    fields: list[FieldColumn] = dataclasses.field(default_factory=list)
    links: dict[Heading, Link] = dataclasses.field(default_factory=dict)
    system: dict[str, Heading] = dataclasses.field(default_factory=dict)  # by the record's column, or NUMBER
    created_at: FieldColumn | None = None

    @property
    def parsed(self) -> list[FieldColumn]:
        return [*self.fields, *filter(None, [self.created_at])]


def make_room(draft: Draft, part: Part, obj: Object | None, arriving: list[str]) -> Object:
    """Create the object, or the fields that it is to gain. `arriving` names every object of the import.

    A new object's column is anything but a field only if the mapping says so: a file's "Owner" may be a landlord.
    """
    linkable = {*map(fold_name, arriving), *(fold_name(other.name) for other in draft.objects())}

    def is_no_field(heading: Heading, name: str) -> bool:
        system = system_field(name)
        is_link = any(fold_name(head) in linkable for head, _tail in _halves(name))
        return heading in part.mapped and (is_link or bool(system and system.column in SETTABLE))

    wanted = {heading: name for heading, name in part.targets.items() if not is_no_field(heading, name)}
    if obj is None:
        return additions.create_object(draft, part, wanted)
    new = {
        heading: name
        for heading, name in wanted.items()
        if heading in part.types and not find(draft, obj, name)
    }
    additions.add_fields(draft, part, obj, new)
    return obj


def resolve(draft: Draft, part: Part, obj: Object) -> Columns:
    """Find what each column goes to, and settle how its dates and numbers are written."""
    if part.request.text and not part.request.mapping:
        _check_header(draft, part, obj)
    columns, taken = Columns(), dict[object, Heading]()
    for heading, name in part.targets.items():
        try:
            _place(draft, part, obj, heading, name, columns, taken)
        except (Invalid, NotFound) as problem:
            part.stop(heading, problem)
    parsed = columns.parsed
    for batch in part.table.batches() if any(type_of(column.field).notation for column in parsed) else ():
        for column in parsed:
            column.see(batch)
    for column in parsed:
        column.settle()
    draft.depend_on(
        [(column.field.id, column.field.type, column.field.currency) for column in columns.fields]
    )
    return columns


def find(workspace: Workspace, obj: Object, name: str) -> Field | Link | None:
    """Find a field, a relation, or a relation and the field to link by."""
    with suppress(NotFound):
        return workspace.field(obj, name)
    with suppress(NotFound):
        side = workspace.side(obj, name)
        return Link(side, workspace.title_field(workspace.far_object(side)))
    for head, tail in _halves(name):
        if len(sides := names.matching(head, workspace.sides(obj))) == 1:
            return Link(sides[0], workspace.field(workspace.far_object(sides[0]), tail))
    return None


def _place(
    draft: Draft,
    part: Part,
    obj: Object,
    heading: Heading,
    name: str,
    columns: Columns,
    taken: dict[object, Heading],
) -> None:
    target = (
        find(draft, obj, name) or _new_link(draft, part, obj, heading, name, taken) or _system(part, name)
    )
    if not target:
        raise _unmatched(draft, obj, heading, name)
    place = target.side if isinstance(target, Link) else target
    if (other := taken.setdefault(place, heading)) != heading:
        message = _(
            "The columns {first} and {second} both go to {field}. Leave one out.",
            first=names.quoted(other.name),
            second=names.quoted(heading.name),
            field=name,
        )
        raise Invalid("invalid_file", message, column=heading.name).advising("Map one to null, or join them.")
    if isinstance(target, Field) and target.computed:
        if part.request.match_on != NUMBER:
            draft.warn(_("{field} is computed, so its column is left out.", field=target.name))
    elif isinstance(target, Field) and type_of(target).holds_file:
        draft.warn(_("{column} is left out, because a cell cannot attach a file.", column=heading.name))
    elif isinstance(target, Field):
        _check_type(part, heading, target)
        field = (
            additions.with_options(draft, part, obj, heading, target) if part.request.add_options else target
        )
        taken[field] = heading
        columns.fields.append(FieldColumn(part, heading, field, draft.conventions))
    elif isinstance(target, Link):
        if type_of(target.by).many:
            raise Invalid(
                "invalid_file", _("{field} holds a list, so it cannot name one record.", field=target.by.name)
            )
        columns.links[heading] = target
    elif isinstance(target, SystemField) and target.column == "created_at":
        moment = Field(
            id=UUID(int=0), object_id=obj.id, name=heading.name, slug=target.slug, type=target.type
        )
        columns.created_at = FieldColumn(part, heading, moment, draft.conventions)
    else:
        columns.system[target.column if isinstance(target, SystemField) else target] = heading


def _new_link(
    draft: Draft, part: Part, obj: Object, heading: Heading, name: str, taken: dict[object, Heading]
) -> Link | None:
    for head, tail in _halves(name) if heading in part.mapped else ():
        if len(found := names.matching(head, draft.objects())) == 1:
            by = draft.field(found[0], tail)
            return Link(additions.relation(draft, part, obj, heading, found[0], taken), by)
    return None


def _system(part: Part, name: str) -> SystemField | str | None:
    """What only the system writes is no place for a column, but is passed over in an export that comes back."""
    is_export = part.request.match_on == NUMBER
    if found := system_field(name):
        return found if is_export or found.column in SETTABLE else None
    return NUMBER if is_export and name == NUMBER else None


def _halves(name: str) -> Iterator[tuple[str, str]]:
    return ((name[:at], name[at + 1 :]) for at, character in enumerate(name) if character == ".")


def _check_type(part: Part, heading: Heading, field: Field) -> None:
    if part.types.get(heading, field.type) != field.type:
        message = _(
            "{field} is already a {type} field, and an import does not change that.",
            field=field.name,
            type=type_of(field).label,
        )
        raise Invalid("invalid_file", message, column=heading.name).advising("Use change_field_type first.")


def _check_header(draft: Draft, part: Part, obj: Object) -> None:
    """Refuse pasted rows that seem to lack a header. Advice to map the columns would lose the first record."""
    if not any(find(draft, obj, name) or _system(part, name) for name in part.targets.values()):
        choices = _choices(draft, obj)
        fault = _(
            "it names no field of {object}, so the header may be missing. {hint} The columns may be: "
            "{choices}.",
            object=obj.name,
            hint=pasted.HEADER_HINT,
            choices=names.listing(choices, MAX_FIELDS),
        )
        raise bad_row(part.table.header_row, fault, choices=choices)


def _unmatched(draft: Draft, obj: Object, heading: Heading, name: str) -> Problem:
    column, choices = names.quoted(heading.name), _choices(draft, obj)
    message = _(
        "{object} has no field {name}. Leave the column {column} out, or send it to one of: {choices}.",
        object=obj.name,
        name=names.quoted(name),
        column=column,
        choices=names.listing(choices),
    )
    advice = (
        'To update the records that have these numbers, pass match_on: "#". Else map "#" to null.'
        if name == NUMBER
        else f"In mapping, map the column {column} to null to leave it out, or to one of those. In types, it "
        "becomes a new field."
    )
    return Invalid("invalid_file", message, column=heading.name, choices=choices).advising(advice)


def _choices(draft: Draft, obj: Object) -> list[str]:
    return [*(field.name for field in draft.fields(obj)), *(side.name for side in draft.sides(obj)), "Owner"]
