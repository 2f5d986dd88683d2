"""Run a batch of writes in order, so that later ones can use what earlier ones create."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid5

from countersign.approvals import calls
from countersign.approvals.baseline import Baseline
from countersign.approvals.calls import Written
from countersign.approvals.cards import BoundCall
from countersign.approvals.tools import Tier, Tool, pick
from countersign.db import Tx
from countersign.errors import Problem
from countersign.governance.ledger import Execution, Origin
from countersign.tasks import Task
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention
from countersign.workspace.history import previews


@dataclass(frozen=True)
class Batch:
    """The step of a task that some calls belong to, and the tools that they may name."""

    task: Task
    step: int
    tools: Mapping[str, Tool]

    def executions(
        self, origin: Origin, named: Mapping[int, str], card_id: UUID | None = None
    ) -> dict[int, Execution]:
        """The ledger's entry for each call, from its tool's name by position."""
        return {
            position: Execution(
                self.step,
                origin.skill_hash,
                origin.model,
                tool_hash=self.tools[name].version.content_hash,
                card_id=card_id,
                idempotency_key=None
                if self.tools[name].tier is Tier.READ
                else f"{self.task.id}:{self.step}:{position}",
                spend=origin.spend,
            )
            for position, name in named.items()
        }


@dataclass(frozen=True)
class Proposal:
    position: int
    call_id: str
    tool: str
    args: dict[str, Any]
    as_of: datetime = field(default_factory=lambda: datetime.now(UTC))
    pins: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def repeating(cls, call: BoundCall) -> "Proposal":
        return cls(
            call.position, call.intent.call_id, call.intent.tool, call.intent.args, call.as_of, call.pins
        )


@dataclass(frozen=True)
class Outcome:
    written: Written
    bound: BoundCall


Outcomes = dict[int, Outcome | Problem]


def perform(tx: Tx, baseline: Baseline, batch: Batch, proposals: list[Proposal]) -> Outcomes:
    """Return each call's outcome by position. One that fails leaves nothing behind, and the rest still run.

    Long work in the way raises `Busy`.
    """
    return contention.run(
        tx, baseline.caller, lambda opened: _perform(opened, batch, proposals), baseline.entities
    )


def _perform(opened: Workspace, batch: Batch, proposals: list[Proposal]) -> Outcomes:
    task = batch.task
    outcomes: Outcomes = {}
    for proposal in proposals:
        try:
            written = calls.write(
                Workspace(opened.tx, opened.caller, proposal.as_of, opened.structure),
                pick(proposal.tool, batch.tools),
                proposal.args,
                change_id=change_id(task.id, batch.step, proposal.position),
                pins=proposal.pins,
                task=task,
            )
            outcomes[proposal.position] = Outcome(written, bind(proposal, written))
        except Problem as problem:
            outcomes[proposal.position] = problem
    passed = [outcome for outcome in outcomes.values() if isinstance(outcome, Outcome)]
    # A chat's card is in the language of its message. Approvers read all of it, and not only what is held.
    if task.kind != "chat" or any(outcome.bound.held_by for outcome in passed):
        for outcome in passed:
            outcome.bound.translations = outcome.written.draft.translations()
    return outcomes


def rehearse(tx: Tx, baseline: Baseline, batch: Batch, proposals: list[Proposal]) -> Outcomes:
    """Perform the batch, and roll it back."""
    with tx.savepoint(keep=False):
        return perform(tx, baseline, batch, proposals)


def change_id(task_id: UUID, step: int, position: int) -> UUID:
    """It is the same at each rehearsal, and so are the ids of all that the call creates."""
    return uuid5(task_id, f"{step}:{position}")


def tool_names(calls: Iterable[BoundCall]) -> dict[int, str]:
    return {call.position: call.intent.tool for call in calls}


def unchanged(call: BoundCall, outcome: Outcome | Problem) -> bool:
    """Whether the call would do now just what its card showed."""
    if not isinstance(outcome, Outcome):
        return False
    now = outcome.bound
    as_shown = now.shown == call.shown if call.shown else _as_release_1_showed(call, now)
    return as_shown and (now.effect, now.basis) == (call.effect, call.basis)


def _as_release_1_showed(call: BoundCall, now: BoundCall) -> bool:
    """Its cards have no digest of what they showed, and were worded differently.

    An edit of one record was bound whole by that record's version. Any other must keep its count and warnings.
    """
    old, new = call.intent.preview, now.intent.preview
    one_record = call.intent.tool in ("create_record", "update_record", "link_records")
    return one_record or (old.affected_records, old.warnings) == (new.affected_records, new.warnings)


def bind(proposal: Proposal, written: Written) -> BoundCall:
    draft = written.draft
    return BoundCall(
        intent=written.intent(proposal.call_id),
        position=proposal.position,
        as_of=proposal.as_of,
        pins=draft.pins,
        effect=draft.effect,
        basis=draft.basis,
        shown=previews.fingerprint(draft),
        deletes=written.deletes,
        automates=written.tool.duty == "automation.manage" or "automation" in draft.samples,
        held_by=[rule.id for rule in written.held_by],
    )
