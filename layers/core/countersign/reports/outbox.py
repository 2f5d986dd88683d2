"""The queue of report mails. A reader has one row for each report, which a newer occurrence takes over."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, transaction
from countersign.tasks import backoff

LEASE = timedelta(minutes=15)  # as long as a function can live, so that no two hold one mail

_THIS_MAIL = "view_id = %(view_id)s AND reader_id = %(reader_id)s AND occurrence = %(occurrence)s"


class Mail(BaseModel):
    tenant_id: UUID
    view_id: UUID
    reader_id: UUID
    occurrence: datetime
    attempts: int


def queue(tx: Tx, view_id: UUID, reader_ids: Sequence[UUID], occurrence: datetime) -> None:
    tx.defer(
        """INSERT INTO workspace.report_mail (view_id, reader_id, occurrence)
        SELECT %(view)s, reader, %(occurrence)s FROM identity.with_addresses(%(readers)s::uuid[]) reader
        ON CONFLICT (view_id, reader_id) DO UPDATE
        SET occurrence = excluded.occurrence, status = 'queued', attempts = 0, due_at = now()
        WHERE report_mail.occurrence < excluded.occurrence""",
        view=view_id,
        readers=list(reader_ids),
        occurrence=occurrence,
    )


def claim(most: int) -> list[Mail]:
    with transaction(None) as tx:
        rows = tx.rows(
            "SELECT * FROM workspace.claim_report_mail(%(most)s, %(lease)s)", most=most, lease=LEASE
        )
    return [Mail(**row) for row in rows]


def close(tx: Tx, mail: Mail, status: Literal["sent", "skipped", "failed"]) -> None:
    sql = f"UPDATE workspace.report_mail SET status = %(status)s WHERE {_THIS_MAIL}"
    tx.defer(sql, status=status, **dict(mail))


def retry(tx: Tx, mail: Mail) -> None:
    if delay := backoff.delay(mail.attempts):
        sql = f"UPDATE workspace.report_mail SET due_at = now() + %(delay)s WHERE {_THIS_MAIL}"
        tx.defer(sql, delay=delay, **dict(mail))
    else:
        close(tx, mail, "failed")
