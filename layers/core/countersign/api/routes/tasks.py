from typing import Annotated
from uuid import UUID

from fastapi import Response
from pydantic import Field

from countersign import conversations, tasks
from countersign.agent import roster
from countersign.conversations import background, chat, endings
from countersign.conversations.chat import Command, ShortText
from countersign.db import Tx
from countersign.errors import Conflict
from countersign.governance import facts
from countersign.identity.callers import Caller
from countersign.messages import Language, _
from countersign.routing import listing, paging, reports
from countersign.routing.reports import TaskEvent, TaskReport, TaskSummary
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.tasks import Autonomy, Kind, Status, Task, TaskInput, invocations, transitions
from countersign.text import language_of_request
from countersign.worker import jobs

router = new_router("tasks")

Ceiling = Annotated[int, Field(strict=True, ge=1, le=10**6)]


class TaskRequest(Command):
    goal: str
    autonomy_mode: Autonomy = "needs_approval"
    max_steps: Ceiling | None = None
    max_cost_cents: Ceiling | None = None
    max_age: Ceiling | None = None  # seconds
    agent: ShortText = roster.UNITS.code
    request_id: ShortText | None = None
    cites: Annotated[list[UUID], Field(max_length=facts.MAX_CITED)] = []


@router.post("/tasks", status_code=202)
def create_task(
    session: SignedIn, body: TaskRequest, response: Response, language: str | None = None
) -> TaskReport:
    """It runs in the background, with no more rights than the caller. A repeated `request_id` returns the first."""
    chat.require_enabled()
    chat.check_message(body.goal)
    with acting(session) as (tx, caller):
        order = background.Order(
            goal=body.goal,
            given=TaskInput(
                language=language_of_request(body.goal, caller.language, language), cites=tuple(body.cites)
            ),
            agent=roster.resolve(tx, body.agent),
            autonomy=body.autonomy_mode,
            max_steps=body.max_steps,
            max_cost_cents=body.max_cost_cents,
            max_age=body.max_age,
            request_id=body.request_id or None,
        )
        task = background.request(tx, caller, order)
        tx.after_commit(invocations.start_worker)
        response.headers["Location"] = f"/tasks/{task.id}"
        return reports.report(tx, task.id, caller.id)


@router.get("/tasks")
def list_tasks(
    session: SignedIn,
    status: Status | None = None,
    kind: Kind | None = None,
    automation: UUID | None = None,
    mine: bool = False,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[TaskSummary]:
    """Newest first: the caller's own, or everyone's for a caller with agent.manage."""
    time, last_id = paging.place(cursor) or (None, None)
    with acting(session) as (tx, caller):
        filters = {
            "principal_actor_id = %(caller)s": mine or "agent.manage" not in caller.role.permissions,
            "status = %(status)s": status,
            "kind = %(kind)s": kind,
            "%(automation)s IN (schedule_id, trigger_id)": automation,
            "(created_at, id) < (%(time)s, %(id)s)": cursor,
        }
        condition = " AND ".join(sql for sql, wanted in filters.items() if wanted) or "true"
        found = reports.summaries(
            tx,
            caller.id,
            f"{condition} ORDER BY created_at DESC, id DESC LIMIT {limit + 1}",
            language=caller.language,
            caller=caller.id,
            status=status,
            kind=kind,
            automation=automation,
            time=time,
            id=last_id,
        )
    return listing.page(found, limit)


@router.get("/tasks/{task_id}")
def get_task(session: SignedIn, task_id: UUID, language: Language | None = None) -> TaskReport:
    with acting(session) as (tx, caller):
        if job := jobs.find(tx, task_id, caller.id):
            return TaskReport(**dict(job))
        return reports.report(tx, task_id, caller.id, language)


@router.get("/tasks/{task_id}/events")
def list_task_events(
    session: SignedIn, task_id: UUID, limit: Limit = 200, cursor: paging.Cursor = None
) -> Page[TaskEvent]:
    """Oldest first."""
    with acting(session) as (tx, caller):
        task = jobs.find(tx, task_id, caller.id) or tasks.load(tx, task_id, caller.id)
        found = reports.events(tx, task.id, limit + 1, paging.place(cursor))
    return listing.page(found, limit)


@router.post("/tasks/{task_id}/cancel")
def cancel_task(session: SignedIn, task_id: UUID) -> TaskReport:
    """A canceled job leaves nothing behind. A task that has already ended stays as it is.

    With agent.manage, this also cancels what an agent is doing for someone else, and answers only its summary.
    """
    with acting(session) as (tx, caller):
        if task := _overseen(tx, caller, task_id):
            why = Conflict("canceled_by_manager", _("{name} canceled this task.", name=caller.name))
            _cancel(tx, task, why)
            [summary] = reports.summaries(tx, caller.id, "id = %(id)s", caller.language, id=task_id)
            return TaskReport(**dict(summary))
        if job := jobs.find(tx, task_id, caller.id):
            transitions.end(tx, job.id, "canceled")
        else:
            _cancel(tx, tasks.load(tx, task_id, caller.id))
    return get_task(session, task_id)


def _overseen(tx: Tx, caller: Caller, task_id: UUID) -> Task | None:
    """Return the task if it is an agent's work for someone else, and the caller manages agents."""
    if "agent.manage" not in caller.role.permissions:
        return None
    condition = "id = %(id)s AND kind <> 'job' AND principal_actor_id <> %(caller)s"
    return next(iter(tasks.select(tx, condition, id=task_id, caller=caller.id)), None)


def _cancel(tx: Tx, task: Task, why: Conflict | None = None) -> None:
    conversations.lock(tx, task.conversation_id)
    if (task := tasks.load(tx, task.id)).completed_at is None:
        endings.finish(tx, task, "canceled", why)
