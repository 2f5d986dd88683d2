from typing import Annotated, Any
from uuid import UUID

from fastapi import Query, Response

from countersign import conversations
from countersign.approvals import budgets, cards, signatures
from countersign.approvals.cards import Card, Confirmation
from countersign.approvals.reader import Reader
from countersign.conversations import Conversation, History, chat, decisions
from countersign.conversations.chat import CancelRequest, ChatRequest, Client, Handled
from countersign.conversations.decisions import EditRequest, ResumeRequest
from countersign.conversations.turns import Turn
from countersign.db import Tx
from countersign.identity.callers import Session
from countersign.messages import Language
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router

router = new_router("chat")

STILL_RUNNING: dict[int | str, dict[str, Any]] = {202: {"model": Turn, "description": "Still running"}}


@router.post("/ai-v2/chat", responses=STILL_RUNNING)
def send_message(
    session: SignedIn, body: ChatRequest, response: Response, language: str | None = None
) -> Turn:
    return _wait(chat.send(Client(session, language=language), body), response)


@router.post("/ai-v2/chat/resume", responses=STILL_RUNNING)
def decide_card(session: SignedIn, body: ResumeRequest, response: Response) -> Turn:
    return _wait(decisions.decide(Client(session), body), response)


@router.post("/ai-v2/chat/cancel")
def cancel_run(session: SignedIn, body: CancelRequest) -> Turn:
    return chat.current_turn(chat.cancel(Client(session), body))


@router.get("/ai-v2/conversations")
def list_conversations(
    session: SignedIn,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[Conversation]:
    chat.require_enabled()
    with acting(session) as (tx, caller):
        found = conversations.latest(tx, caller.id, limit + 1, paging.place(cursor))
    return Page(
        items=found[:limit],
        next_cursor=paging.next_cursor(
            [(conversation.updated_at, conversation.conversation_id) for conversation in found], limit
        ),
    )


@router.get("/ai-v2/conversations/{conversation_id}")
def get_conversation(
    session: SignedIn,
    conversation_id: UUID,
    limit: Limit = 25,
    cursor: Annotated[int | None, Query(ge=1)] = None,
) -> History:
    chat.require_enabled()
    with acting(session) as (tx, caller):
        # Locked, so that last_seq is the frame after which this history goes on.
        conversation = conversations.find(tx, conversation_id, caller.id, lock=True)
        return conversations.history(tx, Reader.of(tx, caller), conversation, limit, cursor)


@router.get("/approvals")
def list_waiting_cards(
    session: SignedIn, limit: Limit = 200, cursor: paging.Cursor = None, language: Language | None = None
) -> Page[Confirmation]:
    """The caller's own waiting cards, and those that wait for their signature. A page can be short and not the last."""
    with acting(session) as (tx, caller):
        sizes = cards.waiting_for(tx, caller.id, limit + 1, paging.place(cursor))
        places, count = list(sizes), min(limit, budgets.fitting(sizes.values(), budgets.PAGE_BYTES))
        found = cards.with_ids(tx, [card_id for _, card_id in places[:count]])
        reader = Reader.of(tx, caller, chosen=language)
        waiting = [
            card
            for card in found
            if card.status == "pending"
            and (
                card.approver_id == caller.id
                or (card.with_approvers and caller.id in reader.signatories.awaited(card))
            )
        ]
        for card in waiting:
            _note_seen(tx, session, card)
        return Page(items=list(map(reader.card, waiting)), next_cursor=paging.next_cursor(places, count))


@router.get("/approvals/{confirmation_id}")
def get_card(
    session: SignedIn, confirmation_id: UUID, call_id: str | None = None, language: Language | None = None
) -> Confirmation:
    """With `call_id`, only that write, which is how to read one that its card abridges."""
    with acting(session) as (tx, caller):
        reader, card = Reader.of(tx, caller, chosen=language), cards.find(tx, confirmation_id, caller.id)
        if not reader.signatories.concerns(card, caller.id):
            raise cards.unknown()
        _note_seen(tx, session, card)
        return reader.card(card, call_id)


@router.patch("/approvals/{confirmation_id}")
def edit_card(session: SignedIn, confirmation_id: UUID, body: EditRequest) -> Confirmation:
    """Save edits on a waiting card. They are checked like new arguments, and nothing runs."""
    return decisions.edit(session, confirmation_id, body)


def _note_seen(tx: Tx, session: Session, card: Card) -> None:
    if not session.key:  # what a program has read, its member has not
        signatures.note_seen(tx, card, session.actor_id)


def _wait(handled: Handled, response: Response) -> Turn:
    turn = chat.await_turn(handled)
    response.status_code = 202 if turn.status == "running" else 200
    return turn
