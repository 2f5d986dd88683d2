"""Where each column of a table goes: to a field, the owner or a relation."""

from dataclasses import dataclass
from typing import Any

from countersign.errors import Invalid, NotFound
from countersign.messages import _
from countersign.workspace import names, values
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FIELDS, MAX_NAME, check_limit
from countersign.workspace.schema import objects
from countersign.workspace.schema.objects import ObjectSpec
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.system_fields import SystemField, system_field
from countersign.workspace.transfer.imports import pasted
from countersign.workspace.transfer.imports.inference import TypeGuess
from countersign.workspace.transfer.imports.notation import ColumnNotation
from countersign.workspace.transfer.imports.request import Import, bad_row
from countersign.workspace.transfer.imports.tables import Heading, Table
from countersign.workspace.transfer.imports.workbooks import Number
from countersign.workspace.values import Conventions

Targets = dict[Heading, str]


@dataclass(frozen=True)
class FieldColumn:
    index: int
    field: Field
    conventions: Conventions

    def parse(self, cells: list[str]) -> Any:
        cell, conventions = cells[self.index], self.conventions
        if isinstance(cell, Number):
            conventions = Conventions(conventions.region, conventions.now)
        return values.parse(self.field, cell, conventions)


@dataclass(frozen=True)
class Columns:
    fields: list[FieldColumn]
    sides: dict[int, Side]
    owner: int | None


def targets(table: Table, request: Import) -> Targets:
    """Return the name of what each column goes to, without the columns that are left out."""
    mapped: dict[Heading, str | None] = {}
    for column, target in request.mapping.items():
        if len(found := names.matching(column, table.headings)) != 1:
            known = [heading.name for heading in table.headings]
            message = _(
                "The file has no column {column}. It has: {columns}.",
                column=names.quoted(column),
                columns=names.listing(known),
            )
            raise Invalid("invalid_file", message, column=column)
        mapped[found[0]] = target
    for heading in (heading for heading in table.headings if heading not in mapped):
        fault = heading.fault
        if not fault and len(heading.name) > MAX_NAME:
            fault = _(
                "The column {column} has a name of over {limit} characters.",
                column=names.quoted(heading.name),
                limit=MAX_NAME,
            )
        if fault:
            raise Invalid("invalid_file", fault, column=heading.name).advising(
                "Map it to a field or to null, or pass header_row if the header is elsewhere."
            )
    kept = {heading: name for heading in table.headings if (name := mapped.get(heading, heading.name))}
    if not kept:
        raise Invalid("invalid_file", _("The mapping leaves out every column."))
    check_limit(len(kept), MAX_FIELDS, _("columns in an import"))
    return kept


def create_object(draft: Draft, table: Table, request: Import, wanted: Targets) -> Object:
    """Create an object with a field for each column, whose type is inferred from its cells.

    A column is the records' owner only if the mapping says so, because a file's "Owner" may be a landlord.
    """
    draft.caller.require("object.create")
    mapped = set(request.mapping.values())
    kept = {
        heading.index: name for heading, name in wanted.items() if not (name in mapped and _is_owner(name))
    }
    if not kept:
        raise Invalid("invalid_file", _("A new object needs a column besides the owner."))
    guesses = {index: TypeGuess(draft, name, is_title=index == min(kept)) for index, name in kept.items()}
    for batch in table.batches():
        for index, guess in guesses.items():
            for _row, cells in batch:
                guess.see(cells[index])
    specs = [guess.spec() for guess in guesses.values()]
    return objects.create(draft, ObjectSpec(name=request.object, fields=specs))


def resolve(draft: Draft, obj: Object, table: Table, request: Import, wanted: Targets) -> Columns:
    """Find the field, relation or owner for each column, and settle how its dates and numbers are written."""
    if request.text and not request.mapping:
        _check_header(draft, obj, table)
    found: dict[Field | Side | SystemField, Heading] = {}
    for heading, name in wanted.items():
        target = _target(draft, obj, heading, name)
        if (other := found.setdefault(target, heading)) != heading:
            first, second = names.quoted(other.name), names.quoted(heading.name)
            message = _(
                "The columns {first} and {second} both go to {field}. Leave one out.",
                first=first,
                second=second,
                field=target.name,
            )
            raise Invalid("invalid_file", message, column=heading.name).advising("Map one to null.")
    notations = [
        (heading.index, field, ColumnNotation(heading.name, field, request, draft.conventions))
        for field, heading in found.items()
        if isinstance(field, Field)
    ]
    for batch in table.batches():
        for index, _field, notation in notations:
            for row, cells in batch:
                notation.see(row, cells[index])
    draft.depend_on([(field.id, field.type, field.currency) for _index, field, _notation in notations])
    return Columns(
        fields=[FieldColumn(index, field, notation.settle()) for index, field, notation in notations],
        sides={heading.index: side for side, heading in found.items() if isinstance(side, Side)},
        owner=next(
            (heading.index for target, heading in found.items() if isinstance(target, SystemField)), None
        ),
    )


def _is_owner(name: str) -> bool:
    return (found := system_field(name)) is not None and found.column == "owner_id"


def _check_header(draft: Draft, obj: Object, table: Table) -> None:
    """Refuse pasted rows that seem to lack a header. Advice to map the columns would lose the first record."""
    if not any(_find(draft, obj, heading.name) for heading in table.headings):
        choices = _choices(draft, obj)
        fault = _(
            "it names no field of {object}, so the header may be missing. {hint} The columns may be: "
            "{choices}.",
            object=obj.name,
            hint=pasted.HEADER_HINT,
            choices=names.listing(choices, MAX_FIELDS),
        )
        raise bad_row(table.header_row, fault, choices=choices)


def _target(draft: Draft, obj: Object, heading: Heading, name: str) -> Field | Side | SystemField:
    if found := _find(draft, obj, name):
        return found
    column, choices = names.quoted(heading.name), _choices(draft, obj)
    message = _(
        "{object} has no field {name}. Leave the column {column} out, or send it to one of: {choices}.",
        object=obj.name,
        name=names.quoted(name),
        column=column,
        choices=names.listing(choices, MAX_FIELDS),
    )
    raise Invalid("invalid_file", message, column=heading.name, choices=choices).advising(
        f"In mapping, map the column {column} to null to leave it out, or to one of those."
    )


def _find(draft: Draft, obj: Object, name: str) -> Field | Side | SystemField | None:
    for find in (draft.field, draft.side):
        try:
            return find(obj, name)
        except NotFound:
            continue
    return system_field(name) if _is_owner(name) else None


def _choices(draft: Draft, obj: Object) -> list[str]:
    return [*(field.name for field in draft.fields(obj)), *(side.name for side in draft.sides(obj)), "Owner"]
