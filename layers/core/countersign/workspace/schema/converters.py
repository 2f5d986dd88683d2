"""Read a field's values as another type. A value converts if typing in what it shows would be accepted."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import caseless, fold, shorten
from countersign.workspace import names, values
from countersign.workspace.limits import MAX_NAME, MAX_OPTIONS, check_limit
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field
from countersign.workspace.values import BadValue, Conventions
from countersign.workspace.values.conventions import DateOrder
from countersign.workspace.values.notation import Notation

MAX_SAMPLES = 5


class Converter:
    """Converts stored values from a field's old definition to its new one."""

    def __init__(self, old: Field, new: Field, conventions: Conventions) -> None:
        self.old, self.new, self.conventions = old, new, conventions
        self.source, self.target = values.type_of(old), values.type_of(new)
        # Finding an option takes time, and a column of options repeats itself.
        self._read = lru_cache(4 * MAX_OPTIONS if new.options else 0)(
            lambda given: values.read(new, list(given) if isinstance(given, tuple) else given, conventions)
        )

    def __call__(self, stored: Any) -> Any:
        """Return the new stored form, or raise `BadValue`."""
        shown = values.show(self.old, stored, self.conventions)
        converted = self._read(self.target.convert_from(self.source, shown))
        if converted is None:
            raise BadValue(_("names no option"))
        return converted


@dataclass(frozen=True)
class Failure:
    record: str
    value: str
    reason: str


@dataclass
class Tally:
    """Converts records' values, and counts what becomes of them."""

    converted: int = 0
    empty: int = 0
    failed: int = 0
    samples: list[Failure] = field(default_factory=list)
    respelled: int = 0  # of those that convert: "007" to 7, or a time to its day
    respellings: dict[str, str] = field(default_factory=dict)

    def convert(self, converter: Converter, record: Record) -> Any:
        """Return the record's new value, or None if it has none or fails."""
        stored = record.data.get(converter.old.key)
        if stored is None:
            self.empty += 1
            return None
        before = values.as_text(converter.old, stored, converter.conventions)
        try:
            converted = converter(stored)
        except BadValue as fault:
            self.failed += 1
            if len(self.samples) < MAX_SAMPLES:
                self.samples.append(
                    Failure(record.reference, shorten(before, 80), shorten(fault.reason, 200))
                )
            return None
        self.converted += 1
        if (after := values.as_text(converter.new, converted, converter.conventions)) != before:
            self.respelled += 1
            if len(self.respellings) < MAX_SAMPLES:
                self.respellings[shorten(before, 80)] = shorten(after, 80)
        return converted


def option_names(texts: Iterable[str], *, several: bool) -> list[str]:
    """Return each different value in its first spelling. One that cannot be a name is left to fail."""
    found: dict[str, str] = {}
    for text in texts:
        for part in re.split("[,;،؛]", text) if several else [text]:
            name = " ".join(part.split())
            if len(name) <= MAX_NAME and fold(name):
                found.setdefault(caseless(name), name)
        check_limit(len(found), MAX_OPTIONS, _("options in a field"))
    return list(found.values())


def date_order(texts: Iterable[str], new: Field, conventions: Conventions) -> DateOrder | None:
    """Return the one order that the column's own dates allow. A value that is no date in any is left to fail."""
    notation = Notation(new, conventions)
    for row, text in enumerate(texts):
        if not notation.fits(row, text) and (others := notation.readings(text, ruled_out_too=True)):
            orders = [*notation.readings(notation.narrowed_by.text), *others]
            raise _which_order(
                _("{field} mixes dates in different orders. Which is meant?", field=new.name), orders
            )
    if cell := notation.ambiguous_cell():
        message = _(
            "{field} has dates that can be read in more than one order. Which is meant?", field=new.name
        )
        raise _which_order(message, notation.readings(cell.text))
    return notation.conventions.date_order


def refuse_decimal_commas(texts: Iterable[str], new: Field, conventions: Conventions) -> None:
    """Ask for the decimal mark if a value seems to have a comma as one.

    Beside "1,5", "1.234" may be over a thousand. But one such value could be a slip, so it is not taken as proof.
    """
    notation = Notation(new, conventions)
    for row, text in enumerate(texts):
        notation.fits(row, text)
        if notation.conventions.decimal_mark == ",":
            message = _(
                "{field} has values such as {example}. Is its decimal mark the comma or the point?",
                field=new.name,
                example=names.quoted(text),
            )
            raise Invalid("ambiguous", message, choices=[",", "."], argument="decimal_mark").advising(
                'Give decimal_mark: "," or ".".'
            )


def _which_order(message: str, orders: Iterable[str]) -> Invalid:
    choices = sorted(orders)
    return Invalid("ambiguous", message, choices=choices, argument="date_order").advising(
        f"Give date_order: {' or '.join(choices)}."
    )
