"""What a field demands of a record's value, besides its type: a range, and a value under some conditions."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import names, values
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Conditions, Field
from countersign.workspace.values import matching, type_of

Data = Mapping[str, Any]


class Stored(Protocol):
    """A record. Its class is in `storage`, which imports this."""

    @property
    def data(self) -> Data: ...
    @property
    def deleted(self) -> bool: ...


class Constraints:
    """Those of one object. They judge only what a write changes, so an older record can still be edited."""

    def __init__(self, workspace: Workspace, fields: list[Field]) -> None:
        self._workspace = workspace
        self._ranged = [field for field in fields if field.min is not None or field.max is not None]
        self._conditional = [
            (
                field,
                test,
                matching.compiled(workspace.structure, _seen_part(workspace, field.required_when)) or test,
            )
            for field in fields
            if field.active
            and field.required_when
            and (test := matching.compiled(workspace.structure, field.required_when))
        ]

    def __bool__(self) -> bool:
        return bool(self._ranged or self._conditional)

    def check(self, writes: Iterable[tuple[Stored | None, Stored]]) -> None:
        for old, new in writes if self else ():
            for _field, fault in () if new.deleted else self.faults(old.data if old else None, new.data):
                raise fault

    def faults(self, old: Data | None, new: Data) -> Iterator[tuple[Field, Invalid]]:
        for field in self._ranged:
            stored = new.get(field.key)
            if (
                stored is not None
                and not (old and old.get(field.key) == stored)
                and (fault := out_of_range(self._workspace, field, stored))
            ):
                yield field, fault
        for field, whole, seen in self._conditional:
            applies = whole if old is None else seen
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
        used = [workspace.structure.get(Field, key) for key in field.condition_ids]
        if not all(map(workspace.may_see_field, used)):
            return Invalid(
                "required_value",
                _("A value is required for: {fields}.", fields=field.name),
                fields=[field.name],
            )
        message = _(
            "A value is required for {field}, because of the record's {others}.",
            field=field.name,
            others=workspace.listing(used),
        )
        return Invalid("required_value", message, fields=[field.name])


def _seen_part(workspace: Workspace, conditions: Conditions) -> Conditions:
    """Take a condition on a hidden field to hold, or a refusal would tell the caller that field's value."""
    hidden = {str(key) for key in workspace.caller.role.hidden_fields}
    seen = [at for at, saved in enumerate(conditions.filters) if saved.path[0] not in hidden]
    return Conditions(
        filters=tuple(conditions.filters[at] for at in seen), types=tuple(conditions.types[at] for at in seen)
    )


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
