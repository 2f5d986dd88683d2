"""Yes or no, stored as JSON's true or false."""

from typing import Any

from countersign.messages import _
from countersign.text import fold
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.types.base import FieldType

_TRUTHS = {
    **dict.fromkeys(["true", "yes", "y", "1", "on", "✓", "✔", "نعم", "صح", "صحيح", "صواب"], True),
    **dict.fromkeys(["false", "no", "n", "0", "off", "✗", "لا", "خطا", "خاطي"], False),
}
_UNMISTAKABLE = frozenset(["true", "false", "yes", "no", "نعم", "لا"])


class Boolean(FieldType):
    name = "boolean"
    label = _("boolean")
    can_identify = False

    def parse(self, field: Field, text: str, conventions: Conventions) -> bool:
        if fold(text) not in _TRUTHS:
            raise BadValue(_("is not true or false"))
        return _TRUTHS[fold(text)]

    def could_hold(self, field: Field, stored: Any, conventions: Conventions) -> bool:
        return isinstance(stored, bool)

    def as_text(self, shown: Any, separator: str = ", ") -> str:
        return str(shown).lower()

    def from_sql(self, stored_text: str) -> bool:
        return stored_text == "true"

    def recognizes(self, cell: str) -> bool:
        return fold(cell) in _UNMISTAKABLE
