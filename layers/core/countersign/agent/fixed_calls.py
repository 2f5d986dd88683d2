"""Give a task its calls in place of a goal. It then takes the path of any run, and no model is asked."""

from typing import Any, NamedTuple

from countersign.agent import roster, snapshots, transcript
from countersign.db import Tx
from countersign.governance import ledger
from countersign.governance.ledger import Execution
from countersign.models.messages import Reply, Request, ToolCall, UserMessage
from countersign.tasks import Task

NO_MODEL = "none"  # what the ledger and the evidence name as the model


class Call(NamedTuple):
    tool: str
    args: dict[str, Any]


def store(tx: Tx, task: Task, calls: list[Call]) -> None:
    """Store the calls as the task's one step, with the ledger entry and the snapshot that its writes will rest on."""
    asked = UserMessage(text=task.goal_description)
    numbered = [
        ToolCall(id=f"call_{position}", name=call.tool, arguments=call.args)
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
