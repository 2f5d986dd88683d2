"""Look into uploaded files before importing them: their sheets, their columns, and where those would best go."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Annotated, Any

from annotated_types import Ge, Len, MaxLen
from pydantic import BaseModel

from countersign.errors import Invalid, Problem
from countersign.identity.tenants import Region
from countersign.messages import _
from countersign.text import shorten
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_NAME, MAX_TABLES, check_limit
from countersign.workspace.names import Arguments, Name
from countersign.workspace.transfer import files
from countersign.workspace.transfer.imports import suggestions, workbooks
from countersign.workspace.transfer.imports.column_names import gist, subject
from countersign.workspace.transfer.imports.faults import Faults, in_source
from countersign.workspace.transfer.imports.keep_alive import KeepAlive
from countersign.workspace.transfer.imports.parts import Part, check_total, naming
from countersign.workspace.transfer.imports.request import Source
from countersign.workspace.transfer.imports.suggestions import Plan
from countersign.workspace.transfer.imports.tables import Table

SAMPLE_ROWS = 3
SAMPLE_CHARACTERS = 60

_SAYS_NOTHING = re.compile(r"(?i)(report|export|extract|data|download|sheet|book|untitled|[\W\d_])*")
_USUAL_OBJECTS = {"deal": "Deals", "contact": "Contacts", "company": "Companies"}


class FileToInspect(Arguments):
    file: str
    """An upload's reference or name."""
    object: Name | None = None
    """Where it is to go. By default, an object with a name like the file's, or a new one."""
    sheet: str | None = None
    """Every sheet by default."""
    header_row: Annotated[int, Ge(1)] | None = None
    encoding: Annotated[str, MaxLen(40)] | None = None
    phone_region: Region | None = None


class Inspect(Arguments):
    files: Annotated[list[FileToInspect], Len(1, MAX_TABLES)]


class ColumnSummary(BaseModel):
    name: str
    type: str  # that a new field for it would have
    samples: list[str]


class TableSummary(BaseModel):
    name: str
    rows: int
    new_object: bool
    columns: list[ColumnSummary]
    unknown_owners: list[str]
    warnings: list[str]


class Inspection(BaseModel):
    arguments: dict[str, Any]  # for import_records
    tables: list[TableSummary]
    left_out: list[str]  # why each sheet that is no table was passed over


def run(workspace: Workspace, request: Inspect) -> Inspection:
    parts: list[Part] = []
    left_out: list[Problem] = []
    for given in request.files:
        file = files.find(workspace.tx, workspace.caller, given.file)
        sheets, start = _sheets(workspace, file, given), len(parts)
        for sheet in sheets:
            try:
                parts.append(_part(workspace, len(parts), file, given, sheet))
            except Invalid as problem:
                if len(sheets) == 1:
                    raise
                left_out.append(problem)  # a sheet of notes or charts
            check_total(parts)
        for part, reason in _strays(parts[start:]) if given.object else ():
            parts.remove(part)
            left_out.append(reason)
    if not parts:
        raise left_out[0]
    plans = suggestions.plans(workspace, parts)
    first, *rest = (plan.part.request.model_dump(exclude_defaults=True) | plan.arguments() for plan in plans)
    return Inspection(
        arguments={**first, "also": rest} if rest else first,
        tables=[_summary(workspace, plan) for plan in plans],
        left_out=[problem.message_in(workspace.caller.language) for problem in left_out],
    )


def _sheets(workspace: Workspace, file: files.File, given: FileToInspect) -> Sequence[str | None]:
    if given.sheet or not workbooks.is_workbook(file.content):
        return [given.sheet]
    with naming(file.name):
        in_use = workbooks.Workbook(file.content, KeepAlive(workspace.tx)).in_use()
    check_limit(len(in_use), MAX_TABLES, _("files or sheets in an import"))
    return in_use if len(in_use) > 1 else [None]


def _part(
    workspace: Workspace, position: int, file: files.File, given: FileToInspect, sheet: str | None
) -> Part:
    name, called = f"{file.name} ({sheet})" if sheet else file.name, sheet or PurePath(file.name).stem
    chosen = {"file": str(file.id), "object": given.object or _object_for(workspace, called), "sheet": sheet}
    source = Source(**given.model_dump(exclude_none=True) | chosen)
    with naming(name):
        table = Table(file.content, source, KeepAlive(workspace.tx))
    about = subject(heading.name for heading in table.headings)
    if about and not given.object and _SAYS_NOTHING.fullmatch(called):
        source = source.model_copy(update={"object": _object_for(workspace, _USUAL_OBJECTS[about])})
    return Part(position, name, source, table, Faults(workspace.caller.language, None))


def _strays(sheets: list[Part]) -> Iterator[tuple[Part, Problem]]:
    """Of a workbook for one object, yield the sheets unlike the one that has its name, or else the largest."""

    def columns(part: Part) -> set[frozenset[str]]:
        return {gist(heading.name) for heading in part.table.headings}

    def rank(part: Part) -> tuple[bool, int]:
        return gist(part.request.sheet or "") == gist(part.request.object), part.table.count * len(
            columns(part)
        )

    for part in sheets:
        if columns(part) != columns(main := max(sheets, key=rank)):
            fault = _("It is left out, because its columns are not those of {sheet}.", sheet=main.name)
            yield part, in_source(part.name, Invalid("invalid_file", fault))


def _object_for(workspace: Workspace, name: str) -> str:
    """Return the object that a file's or a sheet's name speaks of, or else a name for a new one."""
    meant = [obj.name for obj in workspace.objects() if gist(obj.name) and gist(obj.name) <= gist(name)]
    bare = re.sub(r"(?i)hubspot|crm|\bexports?\b|\ball\b|\brejects\b|\d{4}-\d\d-\d\d|\(\d+\)|[-_]", " ", name)
    tidy = shorten(" ".join(bare.split()), MAX_NAME) or workspace.translate(_("Imported"))
    return max(meant, key=len, default=tidy[0].upper() + tidy[1:])


def _summary(workspace: Workspace, plan: Plan) -> TableSummary:
    table = plan.part.table
    first_rows = next(table.batches())[:SAMPLE_ROWS]
    return TableSummary(
        name=plan.part.name,
        rows=table.count,
        new_object=plan.obj is None,
        columns=[
            ColumnSummary(
                name=heading.name,
                type=plan.type_of(heading),
                samples=[shorten(cell, SAMPLE_CHARACTERS) for cell in heading.cells(first_rows)],
            )
            for heading in plan.headings
        ],
        unknown_owners=plan.unknown_owners(),
        warnings=list(map(workspace.translate, table.notes)),
    )
