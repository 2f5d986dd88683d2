"""Load a CSV or xlsx file, or pasted rows, into an object, whole or not at all."""

from typing import NamedTuple

from countersign.errors import NotFound
from countersign.messages import _
from countersign.text import fold
from countersign.workspace import names
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Object
from countersign.workspace.transfer import files
from countersign.workspace.transfer.imports import columns
from countersign.workspace.transfer.imports.keep_alive import KeepAlive
from countersign.workspace.transfer.imports.loading import Loader
from countersign.workspace.transfer.imports.request import Import, bad_row
from countersign.workspace.transfer.imports.tables import Table

__all__ = ["Counts", "Import", "run"]

_TOTALS = frozenset(map(fold, ["total", "totals", "grand total", "sum", "المجموع", "الإجمالي"]))


class Counts(NamedTuple):
    created: int
    updated: int


def run(draft: Draft, request: Import) -> Counts:
    """Import every row, into a new object if there is none of that name."""
    existing = _destination(draft, request)
    source, table = _read(draft, request)
    _check_layout(draft, table)
    progress.expect(table.size)
    progress.report(0, table.count)
    wanted = columns.targets(table, request)
    obj = existing or columns.create_object(draft, table, request, wanted)
    plan = columns.resolve(draft, obj, table, request, wanted)
    draft.hold(*(side.far_id for side in plan.sides.values()))  # now, so as not to start again after the rows
    loader = Loader(draft, obj, plan, request.match_on)
    steps = [loader.store, loader.link] if plan.sides else [loader.store]
    done = 0
    for step in steps:
        for batch in table.batches():
            step(batch)
            done += len(batch)
            progress.report(done // len(steps), table.count)
    counts = Counts(loader.created, len(loader.updated))
    draft.preview.affected_records = sum(counts)
    draft.show(_("New records"), None, counts.created or None)
    draft.show(_("Updated records"), None, counts.updated or None)
    draft.describe(obj, _("Import {source} into {object}", source=source, object=obj.name))
    return counts


def _destination(draft: Draft, request: Import) -> Object | None:
    """Return the object to import into, or None to create it. Rights come first, so a refusal costs no parsing."""
    try:
        obj = draft.object(request.object)
    except NotFound:
        if request.match_on:
            raise
        draft.caller.require("object.create")
        return None
    draft.require("update" if request.match_on else "create", obj)
    return obj


def _read(draft: Draft, request: Import) -> tuple[str, Table]:
    """Return what the card calls the source, and its table."""
    if not (name := request.file):
        return _("pasted rows"), Table(request.text or "", request, KeepAlive(draft.tx))
    reference = draft.pin("file", lambda: str(files.find(draft.tx, draft.caller, name).id))
    file = files.find(draft.tx, draft.caller, reference)
    return file.name, Table(file.content, request, KeepAlive(draft.tx))


def _check_layout(draft: Draft, table: Table) -> None:
    if table.skipped:
        draft.warn(_("Row {row} is taken as the header. What is above it is left out.", row=table.header_row))
    row, cells = table.last
    first, *rest = filter(None, cells)
    if fold(first).rstrip(":") in _TOTALS:
        # Total is also a company's name, so a row that has words of its own is a record.
        if table.count > 1 and rest and all(any(map(str.isdigit, cell)) for cell in rest):
            raise bad_row(
                row, _("it looks like a row of totals. Remove it, or move it up if it is a record.")
            )
        draft.warn(
            _(
                "Row {row} starts with {cell}. It is imported as a record; remove it if it is a sum.",
                row=row,
                cell=names.quoted(first),
            )
        )
