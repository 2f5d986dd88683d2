"""The outbox's rows, and each step that a sender or a person takes on one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json, transaction
from countersign.errors import Conflict, ErrorBody
from countersign.messages import _
from countersign.settings import settings
from countersign.tasks import backoff, invocations

EVENTS_KEPT = timedelta(days=7)
MAX_ROWS = 5000


@dataclass(frozen=True)
class Claim:
    id: UUID
    tenant_id: UUID
    leased_until: datetime  # it is also the token that keeps out a sender whose lease has passed on
    interrupted: bool


class Queued(BaseModel):
    id: UUID
    event: str
    subject_id: UUID
    webhook_id: UUID | None
    content: dict[str, Any]
    attempts: int
    queued_at: datetime
    created_at: datetime


@dataclass(frozen=True)
class Parcel:
    """A delivery that is ready to be sent."""

    send: Callable[[], object]
    honours_key: bool
    language: str  # of the person who reads what went wrong
    paused: bool = False  # the kill switch has suspended it


def claim(most: int) -> list[Claim]:
    with transaction(None) as tx:
        rows = tx.rows(
            "SELECT * FROM platform.claim_deliveries(%(most)s, %(lease)s)",
            most=most,
            lease=timedelta(seconds=settings().task_lease_seconds),
        )
    return [Claim(**row) for row in rows]


def load(tx: Tx, claimed: Claim) -> Queued | None:
    """Return the delivery, unless it has been stopped or has passed to another sender since it was claimed."""
    row = tx.row(
        """SELECT * FROM platform.delivery
        WHERE id = %(id)s AND leased_until = %(lease)s AND progress IN ('queued', 'retrying')""",
        id=claimed.id,
        lease=claimed.leased_until,
    )
    return Queued(**row) if row else None


def note_delivered(tx: Tx, claimed: Claim) -> None:
    """It has arrived, so this holds even if the delivery was stopped or passed on meanwhile."""
    tx.defer(
        """UPDATE platform.delivery SET progress = 'delivered', leased_until = NULL, error = NULL, stopped_by = NULL
        WHERE id = %(id)s""",
        id=claimed.id,
    )


def note_failure(
    tx: Tx, claimed: Claim, error: ErrorBody, *, retry_in: timedelta | None = None, in_doubt: bool = False
) -> None:
    tx.defer(
        """UPDATE platform.delivery
        SET progress = CASE progress WHEN 'stopped' THEN progress ELSE %(progress)s END, leased_until = NULL,
            error = %(error)s, in_doubt = in_doubt OR %(in_doubt)s, due_at = now() + %(delay)s
        WHERE id = %(id)s AND leased_until = %(lease)s""",
        id=claimed.id,
        lease=claimed.leased_until,
        progress="retrying" if retry_in else "failed",
        error=as_json(error),
        in_doubt=in_doubt,
        delay=retry_in or timedelta(),
    )


def put_back(tx: Tx, claimed: Claim) -> None:
    """End a lease in which nothing was sent. If the delivery still waits, it is looked at again shortly."""
    tx.defer(
        """UPDATE platform.delivery SET leased_until = NULL, attempts = attempts - 1, due_at = now() + %(delay)s
        WHERE id = %(id)s AND leased_until = %(lease)s""",
        id=claimed.id,
        lease=claimed.leased_until,
        delay=backoff.FIRST_RETRY,
    )


def retry(tx: Tx, delivery_id: UUID) -> None:
    """Queue a delivery to go now, under the key that it always had."""
    stop = tx.value("SELECT stopped_by FROM platform.delivery WHERE id = %(id)s FOR UPDATE", id=delivery_id)
    if stop == "erasure":
        raise Conflict("not_retryable", _("It named a person who has been erased."))
    if not tx.rows(
        """UPDATE platform.delivery
        SET progress = 'queued', stopped_by = NULL, due_at = now(), queued_at = now(),
            in_doubt = in_doubt OR leased_until IS NOT NULL, leased_until = NULL
        WHERE id = %(id)s AND progress NOT IN ('queued', 'delivered') AND (leased_until > now()) IS NOT TRUE
        RETURNING id""",
        id=delivery_id,
    ):
        raise Conflict("not_retryable", _("This has been delivered, or is being sent now."))
    tx.after_commit(invocations.start_sender)


def sweep() -> int:
    """Start a sender if anything is due. The tick itself waits for no receiver."""
    with transaction(None) as tx:
        due = int(tx.value("SELECT count(*) FROM platform.due_deliveries()"))
    if due:
        invocations.start_sender()
    return due


def drop_old_events() -> int:
    with transaction(None) as tx:
        sql = "SELECT platform.drop_old_events(%(kept)s, %(most)s)"
        return int(tx.value(sql, kept=EVENTS_KEPT, most=MAX_ROWS))
