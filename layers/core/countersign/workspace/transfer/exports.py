"""Write an object or a view to a CSV file, over the rows and columns that the caller may see."""

import csv
import io
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from annotated_types import MaxLen
from pydantic import BaseModel

from countersign.db import Tx
from countersign.errors import Invalid
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.workspace import values, views
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import MAX_FILTERS, MAX_ROWS, check_limit
from countersign.workspace.names import Arguments
from countersign.workspace.query import queries
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.query.queries import Query
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object, Ref, Side, View, every_filter
from countersign.workspace.system_fields import SystemField
from countersign.workspace.transfer import cell_escaping, files, provenance
from countersign.workspace.values import type_of
from countersign.workspace.views import layouts, saved_filters
from countersign.workspace.views.layouts import Column

PAGE = 5000
MAX_EXPORT_BYTES = 200 * 1024 * 1024


class Export(Arguments):
    object: str
    view: str | None = None
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] = []
    """With a view, these narrow it."""
    match: Match = "all"


class Exported(BaseModel):
    file: UUID
    name: str
    records: int


def run(tx: Tx, caller: Caller, request: Export) -> Exported:
    """Write the export to a file of the caller's."""
    provenance.require_export(caller)
    workspace = Workspace(tx, caller, datetime.now(UTC))
    obj = workspace.object(request.object)
    view = workspace.view(obj, request.view) if request.view is not None else None
    query, columns = _query(workspace, view, request), views.columns(workspace, obj, view)
    total = queries.run(workspace, obj, query.model_copy(update={"limit": 1})).total
    progress.report(0, total)
    content = io.BytesIO()
    table = csv.writer(io.TextIOWrapper(content, "utf-8-sig", newline="", write_through=True))
    table.writerow(cell_escaping.guard(column.name) for column in columns)
    done, cursor = 0, None
    while True:
        page = queries.run(workspace, obj, query.model_copy(update={"limit": PAGE, "cursor": cursor}))
        table.writerows(zip(*(_cells(workspace, column, page.records) for column in columns), strict=True))
        check_limit(content.tell(), MAX_EXPORT_BYTES, _("bytes in an export"))
        done += len(page.records)
        progress.report(done, max(done, total))
        if not (cursor := page.next_cursor):
            break
    name = f"{(view or obj).name} {workspace.conventions.now:%Y-%m-%d}.csv"
    drawn_from = provenance.of(workspace, obj, _refs(workspace, obj, query, columns))
    file = files.keep(tx, caller, name, content.getvalue(), drawn_from)
    return Exported(file=file, name=name, records=done)


def _refs(workspace: Workspace, obj: Object, query: Query, columns: list[Column]) -> set[Ref]:
    """Return every column that the export shows, filters on or sorts by."""
    tests = every_filter(saved_filters.save(workspace, obj, given) for given in query.filters)
    sorted_by = (column for sort in query.sort for column in layouts.path(workspace, obj, sort.field))
    return {*map(layouts.ref_of, [*columns, *sorted_by]), *(ref for saved in tests for ref in saved.path)}


def _query(workspace: Workspace, view: View | None, request: Export) -> Query:
    saved = views.as_query(workspace, view) if view else Query()
    if not request.filters:
        return saved
    if not saved.filters:
        return saved.model_copy(update={"filters": request.filters, "match": request.match})
    if any(selection.match == "any" and len(selection.filters) > 1 for selection in (saved, request)):
        raise Invalid("invalid_request", _("Filters can narrow a view only when both match all, not any."))
    return saved.model_copy(update={"filters": [*saved.filters, *request.filters], "match": "all"})


def _cells(workspace: Workspace, column: Field | Side | SystemField, records: list[Record]) -> list[str]:
    if isinstance(column, Side):
        title = workspace.title_field(workspace.far_object(column))
        ids = [record.id for record in records]
        linked = linked_records.linked(workspace, column, ids, MAX_ROWS, whole=type_of(title).is_long)
        return [
            cell_escaping.guard(
                "; ".join(_shown(workspace, title, far) or far.reference for far in linked[record.id])
            )
            for record in records
        ]
    if isinstance(column, SystemField):
        return [
            cell_escaping.guard(_system_value(workspace, getattr(record, column.column)))
            for record in records
        ]
    shown = [_shown(workspace, column, record) for record in records]
    return shown if type_of(column).numeric else list(map(cell_escaping.guard, shown))


def _shown(workspace: Workspace, field: Field, record: Record) -> str:
    return values.as_text(field, record.data.get(field.key), workspace.conventions, "; ")


def _system_value(workspace: Workspace, value: Any) -> str:
    if isinstance(value, datetime):
        return value.astimezone(workspace.caller.zone).isoformat(timespec="seconds")
    return workspace.members[value].name if value in workspace.members else ""
