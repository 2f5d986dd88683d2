"""Uploaded and exported files: small ones in the database, large ones in the bucket.

Only the owner can use one, until it is attached to a record.
"""

import io
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import IO
from urllib.parse import quote
from uuid import UUID, uuid4

from pydantic import BaseModel

from countersign.db import Tx, as_json, transaction
from countersign.errors import Conflict, Invalid, NotFound, TooLarge
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import MAX_DIRECT_BYTES, MAX_FILE_BYTES
from countersign.workspace.transfer import bucket, file_quota, provenance
from countersign.workspace.transfer.provenance import Provenance

TYPICAL_ROW_BYTES = 200

COLUMNS = "id, tenant_id, name, content AS inline, is_attached"


@dataclass(frozen=True)
class File:
    id: UUID
    tenant_id: UUID
    name: str
    inline: bytes | None
    is_attached: bool = False

    @property
    def key(self) -> str:
        return self.attachment_key if self.is_attached else self.upload_key

    @property
    def upload_key(self) -> str:
        return f"{bucket.EXPIRING}/{self.tenant_id}/{self.id}"

    @property
    def attachment_key(self) -> str:
        return f"{bucket.LASTING}/{self.tenant_id}/{self.id}"

    @property
    def disposition(self) -> str:
        return f"attachment; filename*=UTF-8''{quote(self.name, safe='')}"

    @cached_property
    def content(self) -> bytes:
        if self.inline is not None:
            return self.inline
        content = bucket.get(self.key, MAX_FILE_BYTES)
        if content is None:
            raise self.not_arrived()
        self.require_first_bytes(sha256(content).digest())
        # An estimate, because even counting a large file's rows can outlast a request.
        progress.report(0, len(content) // TYPICAL_ROW_BYTES)
        return content

    def not_arrived(self) -> NotFound:
        return NotFound("not_found", _("The upload of {name} has not arrived.", name=names.quoted(self.name)))

    def require_first_bytes(self, digest: bytes) -> None:
        """Refuse content that differs from what was first read, since an upload form can be posted again.

        The digest is committed in a transaction of its own, because a preview is rolled back.
        """
        with transaction(self.tenant_id) as tx:
            first = tx.value(
                "UPDATE files.file SET sha256 = coalesce(sha256, %(digest)s) WHERE id = %(id)s RETURNING sha256",
                id=self.id,
                digest=digest,
            )
        if first != digest:
            raise Conflict(
                "file_changed",
                _("{name} was replaced after its first use. Upload it anew.", name=names.quoted(self.name)),
            )


@dataclass(frozen=True)
class Entry:
    """What is noted of a new file."""

    owner_id: UUID
    name: str
    id: UUID
    drawn_from: Provenance | None = None
    is_archive: bool = False
    created_at: datetime | None = None  # of one that is restored
    is_attached: bool = False  # likewise


class Upload(BaseModel):
    file: UUID
    url: str
    fields: dict[str, str]


def save(tx: Tx, caller: Caller, name: str, content: bytes) -> UUID:
    """Store a file that came in the request."""
    if not content:
        raise Invalid("invalid_file", _("The file is empty."))
    if len(content) > MAX_DIRECT_BYTES:
        raise TooLarge(
            "limit_exceeded", _("A file sent in the request may be 4 MB at most."), limit=MAX_DIRECT_BYTES
        ).advising("Use POST /files/uploads.")
    return keep(tx, caller, name, content)


def keep(
    tx: Tx,
    caller: Caller,
    name: str,
    content: bytes | IO[bytes],
    drawn_from: Provenance | None = None,
    file_id: UUID | None = None,
) -> UUID:
    """Store a file of any size, in the database or the bucket. A large open file is never read into memory."""
    source = io.BytesIO(content) if isinstance(content, bytes) else content
    return store(tx, Entry(caller.id, name, file_id or uuid4(), drawn_from), source)


def store(tx: Tx, entry: Entry, source: IO[bytes]) -> UUID:
    """Like `keep`, for any member."""
    size = source.seek(0, io.SEEK_END)
    source.seek(0)
    file = _insert(tx, entry, source.read() if size <= MAX_DIRECT_BYTES else None, size)
    if file.inline is None and not tx.rehearsing:  # no rollback would take it out of the bucket
        bucket.put(file.key, source)
    return file.id


def start_upload(tx: Tx, caller: Caller, name: str) -> Upload:
    """Return a presigned form with which the caller sends a large file straight to the bucket."""
    return upload_form(tx, Entry(caller.id, name, uuid4()), None)


def upload_form(tx: Tx, entry: Entry, size: int | None) -> Upload:
    """Like `start_upload`. If the file's size is known, the form takes no more and the quota counts no more."""
    file = _insert(tx, entry, None, size)
    return Upload(file=file.id, **bucket.upload_form(file.key, size or MAX_FILE_BYTES))


def find(tx: Tx, caller: Caller, reference: str) -> File:
    """Find the caller's file by the reference that the upload returned, or else the latest of that name."""
    row = tx.row(
        f"""SELECT {COLUMNS}, sources, basis, created_at FROM files.file
        WHERE owner_id = %(owner)s AND %(reference)s IN (id::text, name) AND NOT is_archive AND NOT is_attached
        ORDER BY id::text = %(reference)s DESC, created_at DESC LIMIT 1""",
        owner=caller.id,
        reference=reference,
    )
    if row is None:
        raise not_found(reference)
    noted = Provenance(sources=row.pop("sources"), **row.pop("basis"))
    provenance.check(tx, caller, noted, row.pop("created_at"))
    return File(**row)


def not_found(reference: str) -> NotFound:
    return NotFound("not_found", _("You have uploaded no file {name}.", name=names.quoted(reference)))


def find_archive(tx: Tx, caller: Caller, file_id: UUID) -> File:
    """Find an archive that the caller exported or uploaded. `find` gives none, so no tool and no key reaches one."""
    sql = f"SELECT {COLUMNS} FROM files.file WHERE id = %(id)s AND owner_id = %(owner)s AND is_archive"
    if row := tx.row(sql, id=file_id, owner=caller.id):
        return File(**row)
    raise NotFound("not_found", _("You have no such archive."))


def _insert(tx: Tx, entry: Entry, inline: bytes | None, size: int | None) -> File:
    basis = (entry.drawn_from or Provenance()).model_dump(mode="json")
    row = tx.one(
        """INSERT INTO files.file (id, owner_id, name, content, sources, basis, is_archive, created_at)
        VALUES (%(id)s, %(owner)s, %(name)s, %(content)s, %(sources)s, %(basis)s, %(is_archive)s,
            coalesce(%(created_at)s, now()))
        RETURNING id, tenant_id, name""",
        id=entry.id,
        owner=entry.owner_id,
        name=entry.name,
        content=inline,
        sources=as_json(basis.pop("sources")),
        basis=as_json(basis),
        is_archive=entry.is_archive,
        created_at=entry.created_at,
    )
    file_quota.count(tx, entry.owner_id, entry.id, size)
    if entry.is_attached:
        file_quota.count_for_good(tx, entry.id)
    return File(**row, inline=inline, is_attached=entry.is_attached)
