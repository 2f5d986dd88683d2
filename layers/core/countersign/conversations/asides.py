"""Chat beside an unfinished background task.

A conversation has one live run, and a message supersedes its card. So a message to such a task's conversation
goes to a chat of its own, which starts from what the task has done so far and leaves the task alone.
"""

from uuid import UUID

from countersign import conversations
from countersign.agent import transcript
from countersign.db import Tx
from countersign.tasks import Task

NOT_RUN = (
    "A background task proposed this. The user decides it on that task's own card. Do not propose it again."
)


def beside(tx: Tx, task: Task) -> UUID:
    """The chat beside a background task whose conversation is locked. The first message creates it."""
    return find(tx, task.conversation_id) or _create(tx, task)


def find(tx: Tx, conversation_id: UUID) -> UUID | None:
    found: UUID | None = tx.value(
        "SELECT id FROM ai.conversation WHERE beside_id = %(id)s", id=conversation_id
    )
    return found


def _create(tx: Tx, task: Task) -> UUID:
    """The task's transcript becomes turn 0, which only the model reads."""
    aside = conversations.create(
        tx, task.principal_actor_id, task.goal_description, beside=task.conversation_id
    )
    log = transcript.load(tx, task)[task.turn]
    copy = task.model_copy(update={"conversation_id": aside, "turn": 0})
    transcript.append(tx, copy, 0, {0: log.request})
    for step in log.steps:
        waiting = {at: transcript.result(call, {"proposed": NOT_RUN}) for at, call in step.unanswered.items()}
        transcript.append(tx, copy, step.number, {0: step.reply, **step.results, **waiting})
    return aside
