"""Apply a batch of writes, all or none, and only if each still does what was shown.

The writes may be long, so they come before the fence and the ledger, whose locks a kill would wait for.
"""

from dataclasses import dataclass, field

from countersign.approvals import batches, cards, guard
from countersign.approvals.baseline import Baseline, principal
from countersign.approvals.batches import Batch, Outcome, Outcomes, Proposal
from countersign.approvals.calls import Written
from countersign.approvals.cards import BoundCall, Card
from countersign.approvals.signatures import Signatories
from countersign.db import Tx, as_json
from countersign.errors import Conflict, Problem
from countersign.governance import grants, ledger
from countersign.governance.ledger import Execution, Origin
from countersign.messages import _, joined
from countersign.tasks import leases
from countersign.workspace.concurrency import long_work

MAX_REASONS = 10

HELD_BACK = _("Nothing ran, because another change of the same batch could not run.")
NEWLY_HELD = _("Nothing ran, because an approval rule has just come to hold this change.")
TOOL_GONE = _("Nothing ran, because the agent no longer has a tool that this batch calls.")


@dataclass(frozen=True)
class Applied:
    """By position, either every call's write or every call's reason for not running."""

    written: dict[int, Written] = field(default_factory=dict)
    refused: dict[int, Problem] = field(default_factory=dict)
    stale_card: Card | None = None


class Unsigned(Exception):
    """Rules hold an approved card whose signatures do not satisfy them now. Nothing of it has run."""

    def __init__(self, card: Card, calls: list[BoundCall]) -> None:
        self.card, self.calls = card, calls


class _Abandoned(Exception):
    def __init__(self, refused: dict[int, Problem], outcomes: Outcomes) -> None:
        self.refused, self.outcomes = refused, outcomes


class _RightsChanged(Exception):
    pass


def apply(
    tx: Tx,
    baseline: Baseline,
    batch: Batch,
    origin: Origin | None,
    writes: list[BoundCall],
    card: Card | None,
) -> Applied:
    """`card` is the one that approved the writes, unless they may run alone. It leaves the transaction fenced.

    A person's own call has no origin, and is not entered in the agents' ledger.
    """
    try:
        with tx.savepoint():
            executions = _executions(batch, origin, writes, card)
            written = _write(tx, baseline, batch, executions, writes, card)
    except _RightsChanged:
        return apply(tx, Baseline.later(tx, batch.task).get(), batch, origin, writes, card)
    except _Abandoned as abandoned:
        leases.fence(tx, batch.task)  # the rollback has let go of it
        stale = card and _mark_stale(tx, batch, card, abandoned.outcomes)
        return Applied(refused=abandoned.refused, stale_card=stale)
    for position, write in written.items():
        if write.draft.change and origin:
            ledger.record_action(tx, executions[position], write.tool.name, write.draft)
    return Applied(written=written)


def _executions(
    batch: Batch, origin: Origin | None, writes: list[BoundCall], card: Card | None
) -> dict[int, Execution]:
    named = batches.tool_names(writes)
    if not all(
        name in batch.tools and guard.needs_confirmation(batch.tools[name]) for name in named.values()
    ):
        raise _Abandoned(dict.fromkeys(named, Conflict("stale", TOOL_GONE)), {})
    return batch.executions(origin, named, card.id if card else None) if origin else {}


def _write(
    tx: Tx,
    baseline: Baseline,
    batch: Batch,
    executions: dict[int, Execution],
    writes: list[BoundCall],
    card: Card | None,
) -> dict[int, Written]:
    outcomes = batches.perform(tx, baseline, batch, list(map(Proposal.repeating, writes)))
    long_work.check_history(tx)

    leases.fence(tx, batch.task)
    caller, barred = principal(tx, batch.task), ledger.admit(tx, batch.task, executions)
    if caller.get() != baseline.caller:
        raise _RightsChanged
    if refusals := barred.get() or (_beyond_authority(tx, batch, writes, card) if executions else {}):
        raise _Abandoned({at: refusals.get(at, Conflict("stale", HELD_BACK)) for at in executions}, {})
    if not all(batches.unchanged(call, outcomes[call.position]) for call in writes):
        raise _Abandoned(
            {call.position: _why_stale(call, outcomes[call.position]) for call in writes}, outcomes
        )
    passed = {at: outcome for at, outcome in outcomes.items() if isinstance(outcome, Outcome)}
    _require_signatures(tx, writes, passed, card)
    return {at: outcome.written for at, outcome in passed.items()}


def _require_signatures(
    tx: Tx, writes: list[BoundCall], passed: dict[int, Outcome], card: Card | None
) -> None:
    """Rules and their approvers may have changed since the card was signed, so both are judged again."""
    now = [passed[call.position].bound for call in writes]
    if not (rules := cards.rules_of(now)):
        return
    if not card:
        raise _Abandoned(
            dict.fromkeys(passed, Conflict("stale", NEWLY_HELD).advising("Make the call again.")), {}
        )
    if Signatories(tx, passed[writes[0].position].written.draft.structure).unmet(card, rules):
        raise Unsigned(card, now)


def _beyond_authority(tx: Tx, batch: Batch, writes: list[BoundCall], card: Card | None) -> dict[int, Problem]:
    """Call it after admission, whose lock keeps the grants as they are until the commit."""
    duties = {call.position: batch.tools[call.intent.tool].duty for call in writes}
    authorities = grants.authorities(tx, batch.task, set(duties.values()))
    allowed = ("alone", "card") if card and card.decision and not card.decision.implied else ("alone",)
    return {
        call.position: guard.authority_lowered()
        for call in writes
        if guard.route(call, authorities[duties[call.position]]) not in allowed
    }


def _mark_stale(tx: Tx, batch: Batch, card: Card, outcomes: Outcomes) -> Card:
    now = {at: outcome.bound for at, outcome in outcomes.items() if isinstance(outcome, Outcome)}
    workspace = Baseline.later(tx, batch.task).get().workspace(tx)
    return cards.mark_stale(workspace, card, [now.get(call.position, call) for call in card.proposed])


def _why_stale(call: BoundCall, outcome: Outcome | Problem) -> Problem:
    if isinstance(outcome, Problem):
        reason = _("Nothing ran, because this is no longer possible. {reason}", reason=outcome.message)
        return (
            Conflict("stale", reason).advising(outcome.advice)
            if outcome.advice
            else Conflict("stale", reason)
        )
    if batches.unchanged(call, outcome):
        return Conflict("stale", HELD_BACK)
    shown, now = call.intent.preview, outcome.bound.intent.preview
    before = {change.field: change.before for change in shown.changes}
    moved = [
        _("{field} is now {value}.", field=change.field, value=as_json(change.before)[:200])
        for change in now.changes
        if change.before != before.get(change.field)
    ]
    reasons = [*moved, *(warning for warning in now.warnings if warning not in shown.warnings)]
    opening = _("Nothing ran, because its target was changed after it was proposed.")
    return Conflict("stale", joined([opening, *reasons[:MAX_REASONS]]))
