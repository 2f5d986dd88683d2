"""The S3 bucket of envelopes."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from uuid import UUID

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.errors import Unavailable
from countersign.logs import log_failure
from countersign.messages import _

MAX_BYTES = 32 * 1024 * 1024  # far more than any model's context


def put(bucket: str, key: str, content: bytes) -> None:
    with _s3() as s3:
        s3.put_object(Bucket=bucket, Key=key, Body=content, ContentType="application/gzip")


def get(bucket: str, key: str) -> bytes | None:
    """Return the object, or None if it is gone. One too large to be an envelope is cut short, and fails its hash."""
    with _s3() as s3:
        try:
            found = s3.get_object(Bucket=bucket, Key=key)
        except (s3.exceptions.NoSuchKey, s3.exceptions.NoSuchBucket):
            return None
        with closing(found["Body"]) as body:
            return bytes(body.read(MAX_BYTES) if found["ContentLength"] > MAX_BYTES else body.read())


def keys(bucket: str, tenant_id: UUID) -> Iterator[str]:
    """Yield the keys of a workspace's envelopes."""
    with _s3() as s3, suppress(s3.exceptions.NoSuchBucket):
        for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{tenant_id}/"):
            yield from (stored["Key"] for stored in page.get("Contents", []))


def delete(bucket: str, key: str) -> None:
    with _s3() as s3:
        s3.delete_object(Bucket=bucket, Key=key)


@contextmanager
def _s3() -> Iterator[Any]:
    try:
        yield aws.client("s3")
    except (BotoCoreError, ClientError) as error:
        log_failure("The evidence bucket failed", error)
        raise Unavailable("storage_unavailable", _("The evidence store did not answer. Try again.")) from None
