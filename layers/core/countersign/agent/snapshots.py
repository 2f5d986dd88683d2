"""Note what the model was asked without copying it, and rebuild the whole request from that note."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from countersign import tasks
from countersign.agent import history, registry, toolbox, transcript
from countersign.agent.run import Run
from countersign.agent.tooling import Tier
from countersign.agent.transcript import TurnLog
from countersign.db import Tx, as_json
from countersign.models.messages import Message, Reply, Request, UserMessage
from countersign.settings import settings
from countersign.tasks import Task
from countersign.text import digest


class Recipe(BaseModel):
    """What a request has besides its preamble and the transcript."""

    context: str
    focus: str
    history_messages: int
    history_plan: history.Plan | None = None  # release 1 stored none


def is_decision(task: Task, reply: Reply) -> bool:
    """In chat, a reply that only reads or answers decides nothing."""
    tools = (registry.all_tools().get(call.name) for call in reply.calls if call.name != toolbox.LOADER)
    return task.kind != "chat" or any(tool is None or tool.tier is not Tier.READ for tool in tools)


def messages(earlier: list[Message], focus: str, log: TurnLog) -> list[Message]:
    _, *since = log.messages()
    return [*earlier, UserMessage(text=focus + log.request.text), *since]


def take(tx: Tx, run: Run, request: Request, execution_id: UUID) -> None:
    """It travels with the reply's own transaction."""
    recipe = Recipe(
        context=request.context,
        focus=run.briefing(tx).focus,
        history_messages=settings().history_messages,
        history_plan=run.history_plan,
    )
    store(tx, request, recipe, execution_id, run.task.input.cites)


def store(tx: Tx, request: Request, recipe: Recipe, execution_id: UUID, cites: Sequence[UUID] = ()) -> None:
    preamble = as_json({"instructions": request.instructions, "tools": request.tools})
    tx.defer(
        """INSERT INTO ai.request_preamble (hash, content) VALUES (%(preamble_hash)s, %(preamble)s)
        ON CONFLICT DO NOTHING;
        SELECT agents.record_snapshot(%(execution)s, %(hash)s, %(preamble_hash)s, %(recipe)s, %(cites)s::uuid[])""",
        preamble=preamble,
        preamble_hash=digest(preamble),
        execution=execution_id,
        hash=digest(_document(preamble, request.context, request.messages)),
        recipe=as_json(recipe),
        cites=list(cites),
    )


def rebuild(tx: Tx, snapshot_id: UUID) -> dict[str, Any]:
    """The request, whose digest should be the snapshot's content hash."""
    row = tx.one(
        """SELECT agent_task_id, step, recipe, preamble.content AS preamble
        FROM agents.decision_context_snapshot JOIN ai.request_preamble preamble ON hash = preamble_hash
        WHERE id = %(id)s""",
        id=snapshot_id,
    )
    recipe, task = Recipe(**row["recipe"]), tasks.load(tx, row["agent_task_id"])
    turns = transcript.load(tx, task, earlier_turns=recipe.history_messages // 2)
    log = turns.pop(task.turn)
    earlier = (
        _release_1_window(list(turns.values()), recipe.history_messages)
        if recipe.history_plan is None
        else history.messages(turns, recipe.history_plan)
    )
    so_far = TurnLog(log.request, log.steps[: row["step"] - 1])
    return _document(row["preamble"], recipe.context, messages(earlier, recipe.focus, so_far))


def _document(preamble: str, context: str, sent: list[Message]) -> dict[str, Any]:
    return {**json.loads(preamble), "context": context, "messages": json.loads(as_json(sent))}


def _release_1_window(earlier: list[TurnLog], most_messages: int) -> list[Message]:
    """The history that release 1 sent. Its snapshots rebuild to their hashes only while this stays as it is."""
    kept: list[Message] = []
    characters = 0
    for turn in reversed(earlier):
        messages = list(turn.messages())
        size = len(as_json(messages))
        if len(kept) + len(messages) > most_messages or characters + size > 60_000:
            words = [Reply(text=step.reply.text) for step in turn.steps[-1:] if step.reply.text.strip()]
            return [turn.request, *words, *kept] if len(kept) + 1 + len(words) <= most_messages else kept
        kept, characters = messages + kept, characters + size
    return kept
