"""Do a person's own work in their request, or as a job where it proves too long for one.

A job's transaction takes the fence last, with its ending. Until then the task's row is free, so the lease is
renewed, progress is written and a cancellation lands while the work goes on.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from countersign import tasks
from countersign.agent import registry
from countersign.agent.tooling import Tier
from countersign.approvals import short_work
from countersign.db import Tx, as_json, transaction
from countersign.identity.callers import Caller, active_caller, load_caller
from countersign.messages import Language
from countersign.tasks import Job, Progress, Task, invocations, leases, transitions
from countersign.worker import direct, held_calls, waits
from countersign.worker.runner import Attempt
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import long_work, progress
from countersign.workspace.transfer import exports
from countersign.workspace.transfer.exports import Export

Result = dict[str, Any]
Outcome = Result | Job | Task


class ToolCall(BaseModel):
    type: Literal["tool"] = "tool"
    tool: str
    args: dict[str, Any]
    dry_run: bool = False
    key_name: str | None = None  # of the API key that makes the call

    def perform(self, tx: Tx, caller: Caller, task_id: UUID) -> Result:
        tool, act = registry.find(self.tool), direct.preview if self.dry_run else direct.call
        if not self.key_name or self.dry_run or tool.tier is Tier.READ:
            return act(tx, caller, tool, self.args, task_id)
        with direct.by_key(tx, self.key_name):
            return act(tx, caller, tool, self.args, task_id)


class ExportCall(BaseModel):
    type: Literal["export"] = "export"
    export: Export

    def perform(self, tx: Tx, caller: Caller, task_id: UUID) -> Result:
        return exports.run(Workspace(tx, caller, datetime.now(UTC)), self.export).model_dump(mode="json")


class _Input(BaseModel):
    work: Annotated[ToolCall | ExportCall, Field(discriminator="type")]
    language: Language


def attempt(tx: Tx, caller: Caller, work: ToolCall | ExportCall) -> Outcome:
    """Return the work's result, or the task that goes on with it: because it is long, or because rules hold it."""
    task_id, given = uuid4(), _Input(work=work, language=caller.language)
    goal = work.tool if isinstance(work, ToolCall) else work.type
    try:
        with tx.savepoint(), short_work.only(), waits.noticing_long_work() as was_long:
            result = work.perform(tx, caller, task_id)
    except short_work.TooLong as long:
        return start(tx, task_id, caller, goal, given, long.records)
    except direct.Held as held:
        _create(tx, task_id, caller, goal, given, 0, "interactive_copilot")
        return held_calls.send_for_signatures(tx, task_id, caller, held.call)
    if was_long():
        tx.after_commit(lambda: waits.wake(caller.tenant.id))
    return result


def start(tx: Tx, task_id: UUID, caller: Caller, goal: str, given: BaseModel, total: int = 0) -> Job:
    """Leave long work to a worker. `given` has the job's `language`, and its `runner` unless that is `run`."""
    invocations.start(tx, task_id)
    return _create(tx, task_id, caller, goal, given, total, "long_running_integration")


def run(job: Job, attempt: Attempt) -> None:
    """Do the job's work, with the rights that the person has now."""
    given = _Input(**job.input)
    try:
        with transaction(job.tenant_id) as tx, progress.watching(recorder(job)):
            direct.allow_silence(tx)
            caller = (
                active_caller(attempt.state) if attempt.state else load_caller(tx, job.principal_actor_id)
            )
            caller = caller.speaking(given.language)
            result = given.work.perform(tx, caller, job.id)
            long_work.check_history(tx)
            leases.fence(tx, job)
            transitions.end(tx, job.id, "completed", result=result)
    except direct.Held as held:
        with leases.holding(job) as tx:
            held_calls.send_for_signatures(tx, job.id, caller, held.call)


def find(tx: Tx, task_id: UUID, principal: UUID) -> Job | None:
    row = tx.row(
        """SELECT * FROM agents.agent_task
        WHERE id = %(id)s AND conversation_id IS NULL AND principal_actor_id = %(actor)s""",
        id=task_id,
        actor=principal,
    )
    return Job(**row) if row else None


def _create(
    tx: Tx, task_id: UUID, caller: Caller, goal: str, given: BaseModel, total: int, workload: str
) -> Job:
    # Every task names an agent, though none acts in a job.
    row = tx.one(
        """INSERT INTO agents.agent_task
            (id, kind, principal_actor_id, created_by_actor_id, goal_description, input, progress, autonomy_mode,
             agent_identity_id, module_id, workload_class_id)
        VALUES (%(id)s, 'job', %(actor)s, %(actor)s, %(goal)s, %(input)s, %(progress)s, 'needs_approval',
            (SELECT id FROM identity.agent_identity WHERE code = 'units'),
            (SELECT id FROM platform.module_catalog WHERE code = 'workspace'),
            (SELECT id FROM agents.workload_class WHERE code = %(workload)s))
        RETURNING *""",
        id=task_id,
        workload=workload,
        actor=caller.id,
        goal=goal,
        input=as_json(given),
        progress=as_json(Progress(done=0, total=total)),
    )
    job = Job(**row)
    tasks.log_event(tx, job.id, "task_created")
    return job


def recorder(job: Job) -> Callable[[int, int], None]:
    """Return a watcher that writes progress to the job's row."""

    def record(done: int, total: int) -> None:
        with leases.holding(job) as tx:  # this is also where a canceled job stops
            tx.defer(
                "UPDATE agents.agent_task SET progress = %(progress)s, error = NULL WHERE id = %(id)s",
                id=job.id,
                progress=as_json(Progress(done=done, total=total)),
            )

    return record
