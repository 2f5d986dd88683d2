"""A task as REST shows it."""

from datetime import datetime
from typing import Any
from uuid import UUID

from fastapi.responses import JSONResponse
from pydantic import BaseModel

from countersign import conversations, tasks
from countersign.approvals.intents import ShownWrite
from countersign.approvals.reader import Reader
from countersign.conversations import turns
from countersign.conversations.turns import Turn
from countersign.db import Tx
from countersign.errors import ErrorBody
from countersign.messages import Language, _, translate
from countersign.tasks import Autonomy, Job, Kind, Progress, Status, Task


class TaskSummary(BaseModel):
    """A task in a list.

    Of another person's task, `goal` and `conversation_id` are null, and `error` has no details.
    """

    id: UUID
    kind: Kind
    status: Status
    created_at: datetime
    completed_at: datetime | None
    error: ErrorBody | None
    outcome: str | None = None  # what a background task came to
    agent: str | None = None
    owner: str | None = None
    goal: str | None = None
    conversation_id: UUID | None = None
    schedule_id: UUID | None = None
    trigger_id: UUID | None = None
    autonomy_mode: Autonomy | None = None
    step_count: int = 0
    max_steps: int | None = None
    cost_cents_accrued: int = 0
    max_cost_cents: int | None = None
    cost_microcents: int = 0
    overrun_microcents: int = 0


class TaskReport(TaskSummary):
    """A task in full. A job has `progress` and `result`, and also a `turn` if a rule held it.

    An agent's task has `agent`, `turn` and `proposals`.
    """

    turn: Turn | None = None
    proposals: list[ShownWrite] = []
    progress: Progress | None = None
    result: dict[str, Any] | None = None


class TaskEvent(BaseModel):
    id: UUID
    event_type: str
    payload: dict[str, Any] | None
    paused_at_step: int | None
    created_at: datetime


MAY_BE_A_JOB: dict[int | str, dict[str, Any]] = {
    202: {
        "model": TaskReport,
        "description": "Too long for one request, or held for approval: follow the task",
    }
}


def summaries(
    tx: Tx, reader: UUID, condition: str, language: Language = "en", **params: Any
) -> list[TaskSummary]:
    """Return the tasks that meet the SQL condition.

    A goal or an error's message can quote a person's words or records, so only that person gets these.
    """
    rows = tx.rows(
        f"""SELECT task.*,
            CASE WHEN kind <> 'job' THEN goal_description END AS goal,
            (SELECT code FROM identity.agent_identity WHERE id = agent_identity_id AND kind <> 'job') AS agent,
            (SELECT name FROM identity.actor WHERE id = principal_actor_id) AS owner
        FROM agents.agent_task task WHERE {condition}""",
        **params,
    )
    withheld = translate(_("Only its owner sees more."), language)
    for row in rows:
        if row["principal_actor_id"] != reader:
            error = row["error"] and {"code": row["error"]["code"], "message": withheld}
            row.update(goal=None, conversation_id=None, error=error)
    return [TaskSummary(**row) for row in rows]


def events(tx: Tx, task_id: UUID, most: int, after: tuple[datetime, UUID] | None) -> list[TaskEvent]:
    rows = tx.rows(
        f"""SELECT *, (SELECT checkpoint_index FROM agents.agent_thread WHERE id = agent_thread_id) AS paused_at_step
        FROM agents.agent_event_log
        WHERE agent_task_id = %(task)s {"AND (created_at, id) > (%(time)s, %(id)s)" if after else ""}
        ORDER BY created_at, id LIMIT %(most)s""",
        task=task_id,
        most=most,
        time=after and after[0],
        id=after and after[1],
    )
    return [TaskEvent(**row) for row in rows]


def result_or_task(tx: Tx, outcome: dict[str, Any] | Job | Task) -> JSONResponse:
    if isinstance(outcome, dict):
        return JSONResponse(outcome)
    task = (
        TaskReport(**dict(outcome))
        if isinstance(outcome, Job)
        else report(tx, outcome.id, outcome.principal_actor_id)
    )
    return JSONResponse(task.model_dump(mode="json"), 202, {"Location": f"/tasks/{outcome.id}"})


def report(tx: Tx, task_id: UUID, owner: UUID, language: Language | None = None) -> TaskReport:
    """Return a task that has a conversation, in full."""
    # Read again under the lock, so that status, card and receipt are of one moment.
    conversations.lock(tx, tasks.load(tx, task_id, owner).conversation_id)
    [summary] = summaries(tx, owner, "id = %(id)s", id=task_id)
    reader = Reader.of_member(tx, owner, language)
    turn = turns.load(tx, tasks.load(tx, task_id), reader)
    result = tx.value("SELECT result FROM agents.agent_task WHERE id = %(id)s", id=task_id)
    return TaskReport(**dict(summary), turn=turn, result=result, proposals=reader.drafts(task_id))
