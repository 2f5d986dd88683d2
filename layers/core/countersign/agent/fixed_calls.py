"""Give a task its calls in place of a goal. It then takes the path of any run, and no model is asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, StringConstraints

from countersign.agent import roster, snapshots, transcript
from countersign.agent.run import Run
from countersign.agent.transcript import Step
from countersign.db import Tx
from countersign.errors import NotFound, Problem
from countersign.governance import ledger
from countersign.governance.ledger import Execution
from countersign.messages import _
from countersign.models.messages import Reply, Request, ToolCall, UserMessage
from countersign.tasks import Task, TaskInput, leases
from countersign.workspace import storage
from countersign.workspace.access import Workspace
from countersign.workspace.automations import calls as saved_calls
from countersign.workspace.automations import readiness

NO_MODEL = "none"  # what the ledger and the evidence name as the model


class Call(BaseModel, extra="forbid"):
    tool: Annotated[str, StringConstraints(max_length=200)]
    args: dict[str, Any] = {}


def store(tx: Tx, task: Task, calls: list[Call]) -> None:
    """Store a new task's request and its calls."""
    asked = UserMessage(text=task.goal_description or ", ".join(call.tool for call in calls))
    transcript.append(tx, task, 0, {0: asked})
    _store_step(tx, task, asked, calls)


def prepare(run: Run) -> None:
    """Give an automation's run its calls. They are named only now, because it may have waited through a rename."""
    task = run.task
    with leases.holding(task) as tx:
        named = _by_names(run.baseline.workspace(tx), task.input)
        step = _store_step(tx, task, run.log.request, named)
        leases.note_progress(tx, task)
    run.log.steps.append(step)


def of_task(tx: Tx, task: Task) -> list[Call]:
    reply = transcript.load(tx, task)[task.turn].steps[0].reply
    return [Call(tool=call.name, args=call.arguments) for call in reply.calls]


@contextmanager
def about(position: int) -> Iterator[None]:
    """A refusal that leaves the block says in its details which call it is about."""
    try:
        yield
    except Problem as refusal:
        refusal.details["call_id"] = _call_id(position)
        raise


def _by_names(workspace: Workspace, given: TaskInput) -> list[Call]:
    saved = saved_calls.read(given.saved_calls)
    if not (saved and saved_calls.restore(workspace, saved)):
        raise readiness.unusable_calls()
    expected = saved_calls.trigger_objects(workspace, saved)
    trigger = _trigger_reference(workspace, given.trigger_record_id, expected) if expected else None
    return [
        Call(tool=call.tool, args=call.args) for call in saved_calls.restore(workspace, saved, trigger) or ()
    ]


def _trigger_reference(workspace: Workspace, record_id: UUID | None, expected: set[UUID]) -> str:
    """A retry may come after the trigger was moved to another object, where this number is another record's."""
    located = storage.locate(workspace, [record_id] if record_id else [], brief=True)
    for obj, record in workspace.readable_among(located).values():
        if expected == {obj.id} and not record.deleted:
            return record.reference
    raise NotFound(
        "not_found", _("The record that set this run off is gone, or its approver may not read it.")
    )


def _store_step(tx: Tx, task: Task, asked: UserMessage, calls: list[Call]) -> Step:
    """Store the calls as the task's one step, with the ledger entry and the snapshot that its writes will rest on."""
    numbered = [
        ToolCall(id=_call_id(position), name=call.tool, arguments=call.args)
        for position, call in enumerate(calls, 1)
    ]
    step = Step(1, Reply(calls=numbered, model=NO_MODEL))
    transcript.append(tx, task, step.number, {0: step.reply})
    execution = Execution(step.number, roster.skill_hash(task), NO_MODEL)
    ledger.record(tx, task, execution)
    recipe = snapshots.Recipe(context="", focus="", history_messages=0, history_plan={})
    snapshots.store(
        tx, Request(instructions="", context="", messages=[asked], tools=[]), recipe, execution.id
    )
    return step


def _call_id(position: int) -> str:
    return f"call_{position}"
