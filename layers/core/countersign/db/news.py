"""Note what a transaction changes, so that the sockets that watch the workspace can be told after its commit.

A note only names the thing. Who may hear of it is judged later, by `conversations.audience`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Pending, Row, Tx
from countersign.logs import log_failure

WATCHING = "watches_changes_since IS NOT NULL AND expires_at > now()"  # of ai.inbox_subscription

Subject = Literal["change", "erasure", "automation", "task", "member", "role", "rule", "restore"]


class Note(BaseModel, frozen=True):
    """`id` is that of the change, the erased record or the automation, or of the member whose task it is."""

    subject: Subject
    id: UUID | None = None
    name: str | None = None  # of a role


class News(BaseModel):
    """All that one transaction noted, and how many sockets were watching."""

    tenant_id: UUID
    notes: list[Note]
    sockets: int


@dataclass(frozen=True)
class _Mark:
    note: Note
    watching: Pending[list[Row]]


_publisher: ContextVar[Callable[[News], object] | None] = ContextVar("publisher", default=None)


@contextmanager
def published_by(publish: Callable[[News], object]) -> Iterator[None]:
    """Outside such a block, as in a migration, nobody is told anything."""
    token = _publisher.set(publish)
    try:
        yield
    finally:
        _publisher.reset(token)


def note(tx: Tx, subject: Subject, its_id: UUID | None = None, *, name: str | None = None) -> None:
    """Count the watchers with the transaction's next statements, so that with none this costs no round trip."""
    publish = _publisher.get()
    if not publish or tx.rehearsing:
        return
    if not _marks(tx):
        tx.after_commit(lambda: _publish(tx, publish))
    watching = tx.later(f"SELECT count(*) FROM ai.inbox_subscription WHERE {WATCHING}")
    tx.marks.add(_Mark(Note(subject=subject, id=its_id, name=name), watching))


def _marks(tx: Tx) -> list[_Mark]:
    return [mark for mark in tx.marks if isinstance(mark, _Mark)]


def _publish(tx: Tx, publish: Callable[[News], object]) -> None:
    assert tx.tenant_id
    try:
        marks = _marks(tx)
        if sockets := max(mark.watching.get()[0]["count"] for mark in marks):
            publish(News(tenant_id=tx.tenant_id, notes=list({mark.note for mark in marks}), sockets=sockets))
    except Exception as error:  # the write has committed, and must not seem to have failed
        log_failure("Could not tell the watchers of a change", error)
