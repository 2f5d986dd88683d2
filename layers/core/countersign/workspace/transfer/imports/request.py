"""What an import is asked to do, and how it names the place of a fault."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from annotated_types import Ge, MaxLen
from pydantic import model_validator

from countersign.errors import Forbidden, Invalid, Problem
from countersign.messages import _
from countersign.workspace.names import Arguments, Name
from countersign.workspace.values.conventions import DateOrder


class Import(Arguments):
    object: Name
    """Created from the columns if it does not exist."""
    text: str | None = None
    """CSV, tab-separated or Markdown rows, the column names first. Up to 100,000 characters."""
    file: str | None = None
    """In place of text: an uploaded CSV or xlsx file's reference or name."""
    mapping: dict[str, Name | None] = {}
    """Column to field, relation or Owner, where the names differ. null leaves a column out."""
    match_on: Name | None = None
    """A field. A row updates the record that has its value there, instead of adding one."""
    date_order: DateOrder | None = None
    decimal_mark: Literal[".", ","] | None = None
    sheet: str | None = None
    header_row: Annotated[int, Ge(1)] | None = None
    encoding: Annotated[str, MaxLen(40)] = "utf-8"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.text) == bool(self.file):
            raise ValueError(_("give exactly one of text (pasted rows) and file"))
        return self


def bad_row(row: int, fault: str, code: str = "invalid_file", **details: Any) -> Invalid:
    """Return an error that names the row in which the fault lies."""
    return Invalid(code, _in_row(row, fault), row=row, **details)


@contextmanager
def in_row(row: int) -> Iterator[None]:
    """Make any problem in the block name the row."""
    try:
        yield
    except Problem as problem:
        kind = Forbidden if isinstance(problem, Forbidden) else Invalid
        located = kind(problem.code, _in_row(row, problem.message), **problem.details, row=row)
        located.advice = problem.advice
        raise located from None


def _in_row(row: int, fault: str) -> str:
    return _("Row {row}: {fault}", row=row, fault=fault)
