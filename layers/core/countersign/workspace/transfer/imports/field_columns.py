"""Read a column's cells as a field's values, in one notation."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Any

from countersign.errors import Invalid, Problem
from countersign.messages import _, joined
from countersign.text import fold
from countersign.workspace import names, values
from countersign.workspace.structure import Field
from countersign.workspace.transfer.imports import column_names as usual
from countersign.workspace.transfer.imports import odd_cells
from countersign.workspace.transfer.imports.cell_text import Number
from countersign.workspace.transfer.imports.parts import Part
from countersign.workspace.transfer.imports.request import NUMBER
from countersign.workspace.transfer.imports.tables import Heading, Row
from countersign.workspace.values import TYPES, Conventions, numbers
from countersign.workspace.values.notation import Cell, Notation

REMEMBERED_CELLS = 1000


class FieldColumn:
    """Show it every batch with `see`, call `settle`, and then `parse` each batch."""

    def __init__(self, part: Part, heading: Heading, field: Field, base: Conventions) -> None:
        self.heading, self.field = heading, field
        self._part, self._type = part, values.type_of(field)
        is_birth = self._type.temporal and bool(
            usual.BIRTH.search(usual.words(f"{heading.name} {field.name}"))
        )
        self._is_contact_point = self._type.name in usual.CONTACT_POINTS
        region = (self._is_contact_point and part.request.phone_region) or base.region
        self._base = base = replace(base, region=region, past_only=is_birth)
        self._fits_dates = self._type.temporal and heading in part.types
        self._may_be_fractions = self._type is TYPES["percent"] and part.request.match_on != NUMBER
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
        for (row, _cells), cell in zip(batch, self._cells(batch), strict=True):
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
        cells = self._cells(batch)
        parsed = list(map(self._read, cells))
        for at, value in enumerate(parsed):
            if isinstance(value, Problem):
                parsed[at] = self._rescue(batch[at][0], cells[at], value)
            elif "E+" in cells[at] and not self._type.numeric and numbers.is_rounded(cells[at]):
                self._note_rounding(batch[at][0], cells[at])
        if self.field.currency:
            self._note_other_currency(batch, cells)
        if self._may_be_fractions:
            self._note_fractions(batch, cells, parsed)
        return parsed

    def unambiguous(self, row: Row) -> str | None:
        """Respell a number or a date that needs the rest of its column to be read rightly. Return None for others."""
        [cell] = self._cells([row])
        if not self._type.notation or (stored := self._read(cell)) is None or isinstance(stored, Problem):
            return None
        readings = Notation(self.field, self._base).readings(cell)
        if not isinstance(cell, Number) and set(readings.values()) == {stored}:
            return None
        text = values.as_text(self.field, stored, self._base)
        if self._type.temporal:
            return text
        text += "0" * bool(re.search(r"\.\d{3}$", text))  # three decimals could pass for thousands
        return text.replace(".", self._conventions.decimal_mark)

    def _cells(self, batch: list[Row]) -> list[str]:
        cells = self.heading.cells(batch)
        if not (self._is_contact_point or self._fits_dates or self._base.past_only):
            return cells
        return [self._fitted(row, cell) for (row, _cells), cell in zip(batch, cells, strict=True)]

    def _fitted(self, row: int, cell: str) -> str:
        """Return the part of a cell that the field can hold, and note what that takes for granted."""
        fitted = cell
        if self._is_contact_point and (fitted := odd_cells.first_of_several(cell)) != cell:
            self._notes.setdefault(
                "several",
                _(
                    "{column}: only the first value is kept of cells such as {cell} in row {row}. A text field would "
                    "keep them all.",
                    **self._where(row, cell),
                ),
            )
        if self._fits_dates and not self._type.has_time and (fitted := odd_cells.without_time(cell)) != cell:
            self._notes.setdefault(
                "time",
                _(
                    "{column}: the time of day is left out of cells such as {cell} in row {row}.",
                    **self._where(row, cell),
                ),
            )
        if self._fits_dates and (marked := odd_cells.marked_if_hijri(fitted)) != fitted:
            fitted = marked
            self._notes.setdefault(
                "hijri",
                _(
                    "{column}: cells such as {cell} in row {row} are converted from the Hijri calendar.",
                    **self._where(row, cell),
                ),
            )
        if self._base.past_only and "century" not in self._notes and odd_cells.has_short_year(cell):
            self._notes["century"] = _(
                "{column}: two-digit years, as in {cell} in row {row}, are taken to be of the last 100 years.",
                **self._where(row, cell),
            )
        return fitted

    def _where(self, row: int, cell: str) -> dict[str, Any]:
        return {"column": self.heading.name, "cell": names.quoted(cell), "row": row}

    def _note_other_currency(self, batch: list[Row], cells: list[str]) -> None:
        """Warn if the column's name, or a column of currencies, gives an amount another currency than the field's."""
        in_name = re.findall(r"\((.{1,5})\)", self.heading.name)
        columns = [heading.cells(batch) for heading in self._part.currency_columns]
        for at, cell in enumerate(cells):
            for unit in [*in_name, *(column[at] for column in columns)] if cell else ():
                meant = numbers.currencies(fold(unit).partition(" - ")[0])
                if meant and self.field.currency not in meant:
                    note = _(
                        "{column}: {cell} in row {row} is in {unit}, but the field is in {currency}. Amounts are "
                        "not converted.",
                        **self._where(batch[at][0], cell),
                        unit=unit,
                        currency=self.field.currency,
                    )
                    self._notes.setdefault("currency", note)
                    return

    def _note_fractions(self, batch: list[Row], cells: list[str], parsed: list[Any]) -> None:
        """Warn of a column of percentages that has no sign and nothing above 1."""
        for (row, _cells), cell, stored in zip(batch, cells, parsed, strict=True):
            if not isinstance(stored, str) or not (size := abs(Decimal(stored))):
                continue
            if size > 1 or re.search("[%٪]", cell):
                self._may_be_fractions = False
                self._notes.pop("fractions", None)
                return
            if "fractions" not in self._notes:
                self._notes["fractions"] = _(
                    "{column}: {cell} in row {row} is read as {number}%. If the column holds fractions, multiply "
                    "it by 100 first.",
                    **self._where(row, cell),
                    number=stored,
                )

    def _read_afresh(self, cell: str) -> Any:
        try:
            return values.read(
                self.field, cell, self._base if isinstance(cell, Number) else self._conventions
            )
        except values.BadValue as fault:
            return self._other_notation(cell) or self._refusal(cell, fault)

    def _refusal(self, cell: str, fault: values.BadValue) -> Problem:
        problem = values.refusal(self.field.name, cell, fault)
        if "region" in fault.details:
            problem.details["argument"] = "phone_region"
            return problem.advising(
                "If the file's phones are of another country, pass phone_region, such as US."
            )
        if (
            self._type.temporal
            and not self._fits_dates
            and odd_cells.needs_fitting(cell, self._type.has_time)
        ):
            return problem.advising(
                f"To have such dates fitted to the field, name the column in types, as {self._type.name}."
            )
        return problem

    def _rescue(self, row: int, cell: str, problem: Problem) -> Any:
        where = self._where(row, cell)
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
