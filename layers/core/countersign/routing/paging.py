"""Cursors for lists that are ordered by a time and then an id."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from fastapi import Query

Place = tuple[datetime, UUID]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,17}_[0-9a-f]{32}$")]

EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)


def place(cursor: str | None) -> Place | None:
    moment, _, last_id = (cursor or "").partition("_")
    return (EPOCH + int(moment) * MICROSECOND, UUID(last_id)) if cursor else None


def next_cursor(found: list[Place], limit: int) -> str | None:
    """Return the cursor of the next page, if any. `found` has up to one more than the limit."""
    if len(found) <= limit:
        return None
    moment, last_id = found[limit - 1]
    return f"{(moment - EPOCH) // MICROSECOND}_{last_id.hex}"
