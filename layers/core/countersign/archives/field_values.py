"""Check the values in an archive's records and history against their fields, and key them by the new ids."""

from collections import defaultdict
from itertools import product
from typing import Any
from uuid import UUID

from countersign.archives import faults
from countersign.archives.faults import Fault
from countersign.archives.format import State
from countersign.archives.ids import Ids
from countersign.erasure.spelling import MARK
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.structure import Field, Structure
from countersign.workspace.values import Conventions, type_of


class FieldValues:
    """A deleted record, a deleted field and the history keep values from before a field's type or options changed."""

    def __init__(self, structure: Structure, former: list[Field], ids: Ids, conventions: Conventions) -> None:
        self._ids, self._conventions = ids, conventions
        self._fields = {key: entity for key, entity in structure.by_id.items() if isinstance(entity, Field)}
        versions = defaultdict(list)
        for field in [*self._fields.values(), *former]:
            versions[field.id].append(field)
        self._forms = {key: _every_form(fields) for key, fields in versions.items()}

    def of_record(self, data: State, object_id: UUID, *, deleted: bool) -> State:
        restored = {}
        for key, stored in data.items():
            field = self._field(key)
            if field.object_id != object_id:
                raise faults.dangling(key)
            forms = self._forms[field.id] if deleted or field.deleted else [field]
            restored[field.key] = self._checked(forms, stored)
        return restored

    def of_history(self, state: State) -> State:
        """Like `of_record`, for the values before or after a change, where None is an empty one."""
        restored = {}
        for key, stored in state.items():
            field = self._field(key)
            forms = self._forms[field.id]
            # In place of a name, an erasure's mark can leave a past value that is no longer an address.
            blotted = MARK in str(stored) and not any(self._fits(form, stored) for form in forms)
            restored[field.key] = None if stored is None or blotted else self._checked(forms, stored)
        return restored

    def _field(self, key: str) -> Field:
        return self._fields[self._ids.of(Field.kind, key)]

    def _checked(self, forms: list[Field], stored: Any) -> Any:
        for field in forms:
            if stored is not None and self._fits(field, stored):
                return self._ids.files_in(stored) if type_of(field).holds_file else stored
        value = names.quoted(stored)
        raise Fault(_("{value} does not fit the field {field}", value=value, field=forms[0].name))

    def _fits(self, field: Field, stored: Any) -> bool:
        try:
            return type_of(field).could_hold(field, stored, self._conventions)
        except TypeError:  # JSON of a shape that the type never stores
            return False


def _every_form(versions: list[Field]) -> list[Field]:
    """Return the field in each type and currency that it has had, with every option. Its present form comes first."""
    options = tuple({option.id: option for field in versions for option in field.options}.values())
    types = dict.fromkeys(field.type for field in versions)
    currencies = dict.fromkeys(field.currency for field in versions)
    return [
        versions[0].model_copy(update={"type": name, "currency": currency, "options": options})
        for name, currency in product(types, currencies)
    ]
