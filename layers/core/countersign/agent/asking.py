"""Ask the model for the next step, and store its reply before anything is done about it."""

import re

from pydantic_core import PydanticSerializationError

from countersign.agent import attempts, executions, roster, snapshots, transcript
from countersign.agent.run import Run
from countersign.agent.transcript import Step
from countersign.db import as_json
from countersign.governance import leases
from countersign.models.messages import Reply, Request, ToolCall
from countersign.text import storable

_PORTABLE_NAME = re.compile(r"[a-zA-Z0-9_-]{1,40}")  # every provider takes such an id or name


def ask(run: Run) -> Step:
    request = build_request(run)
    number = len(run.log.steps) + 1
    answer = attempts.answer(run, number, request)
    step = Step(number, _make_storable(answer.reply, request, f"call_{run.task.turn}_{number}"))
    with executions.settling(run.task, answer) as tx:
        transcript.append(tx, run.task, number, {0: step.reply})
        if snapshots.is_decision(run.task, step.reply):
            snapshots.take(tx, run, request, answer.execution_id)
        leases.note_progress(tx, run.task)
    run.log.steps.append(step)
    return step


def build_request(run: Run) -> Request:
    return Request(
        instructions=roster.instructions(run.task),
        context=run.context,
        messages=snapshots.messages(run.history, run.focus, run.log),
        tools=[tool.spec for tool in roster.tools_of(run.task).values()],
        first_token_seconds=run.task.timeout_ms / 1000,
    )


def _make_storable(reply: Reply, request: Request, id_stem: str) -> Reply:
    """Some servers repeat a call id or send none, and a history with such calls is refused."""
    used = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
    calls = []
    for position, call in enumerate(reply.calls, 1):
        usable = _PORTABLE_NAME.fullmatch(call.id) and call.id not in used
        call_id = call.id if usable else f"{id_stem}_{position}"
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"
        calls.append(_with_valid_text(call.model_copy(update={"id": call_id, "name": name})))
        used.add(call_id)
    return reply.model_copy(update={"text": storable(reply.text), "calls": calls})


def _with_valid_text(call: ToolCall) -> ToolCall:
    try:
        as_json(call)
    except PydanticSerializationError:
        return ToolCall(id=call.id, name=call.name, fault="The arguments are not valid Unicode text.")
    return call
