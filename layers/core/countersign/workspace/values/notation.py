"""One date order or one decimal mark for a column, learnt from all of its values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

from countersign.workspace import values
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.dates import ORDERS

_CHOICES: dict[str | None, Sequence[Any]] = {"date_order": ORDERS, "decimal_mark": (".", ","), None: (None,)}
_SAME_IN_ANY_NOTATION = re.compile(r"-?\d+|\d{4}-\d\d-\d\d([T ].*)?")


class Cell(NamedTuple):
    row: int
    text: str


class Notation:
    """Learns a column's notation. Show it every cell with `fits`, then ask for an `ambiguous_cell`.

    A stated choice leaves nothing to learn.
    """

    def __init__(self, field: Field, base: Conventions, stated: str | None = None) -> None:
        convention = values.type_of(field).notation
        choices: Sequence[Any] = [stated] if stated else _CHOICES[convention]
        self._field = field
        self._choices = {
            choice: replace(base, **{convention: choice}) if convention else base for choice in choices
        }
        self._possible: list[str] = list(choices)
        self._disputes: dict[tuple[str, str], Cell] = {}
        self.narrowed_by = Cell(0, "")

    @property
    def conventions(self) -> Conventions:
        return self._choices[self._possible[0]]

    def fits(self, row: int, text: str) -> bool:
        """Learn from a cell. Return False, with nothing learnt, if no choice that is still possible reads it."""
        if len(self._choices) == 1 or not text or _SAME_IN_ANY_NOTATION.fullmatch(text):
            return True
        if not (readings := self.readings(text)):
            return False
        if len(readings) < len(self._possible):
            self._possible, self.narrowed_by = list(readings), Cell(row, text)
        for pair in combinations(readings, 2):
            if readings[pair[0]] != readings[pair[1]]:
                self._disputes.setdefault(pair, Cell(row, text))
        return True

    def ambiguous_cell(self) -> Cell | None:
        """Return a cell that two of the possible choices read differently, if there is one."""
        pairs = combinations(self._possible, 2)
        return next((self._disputes[pair] for pair in pairs if pair in self._disputes), None)

    def readings(self, text: str, *, ruled_out_too: bool = False) -> dict[str, Any]:
        """Return the value of the text under each choice that can read it."""
        readings = {}
        for choice in self._choices if ruled_out_too else self._possible:
            with suppress(BadValue):
                readings[choice] = values.read(self._field, text, self._choices[choice])
        return readings
