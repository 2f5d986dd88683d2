"""Numbers, money and percentages, stored as exact decimal strings."""

from decimal import Decimal
from typing import Any

from countersign.messages import _
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.key_encoding import number_key
from countersign.workspace.values.numbers import canonical, read_number, spelling
from countersign.workspace.values.types.base import EQUALITY_OPERATORS, RANGE_OPERATORS, FieldType


class Number(FieldType):
    name = "number"
    label = _("number")
    operators = (*EQUALITY_OPERATORS, *RANGE_OPERATORS)
    notation = "decimal_mark"
    numeric = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        return canonical(read_number(text, conventions, field.currency), field.currency)

    def key(self, item: Any) -> bytes:
        return number_key(Decimal(item))

    def convert_from(self, source: FieldType, shown: Any) -> str:
        """Count true as 1 and false as 0."""
        return str(int(shown)) if isinstance(shown, bool) else source.as_text(shown)


class Money(Number):
    name = "currency"
    label = _("currency")
    has_currency = True


class Percent(Number):
    name = "percent"
    label = _("percent")

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        if (spelled := spelling(text)) and spelled.unit not in ("", "%"):
            raise BadValue(_("is money, not a percentage"))
        return super().parse(field, text, conventions)
