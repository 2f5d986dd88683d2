"""Judge a record's own values by saved conditions, with no query. A test holds this to what a query finds."""

import operator
from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from countersign.text import fold_name
from countersign.workspace.structure import Conditions, Field, SavedFilter, Structure
from countersign.workspace.values.types import type_of

Test = Callable[[Mapping[str, Any]], bool]

OPPOSITES = {"ne": "eq", "not_in": "in", "empty": "not_empty", "none": "some"}

_ORDERS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def compiled(structure: Structure, conditions: Conditions) -> Test | None:
    """Return a test of a record's data, or None if a field or an option that it needs is gone, or of another type."""
    tests = []
    for saved, saved_type in zip(conditions.filters, conditions.types, strict=False):
        field = structure.by_id.get(UUID(saved.path[0]))
        if not isinstance(field, Field) or field.deleted or field.type != saved_type:
            return None
        operands = (
            [] if saved.value is None else saved.value if isinstance(saved.value, list) else [saved.value]
        )
        if type_of(field).has_options and not {option.id for option in field.options}.issuperset(operands):
            return None
        tests.append(_test(field, saved, operands))
    return lambda data: all(test(data) for test in tests)


def _test(field: Field, saved: SavedFilter, operands: list[Any]) -> Test:
    key, items = field.key, type_of(field).items
    holds = _item_test(field, OPPOSITES.get(saved.op, saved.op), operands)
    return lambda data: (key in data and any(map(holds, items(data[key])))) != (saved.op in OPPOSITES)


def _item_test(field: Field, op: str, operands: list[Any]) -> Callable[[Any], bool]:
    field_type = type_of(field)
    if op == "not_empty":
        return lambda item: True
    if op in ("contains", "starts_with") and not field_type.many:
        term = field_type.filter_term(fold_name(str(operands[0])))
        if op == "starts_with" and field_type.searched_as_written:
            return lambda item: (field_type.search_text(item) or "").startswith(term)
        return lambda item: " " * (op == "starts_with") + term in f" {field_type.search_text(item)}"
    keys = list(map(field_type.key, operands))
    if op == "between":
        return lambda item: keys[0] <= field_type.key(item) <= keys[-1]
    if op in _ORDERS:
        return lambda item: bool(_ORDERS[op](field_type.key(item), keys[0]))
    return lambda item: field_type.key(item) in keys
