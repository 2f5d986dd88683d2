"""Hold a file's column to one notation, and name the row that breaks it."""

from countersign.workspace import names, values
from countersign.workspace.structure import Field
from countersign.workspace.transfer.imports.request import Import, bad_row, in_row
from countersign.workspace.transfer.imports.workbooks import Number
from countersign.workspace.values import Conventions
from countersign.workspace.values.notation import Notation


class ColumnNotation:
    """Show it every cell, then `settle`."""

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
        message = (
            f"{self._column}: {names.quoted(cell)} does not have the {self._argument} of "
            f"{names.quoted(other.text)} in row {other.row}. Write the whole column in one way."
        )
        raise bad_row(row, message, "invalid_value")

    def settle(self) -> Conventions:
        if cell := self._notation.doubt():
            readings = self._notation.readings(cell.text).items()
            ways = " or ".join(f'"{choice}" for {value}' for choice, value in readings)
            message = f"{self._column}: {names.quoted(cell.text)} can be read in more than one way."
            raise bad_row(cell.row, f"{message} Pass {self._argument}: {ways}.", "ambiguous")
        return self._notation.conventions
