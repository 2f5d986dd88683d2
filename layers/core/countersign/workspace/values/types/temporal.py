"""Days, which read the same everywhere, and moments, which are stored in UTC and shown in the reader's zone."""

from datetime import datetime
from typing import Any

from countersign.messages import _
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import Conventions
from countersign.workspace.values.dates import read_date, read_datetime
from countersign.workspace.values.types.base import EQUALITY_OPERATORS, RANGE_OPERATORS, FieldType


class Temporal(FieldType):
    """The base of types whose values are in ISO 8601, which sorts as text."""

    operators = (*EQUALITY_OPERATORS, *RANGE_OPERATORS)
    notation = "date_order"
    temporal = True


class Date(Temporal):
    name = "date"
    label = _("date")

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        return read_date(text, conventions).isoformat()

    def convert_from(self, source: FieldType, shown: Any) -> str:
        """Keep only the day of a moment."""
        text = source.as_text(shown)
        return text.partition("T")[0] if source.has_time else text


class DateTime(Temporal):
    name = "datetime"
    label = _("date and time")
    has_time = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        return read_datetime(text, conventions).isoformat(timespec="microseconds")

    def show(self, field: Field, stored: Any, conventions: Conventions) -> str:
        return datetime.fromisoformat(stored).astimezone(conventions.now.tzinfo).isoformat()
