"""Read a stored file a chunk at a time, wherever it is kept."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.archives import limits
from countersign.archives.writer import CHUNK_BYTES
from countersign.errors import Unavailable
from countersign.logs import log_failure
from countersign.messages import _
from countersign.settings import settings
from countersign.workspace.transfer.files import File


def chunks(file: File) -> Iterator[bytes]:
    if file.inline is not None:
        yield file.inline
        return
    s3 = aws.client("s3")
    try:
        with closing(s3.get_object(Bucket=settings().files_bucket, Key=file.key)["Body"]) as body:
            yield from body.iter_chunks(CHUNK_BYTES)
    except s3.exceptions.NoSuchKey:
        raise file.not_arrived() from None
    except (BotoCoreError, ClientError) as error:
        log_failure("The files bucket failed", error)
        raise Unavailable("storage_unavailable", _("The file store did not answer. Try again.")) from None


def save(archive: File, path: Path) -> None:
    """Copy an archive to the disk. It must be the one that was first read, so a restore is what its preview showed."""
    digest = hashlib.sha256()
    with path.open("wb") as target:
        for chunk in chunks(archive):
            limits.check_archive(target.tell() + len(chunk))
            digest.update(chunk)
            target.write(chunk)
    archive.require_first_bytes(digest.digest())
