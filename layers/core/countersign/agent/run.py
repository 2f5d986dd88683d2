"""What a worker knows of the task that it holds. All of it is read from the database at the claim."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from countersign import tasks
from countersign.agent import history, prompts, small_models, toolbox, transcript
from countersign.agent.audience import Audience
from countersign.agent.transcript import TurnLog
from countersign.approvals import cards
from countersign.approvals.cards import Card
from countersign.db import Tx
from countersign.identity.callers import Caller, load_caller
from countersign.settings import settings
from countersign.tasks import Task
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Structure


class OutOfTime(Exception):
    """The invocation is too near its deadline to start a model call."""


@dataclass
class Run:
    task: Task
    log: TurnLog
    earlier: dict[int, TurnLog]
    cards: dict[int, Card]
    context: str
    focus: str
    usable_tools: frozenset[str]
    likely_tools: list[str]
    names: dict[str, list[str]]  # that a small model may give, by argument
    audience: Audience
    has_time: Callable[[], bool]

    @cached_property
    def history_plan(self) -> history.Plan:
        return history.plan(self.earlier, settings().history_messages)

    @staticmethod
    def readers(tx: Tx, task: Task) -> list[Callable[[], object]]:
        """What `load` will ask the database, for `Tx.prefetch`."""
        return [
            *([] if task.input.agent_pinned else [lambda: tasks.load(tx, task.id)]),
            lambda: principal(tx, task),
            lambda: Structure(tx),
            lambda: _recent_turns(tx, task),
            lambda: cards.of_task(tx, task.id),
            lambda: prompts.first_members(tx),
        ]

    @classmethod
    def load(cls, tx: Tx, task: Task, audience: Audience, has_time: Callable[[], bool]) -> "Run":
        if not task.input.agent_pinned:  # an earlier attempt under this claim may have routed it
            task = tasks.load(tx, task.id)
        workspace = Workspace(tx, principal(tx, task), datetime.now(UTC))
        turns = _recent_turns(tx, task)
        context = prompts.context(workspace, task)
        return cls(
            task=task,
            log=turns.pop(task.turn),
            earlier=turns,
            cards=cards.of_task(tx, task.id),
            context=context,
            focus=prompts.focus(workspace, task),
            usable_tools=toolbox.usable(workspace, task),
            likely_tools=toolbox.foreseen(workspace, task, context),
            names=small_models.choices(workspace) if small_models.chosen() else {},
            audience=audience,
            has_time=has_time,
        )


def principal(tx: Tx, task: Task) -> Caller:
    """The person whom the task runs for, with the rights that they have now."""
    return load_caller(tx, task.principal_actor_id).speaking(task.input.language)


def _recent_turns(tx: Tx, task: Task) -> dict[int, TurnLog]:
    return transcript.load(tx, task, history.turns_to_load(task.turn, settings().history_messages))
