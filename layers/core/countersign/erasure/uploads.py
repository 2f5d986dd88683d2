"""Find the uploads, exports and archives that hold a person. They are deleted whole, since few can be edited."""

import codecs
import html
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO
from uuid import UUID

from countersign.db import Tx
from countersign.erasure.people import Person
from countersign.erasure.spelling import Terms, bare
from countersign.workspace.access import Workspace
from countersign.workspace.transfer import attachments, bucket
from countersign.workspace.transfer.files import File

CHUNK_BYTES = 256 * 1024
MAX_UNPACKED_BYTES = 2**31
MAX_NESTING = 3
LEGACY_ENCODINGS = ("cp1256", "cp1252")

_ZIP = b"PK\x03\x04"
_RUN_TAG = re.compile(
    r"<rPr>.*?</rPr>|</?[rt](?: [^>]*)?>"
)  # a workbook's cell may change its font in mid-word
_TAG = re.compile(r"<[^>]*>")


@dataclass(frozen=True)
class Found:
    id: UUID | None  # an object can outlive its row, until the bucket expires it
    name: str | None
    owner: str | None
    keys: tuple[str, ...]  # of its copies in the bucket


class _Unsearchable(Exception):
    pass


def holding(workspace: Workspace, person: Person) -> tuple[list[Found], set[str]]:
    """Return the files to delete, and the other records that keep an attachment which holds the person."""
    tx = workspace.tx
    assert tx.tenant_id
    rows = tx.rows(
        """SELECT file.id, file.name, actor.name AS owner, content IS NULL AS in_bucket, is_attached
        FROM files.file JOIN identity.actor ON actor.id = owner_id ORDER BY file.created_at"""
    )
    found, mentions, unclaimed = [], set[str](), set(bucket.keys(tx.tenant_id))
    for row in rows:
        file = File(row["id"], tx.tenant_id, row["name"], None, row["is_attached"])
        key = file.key if row["in_bucket"] else None
        is_theirs = file.id in person.file_ids or bare(str(file.id)) in person.values
        if is_theirs or person.terms.are_in(file.name) or _holds(tx, file.id, key, person.terms):
            if not is_theirs and (others := attachments.holders(tx, workspace.structure, file)):
                mentions.update(map(str, others))
            else:
                copies = tuple(sorted(unclaimed & {file.upload_key, file.attachment_key}))
                found.append(Found(file.id, file.name, row["owner"], copies))
                unclaimed.difference_update(copies)
        unclaimed.discard(key or "")
    orphans = (key for key in sorted(unclaimed) if _holds(tx, None, key, person.terms))
    return [*found, *(Found(None, None, None, (key,)) for key in orphans)], mentions


def _holds(tx: Tx, file_id: UUID | None, key: str | None, terms: Terms) -> bool:
    if key:
        with bucket.opened(key) as stored:
            return stored is not None and holds(stored, terms)
    content = tx.value("SELECT content FROM files.file WHERE id = %(id)s", id=file_id)
    return holds(io.BytesIO(content or b""), terms)


def holds(file: IO[bytes], terms: Terms) -> bool:
    """Return whether the file holds a term. A zip file that cannot be searched to its end is taken to."""
    try:
        return any(map(terms.are_in, _texts(file, 4 * terms.longest)))
    except (_Unsearchable, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):  # the last if encrypted
        return True


def _texts(file: IO[bytes], overlap: int, depth: int = 0, *, markup: bool = False) -> Iterator[str]:
    """Yield the file's text in pieces that overlap, and in each encoding that it may have."""
    opening = file.read(len(_ZIP))
    file.seek(0)
    if opening == _ZIP:
        yield from _unpacked(file, overlap, depth)
        return
    overlap, carried = 8 * overlap + 1024, b""  # room for escapes and tags, in an even number of bytes
    while chunk := file.read(CHUNK_BYTES):
        for text in _decoded(carried + chunk):
            yield html.unescape(_TAG.sub(" ", _RUN_TAG.sub("", text))) if markup else text
        carried = (carried + chunk)[-overlap:]


def _unpacked(file: IO[bytes], overlap: int, depth: int) -> Iterator[str]:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if depth == MAX_NESTING or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise _Unsearchable
        for member in members:
            yield member.filename
            with archive.open(member) as packed:
                yield from _texts(packed, overlap, depth + 1, markup=member.filename.endswith(".xml"))


def _decoded(piece: bytes) -> Iterator[str]:
    if b"\x00" in piece:
        yield from (piece.decode(encoding, "replace") for encoding in ("utf-16-le", "utf-16-be"))
    try:
        # The piece may begin and end inside a character.
        yield codecs.getincrementaldecoder("utf-8")().decode(piece.lstrip(bytes(range(0x80, 0xC0))))
    except UnicodeDecodeError:
        yield from (piece.decode(encoding, "replace") for encoding in ("utf-8", *LEGACY_ENCODINGS))
