"""What a worker knows of the task that it holds. All of it is read from the database with the claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID

from countersign.agent import history, prompts, small_models, toolbox, transcript
from countersign.agent.audience import Audience
from countersign.agent.transcript import TurnLog
from countersign.approvals import cards
from countersign.approvals.baseline import Baseline
from countersign.approvals.cards import BoundCall, Card
from countersign.db import Pending, Row, Tx
from countersign.identity.callers import active_caller
from countersign.models.messages import ToolResult
from countersign.settings import settings
from countersign.tasks import Task


class OutOfTime(Exception):
    """The invocation is too near its deadline to start a model call."""


@dataclass(frozen=True)
class Briefing:
    """What the model is told besides the transcript. It stays the same for the rest of the claim."""

    context: str
    focus: str
    usable_tools: frozenset[str]
    likely_tools: list[str]
    names: dict[str, list[str]]  # that a small model may give, by argument


@dataclass(frozen=True)
class Review:
    """What the gate has made of a step's calls."""

    step: int
    card: Sequence[BoundCall] = ()
    alone: Sequence[BoundCall] = ()  # writes that run with no card
    drafts: Sequence[BoundCall] = ()  # writes that are only noted on the task
    answered: dict[int, ToolResult] = field(default_factory=dict)  # calls that need neither a card nor a run
    implied: bool = False  # the card goes straight to its approvers


def read(tx: Tx, task_id: UUID, worker: str) -> Pending[list[Row]]:
    """Ask for what `Run` is made from. There is no row unless the worker holds the task."""
    return tx.later(
        "SELECT * FROM agents.run_state(%(id)s, %(worker)s, %(turns)s, %(members)s)",
        id=task_id,
        worker=worker,
        turns=settings().history_messages // 2,
        members=prompts.MAX_MEMBERS + 1,
    )


@dataclass
class Run:
    task: Task
    state: Row  # as `read` gives it
    audience: Audience
    has_time: Callable[[], bool]
    on_last_answer: Callable[[Tx, "Run"], None]

    def __post_init__(self) -> None:
        task, state = self.task, self.state
        self.baseline = Baseline(
            active_caller(state["caller"]).speaking(task.input.language), state["entities"]
        )
        self.log = transcript.turn_logs([row for row in state["messages"] if row["turn"] == task.turn])[
            task.turn
        ]
        self.cards = cards.by_step(Card(**row) for row in state["cards"])
        self.checkpoint: dict[str, Any] | None = state["checkpoint"]
        self.review = Review(0)  # of the latest step
        self.concluded = False
        self._briefing: Briefing | None = None

    @cached_property
    def earlier(self) -> dict[int, TurnLog]:
        turn = self.task.turn
        first = turn - history.turns_to_load(turn, settings().history_messages)
        return transcript.turn_logs([row for row in self.state["messages"] if first <= row["turn"] < turn])

    @cached_property
    def history_plan(self) -> history.Plan:
        return history.plan(self.earlier, settings().history_messages)

    def briefing(self, tx: Tx) -> Briefing:
        """After a card, the user's message keeps the focus with which the model first saw it."""
        if self._briefing is None:
            workspace, task, focus = self.baseline.workspace(tx), self.task, self.state["focus"]
            context = prompts.context(workspace, task, self.state["members"])
            self._briefing = Briefing(
                context=context,
                focus=prompts.focus(workspace, task) if focus is None else focus,
                usable_tools=toolbox.usable(workspace, task.input.target_object_id),
                likely_tools=toolbox.foreseen(workspace, task, context),
                names=small_models.choices(workspace) if small_models.chosen() else {},
            )
        return self._briefing

    def conclude(self, tx: Tx) -> None:
        """End the task, which has given its last answer, in a fenced transaction."""
        self.on_last_answer(tx, self)
        self.concluded = True
