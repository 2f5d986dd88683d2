"""Export, download, upload and restore archives. Each needs a person, and no tool leads here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from uuid import UUID, uuid4

from fastapi import Response
from pydantic import BaseModel, Field

from countersign.archives import jobs, limits, restore, rights
from countersign.db import Tx
from countersign.identity.callers import Caller, Session
from countersign.messages import Language
from countersign.routing import downloads
from countersign.routing.reports import TaskReport, result_or_task
from countersign.routing.requests import Person, acting, new_router
from countersign.workspace.structure import Structure
from countersign.workspace.transfer import files
from countersign.workspace.transfer.files import Upload

router = new_router("archives", "/archives")


class NewArchiveUpload(BaseModel, extra="forbid"):
    name: Annotated[str, Field(min_length=1, max_length=255)]
    bytes: Annotated[int, Field(ge=1)]


@router.post("", status_code=202, response_model=TaskReport)
def export_archive(session: Person, language: Language | None = None) -> Response:
    """Start a job that writes the whole workspace to an archive. Its result has `file`, `name` and `contents`."""
    with _archiving(session, language) as (tx, caller):
        return result_or_task(tx, jobs.start_export(tx, caller))


@router.post("/uploads")
def start_archive_upload(session: Person, upload: NewArchiveUpload) -> Upload:
    """Start the upload of an archive. Post `fields`, then the bytes as `file`, to `url` as a multipart form."""
    with _archiving(session) as (tx, caller):
        restore.require_empty(Structure(tx))
        limits.check_archive(upload.bytes)
        return files.upload_form(
            tx, files.Entry(caller.id, upload.name, uuid4(), is_archive=True), upload.bytes
        )


@router.get("/{file_id}", response_class=Response, responses=downloads.MAY_REDIRECT)
def download_archive(session: Person, file_id: UUID) -> Response:
    """Download one of the caller's archives, if they still have the rights to export one."""
    with _archiving(session) as (tx, caller):
        file = files.find_archive(tx, caller, file_id)
    return downloads.response(file)


@router.post("/{file_id}/restore", status_code=202, response_model=TaskReport)
def restore_archive(
    session: Person, file_id: UUID, dry_run: bool = False, language: Language | None = None
) -> Response:
    """Start a job that restores an archive into this empty workspace. Its result has `contents` and `warnings`."""
    with _archiving(session, language) as (tx, caller):
        return result_or_task(tx, jobs.start_restore(tx, caller, file_id, dry_run=dry_run))


@contextmanager
def _archiving(session: Session, language: Language | None = None) -> Iterator[tuple[Tx, Caller]]:
    with acting(session) as (tx, caller):
        rights.require(caller)
        yield tx, caller.speaking(language or caller.language)
