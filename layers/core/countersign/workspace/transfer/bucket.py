"""The S3 bucket that holds what is too large for a request."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.errors import Unavailable
from countersign.logs import log_failure
from countersign.messages import _
from countersign.settings import settings
from countersign.workspace.limits import check_limit

EXPIRING, LASTING = (
    "files",
    "attachments",
)  # the folders. The lifecycle rule in template.yaml covers only the first
UPLOAD_SECONDS = 900
DOWNLOAD_SECONDS = 300
MEDIA_TYPE = "application/octet-stream"  # so that no browser shows a user's file as a page


def upload_form(key: str, most_bytes: int) -> dict[str, Any]:
    with _s3() as (s3, bucket):
        conditions = [["content-length-range", 1, most_bytes]]
        return dict(s3.generate_presigned_post(bucket, key, Conditions=conditions, ExpiresIn=UPLOAD_SECONDS))


def download_url(key: str, disposition: str) -> str:
    with _s3() as (s3, bucket):
        served_as = {"ResponseContentDisposition": disposition, "ResponseContentType": MEDIA_TYPE}
        params = {"Bucket": bucket, "Key": key, **served_as}
        return str(s3.generate_presigned_url("get_object", params, ExpiresIn=DOWNLOAD_SECONDS))


def address() -> str | None:
    """Return the URL to which presigned requests go, or None if there is no bucket."""
    return str(upload_form("any", 1)["url"]) if settings().files_bucket else None


def put(key: str, content: bytes | IO[bytes]) -> None:
    with _s3() as (s3, bucket):
        s3.put_object(Bucket=bucket, Key=key, Body=content)


def get(key: str, most_bytes: int) -> bytes | None:
    with _s3() as (s3, bucket):
        try:
            found = s3.get_object(Bucket=bucket, Key=key)
        except s3.exceptions.NoSuchKey:
            return None
        with closing(found["Body"]) as body:
            check_limit(found["ContentLength"], most_bytes, _("bytes in a file"))
            return bytes(body.read())


def size(key: str) -> int:
    """Return the size of a file in bytes, or 0 if nothing has arrived."""
    with _s3() as (s3, bucket):
        try:
            found = s3.get_object(Bucket=bucket, Key=key)
        except s3.exceptions.NoSuchKey:
            return 0
        with closing(found["Body"]):
            return int(found["ContentLength"])


@contextmanager
def opened(key: str) -> Iterator[IO[bytes] | None]:
    """Give a copy of the file on disk, however large it is, or None if there is no such file."""
    with TemporaryFile() as copy:
        with _s3() as (s3, bucket):
            try:
                with closing(s3.get_object(Bucket=bucket, Key=key)["Body"]) as body:
                    shutil.copyfileobj(body, copy)
                exists = True
            except s3.exceptions.NoSuchKey:
                exists = False
        copy.seek(0)
        yield copy if exists else None


def keys(tenant_id: UUID) -> Iterator[str]:
    """Yield the keys of a workspace's files."""
    if not settings().files_bucket:
        return
    with _s3() as (s3, bucket):
        for prefix in (f"{EXPIRING}/{tenant_id}/", f"{LASTING}/{tenant_id}/"):
            for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
                yield from (stored["Key"] for stored in page.get("Contents", []))


def delete(key: str) -> None:
    with _s3() as (s3, bucket):
        s3.delete_object(Bucket=bucket, Key=key)


@contextmanager
def _s3() -> Iterator[tuple[Any, str]]:
    if not (bucket := settings().files_bucket):
        raise Unavailable(
            "storage_unavailable", _("This installation cannot store files over 4 MB.")
        ).advising("Files over 4 MB need a bucket: FILES_BUCKET is not set.")
    try:
        yield aws.client("s3"), bucket
    except (BotoCoreError, ClientError) as error:
        log_failure("The files bucket failed", error)
        raise Unavailable("storage_unavailable", _("The file store did not answer. Try again.")) from None
