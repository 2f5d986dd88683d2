"""Formulas: as a person writes them, by names, and as a field keeps them, by ids."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from uuid import UUID

from countersign.errors import Conflict, Invalid, Problem
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.formulas import compiler, syntax
from countersign.workspace.formulas.compiler import CREATED_AT, Program, Reference
from countersign.workspace.formulas.syntax import Node, fault
from countersign.workspace.formulas.terms import Inputs, Kind
from countersign.workspace.limits import check_limit
from countersign.workspace.structure import Field, Object, Structure
from countersign.workspace.system_fields import system_field

__all__ = ["Inputs", "Kind", "Program", "in_order", "kind", "local_programs", "of_field", "shown", "written"]


def written(workspace: Workspace, obj: Object, text: str, defining: UUID | None = None) -> Program:
    """Compile what the caller wrote, for the object's records. `defining` is the field that is to have it."""
    check_limit(len(text), syntax.MAX_CHARACTERS, _("characters in a formula"))

    def resolve(node: Node) -> Reference:
        try:
            reference = _named(workspace, obj, node.text[1:-1].strip())
        except Problem as problem:
            raise fault(node.start, problem.message, **problem.details) from None
        if (source := reference.field) and defining in {
            source.id,
            *(used.id for used in workspace.structure.sources(source)),
        }:
            raise fault(node.start, _("{field} would be computed from itself.", field=source.name))
        return reference

    return compiler.build(text, resolve, workspace.caller.tenant.time_zone)


def of_field(structure: Structure, field: Field) -> Program | None:
    """Return the field's program, or None if what it uses is gone or no longer gives the field's type."""
    program = _compiled(structure, field)
    return program if program and program.kind == Kind(field.type, field.currency) else None


def kind(structure: Structure, field: Field) -> Kind | None:
    """Return the type that the formula's result has now."""
    program = _compiled(structure, field)
    return program.kind if program else None


def _compiled(structure: Structure, field: Field) -> Program | None:
    def resolve(node: Node) -> Reference:
        side, source = reference = _stored(structure, node)
        if (source and source.deleted) or (side and (side.many or side.relation.deleted)):
            raise LookupError
        return reference

    with suppress(Invalid, LookupError):
        if field.formula:
            return compiler.build(field.formula.text, resolve, field.formula.time_zone)
    return None


def shown(structure: Structure, field: Field) -> str | None:
    """Return the field's formula with the names that its fields and options have now."""
    if not field.formula:
        return None
    leaves = syntax.leaves(syntax.parse(field.formula.text))
    references = {leaf: _stored(structure, leaf) for leaf in leaves if leaf.kind == "REFERENCE"}
    options = {
        f"[{option.id}]": option.name
        for _side, source in references.values()
        if source
        for option in source.options
    }
    texts = {leaf: reference.shown for leaf, reference in references.items()}
    texts |= {
        leaf: '"' + options.get(leaf.text, "…").replace('"', '""') + '"'
        for leaf in leaves
        if leaf.kind == "OPTION"
    }
    return compiler.replaced(field.formula.text, texts)


def in_order(fields: list[Field]) -> list[Field]:
    """Return computed fields so that each comes after those of them that it uses."""
    by_id = {field.id: field for field in fields}
    try:
        order = TopologicalSorter(
            {field.id: sorted(field.inputs & by_id.keys()) for field in fields}
        ).static_order()
        return [by_id[key] for key in order]
    except CycleError as cycle:
        message = _("{field} would be computed from itself.", field=by_id[cycle.args[1][0]].name)
        raise Conflict("invalid_formula", message) from None


def local_programs(structure: Structure, fields: list[Field]) -> dict[Field, Program]:
    """Return, in order, those of an object's formulas that need nothing but the record's own values."""
    local: dict[Field, Program] = {}
    for field in in_order([field for field in fields if field.formula]):
        program = of_field(structure, field)
        if program and all(
            source and not side and (source in local or not source.computed)
            for side, source in program.references
        ):
            local[field] = program
    return local


def _named(workspace: Workspace, obj: Object, name: str) -> Reference:
    """A whole name wins over one that is split at a dot. A relation alone stands for its record's title."""
    sides = workspace.sides(obj)
    if not names.matching(name, workspace.fields(obj)):
        if (system := system_field(name)) and system.column == CREATED_AT:
            return Reference(None, None)
        ends = [len(name), *(at for at, character in enumerate(name) if character == ".")]
        for end in (end for end in ends if names.matching(name[:end], sides)):
            side = workspace.side(obj, name[:end])
            if side.many:
                raise Invalid(
                    "invalid_formula",
                    _("A record can have several {relation}. Use a rollup.", relation=side.name),
                )
            far = workspace.far_object(side)
            return Reference(
                side, workspace.field(far, name[end + 1 :]) if end < len(name) else workspace.title_field(far)
            )
    return Reference(None, workspace.field(obj, name))


def _stored(structure: Structure, node: Node) -> Reference:
    side, _dot, key = node.text[1:-1].rpartition(".")
    return Reference(
        structure.side(side) if side else None, None if key == CREATED_AT else structure.get(Field, UUID(key))
    )
