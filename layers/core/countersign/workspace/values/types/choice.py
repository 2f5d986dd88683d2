"""One or several of a field's options. A value holds their ids, so that renaming an option touches no record."""

import re
from typing import Any

from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.types.base import EQUALITY_OPERATORS, FieldType

_SEPARATOR = re.compile("(:::|[,;،؛|\n])")


class Choice(FieldType):
    """The base of types whose values are taken from the field's options."""

    has_options = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        found = names.matching(text, field.options)
        if len(found) == 1:
            return found[0].id
        choices = [option.name for option in found or field.options]
        if found:
            reason = _("could be any of these options: {options}", options=names.listing(choices))
        else:
            reason = _("is not one of these options: {options}", options=names.listing(choices))
        raise BadValue(reason, choices=choices[: names.MAX_SUGGESTED])

    def show_item(self, field: Field, item: Any, conventions: Conventions) -> str | None:
        return next((option.name for option in field.options if option.id == item), None)

    def could_hold(self, field: Field, stored: Any, conventions: Conventions) -> bool:
        ids = {option.id for option in field.options}
        return isinstance(stored, list) == self.many and ids.issuperset(self.items(stored))


class Select(Choice):
    name = "select"
    label = _("select")

    def show(self, field: Field, stored: Any, conventions: Conventions) -> str | None:
        return self.show_item(field, stored, conventions)

    def convert_from(self, source: FieldType, shown: Any) -> str:
        if source.many and len(shown) > 1:
            raise BadValue(_("has more than one option"))
        return source.as_text(shown)


class MultiSelect(Choice):
    name = "multi_select"
    label = _("multi-select")
    operators = (*EQUALITY_OPERATORS, "contains")
    can_identify = False
    many = True

    def read(self, field: Field, given: Any, conventions: Conventions) -> list[str] | None:
        """Accept a list, or text with separators."""
        given = given if isinstance(given, list) else self.option_names(field, str(given))
        ids = {self.parse(field, name, conventions) for name in set(map(str, given)) if name.strip()}
        return sorted(ids) or None

    def option_names(self, field: Field, text: str) -> list[str]:
        """Split at each separator that is not inside the name of an option."""
        if names.matching(text, field.options):
            return [text]
        pieces, found, start = _SEPARATOR.split(text), [], 0
        longest = max((len(_SEPARATOR.split(option.name)) for option in field.options), default=1)
        while start < len(pieces):
            ends = range(min(start + longest, len(pieces)), start + 1, -2)
            runs = (end for end in ends if names.matching("".join(pieces[start:end]), field.options))
            end = next(runs, start + 1)
            found.append("".join(pieces[start:end]))
            start = end + 1
        return found

    def show(self, field: Field, stored: Any, conventions: Conventions) -> list[str]:
        return [option.name for option in field.options if option.id in stored]

    def as_text(self, shown: Any, separator: str = ", ") -> str:
        return separator.join(shown)

    def convert_from(self, source: FieldType, shown: Any) -> str | tuple[str, ...]:
        return tuple(shown) if source.many else source.as_text(shown)
