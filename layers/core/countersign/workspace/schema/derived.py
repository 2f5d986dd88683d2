"""Define a field as a formula or a rollup, and say in words how it is computed."""

from typing import Any
from uuid import UUID

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import formulas, names
from countersign.workspace.access import Workspace
from countersign.workspace.computed import rollups
from countersign.workspace.query.filters import Filter
from countersign.workspace.schema import conditions
from countersign.workspace.structure import Field, Formula, Object, Rollup, RollupOp
from countersign.workspace.views import saved_filters

_OPERATIONS = {
    "count": _("count"),
    "sum": _("sum"),
    "avg": _("average"),
    "min": _("least"),
    "max": _("greatest"),
}


def formula(workspace: Workspace, obj: Object, field_id: UUID, text: str) -> dict[str, Any]:
    """Return the keys of a field that has this formula."""
    program = formulas.written(workspace, obj, text, field_id)
    saved = Formula(text=program.stored_text, time_zone=workspace.caller.tenant.time_zone)
    return {"formula": saved, **program.kind._asdict()}


def rollup(
    workspace: Workspace, obj: Object, relation: str, op: RollupOp, field: str | None, filters: list[Filter]
) -> dict[str, Any]:
    """Return the keys of a field that has this rollup."""
    side = workspace.side(obj, relation)
    far = workspace.far_object(side)
    measured = workspace.field(far, field) if field else None
    if not (kind := rollups.result_kind(op, measured)):
        choices = [other.name for other in workspace.fields(far) if rollups.result_kind(op, other)]
        message = _(
            "This figure needs one of these fields of {object}: {fields}.",
            object=far.name,
            fields=names.listing(choices),
        )
        raise Invalid("invalid_field", message, choices=choices).advising(f"{op} needs one of them as field.")
    saved = Rollup(
        side=side.key,
        op=op,
        field_id=measured.id if measured else None,
        conditions=conditions.save(workspace, far, filters),
    )
    return {"rollup": saved, **kind._asdict()}


def in_words(workspace: Workspace, field: Field) -> str | None:
    """Return the formula, or a message such as `sum of Deals.Amount where Stage = Won`."""
    if not field.rollup:
        return formulas.shown(workspace.structure, field)
    side, measured = workspace.structure.side(field.rollup.side), field.rollup.field_id
    subject = f"{side.name}.{workspace.structure.by_id[measured].name}" if measured else side.name
    figure = _("{operation} of {subject}", operation=_OPERATIONS[field.rollup.op], subject=subject)
    where = saved_filters.in_words(workspace, workspace.far_object(side), field.rollup.conditions.filters)
    return _("{figure} where {filters}", figure=figure, filters=where) if where else figure
