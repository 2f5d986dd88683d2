"""Judge what a background run achieved. It goes by the results of its writes, never by the model's words."""

from collections.abc import Iterator

from countersign.agent import registry, transcript
from countersign.agent.transcript import Step, TurnLog
from countersign.approvals import guard
from countersign.conversations import endings
from countersign.db import Tx, as_json
from countersign.errors import ErrorBody, Problem
from countersign.messages import Language
from countersign.models.messages import ToolCall, ToolResult
from countersign.tasks import Task
from countersign.workspace.automations.runs import Outcome

DECLINED = ("declined", "already_declined")  # a person's choice, which is no failure


def conclude(tx: Tx, task: Task) -> None:
    """End a task that has given its last answer. A chat turn simply completes, because a person reads it."""
    if task.kind != "background":
        endings.finish(tx, task, "completed")
        return
    log = transcript.load(tx, task)[task.turn]
    refusals = _standing_refusals(log)
    outcome = _outcome([result for step in log.steps for _, result in _writes(step)], bool(refusals))
    tx.defer("UPDATE agents.agent_task SET outcome = %(it)s WHERE id = %(id)s", it=outcome, id=task.id)
    reason = _reason(refusals, task.input.language) if refusals else None
    if reason and outcome == "refused":
        endings.fail(tx, task, reason)
    else:
        endings.finish(tx, task, "completed", reason)


def _outcome(results: list[ToolResult], refused: bool) -> Outcome:
    changed = any(result.content.get("change") for result in results)
    drafted = any("proposed" in result.content for result in results)
    declined = any(result.error_code in DECLINED for result in results)
    if refused:
        return "partly_failed" if changed or drafted or declined else "refused"
    return "changed" if changed else "drafted" if drafted else "nothing_changed"


def _standing_refusals(log: TurnLog) -> list[ErrorBody]:
    """The refusals that were the last word on their subject. One that a later step put right does not count."""
    standing: list[tuple[str, ErrorBody]] = []
    for step in log.steps:
        writes = [(_subject(call), result) for call, result in _writes(step)]
        tried_again = {subject for subject, _ in writes}
        standing = [(subject, error) for subject, error in standing if subject not in tried_again]
        standing += [
            (subject, ErrorBody(**result.content["error"]))
            for subject, result in writes
            if result.error_code not in (None, *DECLINED)
        ]
    return [error for _, error in standing]


def _writes(step: Step) -> Iterator[tuple[ToolCall, ToolResult]]:
    for position, result in sorted(step.results.items()):
        call = step.reply.calls[position - 1]
        if (tool := registry.all_tools().get(call.name)) and guard.needs_confirmation(tool):
            yield call, result


def _subject(call: ToolCall) -> str:
    """What a write is about: its tool, and what it names. A new record goes by its first value."""
    named = [call.arguments.get(key) for key in ("object", "record", "field", "name")]
    values = call.arguments.get("values")
    first = list(values.values())[:1] if isinstance(values, dict) and "record" not in call.arguments else []
    return as_json([call.name, *named, *first])


def _reason(refusals: list[ErrorBody], language: Language) -> Problem:
    first, count = refusals[0], len(refusals)
    if language == "ar":  # the transcript has the refusal as the model was told it, in English
        message = f"التغييرات المرفوضة: {count}. السبب: \u2068{first.message}\u2069"
    elif count == 1:
        message = f"A change was refused. {first.message}"
    else:
        message = f"{count} changes were refused. The first: {first.message}"
    return Problem(first.code, message, refused=count)
