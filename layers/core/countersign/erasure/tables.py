"""Read every table that holds a workspace's rows. They come from the catalog, so a new one is searched too."""

from collections.abc import Iterator
from dataclasses import dataclass

from countersign.db import Row, Tx

BATCH_CHARACTERS = 8_000_000
MOST_ROWS = 2000
FIRST_ROWS = 20


@dataclass(frozen=True)
class Table:
    name: str
    partition: str  # where the rows are: the table itself, unless it is partitioned
    text_columns: list[str]
    json_columns: list[str]
    unique_columns: list[str]


def with_text(tx: Tx) -> list[Table]:
    rows = tx.rows(
        """SELECT coalesce(pg_partition_root(target), target)::text AS name, target::text AS partition,
            coalesce(array_agg(attname::text) FILTER (WHERE atttypid = 'text'::regtype), '{}') AS text_columns,
            coalesce(array_agg(attname::text) FILTER (WHERE atttypid <> 'text'::regtype), '{}') AS json_columns,
            coalesce(array_agg(attname::text) FILTER (WHERE EXISTS (
                SELECT FROM pg_index WHERE indrelid = target AND indisunique
                    AND (attnum = ANY (indkey) OR strpos(pg_get_expr(indexprs, indrelid), attname) > 0))), '{}')
                AS unique_columns
        FROM platform.tenant_tables() target JOIN pg_attribute ON attrelid = target
        WHERE atttypid = ANY ('{text, json, jsonb}'::regtype[]) AND attgenerated = ''
        GROUP BY target ORDER BY target"""
    )
    return [Table(**row) for row in rows]


def moment(tx: Tx) -> str:
    """Return a value for `since`: the oldest transaction whose writes may not be visible yet."""
    oldest: str = tx.value("SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text")
    return oldest


def read(tx: Tx, partition: str, since: str | None) -> Iterator[Row]:
    """Yield each row's `place` and its `document` as JSON text, holding only a few megabytes at a time."""
    tx.defer(
        f"""DECLARE searched NO SCROLL CURSOR FOR
        SELECT ctid::text AS place, to_json(stored)::text AS document FROM {partition} stored
        WHERE tenant_id = %(tenant)s AND (%(since)s::xid IS NULL OR age(xmin) <= age(%(since)s::xid))""",
        tenant=tx.tenant_id,  # also leaves out the rows that all workspaces share
        since=since,
    )
    count = FIRST_ROWS
    while True:
        rows = tx.rows(f"FETCH {count} FROM searched")
        yield from rows
        if len(rows) < count:
            break
        largest = max(len(row["document"]) for row in rows)
        count = min(BATCH_CHARACTERS // largest + 1, 4 * count, MOST_ROWS)
    tx.defer("CLOSE searched")
