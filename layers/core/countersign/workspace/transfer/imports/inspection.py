"""Look into uploaded files before importing them: their sheets, their columns, and where those would best go."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Annotated, Any

from annotated_types import Ge, Len, MaxLen
from pydantic import BaseModel

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.text import shorten
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_NAME, MAX_TABLES, check_limit
from countersign.workspace.names import Arguments, Name
from countersign.workspace.transfer import files
from countersign.workspace.transfer.imports import suggestions, workbooks
from countersign.workspace.transfer.imports.column_names import gist
from countersign.workspace.transfer.imports.faults import Faults
from countersign.workspace.transfer.imports.keep_alive import KeepAlive
from countersign.workspace.transfer.imports.parts import Part, check_total, naming
from countersign.workspace.transfer.imports.request import Source
from countersign.workspace.transfer.imports.suggestions import Plan
from countersign.workspace.transfer.imports.tables import Table

SAMPLE_ROWS = 3
SAMPLE_CHARACTERS = 60


class FileToInspect(Arguments):
    file: str
    """An upload's reference or name."""
    object: Name | None = None
    """Where it is to go. By default, an object with a name like the file's, or a new one."""
    sheet: str | None = None
    """Every sheet by default."""
    header_row: Annotated[int, Ge(1)] | None = None
    encoding: Annotated[str, MaxLen(40)] | None = None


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
    for file, source, is_one_of_several in _sources(workspace, request):
        name = f"{file.name} ({source.sheet})" if source.sheet else file.name
        try:
            with naming(name):
                table = Table(file.content, source, KeepAlive(workspace.tx))
        except Invalid as problem:
            if not is_one_of_several:
                raise
            left_out.append(problem)  # a sheet of notes or charts
            continue
        parts.append(Part(len(parts), name, source, table, Faults(workspace.caller.language, None)))
        check_total(parts)
    if not parts:
        raise left_out[0]
    plans = suggestions.plans(workspace, parts)
    first, *rest = (plan.part.request.model_dump(exclude_defaults=True) | plan.arguments() for plan in plans)
    return Inspection(
        arguments={**first, "also": rest} if rest else first,
        tables=[_summary(workspace, plan) for plan in plans],
        left_out=[problem.message_in(workspace.caller.language) for problem in left_out],
    )


def _sources(workspace: Workspace, request: Inspect) -> Iterator[tuple[files.File, Source, bool]]:
    """Yield each table, and whether it is one of several sheets that were not asked for by name."""
    for given in request.files:
        file = files.find(workspace.tx, workspace.caller, given.file)
        sheets = [given.sheet]
        if not given.sheet and workbooks.is_workbook(file.content):
            with naming(file.name):
                in_use = workbooks.Workbook(file.content, KeepAlive(workspace.tx)).in_use()
            check_limit(len(in_use), MAX_TABLES, _("files or sheets in an import"))
            sheets = [*in_use] if len(in_use) > 1 else sheets
        for sheet in sheets:
            named = _object_for(workspace, sheet or PurePath(file.name).stem)
            chosen = {"file": str(file.id), "object": given.object or named, "sheet": sheet}
            yield file, Source(**given.model_dump(exclude_none=True) | chosen), len(sheets) > 1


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
