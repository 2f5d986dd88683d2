"""Raise a card from tool calls, with no model and no chat."""

from countersign import conversations, tasks
from countersign.agent import fixed_calls, roster
from countersign.agent.fixed_calls import Call
from countersign.conversations import events
from countersign.conversations.frames import Accepted
from countersign.db import Tx
from countersign.identity.callers import Caller
from countersign.tasks import Task, TaskInput, invocations


def propose(tx: Tx, caller: Caller, calls: list[Call], reason: str) -> Task:
    """Start a task that puts the calls on a card for the caller. It is decided and applied like any other."""
    conversation_id = conversations.create(tx, caller.id, reason, background=True)
    created = tasks.create(
        tx,
        conversation_id=conversation_id,
        turn=conversations.begin_turn(tx, conversation_id, 1, reason),
        principal=caller.id,
        agent=roster.UNITS.code,
        goal=reason,
        given=TaskInput(language=caller.language, fixed_calls=True),
    )
    task = tasks.load(tx, created.id)
    fixed_calls.store(tx, task, calls)
    events.emit(tx, task, Accepted())
    invocations.start(tx, task.id)
    return task
