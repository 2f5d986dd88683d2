"""Save a person's edits on a card. Record their decision on it, once, and set its task running again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool, StringConstraints

from countersign.agent import roster
from countersign.approvals import cards, choices, deletes, short_work, signatures
from countersign.approvals.baseline import Baseline
from countersign.approvals.cards import BoundCall, Card, Confirmation, Decision, Edits
from countersign.approvals.choices import Choice
from countersign.approvals.reader import Reader
from countersign.approvals.short_work import TooLong
from countersign.conversations import countersigning, endings, events
from countersign.conversations.chat import Client, Command, Handled, require_enabled
from countersign.conversations.frames import CardShown
from countersign.db import Tx, transaction
from countersign.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from countersign.governance import kill_switch
from countersign.identity.callers import Session
from countersign.messages import _, listed
from countersign.tasks import Task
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

    @property
    def is_requester(self) -> bool:
        return self.baseline.caller.id == self.card.approver_id

    def reader(self, tx: Tx) -> Reader:
        return Reader.of(tx, self.baseline.caller, self.baseline.entities)

    def choice(self, tx: Tx, call_ids: list[str], edits: Edits) -> Choice:
        """Choose among the calls. The choice is rehearsed in the language of the card."""
        baseline = Baseline(self.baseline.caller.speaking(self.task.input.language))
        return Choice(tx, baseline, roster.batch(self.task, self.card.step), self.card, call_ids, edits)


def decide(client: Client, request: ResumeRequest) -> Handled:
    """Take the decision of the card's requester, or of one of its approvers. A refusal leaves the card waiting."""
    with transaction(client.session.tenant_id) as tx:
        held = _hold(tx, client.session, request.confirmation_id)
        if request.conversation_id not in (None, held.card.conversation_id):
            raise cards.unknown()
        if not (held.is_requester or _concerns_approver(tx, held)):
            raise cards.unknown()
        if held.is_requester:
            client.follow(tx, held.card.conversation_id)
        if not held.card.overdue:
            return _as_requester(tx, held, request) if held.is_requester else _as_approver(tx, held, request)
        endings.expire(tx, held.task)
    raise endings.withdrawn("expired")


def edit(session: Session, card_id: UUID, request: EditRequest) -> Confirmation:
    """Save the card's next revision, which every reader gets from now on. Nothing runs."""
    with transaction(session.tenant_id) as tx:
        held = _hold(tx, session, card_id)
        card, reader = held.card, held.reader(tx)
        if not held.is_requester:
            raise _only_the_requester() if _concerns_approver(tx, held) else cards.unknown()
        if card.overdue or card.status != "pending":
            raise _closed(card)
        _check_revision(card, request.revision)
        on_card = _check_calls(card, request.edits)
        if not all(map(reader.may_see, card.calls)):
            raise Forbidden("forbidden", _("Your role may no longer see all of this card."))
        choice = held.choice(tx, on_card, _approved_edits(card) | request.edits)
        try:
            with short_work.only():
                calls = choice.revised()
        except TooLong:
            calls = card.calls
        deletes.check_card(tx, held.task, held.by_step, card.step, calls)
        rehearsed = {call.intent.call_id: call.intent.args for call in card.calls}
        edits = {call_id: rehearsed[call_id] for call_id in card.edits} | choice.edits
        workspace = Baseline.later(tx, held.task).get().workspace(tx)
        if card.with_approvers:
            card = cards.retract(tx, card)
        shown = reader.card(cards.revise(workspace, card, edits, calls))
        events.emit(tx, held.task, CardShown(confirmation=shown))
    return shown


def _hold(tx: Tx, session: Session, card_id: UUID) -> _Held:
    """Lock the card and read it. With chat turned off, only the cards that need no model can be decided."""
    found = cards.hold(tx, card_id, session.actor_id)
    caller, entities = session.caller_later(tx), entities_later(tx)
    try:
        held = _Held(Baseline(caller.get(), entities.get()), *found.get())
    except NotFound:
        require_enabled()
        raise
    if not held.task.input.fixed_calls:
        require_enabled()
    return held


def _as_requester(tx: Tx, held: _Held, request: ResumeRequest) -> Handled:
    task, card = held.task, held.card
    decision = _decision(card, request)
    if card.status != "pending":
        if not _repeats(card, decision, card.revision if card.submitted_at else request.revision):
            raise _closed(card)
        return Handled(task, repeated=True)
    if card.with_approvers and _repeats(card, decision, card.revision):
        return Handled(task, repeated=True)
    # Nobody else can change a card that is with its approvers, so it is still as the requester approved it.
    if not card.with_approvers or "revision" in request.model_fields_set:
        _check_revision(card, request.revision)
    chosen = _chosen(tx, held, decision)
    deletes.check_card(tx, task, held.by_step, card.step, chosen)
    if card.with_approvers and decision.approved:
        card = cards.retract(tx, card)
    if cards.rules_of(chosen) and choices.are_bound(chosen):
        countersigning.submit(tx, task, card, decision, chosen)
    else:  # where rules hold it after all, applying it finds that out
        countersigning.close(tx, task, card, decision, chosen, held.baseline.caller.id)
    return Handled(task)


def _concerns_approver(tx: Tx, held: _Held) -> bool:
    """One who was asked before an edit took the card back is told of that edit, and shown nothing."""
    card, caller = held.card, held.baseline.caller
    taken_back = card.submitted_at is None and caller.id in card.asked
    return taken_back or held.reader(tx).signatories.concerns(card, caller.id)


def _as_approver(tx: Tx, held: _Held, request: ResumeRequest) -> Handled:
    task, card, approver = held.task, held.card, held.baseline.caller
    if card.submitted_at is None:
        raise Conflict("card_edited", _("The requester has taken this card back to edit it."))
    on_card = {call.intent.call_id for call in card.shown_calls}
    if request.edits or (request.call_ids is not None and set(request.call_ids) != on_card):
        raise _only_the_requester()
    if earlier := next((signed for signed in card.signatures if signed.by.id == approver.id), None):
        if earlier.approved != request.approved:
            raise Conflict("already_decided", _("You have already signed this card."), status=card.status)
        countersigning.reconsider(tx, task, card.id)
        return Handled(task, repeated=True, signed=(card.id, approver.id))
    if card.status != "pending":
        raise _closed(card)
    if request.approved:
        named = "revision" in request.model_fields_set or card.revision == 1
        _check_revision(card, request.revision if named else signatures.last_seen(tx, card, approver.id))
        kill_switch.admit_approval(tx, task, [call.intent.tool for call in card.approved])
    countersigning.sign(tx, task, card, approver, approved=request.approved, comment=request.reason)
    return Handled(task, signed=(card.id, approver.id))


def _only_the_requester() -> Problem:
    return Invalid(
        "invalid_decision",
        _(
            "Only the requester can change this card. Approve all of it, or decline it and say what should change."
        ),
    )


def _approved_edits(card: Card) -> Edits:
    return card.decision.edits if card.decision and card.submitted_at else {}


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
    shown = [call.intent.call_id for call in card.shown_calls]
    named = shown if request.call_ids is None else request.call_ids
    chosen = [call_id for call_id in on_card if call_id in named and request.approved]
    if edits.keys() - set(chosen):
        raise Invalid("invalid_decision", _("Only an approved call can be edited."))
    standing = card.standing_edits | _approved_edits(card)
    saved = {call_id: args for call_id, args in standing.items() if call_id in chosen}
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
