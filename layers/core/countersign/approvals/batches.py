"""Run a batch of an agent's writes in order, so that later ones can use what earlier ones create."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import uuid5

from countersign.agent import roster
from countersign.approvals import calls
from countersign.approvals.calls import Written
from countersign.approvals.cards import BoundCall
from countersign.db import Tx
from countersign.errors import Problem
from countersign.identity.callers import Caller
from countersign.tasks import Task
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention
from countersign.workspace.history import previews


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


def perform(tx: Tx, caller: Caller, task: Task, step: int, proposals: list[Proposal]) -> Outcomes:
    """By position. A call that fails leaves nothing behind, and the rest still run. Long work raises `Busy`."""
    return contention.run(tx, caller, lambda opened: _perform(opened, task, step, proposals))


def _perform(opened: Workspace, task: Task, step: int, proposals: list[Proposal]) -> Outcomes:
    outcomes: Outcomes = {}
    for one in proposals:
        workspace = Workspace(opened.tx, opened.caller, one.as_of, opened.structure)
        change_id = uuid5(task.id, f"{step}:{one.position}")
        try:
            written = calls.write(
                workspace,
                roster.find_tool(task, one.tool),
                one.args,
                change_id,
                one.pins,
                task.input.target_object_id,
            )
            written.draft.close(one.tool, "ai", task.id)  # now, because a later undo in the batch reads it
            outcomes[one.position] = Outcome(written, _bind(one, written))
        except Problem as problem:
            outcomes[one.position] = problem
    return outcomes


def rehearse(tx: Tx, caller: Caller, task: Task, step: int, proposals: list[Proposal]) -> Outcomes:
    with tx.savepoint(keep=False):
        return perform(tx, caller, task, step, proposals)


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


def _bind(proposal: Proposal, written: Written) -> BoundCall:
    draft = written.draft
    return BoundCall(
        intent=written.intent(proposal.call_id),
        position=proposal.position,
        as_of=proposal.as_of,
        pins=draft.pins,
        effect=draft.effect,
        basis=draft.basis,
        shown=previews.fingerprint(draft),
        deletes=max(draft.deleted_records, int(written.tool.action == "delete")),
        automates=written.tool.duty == "automation.manage" or "automation" in draft.samples,
    )
