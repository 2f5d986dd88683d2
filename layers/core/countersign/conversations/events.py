"""A conversation's stored frames, and the sockets that follow it or watch a member's inbox."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter

from countersign.approvals import budgets, cards
from countersign.approvals.cards import Card, Confirmation
from countersign.approvals.reader import Reader
from countersign.conversations import sockets, turns
from countersign.conversations.frames import CardShown, Done, Frame, InboxChanged, ServerFrame, StoredFrame
from countersign.db import Tx, as_json, transaction
from countersign.tasks import Task, TaskRef, invocations

REPLAYED_AT_ONCE = 100

_FRAME: TypeAdapter[ServerFrame] = TypeAdapter(ServerFrame)


def show_card(tx: Tx, task: Task, card: Card) -> None:
    """Emit a card as its owner may see it now."""
    emit(tx, task, CardShown(confirmation=Reader.of_member(tx, task.principal_actor_id).card(card)))


def emit(tx: Tx, task: TaskRef, frame: StoredFrame) -> None:
    """Number and store a frame with the change that it reports. It is sent only once that has committed.

    The same statement finds the inboxes and webhooks to tell of any card that the transaction has changed so far.
    """
    frame = frame.model_copy(update={"conversation_id": task.conversation_id, "task_id": task.id})
    stored = tx.later(
        """SELECT *, approvals.take_inbox_news() AS news, platform.needs_sender()
        FROM ai.store_frame(%(conversation)s, %(content)s)""",
        conversation=task.conversation_id,
        content=as_json(frame),
    )

    def send() -> None:
        [row] = stored.get()
        frame.seq = row["seq"]
        broadcast(task.tenant_id, row["listeners"], frame)
        for card_id, watchers in (row["news"] or {}).items():
            broadcast(task.tenant_id, watchers, InboxChanged(confirmation_id=card_id))
        if row["needs_sender"]:
            invocations.start_sender()

    tx.after_commit(send)


def broadcast(tenant_id: UUID, connection_ids: list[str], frame: Frame) -> list[str]:
    """Post the frame to each socket, and return those that are still connected."""
    gone = [socket for socket in connection_ids if not sockets.post(socket, frame)]
    if gone:
        forget(tenant_id, gone)
    return [socket for socket in connection_ids if socket not in gone]


def listeners(tx: Tx, conversation_id: UUID) -> list[str]:
    rows = tx.rows("SELECT connection_id FROM ai.listener WHERE conversation_id = %(id)s", id=conversation_id)
    return [row["connection_id"] for row in rows]


def subscribe(tx: Tx, conversation_id: UUID, connection_id: str, until: datetime) -> None:
    tx.defer(
        """INSERT INTO ai.subscription (conversation_id, connection_id, expires_at)
        VALUES (%(conversation)s, %(connection)s, least(%(until)s, now() + interval '2 hours'))
        ON CONFLICT DO NOTHING""",  # API Gateway closes every socket after two hours
        conversation=conversation_id,
        connection=connection_id,
        until=until,
    )


def watch_inbox(
    tx: Tx, actor_id: UUID, connection_id: str, until: datetime, *, changes: bool = False
) -> None:
    """With `changes`, the socket also hears of the changes to the workspace that its member may read."""
    tx.defer(
        """INSERT INTO ai.inbox_subscription (actor_id, connection_id, expires_at, watches_changes_since)
        VALUES (%(actor)s, %(connection)s, least(%(until)s, now() + interval '2 hours'),
            CASE WHEN %(changes)s THEN now() END)
        ON CONFLICT DO NOTHING""",
        actor=actor_id,
        connection=connection_id,
        until=until,
        changes=changes,
    )


def forget(tenant_id: UUID, connection_ids: list[str], *, closed: bool = False) -> None:
    """The gateway also calls a socket gone until its handshake ends, so a new watcher stays unless it has `closed`."""
    with transaction(tenant_id) as tx:
        tx.defer("DELETE FROM ai.subscription WHERE connection_id = ANY (%(ids)s)", ids=connection_ids)
        tx.defer(
            """DELETE FROM ai.inbox_subscription WHERE connection_id = ANY (%(ids)s)
            AND (%(closed)s OR coalesce(watches_changes_since < now() - interval '30 seconds', true))""",
            ids=connection_ids,
            closed=closed,
        )


def stored(tenant_id: UUID, conversation_id: UUID, after: int, through: int) -> Iterator[Frame]:
    """A page at a time, with each card and receipt as the conversation's owner may see it now."""
    while after < through:
        with transaction(tenant_id) as tx:
            sizes = tx.rows(
                """SELECT seq, octet_length(content::text) AS bytes FROM ai.frame
                WHERE conversation_id = %(id)s AND seq > %(after)s AND seq <= %(through)s
                ORDER BY seq LIMIT %(most)s""",
                id=conversation_id,
                after=after,
                through=through,
                most=REPLAYED_AT_ONCE,
            )
            if not sizes:
                return
            last = sizes[budgets.fitting((row["bytes"] for row in sizes), budgets.PAGE_BYTES) - 1]["seq"]
            frames = _page(tx, conversation_id, after, last)
        yield from frames
        after = last


def _page(tx: Tx, conversation_id: UUID, after: int, last: int) -> list[Frame]:
    reader = Reader.of_member(
        tx, tx.value("SELECT owner_id FROM ai.conversation WHERE id = %(id)s", id=conversation_id)
    )
    rows = tx.rows(
        """SELECT seq, content FROM ai.frame
        WHERE conversation_id = %(id)s AND seq > %(after)s AND seq <= %(last)s ORDER BY seq""",
        id=conversation_id,
        after=after,
        last=last,
    )
    frames: list[Frame] = [_FRAME.validate_python({**row["content"], "seq": row["seq"]}) for row in rows]
    ended = [frame.turn for frame in frames if isinstance(frame, Done)]
    receipts = turns.receipts(tx, reader, [turn.task_id for turn in ended]).get()
    current = {receipt.change: receipt for own in receipts.values() for receipt in own}
    for turn in ended:
        turn.confirmation = _judged(tx, reader, turn.confirmation) if turn.confirmation else None
        for receipt in turn.changes:
            now = current.get(receipt.change)
            receipt.label, receipt.delivery = (now.label, now.delivery) if now else ("", None)
    for frame in frames:
        if isinstance(frame, CardShown):
            frame.confirmation = _judged(tx, reader, frame.confirmation)
    return frames


def _judged(tx: Tx, reader: Reader, sent: Confirmation) -> Confirmation:
    """The frame keeps its status. The writes come from the card's row, which knows what they reveal."""
    for card in cards.with_ids(tx, [sent.confirmation_id]):
        return reader.card(card).model_copy(update={"status": sent.status})
    return sent.model_copy(update={"writes": [], "goal": None})
