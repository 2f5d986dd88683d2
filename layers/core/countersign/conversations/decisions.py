"""Save a person's edits on a card. Record their decision on it, once, and set its task running again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool, StringConstraints

from countersign.agent import roster
from countersign.approvals import cards, deletes, short_work
from countersign.approvals.baseline import Baseline
from countersign.approvals.cards import BoundCall, Card, Confirmation, Decision, Edits
from countersign.approvals.choices import Choice
from countersign.approvals.reader import Reader
from countersign.approvals.short_work import TooLong
from countersign.conversations import endings, events
from countersign.conversations.chat import Client, Command, Handled, require_enabled
from countersign.conversations.frames import Accepted, CardShown
from countersign.db import Tx, transaction
from countersign.errors import Conflict, Forbidden, Invalid, Problem
from countersign.governance import kill_switch
from countersign.identity.callers import Session
from countersign.messages import _, listed
from countersign.tasks import Task, invocations, transitions
from countersign.workspace.names import quoted
from countersign.workspace.structure import entities_later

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


@dataclass(frozen=True)
class _Held:
    """A card with its caller, its task and that task's cards, all read under the conversation's lock."""

    baseline: Baseline
    task: Task
    by_step: dict[int, Card]
    card: Card

    def reader(self, tx: Tx) -> Reader:
        return Reader.of(tx, self.baseline.caller, self.baseline.entities)

    def choice(self, tx: Tx, call_ids: list[str], edits: Edits) -> Choice:
        """It is rehearsed in the language of the card."""
        baseline = Baseline(self.baseline.caller.speaking(self.task.input.language))
        return Choice(tx, baseline, roster.batch(self.task, self.card.step), self.card, call_ids, edits)


def decide(client: Client, request: ResumeRequest) -> Handled:
    """A refusal leaves the card waiting."""
    require_enabled()
    with transaction(client.session.tenant_id) as tx:
        held = _hold(tx, client.session, request.confirmation_id)
        task, card = held.task, held.card
        if request.conversation_id not in (None, card.conversation_id):
            raise cards.unknown()
        client.follow(tx, card.conversation_id)
        if not card.overdue:
            decision = _decision(card, request)
            if card.status != "pending":
                if not _repeats(card, decision, request.revision):
                    raise _closed(card)
                return Handled(task, repeated=True)
            _check_revision(card, request.revision)
            chosen = _chosen(tx, held, decision)
            deletes.check_choice(held.by_step, card.step, chosen)
            cards.decide(tx, card, decision, chosen, held.baseline.caller.id)
            transitions.requeue(tx, task)
            events.emit(tx, task, Accepted())
            invocations.start(tx, task.id)
            return Handled(task)
        endings.expire(tx, task)
    raise endings.withdrawn("expired")


def edit(session: Session, card_id: UUID, request: EditRequest) -> Confirmation:
    """Save the card's next revision, which every reader gets from now on. Nothing runs."""
    require_enabled()
    with transaction(session.tenant_id) as tx:
        held = _hold(tx, session, card_id)
        card, reader = held.card, held.reader(tx)
        if card.overdue or card.status != "pending":
            raise _closed(card)
        _check_revision(card, request.revision)
        on_card = _check_calls(card, request.edits)
        if not all(map(reader.may_see, card.calls)):
            raise Forbidden("forbidden", _("Your role may no longer see all of this card."))
        choice = held.choice(tx, on_card, request.edits)
        try:
            with short_work.only():
                calls = choice.revised()
        except TooLong:
            calls = card.calls
        deletes.check_choice(held.by_step, card.step, calls)
        rehearsed = {call.intent.call_id: call.intent.args for call in card.calls}
        edits = {call_id: rehearsed[call_id] for call_id in card.edits} | choice.edits
        workspace = Baseline.later(tx, held.task).get().workspace(tx)
        shown = reader.card(cards.revise(workspace, card, edits, calls))
        events.emit(tx, held.task, CardShown(confirmation=shown))
    return shown


def _hold(tx: Tx, session: Session, card_id: UUID) -> _Held:
    found = cards.hold(tx, card_id, session.actor_id)
    caller, entities = session.caller_later(tx), entities_later(tx)
    return _Held(Baseline(caller.get(), entities.get()), *found.get())


def _check_calls(card: Card, named: Iterable[str]) -> list[str]:
    """Returns the ids of all the card's calls."""
    on_card = [call.intent.call_id for call in card.calls]
    if unknown := [call_id for call_id in named if call_id not in on_card]:
        raise Invalid(
            "invalid_decision",
            _(
                "The card has no call {call}. It has: {calls}.",
                call=quoted(unknown[0]),
                calls=listed(on_card),
            ),
        )
    return on_card


def _check_revision(card: Card, seen: int) -> None:
    if seen != card.revision:
        raise Conflict(
            "card_edited",
            _("The card has been edited since you saw it. Read it again."),
            revision=card.revision,
        )


def _decision(card: Card, request: ResumeRequest) -> Decision:
    """The saved edits of the approved calls count as if they had come with the request."""
    edits = request.edits or {}
    on_card = _check_calls(card, [*(request.call_ids or []), *edits])
    named = on_card if request.call_ids is None else request.call_ids
    chosen = [call_id for call_id in on_card if call_id in named and request.approved]
    if edits.keys() - set(chosen):
        raise Invalid("invalid_decision", _("Only an approved call can be edited."))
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
    message = (
        _("This card was already approved.")
        if card.decision.approved
        else _("This card was already declined.")
    )
    return Conflict("already_decided", message, status=card.status, approved_call_ids=card.decision.call_ids)


def _chosen(tx: Tx, held: _Held, decision: Decision) -> list[BoundCall]:
    """The approved calls, bound to what they will do without the declined ones and with the edits."""
    if not decision.approved:
        return []
    choice = held.choice(tx, decision.call_ids, decision.edits)
    kill_switch.admit_approval(tx, held.task, [call.intent.tool for call in choice.kept])
    if not all(map(held.reader(tx).may_see, choice.kept)):
        return choice.stale()
    try:
        with short_work.only():
            return choice.bound()
    except TooLong:
        return choice.postponed()
