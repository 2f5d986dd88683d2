"""Ask the model for the next step, and store its reply before anything is done about it."""

import re
from itertools import chain, count

from pydantic_core import PydanticSerializationError

from countersign.agent import (
    attempts,
    executions,
    history,
    registry,
    roster,
    small_models,
    snapshots,
    supervisor,
    toolbox,
    transcript,
    written_calls,
)
from countersign.agent.run import Briefing, Run
from countersign.agent.transcript import Step
from countersign.approvals.baseline import Baseline
from countersign.db import as_json
from countersign.models.messages import Reply, Request, ToolCall
from countersign.tasks import leases
from countersign.text import storable

_PORTABLE_NAME = re.compile(r"[a-zA-Z0-9_-]{1,40}")  # every provider takes such an id or name


def ask(run: Run) -> Step:
    """A reply with calls commits before anything is done about them. A last answer commits with the task's end."""
    number = len(run.log.steps) + 1
    answer = attempts.answer(run, number, lambda tx: build_request(run, run.briefing(tx)))
    request = answer.request
    reply = _as_meant(run, request, answer.reply)
    if chosen := supervisor.choice(run.task, reply):
        supervisor.hand_over(run, chosen, answer)
        return ask(run)
    step = Step(number, _make_storable(reply, request, f"call_{run.task.turn}_{number}"))
    run.log.steps.append(step)
    if request.reply_schema or reply.text != answer.reply.text:
        run.audience.rewind(run.log.text(run.cards))
    with executions.settling(run.task, answer) as tx:
        transcript.append(tx, run.task, number, {0: step.reply})
        if snapshots.is_decision(run.task, step.reply):
            snapshots.take(tx, run, request, answer.execution_id)
        leases.note_progress(tx, run.task)
        if not step.reply.calls:
            run.conclude(tx)
            return step
        baseline = Baseline.later(tx, run.task)  # the model may have taken minutes
    run.baseline = baseline.get()
    return step


def build_request(run: Run, briefing: Briefing) -> Request:
    messages = snapshots.messages(history.messages(run.earlier, run.history_plan), briefing.focus, run.log)
    tools = [
        *toolbox.shown(run.task, briefing.usable_tools, messages, briefing.likely_tools),
        *supervisor.offer(run.task),
    ]
    has_acted = any(call.name != toolbox.LOADER for step in run.log.steps for call in step.reply.calls)
    return Request(
        instructions=roster.instructions(run.task),
        context=briefing.context,
        messages=messages,
        tools=tools,
        first_token_seconds=run.task.timeout_ms / 1000,
        reply_schema=small_models.one_call_of(tools, briefing.names)
        if small_models.chosen() and not has_acted
        else None,
    )


def _as_meant(run: Run, request: Request, reply: Reply) -> Reply:
    """A small model may write a call as text, and its text as a call."""
    failed = [
        result.tool for step in run.log.steps[-1:] for result in step.results.values() if result.error_code
    ]
    known = {*registry.all_tools(), *(tool.name for tool in request.tools)}
    if written := written_calls.find(reply, known, failed):
        reply = reply.model_copy(update={"text": "", "calls": written})
    return small_models.spoken(reply) if small_models.chosen() else reply


def _make_storable(reply: Reply, request: Request, id_stem: str) -> Reply:
    """Some servers repeat a call id or send none, and a history with such calls is refused."""
    used = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
    calls = []
    for position, call in enumerate(reply.calls, 1):
        choices = chain([call.id], (f"{id_stem}_{number}" for number in count(position)))
        call_id = next(
            choice for choice in choices if _PORTABLE_NAME.fullmatch(choice) and choice not in used
        )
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
