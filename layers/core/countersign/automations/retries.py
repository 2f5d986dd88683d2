"""Run a failed run of an automation again: a new task, for the same cause, under the automation as it now is."""

from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from countersign import tasks
from countersign.automations import firing
from countersign.conversations import chat
from countersign.db import Tx
from countersign.errors import Conflict, Forbidden, NotFound
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.automations import readiness, runs
from countersign.workspace.automations.runs import Cause
from countersign.workspace.structure import Automation


class _Run(NamedTuple):
    reference: str
    automation_id: UUID | None
    status: str
    cause: Cause | None


def retry(workspace: Workspace, reference: str) -> UUID:
    """Start the run again and return the new task. A run has one retry, so asking again returns the same task."""
    tx = workspace.tx
    run = _find(tx, reference)
    automation = next(
        (candidate for candidate in workspace.automations() if run and candidate.id == run.automation_id),
        None,
    )
    if not (run and automation):
        raise NotFound("not_found", _("There is no such run."))
    if not runs.may_retry(workspace, automation):
        raise Forbidden("forbidden", _("This run has rights that your role lacks."))
    firing.lock_tenant(tx)
    occurrence = runs.RETRY + run.reference
    return firing.task_of(tx, automation, occurrence) or _start(workspace, automation, run, occurrence)


def _start(workspace: Workspace, automation: Automation, run: _Run, occurrence: str) -> UUID:
    if automation.calls is None:
        chat.require_enabled()
    if run.status != "failed":
        raise Conflict("cannot_retry", _("Only a failed run can be run again."))
    if not automation.active:
        raise Conflict("cannot_retry", _("Turn the automation on first."))
    if run.cause is None:
        raise Conflict("cannot_retry", _("What set this run off was not kept."))
    if run.cause.approver_id != runs.approver_of(automation):
        raise Conflict("cannot_retry", _("The automation has had another approver since this run."))
    approver = readiness.check(workspace.tx, workspace.structure, automation, workspace.now).approver
    if not automation.object_id and firing.unfinished(workspace.tx, automation):
        raise Conflict("run_overlaps", _("Its last run has not ended, or its card still waits."))
    return firing.start(approver, automation, occurrence, run.cause)


def _find(tx: Tx, reference: str) -> _Run | None:
    """Find a run by its task's id, or by its number if it got no task."""
    with suppress(ValueError):
        return _task(tx, UUID(reference))
    miss = tx.row(
        "SELECT automation_id, cause FROM workspace.automation_miss WHERE id::text = %(id)s", id=reference
    )
    if miss is None:
        return None
    return _Run(reference, miss["automation_id"], "failed", Cause(**miss["cause"]) if miss["cause"] else None)


def _task(tx: Tx, task_id: UUID) -> _Run | None:
    for task in tasks.select(tx, "id = %(id)s AND occurrence IS NOT NULL", id=task_id):
        return _Run(str(task.id), task.input.chain[-1], task.status, firing.cause_of(task))
    return None
