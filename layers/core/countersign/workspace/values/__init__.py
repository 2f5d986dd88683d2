"""Read and show the value of any field. What differs from type to type is in `types`."""

from typing import Any

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.types import TYPES, KindOfField, TypeName, type_of
from countersign.workspace.values.types.base import FieldType

__all__ = [
    "TYPES",
    "BadValue",
    "Conventions",
    "FieldType",
    "KindOfField",
    "TypeName",
    "as_text",
    "parse",
    "read",
    "refusal",
    "show",
    "type_of",
]


def parse(field: Field, given: Any, conventions: Conventions) -> Any:
    """Like `read`, but raise an error for the caller, which names the field and the value."""
    try:
        return read(field, given, conventions)
    except BadValue as fault:
        raise refusal(field.name, given, fault) from None


def refusal(field_name: str, given: Any, fault: BadValue) -> Invalid:
    """Return the error that tells the caller why a field cannot hold a value."""
    message = _(
        "{field}: {value} {reason}.", field=field_name, value=names.quoted(given), reason=fault.reason
    )
    return Invalid("invalid_value", message, field=field_name, **fault.details)


def read(field: Field, given: Any, conventions: Conventions) -> Any:
    """Return the stored form of a given value, or None if it is empty. Raise `BadValue` if it does not fit."""
    if given is None or given == [] or (isinstance(given, str) and not given.strip()):
        return None
    return TYPES[field.type].read(field, given, conventions)


def show(field: Field, stored: Any, conventions: Conventions) -> Any:
    """Return a stored value as people and models see it."""
    return None if stored is None else TYPES[field.type].show(field, stored, conventions)


def as_text(field: Field, stored: Any, conventions: Conventions, separator: str = ", ") -> str:
    """Return a stored value as it would be typed. The separator goes between the items of a list."""
    shown = show(field, stored, conventions)
    return "" if shown is None else TYPES[field.type].as_text(shown, separator)
