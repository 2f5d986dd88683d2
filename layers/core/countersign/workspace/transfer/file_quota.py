"""The bytes that one member may have stored, as uploads and exports. A file counts until it expires, if it does."""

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
    tx.defer("SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"files:{owner_id}")
    room = most - _attached_bytes(tx, owner_id) - counted
    if room < 0:
        raise _too_large()
    if wait := _seconds_until_room(tx, owner_id, room):
        retry = ngettext("Try again in {count:,} h.", "Try again in {count:,} h.", ceil(wait / 3600))
        raise Throttled("file_quota", joined([_does_not_fit(), retry]), retry_after=wait)
    tx.defer(
        """UPDATE files.file
        SET bytes = %(bytes)s, expires_at = now() + %(kept)s, measure_at = now() + %(measure)s::interval
        WHERE id = %(id)s""",
        id=file_id,
        bytes=counted,
        kept=timedelta(days=settings().file_days),
        measure=MEASURE_AFTER if size is None else None,
    )


def count_for_good(tx: Tx, file_id: UUID) -> bool:
    """Mark a file as attached, so that it never expires. Return whether there is such a file."""
    owner_id = tx.value(
        """UPDATE files.file
        SET is_attached = true, expires_at = NULL, bytes = coalesce(bytes, octet_length(content), %(largest)s)
        WHERE id = %(id)s RETURNING owner_id""",
        id=file_id,
        largest=MAX_FILE_BYTES,
    )
    # A waiting card keeps a file past its expiry, when it no longer counts.
    if owner_id and _attached_bytes(tx, owner_id) > settings().max_member_file_bytes:
        raise _too_large()
    return owner_id is not None


def measure_later(tx: Tx, file_id: UUID) -> None:
    tx.defer(
        "UPDATE files.file SET measure_at = now() + %(after)s WHERE id = %(id)s",
        id=file_id,
        after=MEASURE_AFTER,
    )


def settle(tx: Tx, file_id: UUID, size: int) -> None:
    """Count a presigned upload, from now on, for what really arrived."""
    tx.defer(
        "UPDATE files.file SET bytes = %(bytes)s, measure_at = NULL WHERE id = %(id)s",
        id=file_id,
        bytes=max(size, LEAST_BYTES),
    )


def _does_not_fit() -> str:
    most = settings().max_member_file_bytes
    return _("A member may store {limit:,} bytes of files, and this one does not fit.", limit=most)


def _too_large() -> TooLarge:
    return TooLarge("limit_exceeded", _does_not_fit(), limit=settings().max_member_file_bytes)


def _attached_bytes(tx: Tx, owner_id: UUID) -> int:
    sql = "SELECT coalesce(sum(bytes), 0) FROM files.file WHERE owner_id = %(owner)s AND is_attached"
    return int(tx.value(sql, owner=owner_id))


def _seconds_until_room(tx: Tx, owner_id: UUID, most: int) -> int | None:
    """Return how long it is until the member's expiring files count for `most` or less, or None if they do."""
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
