"""The queue of mails. Triggers on the card fill it, and this module says which of them are still to be sent."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.approvals import cards
from countersign.approvals.cards import Card
from countersign.approvals.signatures import Signatories, Standing
from countersign.db import Tx, transaction
from countersign.errors import Forbidden
from countersign.identity.callers import Caller, load_caller
from countersign.notifications import recipients
from countersign.notifications.recipients import Kind
from countersign.settings import settings
from countersign.tasks import backoff
from countersign.workspace.structure import Structure

Event = Literal["raised", "asked", "expiring", "approved", "declined", "stale", "expired"]

KINDS: dict[Event, Kind] = {
    "raised": "waiting",
    "asked": "waiting",
    "expiring": "expiring",
}  # the rest: decided

MAX_ROWS = 5000
LEASE = timedelta(minutes=5)
TIME_TO_APPLY = timedelta(minutes=5)
KEPT = timedelta(days=7)


class Mail(BaseModel):
    id: UUID
    tenant_id: UUID
    reader_id: UUID
    event: Event
    revision: int
    attempts: int
    created_at: datetime


@dataclass(frozen=True)
class Claim:
    """The mails about one card that this tick has taken."""

    tenant: UUID
    card: UUID
    ids: list[UUID]


@dataclass(frozen=True)
class Notice:
    """A mail that is true now, and wanted."""

    mail: Mail
    card: Card
    reader: Caller
    address: str
    rules: list[str]  # the names of those that ask for this reader's signature


def queue_reminders() -> int:
    """Queue a reminder of each card that has a day left, or half its life if that is less."""
    if not settings().mail_sender:
        return 0
    notice = timedelta(days=min(1, settings().card_expiry_days / 2))
    with transaction(None) as tx:
        return int(
            tx.value("SELECT approvals.queue_reminders(%(notice)s, %(most)s)", notice=notice, most=MAX_ROWS)
        )


def drop_old() -> int:
    with transaction(None) as tx:
        return int(tx.value("SELECT approvals.drop_old_mail(%(kept)s, %(most)s)", kept=KEPT, most=MAX_ROWS))


def claim(most: int) -> list[Claim]:
    with transaction(None) as tx:
        rows = tx.rows("SELECT * FROM approvals.claim_mail(%(most)s, %(lease)s)", most=most, lease=LEASE)
    return [Claim(**row) for row in rows]


def judge(claimed: Claim) -> list[Notice]:
    """Return the mails to send now, and put off or close the rest."""
    notices = []
    with transaction(claimed.tenant) as tx:
        # The card is read after its own lock, so a change to it either is seen here or queues a skipped mail again.
        tx.wait_for_locks(2)
        tx.defer("SELECT FROM approvals.approval_request WHERE id = %(id)s FOR SHARE", id=claimed.card)
        rows = tx.rows(
            "SELECT * FROM approvals.mail WHERE id = ANY (%(ids)s) ORDER BY created_at", ids=claimed.ids
        )
        state = _CardState(tx, *cards.with_ids(tx, [claimed.card]))
        for mail in (Mail(**row) for row in rows):
            if mail.attempts > backoff.MAX_ATTEMPTS:  # its last sender died
                close(tx, mail, "failed")
            elif state.is_being_applied(mail):
                _put_off(tx, mail, timedelta(seconds=2), attempts=mail.attempts - 1)
            elif notice := state.notice(mail):
                notices.append(notice)
            else:
                close(tx, mail, "skipped")
    return notices


def close(tx: Tx, mail: Mail, status: Literal["sent", "skipped", "failed"]) -> None:
    tx.defer("UPDATE approvals.mail SET status = %(status)s WHERE id = %(id)s", id=mail.id, status=status)


def retry(tx: Tx, mail: Mail) -> None:
    """Try the mail again after twice as long as the last time, unless it has had all its attempts."""
    if delay := backoff.delay(mail.attempts):
        _put_off(tx, mail, delay, mail.attempts)
    else:
        close(tx, mail, "failed")


def _put_off(tx: Tx, mail: Mail, delay: timedelta, attempts: int) -> None:
    tx.defer(
        "UPDATE approvals.mail SET due_at = now() + %(delay)s, attempts = %(attempts)s WHERE id = %(id)s",
        id=mail.id,
        delay=delay,
        attempts=attempts,
    )


class _CardState:
    """A card as it is now. Its approvers are judged once, however many mails ask."""

    def __init__(self, tx: Tx, card: Card) -> None:
        self._tx, self._card = tx, card

    def is_being_applied(self, mail: Mail) -> bool:
        """An approved card may yet go stale or meet a new rule, so its mail gives the task time to apply it."""
        if mail.event != "approved" or datetime.now(UTC) - mail.created_at > TIME_TO_APPLY:
            return False
        sql = "SELECT status IN ('pending', 'in_progress') FROM agents.agent_task WHERE id = %(id)s"
        return bool(self._tx.value(sql, id=self._card.agent_task_id))

    def notice(self, mail: Mail) -> Notice | None:
        if not (settings().mail_sender and self._is_true(mail)):
            return None
        recipient = recipients.load(self._tx, mail.reader_id)
        if not (recipient.email and recipient.wants(KINDS.get(mail.event, "decided"))):
            return None
        try:
            reader = load_caller(self._tx, mail.reader_id)
        except Forbidden:  # they are suspended, or their workspace is
            return None
        return Notice(mail, self._card, reader, recipient.email, self._rules_awaiting(mail.reader_id))

    def _is_true(self, mail: Mail) -> bool:
        card = self._card
        waits = card.status == "pending" and not card.overdue
        match mail.event:
            case "raised":
                return waits and card.submitted_at is None
            case "asked":
                return waits and card.revision == mail.revision and bool(self._rules_awaiting(mail.reader_id))
            case "expiring":
                return waits and (
                    mail.reader_id == card.approver_id or bool(self._rules_awaiting(mail.reader_id))
                )
            case decided:
                return card.status == decided

    def _rules_awaiting(self, member_id: UUID) -> list[str]:
        return [
            standing.rule.name
            for standing in self._unmet
            if any(person.id == member_id for person in standing.unsigned)
        ]

    @cached_property
    def _unmet(self) -> list[Standing]:
        card = self._card
        return Signatories(self._tx, Structure(self._tx)).unmet(card) if card.with_approvers else []
