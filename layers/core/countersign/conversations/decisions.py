"""Save a person's edits on a card. Record their decision on it, once, and set its task running again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool, StringConstraints

from countersign import conversations, tasks
from countersign.agent import choices
from countersign.agent.choices import Choice
from countersign.approvals import cards
from countersign.approvals.cards import BoundCall, Card, Confirmation, Decision, Edits
from countersign.approvals.reader import Reader
from countersign.conversations import endings, events
from countersign.conversations.chat import Client, Command, Handled, require_enabled
from countersign.conversations.frames import Accepted
from countersign.db import Tx, deadlines, transaction
from countersign.errors import Conflict, Forbidden, Invalid, Problem, worded_in
from countersign.governance import kill_switch
from countersign.identity.callers import Caller, Session
from countersign.tasks import Task, leases
from countersign.worker import jobs
from countersign.workspace.concurrency import progress
from countersign.workspace.concurrency.progress import Size
from countersign.workspace.names import quoted

Revision = Annotated[int, Field(strict=True, ge=1)]


class ResumeRequest(Command):
    confirmation_id: UUID
    approved: StrictBool
    conversation_id: UUID | None = None
    call_ids: list[str] | None = None
    edits: Edits | None = None
    revision: Revision = 1  # the one that the person saw
    reason: Annotated[str, StringConstraints(max_length=1000)] | None = None


class EditRequest(Command):
    edits: Annotated[Edits, Field(min_length=1)]
    revision: Revision = 1


class _TooLong(Exception):
    pass


def decide(client: Client, request: ResumeRequest) -> Handled:
    require_enabled()
    with transaction(client.session.tenant_id) as tx:
        caller, task, by_step, card = _hold(
            tx, client.session, request.confirmation_id, request.conversation_id
        )
        client.follow(tx, card.conversation_id)
        if not card.overdue:
            decision = _decision(card, request)
            if card.status != "pending":
                if not _repeats(card, decision, request.revision):
                    raise _closed(card)
                return Handled(task, repeated=True)
            with worded_in(caller.language):  # a refusal leaves the card waiting
                _check_revision(card, request.revision)
                chosen = _chosen(tx, caller.speaking(task.input.language), task, card, decision)
                choices.check_deletes(by_step, card.step, chosen)
            cards.decide(tx, card, decision, chosen, caller.id)
            leases.release(tx, task, "pending")
            events.emit(tx, task, Accepted())
            endings.start(tx, task)
            return Handled(task)
        endings.expire(tx, task)
    raise endings.withdrawn("expired")


def edit(session: Session, card_id: UUID, request: EditRequest) -> Confirmation:
    """The card's next revision, which every reader gets from now on. Nothing runs."""
    require_enabled()
    with transaction(session.tenant_id) as tx:
        caller, task, by_step, card = _hold(tx, session, card_id)
        if card.overdue or card.status != "pending":
            raise _closed(card)
        reader = Reader.of(tx, caller)
        with worded_in(caller.language):
            _check_revision(card, request.revision)
            on_card = _check_calls(card, request.edits)
            if not all(map(reader.may_see, card.calls)):
                raise Forbidden("forbidden", "Your role may no longer see all of this card.").in_arabic(
                    "لم يعد دورك يسمح برؤية هذه البطاقة كلها."
                )
            choice = Choice(tx, caller.speaking(task.input.language), task, card, on_card, request.edits)
            try:
                with _short_work():
                    calls = choice.revised()
            except _TooLong:
                calls = card.calls
            choices.check_deletes(by_step, card.step, calls)
        rehearsed = {call.intent.call_id: call.intent.args for call in card.calls}
        edits = {call_id: rehearsed[call_id] for call_id in card.edits} | choice.edits
        shown = reader.card(cards.revise(tx, card, edits, calls))
        events.show_card(tx, task, shown)
    return shown


def _hold(
    tx: Tx, session: Session, card_id: UUID, conversation_id: UUID | None = None
) -> tuple[Caller, Task, dict[int, Card], Card]:
    """The caller, and the card with its task and that task's cards, read under the conversation's lock."""
    tx.prefetch(lambda: session.caller(tx), lambda: cards.find(tx, card_id, session.actor_id))
    caller = session.caller(tx)
    card = cards.find(tx, card_id, caller.id)
    if conversation_id not in (None, card.conversation_id):
        raise cards.unknown()
    conversations.lock(tx, card.conversation_id)
    tx.prefetch(lambda: cards.of_task(tx, card.agent_task_id), lambda: tasks.load(tx, card.agent_task_id))
    by_step = cards.of_task(tx, card.agent_task_id)
    return caller, tasks.load(tx, card.agent_task_id), by_step, by_step[card.step]


def _check_calls(card: Card, named: Iterable[str]) -> list[str]:
    """Returns the ids of all the card's calls."""
    on_card = [call.intent.call_id for call in card.calls]
    if unknown := [call_id for call_id in named if call_id not in on_card]:
        raise Invalid(
            "invalid_decision", f"The card has no call {quoted(unknown[0])}. It has: {', '.join(on_card)}."
        )
    return on_card


def _check_revision(card: Card, seen: int) -> None:
    if seen != card.revision:
        raise Conflict(
            "card_edited", "The card has been edited since you saw it. Read it again.", revision=card.revision
        ).in_arabic("عُدِّلت البطاقة بعد أن رأيتها. اقرأها من جديد.")


def _decision(card: Card, request: ResumeRequest) -> Decision:
    """The saved edits of the approved calls count as if they had come with the request."""
    edits = request.edits or {}
    on_card = _check_calls(card, [*(request.call_ids or []), *edits])
    named = on_card if request.call_ids is None else request.call_ids
    chosen = [call_id for call_id in on_card if call_id in named and request.approved]
    if edits.keys() - set(chosen):
        raise Invalid("invalid_decision", "Only an approved call can be edited.")
    saved = {call_id: args for call_id, args in card.standing_edits.items() if call_id in chosen}
    return Decision(approved=bool(chosen), call_ids=chosen, edits=saved | edits, reason=request.reason)


def _repeats(card: Card, decision: Decision, revision: int) -> bool:
    first = card.decision
    if first is None or (first.call_ids, card.revision) != (decision.call_ids, revision):
        return False
    # A stale card has absorbed its saved edits, so only those that the request brought are left to compare.
    absorbed = first.edits if card.status == "stale" and card.revision > 1 else {}
    return first.edits == absorbed | decision.edits


def _closed(card: Card) -> Problem:
    if card.overdue:
        return endings.withdrawn("expired")
    if card.status in ("superseded", "expired", "canceled"):
        return endings.withdrawn(card.status)
    assert card.decision
    message = f"This card was already {'approved' if card.decision.approved else 'declined'}."
    return Conflict("already_decided", message, status=card.status, approved_call_ids=card.decision.call_ids)


def _chosen(tx: Tx, caller: Caller, task: Task, card: Card, decision: Decision) -> list[BoundCall]:
    """The approved calls, bound to what they will do without the declined ones and with the edits."""
    if not decision.approved:
        return []
    choice = Choice(tx, caller, task, card, decision.call_ids, decision.edits)
    kill_switch.admit_approval(tx, task, [call.intent.tool for call in choice.kept])
    if not all(map(Reader.of(tx, caller).may_see, choice.kept)):
        return choice.stale()
    try:
        with _short_work():
            return choice.bound()
    except _TooLong:
        return choice.postponed()


@contextmanager
def _short_work() -> Iterator[None]:
    """Raises `_TooLong` before work starts that a request has no time for."""

    def refuse_long_work(size: Size) -> None:
        if size.needs_a_job or (size.is_long and deadlines.seconds_left() < jobs.SECONDS_TO_FINISH):
            raise _TooLong

    with progress.sizing(refuse_long_work):
        yield
