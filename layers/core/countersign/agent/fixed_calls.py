"""Give a task its calls in place of a goal. It then takes the path of any run, and no model is asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from countersign.agent import roster, snapshots, transcript
from countersign.db import Tx
from countersign.errors import Problem
from countersign.governance import ledger
from countersign.governance.ledger import Execution
from countersign.models.messages import Reply, Request, ToolCall, UserMessage
from countersign.tasks import Task

NO_MODEL = "none"  # what the ledger and the evidence name as the model


class Call(BaseModel, extra="forbid"):
    tool: Annotated[str, StringConstraints(max_length=200)]
    args: dict[str, Any] = {}


def store(tx: Tx, task: Task, calls: list[Call]) -> None:
    """Store the calls as the task's one step, with the ledger entry and the snapshot that its writes will rest on."""
    asked = UserMessage(text=task.goal_description or ", ".join(call.tool for call in calls))
    numbered = [
        ToolCall(id=_call_id(position), name=call.tool, arguments=call.args)
        for position, call in enumerate(calls, 1)
    ]
    transcript.append(tx, task, 0, {0: asked})
    transcript.append(tx, task, 1, {0: Reply(calls=numbered, model=NO_MODEL)})
    execution = Execution(1, roster.skill_hash(task), NO_MODEL)
    ledger.record(tx, task, execution)
    recipe = snapshots.Recipe(context="", focus="", history_messages=0, history_plan={})
    snapshots.store(
        tx, Request(instructions="", context="", messages=[asked], tools=[]), recipe, execution.id
    )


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


def _call_id(position: int) -> str:
    return f"call_{position}"
