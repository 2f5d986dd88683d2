"""What an import is asked to do."""

from typing import Annotated, Literal, Self

from annotated_types import Ge, Len, MaxLen
from pydantic import model_validator

from countersign.identity.tenants import Region
from countersign.messages import _
from countersign.workspace.limits import MAX_FIELDS, MAX_TABLES
from countersign.workspace.names import Arguments, Name
from countersign.workspace.values import TypeName
from countersign.workspace.values.conventions import DateOrder

NUMBER = "#"  # the column of record numbers


class Reading(Arguments):
    """Where a table is, and which of its rows count."""

    text: str | None = None
    """CSV, tab-separated or Markdown rows, the column names first. Up to 100,000 characters."""
    file: str | None = None
    """In place of text: the reference or name of an uploaded CSV file or workbook."""
    sheet: str | None = None
    header_row: Annotated[int, Ge(1)] | None = None
    last_row: Annotated[int, Ge(1)] | None = None
    encoding: Annotated[str, MaxLen(40)] = "utf-8"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.text) == bool(self.file):
            raise ValueError(_("give exactly one of text (pasted rows) and file"))
        return self


class Source(Reading):
    object: Name
    """Created from the columns if it does not exist."""
    mapping: dict[str, Name | None] = {}
    """Column to field, relation, Owner or Created at, where the names differ. "Relation.Field" links by that
    field, and "Object.Field" also makes the relation. null leaves a column out."""
    match_on: Name | None = None
    """A field. A row updates the record that has its value there, instead of adding one. With "#", for an export
    that has record numbers, a blank cell also clears its value."""
    title: str | None = None
    """The column that names a new object's records."""
    types: Annotated[dict[str, TypeName], MaxLen(MAX_FIELDS)] = {}
    """Column to type. A column that matches no field becomes a new one."""
    join: Annotated[dict[Name, Annotated[list[str], Len(2, 5)]], MaxLen(MAX_FIELDS)] = {}
    """A new column from several, as in {"Name": ["First name", "Last name"]}."""
    owners: Annotated[dict[str, str], MaxLen(500)] = {}
    """An owner in the file to a member."""
    add_options: bool = False
    """Add the options that a select field lacks."""
    add_linked: bool = False
    """Create a linked record whose title is not found."""
    date_order: DateOrder | None = None
    decimal_mark: Literal[".", ","] | None = None
    phone_region: Region | None = None
    """The country of phones that have no country code, such as US."""


class Import(Source):
    on_error: Literal["refuse", "skip"] = "refuse"
    """skip leaves bad rows out, and gives them back as a file."""
    also: Annotated[list[Source], MaxLen(MAX_TABLES - 1)] = []
    """More files or sheets, for the same change."""

    @property
    def sources(self) -> list[Source]:
        return [self, *self.also]
