"""Read a column's cells as a field's values, in one notation."""

from functools import lru_cache
from typing import Any

from countersign.errors import Invalid, Problem
from countersign.messages import _, joined
from countersign.workspace import names, values
from countersign.workspace.structure import Field
from countersign.workspace.transfer.imports import odd_cells
from countersign.workspace.transfer.imports.cell_text import Number
from countersign.workspace.transfer.imports.parts import Part
from countersign.workspace.transfer.imports.request import NUMBER
from countersign.workspace.transfer.imports.tables import Heading, Row
from countersign.workspace.values import Conventions, numbers
from countersign.workspace.values.notation import Cell, Notation

REMEMBERED_CELLS = 1000


class FieldColumn:
    """Show it every batch with `see`, call `settle`, and then `parse` each batch."""

    def __init__(self, part: Part, heading: Heading, field: Field, base: Conventions) -> None:
        self.heading, self.field = heading, field
        self._part, self._base, self._type = part, base, values.type_of(field)
        stated = getattr(part.request, self._type.notation) if self._type.notation else None
        self._notation = Notation(field, base, stated)
        self._conventions = self._notation.conventions
        self._notes: dict[str, str] = {}  # the first of each kind
        remembered = 0 if self._type.accepts_any_text else REMEMBERED_CELLS
        self._read = lru_cache(remembered, typed=True)(self._read_afresh)

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    def see(self, batch: list[Row]) -> None:
        if not self._type.notation:
            return
        for (row, _cells), cell in zip(batch, self.heading.cells(batch), strict=True):
            if not isinstance(cell, Number):
                self._notation.fits(row, cell)

    def settle(self) -> None:
        """Choose the notation that reads the whole column, or ask which is meant if several do."""
        if cell := self._notation.ambiguous_cell():
            if self._type.notation == "decimal_mark" and (mark := self._presumed_mark()):
                self._notation = Notation(self.field, self._base, mark)
                self._note_presumption(cell, mark)
            else:
                self._part.faults.stop(cell.row, self.heading.name, self._ambiguity(cell))
        self._conventions = self._notation.conventions

    def parse(self, batch: list[Row]) -> list[Any]:
        """Return each row's stored value. In place of a bad one is its `Problem`, which has been noted."""
        cells = self.heading.cells(batch)
        parsed = list(map(self._read, cells))
        for at, value in enumerate(parsed):
            if isinstance(value, Problem):
                parsed[at] = self._rescue(batch[at][0], cells[at], value)
            elif "E+" in cells[at] and not self._type.numeric and numbers.is_rounded(cells[at]):
                self._note_rounding(batch[at][0], cells[at])
        return parsed

    def _read_afresh(self, cell: str) -> Any:
        try:
            return values.read(
                self.field, cell, self._base if isinstance(cell, Number) else self._conventions
            )
        except values.BadValue as fault:
            return self._other_notation(cell) or values.refusal(self.field.name, cell, fault)

    def _rescue(self, row: int, cell: str, problem: Problem) -> Any:
        where = {"column": self.heading.name, "cell": names.quoted(cell), "row": row}
        if self.heading in self._part.types and odd_cells.is_placeholder(cell):
            self._notes.setdefault(
                "placeholder", _("{column}: cells such as {cell} in row {row} are left empty.", **where)
            )
            return None
        if (
            self._type.temporal
            and (day := odd_cells.serial_date(cell))
            and not isinstance(stored := self._read(day), Problem)
        ):
            note = _(
                "{column}: {cell} in row {row} is read as {day}, as a spreadsheet counts days.",
                **where,
                day=day,
            )
            self._notes.setdefault("serial", note)
            return stored
        self._part.faults.add(row, self.heading.name, problem)
        return problem

    def _presumed_mark(self) -> str | None:
        """Return the decimal mark if both the file's delimiter and the workspace's region point to it."""
        implied = {",": ".", ";": ","}.get(self._part.table.delimiter or "")
        is_export = self._part.request.match_on == NUMBER and implied == "."
        return implied if is_export or implied == numbers.decimal_mark_in(self._base.region) else None

    def _note_presumption(self, cell: Cell, mark: str) -> None:
        if self._part.request.match_on != NUMBER or "," in cell.text:
            self._notes["mark"] = _(
                "{column}: {cell} in row {row} is read as {number}, as numbers are written in {region}.",
                column=self.heading.name,
                cell=names.quoted(cell.text),
                row=cell.row,
                number=self._notation.readings(cell.text)[mark],
                region=self._base.region,
            )

    def _note_rounding(self, row: int, cell: str) -> None:
        note = _(
            "{column}: {cell} in row {row} has lost digits, because a spreadsheet rounded it as a number.",
            column=self.heading.name,
            cell=names.quoted(cell),
            row=row,
        )
        self._notes.setdefault("rounded", note)

    def _other_notation(self, cell: str) -> Problem | None:
        """Return the error for a cell that would be right in a column with another notation."""
        if not (self._type.notation and self._notation.readings(cell, ruled_out_too=True)):
            return None
        other = self._notation.narrowed_by
        facts = {
            "column": self.heading.name,
            "value": names.quoted(cell),
            "example": names.quoted(other.text),
        }
        if self._type.notation == "date_order":
            fault = _(
                "{column}: {value} does not have the date order of {example} in row {row}. Write the whole "
                "column in one way.",
                **facts,
                row=other.row,
            )
        else:
            fault = _(
                "{column}: {value} does not have the decimal mark of {example} in row {row}. Write the "
                "whole column in one way.",
                **facts,
                row=other.row,
            )
        return Invalid("invalid_value", fault, field=self.field.name)

    def _ambiguity(self, cell: Cell) -> Problem:
        readings, argument = self._notation.readings(cell.text), self._type.notation
        fault = _(
            "{column}: {value} can be read in more than one way: {meanings}.",
            column=self.heading.name,
            value=names.quoted(cell.text),
            meanings=joined(dict.fromkeys(readings.values()), _(" or ")),
        )
        ways = " or ".join(f'"{choice}" for {reading}' for choice, reading in readings.items())
        return Invalid(
            "ambiguous", fault, column=self.heading.name, argument=argument, choices=list(readings)
        ).advising(f"Pass {argument}: {ways}.")
