"""Load files, sheets or pasted rows into objects, as one change. Every row is checked before any is written."""

from pydantic import BaseModel

from countersign.errors import NotFound, Problem
from countersign.messages import _, listed
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Object
from countersign.workspace.transfer import files
from countersign.workspace.transfer.imports import columns, faults, rejects, row_links, suggestions
from countersign.workspace.transfer.imports.checking import Rows, Seen
from countersign.workspace.transfer.imports.faults import Faults, RowError
from countersign.workspace.transfer.imports.keep_alive import KeepAlive
from countersign.workspace.transfer.imports.loading import Loader
from countersign.workspace.transfer.imports.parts import Part, check_total, naming
from countersign.workspace.transfer.imports.rejects import Rejects
from countersign.workspace.transfer.imports.request import Import, Source
from countersign.workspace.transfer.imports.row_links import LinkColumn
from countersign.workspace.transfer.imports.tables import Table

__all__ = ["Import", "Outcome", "run"]

CHECKING_SHARE = 0.25  # of the progress that is reported
SHOWN_FAULTS = 3


class Outcome(BaseModel):
    created: int
    updated: int
    skipped: int
    errors: list[RowError]
    error_count: int
    rejects: list[Rejects]


def run(draft: Draft, request: Import) -> Outcome:
    """Import every table, each into a new object if there is none of that name."""
    for source in request.sources:  # rights come first, so a refusal costs no parsing
        _destination(draft, source)
    draft.quiet = True
    parts = _read(draft, request.sources)
    if draft.tx.rehearsing:
        draft.report["suggestions"] = suggestions.arguments(draft, parts)
    try:
        tables, link_columns = _check(draft, parts)
        _refuse_or_skip(draft, request, parts, link_columns)
    except Problem as problem:
        problem.details |= draft.report
        raise
    for rows in tables:
        _warn(draft, rows.part, rows.notes())
    created, updated = _write(draft, tables, link_columns)
    summary = faults.summary([part.faults for part in parts])
    draft.report |= summary
    sources, objects = (
        listed(dict.fromkeys(found))
        for found in ([part.name for part in parts], [rows.obj.name for rows in tables])
    )
    draft.describe(tables[0].obj, _("Import {source} into {object}", source=sources, object=objects))
    kept = [rejects.keep(draft, rows) for rows in tables if rows.part.faults.count]
    return Outcome(
        created=created, updated=updated, skipped=sum(file.rows for file in kept), rejects=kept, **summary
    )


def _destination(draft: Draft, source: Source) -> Object | None:
    """Return the object to import into, or None to create it."""
    try:
        obj = draft.object(source.object)
    except NotFound:
        if source.match_on:
            raise
        draft.caller.require("object.create")
        return None
    draft.require("update" if source.match_on else "create", obj)
    return obj


def _read(draft: Draft, sources: list[Source]) -> list[Part]:
    parts: list[Part] = []
    for position, source in enumerate(sources):
        file = _pinned_file(draft, source.file, position) if source.file else None
        name = file.name if file else _("pasted rows")
        told_apart = None if len(sources) == 1 else f"{name} ({source.sheet})" if source.sheet else name
        with naming(told_apart):
            table = Table(file.content if file else source.text or "", source, KeepAlive(draft.tx))
        parts.append(Part(position, name, source, table, Faults(draft.caller.language, told_apart)))
        check_total(parts)
    progress.report(0, sum(part.table.count for part in parts))
    return parts


def _pinned_file(draft: Draft, name: str, position: int) -> files.File:
    pin = f"file:{position}" if position else "file"
    reference = draft.pin(pin, lambda: str(files.find(draft.tx, draft.caller, name).id))
    return files.find(draft.tx, draft.caller, reference)


def _check(draft: Draft, parts: list[Part]) -> tuple[list[Rows], list[LinkColumn]]:
    """Make the structure, then judge every row, and then every link, which may lead to a row of any table."""
    objects, tables, seen = [], [], Seen()
    arriving = [part.request.object for part in parts]
    for part in parts:
        with naming(part.faults.source):
            _warn(
                draft,
                part,
                [
                    *part.table.notes,
                    *(
                        heading.note
                        for heading in part.targets
                        if heading.note and heading not in part.mapped
                    ),
                ],
            )
            objects.append(columns.make_room(draft, part, _destination(draft, part.request), arriving))
    for part, obj in zip(parts, objects, strict=True):
        with naming(part.faults.source):
            tables.append(Rows(draft, part, obj, columns.resolve(draft, part, obj), seen))
    link_columns = [
        LinkColumn(draft, rows, heading, link, seen)
        for rows in tables
        for heading, link in rows.columns.links.items()
    ]
    draft.hold(*(column.far.id for column in link_columns))  # now, so as not to start again after the rows
    done, total = 0, sum(part.table.count for part in parts)
    for rows in tables:
        for batch in rows.part.table.batches():
            rows.check(batch)
            done += len(batch)
            progress.report(int(done * CHECKING_SHARE), total)
        _warn(draft, rows.part, [note for column in rows.columns.parsed for note in column.notes])
    for column in link_columns:
        column.check()
    for rows in tables:
        row_links.check_required(draft, rows, link_columns)
    return tables, link_columns


def _refuse_or_skip(draft: Draft, request: Import, parts: list[Part], link_columns: list[LinkColumn]) -> None:
    found = [part.faults for part in parts]
    if not any(table.count for table in found):
        return
    if request.on_error == "refuse" or any(table.fatal for table in found):
        raise faults.refusal(found)
    row_links.skip_dependents(link_columns)
    skipped = sum(len(table.reasons) for table in found)
    if skipped == sum(part.table.count for part in parts):
        raise faults.refusal(found)
    draft.warn(_("Rows that are skipped, and given back as a file: {count:,}.", count=skipped))
    for problem in [problem for table in found for problem in table.problems()][:SHOWN_FAULTS]:
        draft.warn(problem.message)


def _write(draft: Draft, tables: list[Rows], link_columns: list[LinkColumn]) -> tuple[int, int]:
    """Return how many of the rows' records were created, and how many updated."""
    loaders = {rows: Loader(draft, rows) for rows in tables}
    done, total = 0, sum(rows.part.table.count for rows in tables)
    for rows, loader in loaders.items():
        for batch in rows.states:
            with naming(rows.part.faults.source):
                loader.store(batch)
            done += len(batch)
            stored = int(total * CHECKING_SHARE + done * (1 - CHECKING_SHARE))
            progress.report(min(stored, total - 1), total)  # the links are still to come
    also_created = row_links.create_missing(draft, link_columns)
    for column in link_columns:
        column.unlink()
    for column in link_columns:
        loaders[column.rows].updated |= column.link()
    progress.report(total, total)
    created = sum(loader.created for loader in loaders.values())
    updated = len({record_id for loader in loaders.values() for record_id in loader.updated})
    draft.preview.affected_records = created + updated + also_created
    draft.show(_("New records"), None, created or None)
    draft.show(_("Updated records"), None, updated or None)
    if overwritten := sum(loader.overwritten for loader in loaders.values()):
        draft.warn(
            _(
                "Records that were edited after this export, and go back to its values: {count:,}.",
                count=overwritten,
            )
        )
    if alike := draft.pin("lookalikes", lambda: sum(rows.lookalikes for rows in tables)):
        draft.warn(_("New records that may be duplicates of existing ones: {count:,}.", count=alike))
    return created, updated


def _warn(draft: Draft, part: Part, notes: list[str]) -> None:
    for note in notes:
        draft.warn(
            _("{source}: {fault}", source=source, fault=note) if (source := part.faults.source) else note
        )
