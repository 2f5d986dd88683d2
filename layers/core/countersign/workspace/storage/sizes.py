"""Split work by bytes as well as by count, because one record can be a thousand times the size of another."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar
from uuid import UUID

from countersign.db import Tx

T = TypeVar("T")

BATCH_BYTES = 4_000_000  # a batch is held in about ten forms on its way to the database

OF_RECORD = "octet_length(record.data::text)"
IS_SMALL = (
    "(pg_column_compression(record.data) IS NULL AND pg_column_size(record.data) <= 2000)"  # reads no value
)


def in_batches(items: Iterable[T], size: Callable[[T], int], most: int | None = None) -> Iterator[list[T]]:
    """Yield the items in order, in batches of bounded size. One that is too large has a batch to itself."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and total + size(item) > (most or BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


def of_records(tx: Tx, ids: Collection[UUID | str], *, lock: bool = False) -> dict[UUID, int]:
    """Return each record's size in bytes, in order of object and number. No permission is checked."""
    rows = tx.rows(
        f"""SELECT id, {OF_RECORD} AS size FROM workspace.record WHERE id = ANY (%(ids)s::uuid[])
        ORDER BY object_id, number {"FOR NO KEY UPDATE" if lock else ""}""",
        ids=list(map(str, ids)),
    )
    return {row["id"]: row["size"] for row in rows}
