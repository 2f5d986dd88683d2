"""Hold a file's column to one notation, and name the row that breaks it."""

from countersign.messages import _, joined
from countersign.workspace import names, values
from countersign.workspace.structure import Field
from countersign.workspace.transfer.imports.request import Import, bad_row, in_row
from countersign.workspace.transfer.imports.workbooks import Number
from countersign.workspace.values import Conventions
from countersign.workspace.values.notation import Notation


class ColumnNotation:
    """Learns how one column writes dates or numbers. Show it every cell with `see`, then call `settle`."""

    def __init__(self, column: str, field: Field, request: Import, base: Conventions) -> None:
        self._column, self._field, self._argument = column, field, values.type_of(field).notation
        self._notation = Notation(field, base, getattr(request, self._argument) if self._argument else None)

    def see(self, row: int, cell: str) -> None:
        if isinstance(cell, Number) or self._notation.fits(row, cell):
            return
        if not self._notation.readings(cell, ruled_out_too=True):
            with in_row(row):
                values.parse(self._field, cell, self._notation.conventions)
        other = self._notation.narrowed_by
        column, value, example = self._column, names.quoted(cell), names.quoted(other.text)
        if self._argument == "date_order":
            fault = _(
                "{column}: {value} does not have the date order of {example} in row {row}. Write the whole "
                "column in one way.",
                column=column,
                value=value,
                example=example,
                row=other.row,
            )
        else:
            fault = _(
                "{column}: {value} does not have the decimal mark of {example} in row {row}. Write the "
                "whole column in one way.",
                column=column,
                value=value,
                example=example,
                row=other.row,
            )
        raise bad_row(row, fault, "invalid_value", field=self._field.name)

    def settle(self) -> Conventions:
        """Return the conventions that read the whole column, or ask which is meant if several do."""
        if cell := self._notation.ambiguous_cell():
            readings = self._notation.readings(cell.text)
            column, value = self._column, names.quoted(cell.text)
            meanings = joined(dict.fromkeys(readings.values()), _(" or "))
            fault = _(
                "{column}: {value} can be read in more than one way: {meanings}.",
                column=column,
                value=value,
                meanings=meanings,
            )
            ways = " or ".join(f'"{choice}" for {reading}' for choice, reading in readings.items())
            raise bad_row(
                cell.row, fault, "ambiguous", column=column, argument=self._argument, choices=list(readings)
            ).advising(f"Pass {self._argument}: {ways}.")
        return self._notation.conventions
