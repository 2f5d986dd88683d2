"""The append-only record of a conversation. A run that starts again replays it and goes on from its end."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from countersign.approvals.cards import Card
from countersign.db import Row, Tx, as_json
from countersign.errors import Problem
from countersign.messages import Language
from countersign.models.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from countersign.tasks import Task, TaskRef

_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)


@dataclass
class Step:
    """One reply of the model, and the results so far of its calls, by position from 1."""

    number: int
    reply: Reply
    results: dict[int, ToolResult] = field(default_factory=dict)

    @property
    def unanswered(self) -> dict[int, ToolCall]:
        return {at: call for at, call in enumerate(self.reply.calls, 1) if at not in self.results}


@dataclass
class TurnLog:
    request: UserMessage
    steps: list[Step] = field(default_factory=list)

    def messages(self) -> Iterator[Message]:
        yield self.request
        for step in self.steps:
            if step.reply.text.strip() or step.reply.calls:  # providers refuse a blank message
                yield step.reply
            yield from (step.results[position] for position in sorted(step.results))

    def text(self, cards: dict[int, Card]) -> str:
        """What the model has said since the last card that a person decided."""
        since = max((step for step, card in cards.items() if card.decision), default=0)
        return "\n\n".join(step.reply.text for step in self.steps[since:] if step.reply.text.strip())


def result(call: ToolCall, content: dict[str, Any] | Problem, language: Language = "en") -> ToolResult:
    if not isinstance(content, Problem):
        return ToolResult(call_id=call.id, tool=call.name, content=content)
    error = content.body.model_dump(mode="json", exclude_none=True)
    translated = content.message_in(language) if language != "en" else None
    return ToolResult(call_id=call.id, tool=call.name, content={"error": error}, translated=translated)


def append(tx: Tx, task: TaskRef, step: int, messages: Mapping[int, Message]) -> None:
    for position, message in messages.items():
        tx.defer(
            """INSERT INTO ai.message (conversation_id, turn, step, position, content)
            VALUES (%(conversation)s, %(turn)s, %(step)s, %(position)s, %(content)s)""",
            conversation=task.conversation_id,
            turn=task.turn,
            step=step,
            position=position,
            content=as_json(message),
        )


def load(tx: Tx, task: Task, earlier_turns: int = 0) -> dict[int, TurnLog]:
    """The task's turn and up to so many before it, by number, oldest first."""
    rows = tx.rows(
        """SELECT turn, step, position, content FROM ai.message
        WHERE conversation_id = %(conversation)s AND turn BETWEEN %(first)s AND %(last)s
        ORDER BY turn, step, position""",
        conversation=task.conversation_id,
        first=task.turn - earlier_turns,
        last=task.turn,
    )
    return turn_logs(rows)


def turn_logs(rows: list[Row]) -> dict[int, TurnLog]:
    """Group stored messages, which must be in order, by turn."""
    return {turn: _turn_log(list(own)) for turn, own in itertools.groupby(rows, lambda row: row["turn"])}


def _turn_log(rows: list[Row]) -> TurnLog:
    log = TurnLog(UserMessage(**rows[0]["content"]))
    for row in rows[1:]:
        message = _MESSAGE.validate_python(row["content"])
        if isinstance(message, Reply):
            log.steps.append(Step(row["step"], message))
        elif isinstance(message, ToolResult):
            log.steps[-1].results[row["position"]] = message
    return log
