"""The bytes that one member may have stored, as uploads and exports. A file counts until it expires."""

from datetime import timedelta
from math import ceil
from uuid import UUID

from countersign.db import Tx
from countersign.errors import Throttled, TooLarge
from countersign.messages import _, joined, ngettext
from countersign.settings import settings
from countersign.workspace.limits import MAX_FILE_BYTES

LEAST_BYTES = 1024  # what the smallest file counts for, so that the number of files has a bound too
MEASURE_AFTER = timedelta(hours=1)  # its form has long expired, so the upload can no longer change


def count(tx: Tx, owner_id: UUID, file_id: UUID, size: int | None) -> None:
    """Count a new file, or refuse it. A presigned upload has no size yet, so it counts as the largest."""
    most = settings().max_member_file_bytes
    counted = MAX_FILE_BYTES if size is None else max(size, LEAST_BYTES)
    too_large = _("A member may store {limit:,} bytes of files, and this one does not fit.", limit=most)
    if counted > most:
        raise TooLarge("limit_exceeded", too_large, limit=most)
    tx.defer("SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"files:{owner_id}")
    if wait := _seconds_until_room(tx, owner_id, most - counted):
        retry = ngettext("Try again in {count:,} h.", "Try again in {count:,} h.", ceil(wait / 3600))
        raise Throttled("file_quota", joined([too_large, retry]), retry_after=wait)
    tx.defer(
        """UPDATE files.file
        SET bytes = %(bytes)s, expires_at = now() + %(kept)s, measure_at = now() + %(measure)s::interval
        WHERE id = %(id)s""",
        id=file_id,
        bytes=counted,
        kept=timedelta(days=settings().file_days),
        measure=MEASURE_AFTER if size is None else None,
    )


def settle(tx: Tx, file_id: UUID, size: int) -> None:
    """Count a presigned upload, from now on, for what really arrived."""
    tx.defer(
        "UPDATE files.file SET bytes = %(bytes)s, measure_at = NULL WHERE id = %(id)s",
        id=file_id,
        bytes=max(size, LEAST_BYTES),
    )


def _seconds_until_room(tx: Tx, owner_id: UUID, most: int) -> int | None:
    """Return how long it is until the member's files count for `most` or less, or None if they do."""
    seconds: int | None = tx.value(
        """SELECT greatest(ceil(extract(epoch FROM frees_at - now())), 1)::integer FROM (
            SELECT least(measure_at, expires_at) AS frees_at,
                sum(bytes) OVER (ORDER BY least(measure_at, expires_at) DESC) AS held_until_then
            FROM files.file WHERE owner_id = %(owner)s AND expires_at > now()) kept
        WHERE held_until_then > %(most)s ORDER BY frees_at DESC LIMIT 1""",
        owner=owner_id,
        most=most,
    )
    return seconds
