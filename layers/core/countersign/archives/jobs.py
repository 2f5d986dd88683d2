"""An export or a restore is always a job. It is judged by the rights that its person has when it runs."""

import tempfile
from datetime import datetime
from pathlib import Path
from typing import Literal
from uuid import UUID, uuid4

from pydantic import BaseModel

from countersign.archives import downloads, export, reader, restore, rights
from countersign.archives.contents import Contents
from countersign.conversations import countersigning
from countersign.db import Tx, news, transaction
from countersign.db.transactions import snapshot
from countersign.identity import audit
from countersign.identity.audit import Author
from countersign.identity.callers import Caller, load_caller
from countersign.messages import Language
from countersign.tasks import Job, leases, transitions
from countersign.worker import direct, jobs, waits
from countersign.workspace.concurrency import progress
from countersign.workspace.structure import Structure
from countersign.workspace.transfer import files


class Archived(BaseModel):
    file: UUID
    name: str
    contents: Contents


class _Input(BaseModel):
    runner: Literal["archive"] = "archive"
    language: Language
    restores: UUID | None = None  # none: it is an export
    dry_run: bool = False


class _Audited(BaseModel):
    action: Literal["exported", "restored"]
    contents: Contents


def start_export(tx: Tx, caller: Caller) -> Job:
    return jobs.start(tx, uuid4(), caller, "export_archive", _Input(language=caller.language))


def start_restore(tx: Tx, caller: Caller, file_id: UUID, *, dry_run: bool) -> Job:
    restore.require_empty(Structure(tx))
    files.find_archive(tx, caller, file_id)
    given = _Input(language=caller.language, restores=file_id, dry_run=dry_run)
    return jobs.start(tx, uuid4(), caller, "restore_archive", given)


def run(job: Job) -> None:
    given = _Input(**job.input)
    with tempfile.TemporaryDirectory() as folder, progress.watching(jobs.recorder(job)):
        path = Path(folder, "archive.zip")
        if given.restores:
            _restore(job, given, given.restores, path)
        else:
            _export(job, given, path)


def _export(job: Job, given: _Input, path: Path) -> None:
    with path.open("w+b") as output:
        with snapshot(job.tenant_id) as tx:
            direct.allow_silence(tx)
            contents = export.write(tx, _caller(tx, job, given), output)
        with transaction(job.tenant_id) as tx:
            direct.allow_silence(tx)
            caller = _caller(tx, job, given)
            name = f"{caller.tenant.name} {datetime.now(caller.zone):%Y-%m-%d}.zip"
            file = files.store(tx, files.Entry(caller.id, name, uuid4(), is_archive=True), output)
            _audit(tx, caller, name, _Audited(action="exported", contents=contents))
            _end(tx, job, Archived(file=file, name=name, contents=contents))


def _restore(job: Job, given: _Input, file_id: UUID, path: Path) -> None:
    with transaction(job.tenant_id) as tx:
        caller = _caller(tx, job, given)
        file = files.find_archive(tx, caller, file_id)
    downloads.save(file, path)
    with reader.opened(path) as archive, transaction(job.tenant_id) as tx:
        direct.allow_silence(tx)
        with tx.savepoint(keep=not given.dry_run):
            restored = restore.run(tx, caller, archive)
            _audit(tx, caller, file.name, _Audited(action="restored", contents=restored.contents))
            tx.after_commit(lambda: countersigning.reconsider_all(job.tenant_id))
        news.note(tx, "restore")
        tx.after_commit(lambda: waits.wake(job.tenant_id))
        _end(tx, job, restored)


def _caller(tx: Tx, job: Job, given: _Input) -> Caller:
    caller = load_caller(tx, job.principal_actor_id).speaking(given.language)
    rights.require(caller)
    return caller


def _audit(tx: Tx, caller: Caller, name: str, entry: _Audited) -> None:
    audit.record(tx, Author.of_member(caller), "archive", name, None, entry)


def _end(tx: Tx, job: Job, result: BaseModel) -> None:
    leases.fence(tx, job)
    transitions.end(tx, job.id, "completed", result=result.model_dump(mode="json"))
