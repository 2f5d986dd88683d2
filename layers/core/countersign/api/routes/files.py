from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from fastapi import Depends, Query, Response
from pydantic import BaseModel, Field

from countersign.routing import downloads
from countersign.routing.reports import MAY_BE_A_JOB, result_or_task
from countersign.routing.requests import PersonOrKey, Proposing, SignedIn, acting, new_router, raw_body
from countersign.worker import jobs
from countersign.workspace.access import Workspace
from countersign.workspace.transfer import attachments, files
from countersign.workspace.transfer.exports import Export, Exported
from countersign.workspace.transfer.files import Upload

router = new_router("files")

RAW_BODY = {
    "requestBody": {
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    }
}


class Uploaded(BaseModel):
    file: UUID


class NewUpload(BaseModel, extra="forbid"):
    name: str = Field(min_length=1, max_length=255)


@router.post("/files", openapi_extra=RAW_BODY)
def upload_file(
    session: Proposing,
    name: Annotated[str, Query(min_length=1, max_length=255)],
    content: Annotated[bytes, Depends(raw_body)],
) -> Uploaded:
    with acting(session) as (tx, caller):
        return Uploaded(file=files.save(tx, caller, name, content))


@router.post("/files/uploads")
def start_upload(session: Proposing, upload: NewUpload) -> Upload:
    """Start the upload of a file over 4 MB. Post `fields`, then the bytes as `file`, to `url` as a multipart form."""
    with acting(session) as (tx, caller):
        return files.start_upload(tx, caller, upload.name)


@router.get("/files/{file_id}", response_class=Response, responses=downloads.MAY_REDIRECT)
def download_file(session: SignedIn, file_id: UUID) -> Response:
    """Download your own upload or export, or a file that is attached to a record which you may read."""
    with acting(session) as (tx, caller):
        file = attachments.find(Workspace(tx, caller, datetime.now(UTC)), file_id)
    return downloads.response(file)


@router.post("/exports", response_model=Exported, responses=MAY_BE_A_JOB)
def export_records(session: PersonOrKey, export: Export) -> Response:
    """Write the records that the caller may see to a CSV or xlsx file."""
    with acting(session) as (tx, caller):
        return result_or_task(tx, jobs.attempt(tx, caller, jobs.ExportCall(export=export)))
