"""Accept a message as a task, or stop one. REST and WebSocket share these."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, ConfigDict, StringConstraints

from countersign import conversations, tasks
from countersign.agent import roster, transcript
from countersign.conversations import asides, endings, events, turns
from countersign.conversations.frames import Accepted
from countersign.conversations.turns import Turn
from countersign.db import Pending, Tx, deadlines, transaction
from countersign.errors import Conflict, Invalid, Problem, Throttled, TooLarge, Unavailable
from countersign.governance import credits, kill_switch
from countersign.identity.callers import Session
from countersign.messages import _
from countersign.models.messages import UserMessage
from countersign.settings import settings
from countersign.tasks import Task, TaskInput, TaskRef, invocations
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
    language: str | None = None  # that the client is shown in

    def follow(self, tx: Tx, conversation_id: UUID) -> None:
        if self.connection_id:
            events.subscribe(tx, conversation_id, self.connection_id, self.session.expires_at)


@dataclass(frozen=True)
class Handled:
    task: TaskRef
    repeated: bool = False  # it changed nothing, so no frame went out
    signed: tuple[UUID, UUID] | None = None  # the card and its approver, when the task is someone else's


@dataclass(frozen=True)
class _Place:
    """The conversation that a message goes to, under its lock."""

    conversation_id: UUID
    last_turn: int = 0
    unfinished: Sequence[Task] = ()


def require_enabled() -> None:
    if not settings().ai_v2_enabled:
        raise Unavailable("chat_disabled", _("Chat is turned off here: AI_V2_ENABLED is false."))


def check_message(message: str) -> None:
    if not message.strip():
        raise Invalid("empty_message", _("The message is empty."))
    if len(message) > (limit := settings().max_message_characters):
        raise TooLarge(
            "message_too_large", _("A message may have {most:,} characters at most.", most=limit), most=limit
        )


def send(client: Client, request: ChatRequest) -> Handled:
    require_enabled()
    check_message(request.message)
    with transaction(client.session.tenant_id) as tx:
        # All that the decision needs is read in one round trip. Scopes are locked before conversations.
        signed_in = client.session.caller_later(tx)
        earlier = earlier_delivery(tx, client.session.actor_id, request.request_id)
        kill_switch.hold_scopes(tx, roster.code_of(request.agent or roster.UNITS.code))
        named = request.conversation_id and _hold(tx, request.conversation_id, client.session.actor_id)

        caller = signed_in.get()
        # The session keeps it, so that a refusal is in it too.
        client.session.language = language_of_request(request.message, caller.language, client.language)
        for first in earlier.get():
            if not _repeats(tx, request, first):
                raise request_id_reused()
            client.follow(tx, first.conversation_id)
            return Handled(first, repeated=True)
        agent = roster.resolve(tx, request.agent or roster.UNITS.code)
        kill_switch.admit_message(tx, agent)
        place = (
            _place_for(tx, named.get())
            if named
            else _Place(conversations.create(tx, caller.id, request.message))
        )
        conversation_id = place.conversation_id
        turn = conversations.begin_turn(tx, conversation_id, place.last_turn + 1, request.message)
        client.follow(tx, conversation_id)
        busy = _make_way(tx, place.unfinished)
        task = tasks.create(
            tx,
            conversation_id=conversation_id,
            turn=turn,
            principal=caller.id,
            agent=agent,
            goal=request.message,
            request_id=request.request_id or None,
            given=TaskInput(
                language=client.session.language,
                object_slug=request.object_slug,
                record=request.record,
                agent_pinned=bool(request.agent) or not roster.has_choice(caller),
            ),
        )
        transcript.append(tx, task, 0, {0: UserMessage(text=request.message)})
        credits.reserve(tx, task.id)
        events.emit(tx, task, Accepted(request_id=request.request_id))
        if not busy:
            invocations.start(tx, task.id)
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
            named = tasks.unfinished(tx, request.conversation_id).get()
            named = named or conversations.turns_between(tx, request.conversation_id, last, last)
        live = [task for task in named if task.completed_at is None]
        for task in reversed(live):
            endings.finish(tx, task, "canceled")
    return Handled(named[0], repeated=not live)


def await_turn(handled: Handled) -> Turn:
    """Wait as long as a request can. Another invocation runs the turn, which can outlast the gateway's 30 seconds."""
    started, most = time.monotonic(), min(settings().rest_wait_seconds, deadlines.seconds_left())
    while (waited := time.monotonic() - started) < most:
        time.sleep(min(0.02 + waited / 8, 0.5))
        with transaction(handled.task.tenant_id) as tx:
            now = tasks.load(tx, handled.task.id)
        if now.status not in ("pending", "in_progress") or now.error:  # with an error, it waits for long work
            break
    return current_turn(handled)


def current_turn(handled: Handled) -> Turn:
    with transaction(handled.task.tenant_id) as tx:
        conversations.lock(
            tx, handled.task.conversation_id
        )  # so that status, card and receipt are of one moment
        task = tasks.load(tx, handled.task.id)
        return turns.for_approver(tx, task, *handled.signed) if handled.signed else turns.load(tx, task)


def earlier_delivery(tx: Tx, actor_id: UUID, request_id: str | None) -> Pending[list[Task]]:
    if not request_id:
        return Pending(list)
    tx.defer(
        "SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"request:{actor_id}:{request_id}"
    )
    return tasks.select_later(
        tx, "principal_actor_id = %(actor)s AND request_id = %(id)s", actor=actor_id, id=request_id
    )


def request_id_reused() -> Problem:
    return Conflict("idempotency_key_reused", _("This request_id was used for a different request."))


def _repeats(tx: Tx, request: ChatRequest, first: Task) -> bool:
    """Answering any other request with the first one's turn would drop it unseen."""
    asked = (first.kind, first.goal_description, first.input.object_slug, first.input.record)
    if asked != ("chat", request.message, request.object_slug, request.record):
        return False
    named = request.conversation_id
    return named is None or first.conversation_id in (named, asides.find(tx, named))


def _hold(tx: Tx, conversation_id: UUID, owner_id: UUID) -> Pending[_Place]:
    conversation = conversations.find_later(tx, conversation_id, owner_id, lock=True)
    unfinished = tasks.unfinished(tx, conversation_id)
    return Pending(lambda: _Place(conversation_id, conversation.get().last_turn, unfinished.get()))


def _place_for(tx: Tx, named: _Place) -> _Place:
    """A message to an unfinished background task goes to a chat beside it."""
    for task in named.unfinished:
        if task.kind != "chat":
            return _hold(tx, asides.beside(tx, task), task.principal_actor_id).get()
    return named


def _make_way(tx: Tx, ahead: Sequence[Task]) -> bool:
    """Supersede a waiting card. Returns whether a run is still ahead of the new message."""
    if len(ahead) > MAX_WAITING_MESSAGES:
        raise Throttled(
            "conversation_busy",
            _("{most} messages already wait in this conversation.", most=MAX_WAITING_MESSAGES),
        )
    for task in ahead:
        if task.status == "awaiting_human":
            endings.supersede(tx, task)
    return any(task.status != "awaiting_human" for task in ahead)
