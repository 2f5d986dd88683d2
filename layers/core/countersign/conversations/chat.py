"""Accept a message as a task, or stop one. REST and WebSocket share these."""

from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, ConfigDict, StringConstraints

from countersign import conversations, tasks
from countersign.agent import roster, transcript
from countersign.conversations import asides, endings, events, turns
from countersign.conversations.frames import Accepted
from countersign.conversations.turns import Turn
from countersign.db import Tx, transaction
from countersign.errors import Conflict, Invalid, Problem, Throttled, TooLarge, Unavailable
from countersign.governance import credits, kill_switch
from countersign.identity.callers import Session
from countersign.models.messages import UserMessage
from countersign.settings import settings
from countersign.tasks import Task, TaskInput
from countersign.text import language_of_request

MAX_WAITING_MESSAGES = 20

ShortText = Annotated[str, StringConstraints(max_length=200)]


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ChatRequest(Command):
    message: str
    conversation_id: UUID | None = None
    object_slug: ShortText | None = None
    record: ShortText | None = None
    agent: ShortText | None = None
    request_id: ShortText | None = None


class CancelRequest(Command):
    conversation_id: UUID
    task_id: UUID | None = None


@dataclass(frozen=True)
class Client:
    """Who asks, and over which socket if not by REST."""

    session: Session
    connection_id: str | None = None

    def follow(self, tx: Tx, conversation_id: UUID) -> None:
        if self.connection_id:
            events.subscribe(tx, conversation_id, self.connection_id, self.session.expires_at)


@dataclass(frozen=True)
class Handled:
    task: Task
    repeated: bool = False  # it changed nothing, so no frame went out


def require_enabled() -> None:
    if not settings().ai_v2_enabled:
        raise Unavailable("chat_disabled", "Chat is turned off here: AI_V2_ENABLED is false.")


def check_message(message: str) -> None:
    if not message.strip():
        raise Invalid("empty_message", "The message is empty.")
    if len(message) > (limit := settings().max_message_characters):
        raise TooLarge("message_too_large", f"A message may have {limit:,} characters at most.")


def send(client: Client, request: ChatRequest) -> Handled:
    require_enabled()
    check_message(request.message)
    with transaction(client.session.tenant_id) as tx:
        caller = client.session.caller(tx)
        client.session.language = language_of_request(request.message, caller.language)  # for a refusal
        for first in earlier_delivery(tx, caller.id, request.request_id):
            if not _repeats(tx, request, first):
                raise request_id_reused()
            client.follow(tx, first.conversation_id)
            return Handled(first, repeated=True)
        agent = roster.resolve(tx, request.agent or roster.UNITS.code)
        kill_switch.admit_message(tx, agent)
        if request.conversation_id:
            conversation_id = asides.conversation_for(tx, request.conversation_id, caller.id)
        else:
            conversation_id = conversations.create(tx, caller.id, request.message)
        turn = conversations.next_turn(tx, conversation_id, caller.id, request.message)
        client.follow(tx, conversation_id)
        busy = turn > 1 and _make_way(tx, conversation_id)
        task = tasks.create(
            tx,
            conversation_id=conversation_id,
            turn=turn,
            principal=caller.id,
            agent=agent,
            goal=request.message,
            request_id=request.request_id or None,
            given=TaskInput(
                language=language_of_request(request.message, caller.language),
                object_slug=request.object_slug,
                record=request.record,
                agent_pinned=bool(request.agent) or not roster.has_choice(caller),
            ),
        )
        transcript.append(tx, task, 0, {0: UserMessage(text=request.message)})
        credits.reserve(tx, task.id)
        events.emit(tx, task, Accepted(request_id=request.request_id))
        if not busy:
            endings.start(tx, task)
    return Handled(task)


def cancel(client: Client, request: CancelRequest) -> Handled:
    """Stop the named task, or else every unfinished one. What it has already written stays."""
    require_enabled()
    with transaction(client.session.tenant_id) as tx:
        caller = client.session.caller(tx)
        conversation = conversations.find(tx, request.conversation_id, caller.id, lock=True)
        client.follow(tx, request.conversation_id)
        if request.task_id:
            named = [tasks.load(tx, request.task_id, conversation_id=request.conversation_id)]
        else:
            last = conversation.last_turn
            named = tasks.unfinished(tx, request.conversation_id)
            named = named or conversations.turns_between(tx, request.conversation_id, last, last)
        live = [task for task in named if task.completed_at is None]
        for task in reversed(live):
            endings.finish(tx, task, "canceled")
    return Handled(named[0], repeated=not live)


def current_turn(task: Task) -> Turn:
    with transaction(task.tenant_id) as tx:
        conversations.lock(tx, task.conversation_id)  # so that status, card and receipt are of one moment
        return turns.load(tx, tasks.load(tx, task.id))


def earlier_delivery(tx: Tx, actor_id: UUID, request_id: str | None) -> list[Task]:
    if not request_id:
        return []
    tx.defer(
        "SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"request:{actor_id}:{request_id}"
    )
    return tasks.select(
        tx, "principal_actor_id = %(actor)s AND request_id = %(id)s", actor=actor_id, id=request_id
    )


def request_id_reused() -> Problem:
    return Conflict("idempotency_key_reused", "This request_id was used for a different request.").in_arabic(
        "استُخدم معرّف الطلب هذا لطلب آخر."
    )


def _repeats(tx: Tx, request: ChatRequest, first: Task) -> bool:
    """Answering any other request with the first one's turn would drop it unseen."""
    asked = (first.kind, first.goal_description, first.input.object_slug, first.input.record)
    if asked != ("chat", request.message, request.object_slug, request.record):
        return False
    named = request.conversation_id
    return named is None or first.conversation_id in (named, asides.find(tx, named))


def _make_way(tx: Tx, conversation_id: UUID) -> bool:
    """Supersede a waiting card. Returns whether a run is still ahead of the new message."""
    ahead = tasks.unfinished(tx, conversation_id)
    if len(ahead) > MAX_WAITING_MESSAGES:
        raise Throttled(
            "conversation_busy", f"{MAX_WAITING_MESSAGES} messages already wait in this conversation."
        )
    for task in ahead:
        if task.status == "awaiting_human":
            endings.supersede(tx, task)
    return any(task.status != "awaiting_human" for task in ahead)
