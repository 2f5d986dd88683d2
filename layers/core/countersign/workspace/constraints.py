"""What a field demands of a record's value, besides its type: a range, and a value under some conditions."""

from collections.abc import Iterator, Mapping
from typing import Any

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import names, values
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Field
from countersign.workspace.values import matching, type_of

Data = Mapping[str, Any]


class Constraints:
    """Those of one object. They judge only what a write changes, so an older record can still be edited."""

    def __init__(self, workspace: Workspace, fields: list[Field]) -> None:
        self._workspace = workspace
        self._ranged = [field for field in fields if field.min is not None or field.max is not None]
        self._conditional = [
            (field, test)
            for field in fields
            if field.active
            and field.required_when
            and (test := matching.compiled(workspace.structure, field.required_when))
        ]

    def __bool__(self) -> bool:
        return bool(self._ranged or self._conditional)

    def faults(self, old: Data | None, new: Data) -> Iterator[tuple[Field, Invalid]]:
        for field in self._ranged:
            stored = new.get(field.key)
            if (
                stored is not None
                and not (old and old.get(field.key) == stored)
                and (fault := out_of_range(self._workspace, field, stored))
            ):
                yield field, fault
        for field, applies in self._conditional:
            if (
                field.key not in new
                and applies(new)
                and not (old is not None and field.key not in old and applies(old))
            ):
                yield field, self._missing(field)

    def _missing(self, field: Field) -> Invalid:
        workspace = self._workspace
        if not workspace.may_see_field(field):
            return Invalid(
                "required_value", _("This needs a value in a field that is hidden from your role.")
            )
        used = (workspace.structure.by_id[key] for key in field.condition_ids)
        message = _(
            "A value is required for {field}, because of the record's {others}.",
            field=field.name,
            others=workspace.listing(used),
        )
        return Invalid("required_value", message, fields=[field.name])


def out_of_range(workspace: Workspace, field: Field, stored: Any) -> Invalid | None:
    key = type_of(field).key

    def shown(value: Any) -> str:
        return values.as_text(field, value, workspace.conventions)

    if field.min is not None and key(stored) < key(field.min):
        message = _(
            "{field}: {value} is below its minimum, {limit}.",
            field=field.name,
            value=names.quoted(shown(stored)),
            limit=shown(field.min),
        )
    elif field.max is not None and key(stored) > key(field.max):
        message = _(
            "{field}: {value} is above its maximum, {limit}.",
            field=field.name,
            value=names.quoted(shown(stored)),
            limit=shown(field.max),
        )
    else:
        return None
    return Invalid("out_of_range", message, field=field.name)
