"""Restore an archive into an empty workspace, in the caller's one transaction."""

from datetime import datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from countersign.archives import contents, faults, format, rights
from countersign.archives.contents import Contents
from countersign.archives.faults import Fault
from countersign.archives.field_values import FieldValues
from countersign.archives.ids import FILE, MEMBER, Ids
from countersign.archives.reader import Reader
from countersign.archives.restore import entities, history, records
from countersign.archives.restore.people import People
from countersign.db import Tx
from countersign.errors import Conflict
from countersign.identity import tenants
from countersign.identity.callers import Caller, load_caller
from countersign.identity.tenants import TenantChanges
from countersign.messages import _, translate
from countersign.workspace import computed, names
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention, locks, long_work
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Structure
from countersign.workspace.transfer import files
from countersign.workspace.values import Conventions


class Restored(BaseModel):
    workspace: str  # the name of the one that was exported
    exported_at: datetime
    dry_run: bool
    contents: Contents
    warnings: list[str]


def require_empty(structure: Structure) -> None:
    if structure.by_id:
        raise Conflict(
            "workspace_not_empty",
            _("An archive goes only into a workspace that has never had an object or an approval rule."),
        )


def run(tx: Tx, caller: Caller, reader: Reader) -> Restored:
    """A preview is this same work in a transaction that is rolled back."""
    _keep_others_out(tx, caller)
    rights.require(load_caller(tx, caller.id))
    structure, manifest, ids = Structure(tx), reader.manifest, Ids()
    require_empty(structure)
    tenant = tenants.update(tx, TenantChanges(**dict(manifest.conventions)))
    conventions = Conventions(tenant.region, datetime.now(ZoneInfo(tenant.time_zone)))

    # Roles, structure and values all refer to one another, so the ids come first.
    pieces = entities.read(reader, ids)
    listed = reader.read(format.FILES, lambda line: _note_file(reader, ids, line))
    people = People(tx, caller, ids)
    people.restore(reader)
    entities.restore(tx, structure, ids, pieces)
    history.restore_changes(tx, reader, ids)
    former_fields = history.restore_structure_items(tx, reader, ids, structure)
    values = FieldValues(structure, former_fields, ids, conventions)
    records.restore(tx, reader, ids, structure, values)
    history.restore_record_items(tx, reader, ids, values)
    computed.rebuild_all(Draft(Workspace(tx, caller, conventions.now, structure), uuid4(), {}))
    history.restore_erasures(tx, reader, ids)
    _restore_files(tx, reader, ids, listed)

    warnings = [*people.warnings, *_automation_warnings(structure)]
    return Restored(
        workspace=manifest.workspace,
        exported_at=manifest.created_at,
        dry_run=tx.rehearsing,
        contents=contents.count(tx, structure, manifest),
        warnings=[translate(warning, caller.language) for warning in warnings],
    )


def _keep_others_out(tx: Tx, caller: Caller) -> None:
    """Every write shares the rules' lock, and every change to a member or a role locks the workspace's row."""

    def lock(_workspace: object) -> None:
        locks.take_in_order(tx, [locks.on_rules(exclusive=True)])
        tx.rows("SELECT FROM platform.tenant FOR NO KEY UPDATE")

    contention.run(tx, caller, lock)
    long_work.announce(tx, "restore", None)


def _note_file(reader: Reader, ids: Ids, file: format.File) -> format.File:
    if format.content_part(file.id) not in reader.manifest.parts:
        raise Fault(_("the file {name} is missing", name=names.quoted(file.name)))
    ids.add(FILE, file.id)
    return file


def _restore_files(tx: Tx, reader: Reader, ids: Ids, listed: list[format.File]) -> None:
    """No rollback reaches the bucket, so files come last."""
    with faults.within(format.FILES.name):
        entries = {
            format.content_part(file.id): files.Entry(
                ids.of(MEMBER, file.owner_id),
                file.name,
                ids.of(FILE, file.id),
                created_at=file.created_at,
                is_attached=file.is_attached,
            )
            for file in listed
        }
        for part, entry in entries.items():
            with reader.open(part) as content:
                files.store(tx, entry, content)


def _automation_warnings(structure: Structure) -> list[str]:
    active = [automation.name for automation in structure.automations() if automation.active]
    if not active:
        return []
    listing = names.listing(active)
    return [
        _("These automations are on, and run here unless their owner is suspended: {names}.", names=listing)
    ]
