"""An automation's runs: its tasks, and the times that it was due and got none."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Row, Tx, as_json
from countersign.errors import ErrorBody, Problem
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.rights import reads_everything
from countersign.workspace.structure import Automation, Object

KEPT_MISSES = 50
RETRY = "retry of "  # a retry's occurrence is this and the run that it repeats, so each run has one retry

Outcome = Literal["changed", "drafted", "nothing_changed", "partly_failed", "refused"]


class Cause(BaseModel, frozen=True):
    """What set a run off, in words that were chosen for what its approver may read."""

    words: str
    approver_id: UUID
    chain: tuple[UUID, ...] = ()  # the automations whose writes led to it
    record_id: UUID | None = None  # a trigger's, for its fixed calls


class Run(BaseModel):
    run: str  # the reference by which it is run again
    at: datetime
    status: str
    outcome: Outcome | None
    error: ErrorBody | None
    can_retry: bool


class TaskRun(Run):
    task_id: UUID | None


def latest(workspace: Workspace, automation: Automation, most: int, *, failed: bool = False) -> list[TaskRun]:
    """Return the automation's latest runs, newest first, with the times that it was due and did not start."""
    column = task_column(automation)
    rows = workspace.tx.rows(
        f"""SELECT *, EXISTS (
            SELECT FROM agents.agent_task WHERE {column} = %(id)s AND occurrence = %(retry)s || run) AS retried
        FROM (
            SELECT id::text AS run, created_at AS at, status, outcome, error, id AS task_id,
                principal_actor_id AS approver_id
            FROM agents.agent_task WHERE {column} = %(id)s
            UNION ALL
            SELECT id::text, created_at, 'failed', NULL, error, NULL, (cause ->> 'approver_id')::uuid
            FROM workspace.automation_miss WHERE automation_id = %(id)s) runs
        WHERE status = 'failed' OR NOT %(failed)s ORDER BY at DESC, task_id LIMIT %(most)s""",
        id=automation.id,
        retry=RETRY,
        failed=failed,
        most=most,
    )
    return [_shown(workspace, automation, row) for row in rows]


def _shown(workspace: Workspace, automation: Automation, row: Row) -> TaskRun:
    """Prepare a run for the caller, who may get only the code of a refusal.

    A refusal can quote any record that the run's approver may read.
    """
    if row["outcome"] and row["error"] and not _reads_as_much(workspace, row["approver_id"]):
        message = workspace.translate(_("Only its approver sees the reason."))
        row["error"] = {"code": row["error"]["code"], "message": message}
    can_retry = (
        row["status"] == "failed"
        and not row["retried"]
        and automation.active
        and row["approver_id"] == approver_of(automation)
        and may_retry(workspace, automation)
    )
    return TaskRun(**{**row, "at": row["at"].astimezone(workspace.caller.zone)}, can_retry=can_retry)


def _reads_as_much(workspace: Workspace, member: UUID) -> bool:
    return workspace.caller.id == member or reads_everything(workspace.caller.role)


def may_retry(workspace: Workspace, automation: Automation) -> bool:
    """Return whether the caller may run a failed run again.

    A run has its approver's rights, so anyone but its owner or approver needs every right on what it writes to.
    """
    if workspace.caller.id in (automation.owner_id, automation.approver_id):
        return True
    target = workspace.structure.get(Object, automation.target_id)
    return _reads_as_much(workspace, approver_of(automation)) and all(
        workspace.may_all(verb, target) for verb in ("create", "update", "delete")
    )


def approver_of(automation: Automation) -> UUID:
    return automation.approver_id or automation.owner_id


def task_column(automation: Automation) -> str:
    return "trigger_id" if automation.object_id else "schedule_id"


def record_miss(tx: Tx, automation: Automation, why: Problem, cause: Cause | None = None) -> None:
    """Record that the automation was due and could not start. With its cause, the run can be retried."""
    tx.defer(
        """INSERT INTO workspace.automation_miss (automation_id, error, cause) VALUES (%(id)s, %(error)s, %(cause)s);
        DELETE FROM workspace.automation_miss WHERE id IN (
            SELECT id FROM workspace.automation_miss WHERE automation_id = %(id)s ORDER BY id DESC OFFSET %(kept)s)""",
        id=automation.id,
        error=as_json(why.body),
        cause=as_json(cause) if cause else None,
        kept=KEPT_MISSES,
    )
