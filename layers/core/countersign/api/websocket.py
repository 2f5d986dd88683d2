"""API Gateway's WebSocket events: the authorizer, and each frame that a client sends."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from aws_lambda_powertools.utilities.data_classes import APIGatewayWebSocketEvent
from psycopg.errors import DeadlockDetected
from pydantic import Field, TypeAdapter, ValidationError

from countersign import conversations
from countersign.api.failures import error_body
from countersign.conversations import chat, decisions, events, sockets
from countersign.conversations.chat import CancelRequest, ChatRequest, Client, Command, Handled
from countersign.conversations.decisions import ResumeRequest
from countersign.conversations.frames import Accepted, Done, Error, InboxChanged, Pong
from countersign.db import deadlines, transaction
from countersign.errors import Forbidden, Invalid, Malformed, Unauthenticated, explain
from countersign.identity import tokens
from countersign.identity.callers import Session, open_session
from countersign.messages import LANGUAGES, _, listed
from countersign.settings import settings
from countersign.text import load_json


class ChatFrame(ChatRequest):
    action: Literal["chat"]


class ResumeFrame(ResumeRequest):
    action: Literal["resume"]


class CancelFrame(CancelRequest):
    action: Literal["cancel"]


class SubscribeFrame(Command):
    action: Literal["subscribe"]
    conversation_id: UUID
    after: int = Field(default=0, ge=0)


class WatchInboxFrame(Command):
    action: Literal["watch_inbox"]


class PingFrame(Command):
    action: Literal["ping"]


ClientFrame = Annotated[
    ChatFrame | ResumeFrame | CancelFrame | SubscribeFrame | WatchInboxFrame | PingFrame,
    Field(discriminator="action"),
]
ACTIONS = ("chat", "resume", "cancel", "subscribe", "watch_inbox", "ping")

_CLIENT_FRAME: TypeAdapter[ClientFrame] = TypeAdapter(ClientFrame)


def authorize(event: dict[str, Any]) -> dict[str, Any]:
    """API Gateway asks only at $connect, and passes the context on to the connection's later events."""
    query = event.get("queryStringParameters") or {}
    try:
        session = open_session(tokens.verify(query.get("token", "")))
        with transaction(session.tenant_id) as tx:
            caller = session.caller_later(tx)
        caller.get()
    except Unauthenticated:
        raise Exception("Unauthorized") from None  # the exact text that API Gateway turns into a 401
    except Forbidden:
        return _policy("nobody", "Deny", event["methodArn"])
    context = {"tenant_id": str(session.tenant_id), "expires_at": int(session.expires_at.timestamp())}
    if query.get("language") in LANGUAGES:  # for the connection's errors, in place of the member's own
        context["language"] = query["language"]
    return {**_policy(str(session.actor_id), "Allow", event["methodArn"]), "context": context}


def handle(raw: dict[str, Any]) -> dict[str, Any]:
    event = APIGatewayWebSocketEvent(raw)
    granted = raw["requestContext"]["authorizer"]
    expires_at = datetime.fromtimestamp(int(granted["expires_at"]), UTC)
    session = Session(UUID(granted["tenant_id"]), UUID(granted["principalId"]), expires_at)
    connection_id = event.request_context.connection_id
    if event.request_context.event_type == "MESSAGE":
        if settings().aws_sam_local:  # there is no gateway to post to, so the frames are the answer
            with sockets.keeping(connection_id) as frames:
                _receive(session, connection_id, event.body or "", granted.get("language"))
            return {"statusCode": 200, "frames": [frame.model_dump(mode="json") for frame in frames]}
        _receive(session, connection_id, event.body or "", granted.get("language"))
    elif event.request_context.event_type == "DISCONNECT":
        events.forget(session.tenant_id, [connection_id], closed=True)
    elif (raw.get("queryStringParameters") or {}).get("watch") == "changes":
        with transaction(session.tenant_id) as tx:
            events.watch_inbox(tx, session.actor_id, connection_id, session.expires_at, changes=True)
    return {"statusCode": 200}


def _receive(session: Session, connection_id: str, text: str, language: str | None) -> None:
    body: Any = None
    try:
        body = load_json(text)
        _act_despite_deadlocks(session, connection_id, _parse(body), language)
    except Exception as error:
        frame = Error(error=error_body(error, session, language))
        for key in ("conversation_id", "request_id") if isinstance(body, dict) else ():
            with suppress(ValidationError):  # say which request failed, as far as it named itself properly
                frame = Error.model_validate({**dict(frame), key: body.get(key)})
        sockets.post(connection_id, frame)


def _parse(body: Any) -> ClientFrame:
    if not isinstance(body, dict) or body.get("action") not in ACTIONS:
        raise Malformed(
            "unknown_action",
            _("A frame is an object whose action is one of: {actions}.", actions=listed(ACTIONS)),
        )
    try:
        return _CLIENT_FRAME.validate_python(body)
    except ValidationError as error:
        raise Invalid("invalid_request", _("{faults}.", faults=explain(error))) from None


def _act_despite_deadlocks(
    session: Session, connection_id: str, frame: ClientFrame, language: str | None
) -> None:
    for _attempt in range(deadlines.DEADLOCK_ATTEMPTS - 1):
        try:
            return _act(session, connection_id, frame, language)
        except DeadlockDetected:
            if not deadlines.binds():  # it has been accepted, and must not be again
                raise
    return _act(session, connection_id, frame, language)


def _act(session: Session, connection_id: str, frame: ClientFrame, language: str | None) -> None:
    client = Client(session, connection_id, language)
    match frame:
        case ChatFrame():
            _answer_repeat(connection_id, chat.send(client, frame), frame.request_id)
        case ResumeFrame():
            _answer_repeat(connection_id, decisions.decide(client, frame))
        case CancelFrame():
            _answer_repeat(connection_id, chat.cancel(client, frame))
        case SubscribeFrame():
            chat.require_enabled()
            with transaction(session.tenant_id) as tx:
                # Under the lock, every frame is either replayed here or sent live.
                conversation = conversations.find(tx, frame.conversation_id, session.caller(tx).id, lock=True)
                client.follow(tx, frame.conversation_id)
            for stored in events.stored(
                session.tenant_id, frame.conversation_id, frame.after, conversation.last_seq
            ):
                if not sockets.post(connection_id, stored):
                    break
        case WatchInboxFrame():
            with transaction(session.tenant_id) as tx:
                events.watch_inbox(tx, session.caller(tx).id, connection_id, session.expires_at)
            sockets.post(connection_id, InboxChanged())
        case PingFrame():
            with transaction(session.tenant_id) as tx:
                session.caller(tx)
            sockets.post(connection_id, Pong())


def _answer_repeat(connection_id: str, handled: Handled, request_id: str | None = None) -> None:
    """A repeat stores no frame, and an approver follows none, so the sender alone is told where the turn stands."""
    if handled.repeated or handled.signed:
        turn = chat.await_turn(handled) if handled.signed else chat.current_turn(handled)
        running = turn.status == "running" and not handled.signed
        # A client that missed the first `accepted` knows its message's task only by the request_id.
        accepted = [Accepted(request_id=request_id)] if running or request_id else []
        for frame in accepted if running else [*accepted, Done(turn=turn)]:
            frame.conversation_id, frame.task_id = turn.conversation_id, turn.task_id
            sockets.post(connection_id, frame)


def _policy(principal: str, effect: str, resource: str) -> dict[str, Any]:
    statement = {"Action": "execute-api:Invoke", "Effect": effect, "Resource": resource}
    return {"principalId": principal, "policyDocument": {"Version": "2012-10-17", "Statement": [statement]}}
