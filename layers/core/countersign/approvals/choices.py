"""Bind what a person chose on a card: some of its calls, or its calls with their edits.

A rehearsal costs as much as the write, so none is made whose outcome is already known.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from countersign.approvals import batches, cards, deletes
from countersign.approvals.baseline import Baseline, principal
from countersign.approvals.batches import Batch, Outcome, Outcomes, Proposal
from countersign.approvals.cards import BoundCall, Card, Edits
from countersign.db import Tx
from countersign.errors import Forbidden, Invalid, Problem
from countersign.messages import _
from countersign.tasks import leases

# A call with one of these as its basis matches nothing, so it cannot run.
STALE = "stale"
UNBOUND = "unbound"


class Choice:
    """The calls with these ids, each with its edit if it has one."""

    def __init__(
        self, tx: Tx, baseline: Baseline, batch: Batch, card: Card, call_ids: list[str], edits: Edits
    ) -> None:
        self._tx, self._baseline, self._batch = tx, baseline, batch
        self._runnable = [call for call in card.calls if not call.blocked]
        self.kept = [call for call in card.calls if call.intent.call_id in call_ids]
        given = card.edits | _by_name(tx, baseline, edits)
        # Only the edits that have not been rehearsed yet.
        self.edits = {
            call.intent.call_id: args
            for call in self.kept
            if (args := given.get(call.intent.call_id, call.intent.args)) != call.intent.args
        }

    def bound(self) -> list[BoundCall]:
        """The calls as they will run. Raises if an edit cannot run, or if a call needs one that is not kept."""
        for call in self.kept:
            if call.blocked and not self.edits:
                raise _dependent(call)
        if not self.edits and self.kept == self._runnable[: len(self.kept)]:
            return self.kept  # no call depends on a later one
        outcomes = self._rehearse(list(map(self._proposal, self.kept)))
        in_doubt = [
            call
            for call in self.kept
            if call.intent.call_id in self.edits or not batches.unchanged(call, outcomes[call.position])
        ]
        # Checked second, so that a change made between the two rehearsals cannot become the new basis unseen.
        if self._overtaken(in_doubt):
            return self.stale()
        return [self._rebound(call, outcomes[call.position]) for call in self.kept]

    def revised(self) -> list[BoundCall]:
        """The calls as a new revision shows them. One that the edits undermine stays on the card, blocked.

        One that was not edited, and whose target someone else has changed, stays as it was shown and so goes stale.
        """
        outcomes = self._rehearse(list(map(self._proposal, self.kept)))
        unedited = [call for call in self.kept if call.intent.call_id not in self.edits]
        overtaken = self._overtaken(
            [call for call in unedited if not batches.unchanged(call, outcomes[call.position])]
        )
        calls = []
        for call in self.kept:
            outcome = outcomes[call.position]
            self._check_edit(call, outcome)
            if call in overtaken:
                calls.append(call)
            elif isinstance(outcome, Outcome):
                calls.append(outcome.bound)
            else:
                calls.append(call.model_copy(update={"blocked": True}))
        return calls

    def stale(self) -> list[BoundCall]:
        return [call.model_copy(update={"basis": STALE}) for call in self.kept]

    def postponed(self) -> list[BoundCall]:
        """For work that is too long for a request. With no edit, applying the calls is check enough."""
        if not self.edits:
            return self.kept
        calls = []
        for call in self.kept:
            edited = self._proposal(call)
            intent = call.intent.model_copy(update={"args": edited.args})
            calls.append(call.model_copy(update={"intent": intent, "pins": edited.pins, "basis": UNBOUND}))
        return calls

    def _proposal(self, call: BoundCall) -> Proposal:
        same, edit = Proposal.repeating(call), self.edits.get(call.intent.call_id)
        return same if edit is None else replace(same, args=edit, pins={}, as_of=datetime.now(UTC))

    def _rehearse(self, proposals: list[Proposal]) -> Outcomes:
        return batches.rehearse(self._tx, self._baseline, self._batch, proposals)

    def _overtaken(self, calls: list[BoundCall]) -> list[BoundCall]:
        """Return the calls that would differ from what was shown even on the card as it stands."""
        shown = [call for call in self._runnable if calls and call.position <= calls[-1].position]
        outcomes = self._rehearse(list(map(Proposal.repeating, shown))) if shown else {}
        return [
            call for call in calls if not (call.blocked or batches.unchanged(call, outcomes[call.position]))
        ]

    def _check_edit(self, call: BoundCall, outcome: Outcome | Problem) -> None:
        if isinstance(outcome, Problem) and call.intent.call_id in self.edits:
            message = _("The edit cannot run. {reason}", reason=outcome.message)
            refusal = Invalid(outcome.code, message, **{**outcome.details, "call_id": call.intent.call_id})
            refusal.advice = outcome.advice
            raise refusal

    def _rebound(self, call: BoundCall, outcome: Outcome | Problem) -> BoundCall:
        """A call that was not edited must still write the same, and reach no further than its card said."""
        self._check_edit(call, outcome)
        if isinstance(outcome, Problem):
            raise _dependent(call)
        now, shown = outcome.bound, call.intent.preview
        same = (
            not call.blocked
            and (now.effect, now.intent.preview.affected_records) == (call.effect, shown.affected_records)
            and (bool(self.edits) or set(now.intent.preview.warnings) <= set(shown.warnings))
        )
        if not (same or call.intent.call_id in self.edits):
            raise _dependent(call)
        return now


def are_bound(calls: list[BoundCall]) -> bool:
    """Whether each shows what it would do, and so is fit to be put before an approver."""
    return not any(call.basis in (STALE, UNBOUND) for call in calls)


def bind_postponed(batch: Batch, by_step: dict[int, Card]) -> Card | None:
    """The step's card, once the worker has bound the edits that were too long for the person's request."""
    card = by_step.get(batch.step)
    if not (card and card.decision and any(call.basis == UNBOUND for call in card.approved)):
        return card
    with leases.fencing_last(batch.task) as tx:
        baseline = Baseline(principal(tx, batch.task).get())
        choice = Choice(tx, baseline, batch, card, card.decision.call_ids, card.decision.edits)
        try:
            calls = choice.bound()
            deletes.check_card(tx, batch.task, by_step, batch.step, calls)
        except (Invalid, Forbidden):
            calls = card.approved  # unbound calls go stale when they are applied, and the model is told why
        leases.fence(tx, batch.task)
        return cards.bind(tx, card, calls)


def _dependent(call: BoundCall) -> Problem:
    message = _("{label}: this needs a call that was declined or edited.", label=call.intent.label)
    return Invalid("dependent_call", message, call_id=call.intent.call_id)


def _by_name(tx: Tx, baseline: Baseline, edits: Edits) -> Edits:
    """A client may give an object by its slug, which a later error would quote to the model."""
    if not edits:
        return {}
    names = {obj.slug: obj.name for obj in baseline.workspace(tx).objects(inactive=True)}

    def named(key: str, value: Any) -> Any:
        return names.get(str(value), value) if key.endswith("object") else value

    return {
        call_id: {key: named(key, value) for key, value in args.items()} for call_id, args in edits.items()
    }
