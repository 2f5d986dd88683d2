"""Schedules and triggers by name. Each route is a direct call of an automation tool."""

from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from fastapi import Response
from pydantic import BaseModel

from countersign.agent.tooling import Changed
from countersign.automations import retries
from countersign.db import Tx
from countersign.errors import Invalid
from countersign.identity.callers import Caller, Session
from countersign.messages import Language, Message, _
from countersign.routing.reports import MAY_BE_A_JOB, result_or_task
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.tasks import invocations
from countersign.worker import jobs
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.automations import editing, runs, summaries
from countersign.workspace.automations.editing import AutomationChanges, AutomationSpec
from countersign.workspace.automations.runs import TaskRun
from countersign.workspace.automations.summaries import Summary
from countersign.workspace.structure import Automation

router = new_router("automations")

Kind = Literal["schedule", "trigger"]


@router.get("/automations/runs")
def list_runs(session: SignedIn, automation: str, failed: bool = False, limit: Limit = 50) -> Page[TaskRun]:
    """List an automation's latest runs, newest first. A run that could not start has no task."""
    with acting(session, "automation.manage") as (tx, caller):
        workspace = Workspace(tx, caller, datetime.now(UTC))
        return Page(items=runs.latest(workspace, editing.find(workspace, automation), limit, failed=failed))


class Retried(BaseModel):
    task_id: UUID


@router.post("/automations/runs/{run}/retry", status_code=202)
def retry_run(session: SignedIn, run: str, language: Language | None = None) -> Retried:
    """Run a failed run again. Asking twice returns the same task. `language` is that of an error."""
    with acting(session, "automation.manage") as (tx, caller):
        task_id = retries.retry(Workspace(tx, caller, datetime.now(UTC)), run)
        tx.after_commit(invocations.start_worker)
        return Retried(task_id=task_id)


def _of_kind(workspace: Workspace, kind: Kind) -> list[Automation]:
    return [
        automation
        for automation in workspace.automations()
        if bool(automation.object_id) == (kind == "trigger")
    ]


def _call(tx: Tx, caller: Caller, tool: str, args: dict[str, Any]) -> Changed | Response:
    outcome = jobs.attempt(tx, caller, jobs.ToolCall(tool=tool, args=args))
    return Changed(**outcome) if isinstance(outcome, dict) else result_or_task(tx, outcome)


def _change(session: Session, kind: Kind, name: str, tool: str, args: dict[str, Any]) -> Changed | Response:
    with acting(session, "automation.manage") as (tx, caller):
        found = names.find(kind, name, _of_kind(Workspace(tx, caller, datetime.now(UTC)), kind))
        return _call(tx, caller, tool, {**args, "automation": found.name})


def _add_routes(kind: Kind, defining: str, when_missing: Message) -> None:
    @router.get(f"/{kind}s", name=f"list_{kind}s")
    def list_all(session: SignedIn) -> Page[Summary]:
        with acting(session, "automation.manage") as (tx, caller):
            workspace = Workspace(tx, caller, datetime.now(UTC))
            return Page(
                items=[summaries.summary(workspace, automation) for automation in _of_kind(workspace, kind)]
            )

    @router.post(f"/{kind}s", name=f"create_{kind}", response_model=Changed, responses=MAY_BE_A_JOB)
    def create(session: SignedIn, spec: AutomationSpec) -> Changed | Response:
        with acting(session, "automation.manage") as (tx, caller):
            if defining not in (args := spec.model_dump(exclude_none=True)):
                raise Invalid("invalid_request", when_missing, field=defining).advising(f"Pass `{defining}`.")
            return _call(tx, caller, "create_automation", args)

    @router.patch(
        f"/{kind}s/{{name:path}}", name=f"update_{kind}", response_model=Changed, responses=MAY_BE_A_JOB
    )
    def update(session: SignedIn, name: str, changes: AutomationChanges) -> Changed | Response:
        return _change(session, kind, name, "update_automation", changes.model_dump(exclude_none=True))

    @router.delete(
        f"/{kind}s/{{name:path}}", name=f"delete_{kind}", response_model=Changed, responses=MAY_BE_A_JOB
    )
    def delete(session: SignedIn, name: str) -> Changed | Response:
        return _change(session, kind, name, "delete_automation", {})


_add_routes("schedule", "schedule", _("A schedule needs the times at which it runs."))
_add_routes("trigger", "object", _("A trigger needs an object to watch."))
