"""Write an object or a view to a CSV or xlsx file, over the rows and columns that the caller may see."""

import tempfile
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

from annotated_types import MaxLen
from pydantic import BaseModel

from countersign.identity import audit
from countersign.messages import _
from countersign.text import fold
from countersign.workspace import names, values, views
from countersign.workspace.access import ME, Workspace
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import MAX_FILTERS, MAX_ROWS, check_limit
from countersign.workspace.names import Arguments
from countersign.workspace.query import queries
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.query.queries import Query, Sort
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object, Ref, Side, View, every_filter
from countersign.workspace.system_fields import SystemField
from countersign.workspace.transfer import files, link_cells, provenance, sheets
from countersign.workspace.transfer.imports.request import NUMBER
from countersign.workspace.transfer.sheets import Cell
from countersign.workspace.values import type_of
from countersign.workspace.views import layouts, saved_filters
from countersign.workspace.views.layouts import Column, ColumnNames

PAGE = 5000
MAX_EXPORT_BYTES = 200 * 1024 * 1024

_WRITERS = {"csv": sheets.csv_rows, "xlsx": sheets.xlsx_rows}


class Export(Arguments):
    object: str
    view: str | None = None
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] = []
    """With a view, these narrow it."""
    match: Match = "all"
    search: str | None = None
    sort: Annotated[list[Sort], MaxLen(5)] = []
    columns: ColumnNames = []
    """By default those of the view or the table."""
    all_columns: bool = False
    """Every column, with record numbers and owners, so that the file can be edited and imported back."""
    format: Literal["csv", "xlsx"] = "csv"


class Exported(BaseModel):
    file: UUID
    name: str
    records: int


class _Taken(BaseModel):
    """What the record of an export keeps. It holds none of the request's words, which may quote a hidden value."""

    action: Literal["exported"] = "exported"
    object_id: UUID
    records: int
    format: str


def run(workspace: Workspace, request: Export) -> Exported:
    """Write the export to a file of the caller's, a page of records at a time."""
    provenance.require_export(workspace.caller)
    obj = workspace.object(request.object)
    view = workspace.view(obj, request.view) if request.view is not None else None
    columns = _columns(workspace, obj, view, request)
    name = f"{(view or obj).name} {workspace.conventions.now:%Y-%m-%d}.{request.format}"
    count = 0
    with tempfile.TemporaryFile() as content:
        with _WRITERS[request.format](content) as write:
            write([NUMBER] * request.all_columns + [column.name for column in columns])
            for records in _pages(workspace, obj, view, request):
                numbers = [[record.reference for record in records]] * request.all_columns
                cells = (_cells(workspace, column, records, request.all_columns) for column in columns)
                for row in zip(*numbers, *cells, strict=True):
                    write(row)
                count += len(records)
                check_limit(content.tell(), MAX_EXPORT_BYTES, _("bytes in an export"))
        drawn_from = provenance.of(workspace, obj, _refs(workspace, obj, view, request, columns))
        with workspace.tx.savepoint():
            file = files.keep(workspace.tx, workspace.caller, name, content, drawn_from)
    taken = _Taken(object_id=obj.id, records=count, format=request.format)
    audit.record(workspace.tx, audit.Author.of_member(workspace.caller), "export", obj.name, None, taken)
    return Exported(file=file, name=name, records=count)


def _columns(workspace: Workspace, obj: Object, view: View | None, request: Export) -> list[Column]:
    available = layouts.available(workspace, obj)
    if request.all_columns:
        return list(available.values())
    chosen = [available[ref] for ref in layouts.find_each(workspace, obj, request.columns)]
    return chosen or views.columns(workspace, obj, view)


def _pages(workspace: Workspace, obj: Object, view: View | None, request: Export) -> Iterator[list[Record]]:
    query = Query(filters=request.filters, match=request.match, sort=request.sort)
    within = views.as_query(workspace, view) if view else None

    def page(limit: int, cursor: str | None = None) -> queries.Page:
        asked = query.model_copy(update={"limit": limit, "cursor": cursor})
        return queries.run(workspace, obj, asked, within=within, search=request.search or None)

    done, total, cursor = 0, page(1).total, None
    progress.report(0, total)
    while True:
        found = page(PAGE, cursor)
        yield found.records
        done += len(found.records)
        progress.report(done, max(done, total))
        if not (cursor := found.next_cursor):
            return


def _refs(
    workspace: Workspace, obj: Object, view: View | None, request: Export, columns: list[Column]
) -> set[Ref]:
    """Return every column that the export shows, filters on, searches or sorts by."""
    tests = every_filter(saved_filters.save(workspace, obj, given) for given in request.filters)
    sorted_by = (column for sort in request.sort for column in layouts.path(workspace, obj, sort.field))
    searched: list[Column] = [*workspace.fields(obj), *workspace.sides(obj)] if request.search else []
    return {
        *map(layouts.ref_of, [*columns, *sorted_by, *searched]),
        *(ref for saved in tests for ref in saved.path),
        *(view.refs if view else ()),
    }


def _cells(workspace: Workspace, column: Column, records: list[Record], with_numbers: bool) -> list[Cell]:
    if isinstance(column, Side):
        return list(_linked(workspace, column, records, with_numbers))
    if isinstance(column, SystemField):
        held = [getattr(record, column.column) for record in records]
        shown = {value: _system_value(workspace, value) for value in set(held)}
        return [shown[value] for value in held]
    return [_cell(workspace, column, record.data.get(column.key)) for record in records]


def _linked(workspace: Workspace, side: Side, records: list[Record], with_numbers: bool) -> Iterator[str]:
    far = workspace.far_object(side)
    title = workspace.title_field(far)

    def name(record: Record) -> str:
        if with_numbers:
            return link_cells.mention(workspace, far, record)
        return values.as_text(title, record.data.get(title.key), workspace.conventions) or record.reference

    ids = [record.id for record in records]
    linked = linked_records.linked(workspace, side, ids, MAX_ROWS, whole=type_of(title).is_long)
    return ("; ".join(map(name, linked[record.id])) for record in records)


def _cell(workspace: Workspace, field: Field, stored: Any) -> Cell:
    field_type = type_of(field)
    if stored is not None and field_type.numeric:
        return Decimal(stored)
    if stored is not None and field_type.temporal and not field_type.has_time:
        return date.fromisoformat(stored)
    return values.as_text(field, stored, workspace.conventions, "; ")


def _system_value(workspace: Workspace, value: Any) -> str:
    """A member goes by their email where their name would not find them again."""
    if isinstance(value, datetime):
        return value.astimezone(workspace.caller.zone).isoformat(timespec="seconds")
    if not (member := workspace.members.get(value)):
        return ""
    is_clear = (
        names.matching(member.name, workspace.members.values()) == [member] and fold(member.name) not in ME
    )
    return member.name if is_clear else member.email or member.name
