"""A person's conversations, and their history as a client shows it. Nobody else can see them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal
from uuid import UUID, uuid4

from pydantic import BaseModel

from countersign import tasks
from countersign.agent import transcript
from countersign.approvals import budgets, cards
from countersign.approvals.cards import Confirmation
from countersign.approvals.reader import Reader
from countersign.conversations import charts, turns
from countersign.conversations.turns import Receipt, Turn, TurnStatus
from countersign.db import Pending, Tx
from countersign.errors import ErrorBody, NotFound
from countersign.messages import _
from countersign.tasks import Task
from countersign.text import shorten
from countersign.workspace.views.plots import Plot


class Conversation(BaseModel):
    conversation_id: UUID
    title: str
    preview: str
    last_turn: int
    last_seq: int
    background: bool
    beside_id: UUID | None = None  # the conversation of the background task that this one is about
    created_at: datetime
    updated_at: datetime


class OfferedFile(BaseModel):
    file: UUID
    name: str


class ShownMessage(BaseModel):
    role: Literal["user", "assistant"]
    text: str
    task_id: UUID
    created_at: datetime
    status: TurnStatus | None = None
    changes: list[Receipt] = []
    files: list[OfferedFile] = []  # exports, and the rows that an import skipped
    charts: list[Plot] = []
    error: ErrorBody | None = None
    confirmation: Confirmation | None = None  # of an earlier turn; the latest turn's is the page's own


class History(Turn):
    title: str
    last_seq: int
    messages: list[ShownMessage]
    next_cursor: str | None


def create(
    tx: Tx, owner_id: UUID, first_message: str, *, background: bool = False, beside: UUID | None = None
) -> UUID:
    conversation_id = uuid4()
    tx.defer(
        """INSERT INTO ai.conversation (id, owner_id, title, preview, background, beside_id)
        VALUES (%(id)s, %(owner)s, %(title)s, '', %(background)s, %(beside)s)""",
        beside=beside,
        background=background,
        id=conversation_id,
        owner=owner_id,
        title=shorten(" ".join(first_message.split()), 80),
    )
    return conversation_id


def begin_turn(tx: Tx, conversation_id: UUID, turn: int, message: str) -> int:
    """Make this the latest turn of a conversation that is new or locked, and return it."""
    tx.defer(
        "UPDATE ai.conversation SET last_turn = %(turn)s, preview = %(preview)s WHERE id = %(id)s",
        id=conversation_id,
        turn=turn,
        preview=shorten(" ".join(message.split()), 160),
    )
    return turn


def find(tx: Tx, conversation_id: UUID, owner_id: UUID, *, lock: bool = False) -> Conversation:
    return find_later(tx, conversation_id, owner_id, lock=lock).get()


def find_later(tx: Tx, conversation_id: UUID, owner_id: UUID, *, lock: bool = False) -> Pending[Conversation]:
    rows = tx.later(
        f"""SELECT id AS conversation_id, * FROM ai.conversation WHERE id = %(id)s AND owner_id = %(owner)s
        {"FOR NO KEY UPDATE" if lock else ""}""",
        id=conversation_id,
        owner=owner_id,
    )

    def found() -> Conversation:
        if not rows.get():
            raise NotFound("conversation_not_found", _("There is no such conversation."))
        return Conversation(**rows.get()[0])

    return Pending(found)


def lock(tx: Tx, conversation_id: UUID) -> None:
    tx.defer("SELECT FROM ai.conversation WHERE id = %(id)s FOR NO KEY UPDATE", id=conversation_id)


def latest(tx: Tx, owner_id: UUID, limit: int, before: tuple[datetime, UUID] | None) -> list[Conversation]:
    rows = tx.rows(
        f"""SELECT id AS conversation_id, * FROM ai.conversation
        WHERE owner_id = %(owner)s AND NOT background {"AND (updated_at, id) < (%(time)s, %(id)s)" if before else ""}
        ORDER BY updated_at DESC, id DESC LIMIT %(limit)s""",
        owner=owner_id,
        limit=limit,
        time=before and before[0],
        id=before and before[1],
    )
    return [Conversation(**row) for row in rows]


def turns_between(tx: Tx, conversation_id: UUID, first: int, last: int) -> list[Task]:
    condition = "conversation_id = %(id)s AND turn BETWEEN %(first)s AND %(last)s ORDER BY turn"
    return tasks.select(tx, condition, id=conversation_id, first=first, last=last)


def history(
    tx: Tx, reader: Reader, conversation: Conversation, limit: int, before_turn: int | None
) -> History:
    """Up to `limit` turns, oldest first, and fewer where they are large. The cursor leads to earlier ones.

    A chat beside a background task opens with that task, as its turn 0.
    """
    newest = conversation.last_turn
    [current] = turns_between(tx, conversation.conversation_id, newest, newest)
    turn = turns.load(tx, current, reader)
    turn.reply = shorten(turn.reply, budgets.TEXT_CHARACTERS)
    last = min(before_turn - 1, newest) if before_turn else newest
    messages: list[ShownMessage] = []
    room, oldest = budgets.PAGE_BYTES - budgets.size(turn), last + 1
    for pair in _newest_first(tx, reader, conversation, last, limit):
        room -= budgets.size(pair)
        if messages and room < 0:
            break
        messages[:0], oldest = pair, oldest - 1
    return History(
        **dict(turn),
        title=conversation.title,
        last_seq=conversation.last_seq,
        messages=messages,
        next_cursor=str(oldest) if oldest > (0 if conversation.beside_id else 1) else None,
    )


def _newest_first(
    tx: Tx, reader: Reader, conversation: Conversation, last: int, limit: int
) -> Iterator[list[ShownMessage]]:
    """The two messages of each turn, for as many turns as are small enough to load together."""
    sizes = tx.rows(
        """SELECT sum(octet_length(content::text)) AS bytes FROM ai.message
        WHERE conversation_id = %(id)s AND turn BETWEEN %(first)s AND %(last)s GROUP BY turn ORDER BY turn DESC""",
        id=conversation.conversation_id,
        first=max(last - limit + 1, 1),
        last=last,
    )
    count = budgets.fitting((row["bytes"] for row in sizes), budgets.LOADED_BYTES) if sizes else 0
    page = turns_between(tx, conversation.conversation_id, last - count + 1, last)
    yield from _exchanges(tx, reader, page, without_card=conversation.last_turn)
    if conversation.beside_id and count == last < limit:
        yield from _exchanges(tx, reader, turns_between(tx, conversation.beside_id, 1, 1))


def _exchanges(
    tx: Tx, reader: Reader, page: list[Task], without_card: int | None = None
) -> Iterator[list[ShownMessage]]:
    """Yield each turn's two messages, newest first. A card is loaded only when its turn is asked for."""
    if not page:
        return
    logs = transcript.load(tx, page[-1], earlier_turns=len(page) - 1)
    receipts = turns.receipts(tx, reader, [task.id for task in page]).get()
    card_ids = cards.last_without_effect(tx, [task.id for task in page if task.turn != without_card])
    for task in reversed(page):
        shown = cards.with_ids(tx, [card_ids[task.id]]) if task.id in card_ids else []
        yield [
            ShownMessage(
                role="user", text=task.goal_description, task_id=task.id, created_at=task.created_at
            ),
            ShownMessage(
                role="assistant",
                text=shorten(logs[task.turn].text({}), budgets.TEXT_CHARACTERS),
                task_id=task.id,
                created_at=task.completed_at or task.created_at,
                status=turns.STATUS[task.status],
                changes=receipts.get(task.id, []),
                files=list(_files(logs[task.turn])),
                charts=charts.of_turn(logs[task.turn], reader),
                error=task.error,
                confirmation=reader.card(shown[0]) if shown else None,
            ),
        ]


def _files(log: transcript.TurnLog) -> Iterator[OfferedFile]:
    for result in (result for step in log.steps for result in step.results.values() if not result.error_code):
        if result.tool == "export_records":
            yield OfferedFile(**result.content)
        elif result.tool == "import_records":
            yield from (OfferedFile(**rejects) for rejects in result.content.get("rejects", []))
