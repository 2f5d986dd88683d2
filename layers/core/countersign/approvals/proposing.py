"""Turn proposed writes into a card. Nobody is asked to approve what cannot run.

It needs no model and writes nothing: the calls are rehearsed, judged and routed. `cards.raise_card` stores them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from countersign.approvals import batches, cards, deletes, guard, repeats
from countersign.approvals.baseline import Baseline
from countersign.approvals.batches import Batch, Outcome, Outcomes, Proposal
from countersign.approvals.calls import Written
from countersign.approvals.cards import BoundCall, Card
from countersign.db import transaction
from countersign.errors import Forbidden, Problem
from countersign.governance import grants, ledger
from countersign.governance.ledger import Origin
from countersign.messages import _
from countersign.tasks import Autonomy


@dataclass(frozen=True)
class Earlier:
    """What the turn has been through before this batch."""

    cards: Sequence[Card] = ()
    mass_delete_refused: bool = False


@dataclass
class Verdict:
    baseline: Baseline  # as the last rehearsal left it
    card: list[BoundCall] = field(default_factory=list)
    implied: bool = False  # only rules put the batch on a card, so the requester need not be asked
    alone: list[BoundCall] = field(default_factory=list)  # writes that run with no card
    drafts: list[BoundCall] = field(default_factory=list)  # writes that are only noted on the task
    # By position, the calls that are refused or that would change nothing.
    answered: dict[int, Written | Problem] = field(default_factory=dict)


@dataclass(frozen=True)
class _Rehearsal:
    outcomes: Outcomes
    authorities: dict[str, Autonomy]  # by duty
    barred: dict[int, Problem]  # by the ledger's guards
    baseline: Baseline

    @property
    def bound(self) -> list[BoundCall]:
        return [outcome.bound for outcome in self.outcomes.values() if isinstance(outcome, Outcome)]


def propose(
    baseline: Baseline, batch: Batch, origin: Origin, proposals: list[Proposal], earlier: Earlier
) -> Verdict:
    """Taking a call out can undermine a later one, so the batch is rehearsed until all that remain pass together."""
    verdict = Verdict(baseline)
    while proposals:
        rehearsal = _rehearse(verdict.baseline, batch, origin, proposals)
        verdict.baseline = rehearsal.baseline
        if refusals := _ruled_out(batch, proposals, rehearsal.bound, earlier) | rehearsal.barred:
            # What the other calls came to may be owed to a refused one, so they are judged again without it.
            verdict.answered |= refusals
        else:
            verdict.answered |= _without_effect(rehearsal.outcomes)
            if _route(verdict, batch, rehearsal):
                break
        taken_out = {*verdict.answered, *(call.position for call in verdict.drafts)}
        proposals = [proposal for proposal in proposals if proposal.position not in taken_out]
    return verdict


def _rehearse(baseline: Baseline, batch: Batch, origin: Origin, proposals: list[Proposal]) -> _Rehearsal:
    """Run the calls and try them against the ledger's guards, in a transaction that is rolled back."""
    task = batch.task
    with transaction(task.tenant_id, keep=False) as tx:
        outcomes = batches.rehearse(tx, baseline, batch, proposals)
        authorities = grants.authorities(
            tx, task, {batch.tools[proposal.tool].duty for proposal in proposals}
        )
        idle = _without_effect(outcomes)
        effective = {
            proposal.position: proposal.tool for proposal in proposals if proposal.position not in idle
        }
        afterwards = Baseline.later(tx, task)
        barred = ledger.admit(tx, task, batch.executions(origin, effective))
    return _Rehearsal(outcomes, authorities, barred.get(), afterwards.get())


def _ruled_out(
    batch: Batch, proposals: list[Proposal], bound: list[BoundCall], earlier: Earlier
) -> dict[int, Problem]:
    """The calls that repeat what was declined, or that take the turn past its limit of deletes."""
    repeat = Forbidden(
        "already_declined", _("The user has already declined or edited this change.")
    ).advising("Leave it.")
    refusals: dict[int, Problem] = {
        call.position: repeat
        for call in bound
        if any(repeats.turned_down(card, call) for card in earlier.cards)
    }
    counts = {proposal.position: 1 for proposal in proposals if batch.tools[proposal.tool].action == "delete"}
    counts |= {call.position: call.deletes for call in bound if call.deletes}
    # Once refused, the same request must not pass in smaller batches.
    if earlier.mass_delete_refused or deletes.too_many(earlier.cards, sum(counts.values())):
        refusals |= dict.fromkeys(counts, deletes.refusal())
    return refusals


def _without_effect(outcomes: Outcomes) -> dict[int, Written | Problem]:
    return {
        position: outcome if isinstance(outcome, Problem) else outcome.written
        for position, outcome in outcomes.items()
        if isinstance(outcome, Problem) or outcome.written.draft.change is None
    }


def _route(verdict: Verdict, batch: Batch, rehearsal: _Rehearsal) -> bool:
    """Send the calls that passed to a card, or to run alone. Returns False if some were set aside as drafts first."""
    passed = [call for call in rehearsal.bound if call.position not in verdict.answered]
    routes = [guard.route(call, rehearsal.authorities[batch.tools[call.intent.tool].duty]) for call in passed]
    if "draft" in routes:
        verdict.drafts += [call for call, route in zip(passed, routes, strict=True) if route == "draft"]
        return False
    if "card" in routes or cards.rules_of(
        passed
    ):  # a batch runs whole, so one such call puts all of it on a card
        verdict.card, verdict.implied = passed, "card" not in routes
    else:
        verdict.alone = passed
    return True
