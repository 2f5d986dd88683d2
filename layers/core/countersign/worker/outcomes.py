"""Judge what a background run achieved. It goes by the results of its writes, never by the model's words."""

from collections.abc import Iterator

from countersign.agent import registry
from countersign.agent.run import Run
from countersign.agent.transcript import Step, TurnLog
from countersign.approvals import guard
from countersign.conversations import endings
from countersign.db import Tx, as_json
from countersign.errors import ErrorBody, Problem
from countersign.messages import ngettext
from countersign.models.messages import ToolCall, ToolResult
from countersign.workspace.automations.runs import Outcome

DECLINED = ("declined", "already_declined")  # a person's choice, which is no failure


def conclude(tx: Tx, run: Run) -> None:
    """End a task that has given its last answer. A chat turn simply completes, since its reply says how it went."""
    task, log = run.task, run.log
    if task.kind == "chat" and not task.input.fixed_calls:
        endings.complete(tx, run)
        return
    refusals = _standing_refusals(log)
    outcome = _outcome([result for step in log.steps for _call, result in _writes(step)], bool(refusals))
    tx.defer("UPDATE agents.agent_task SET outcome = %(it)s WHERE id = %(id)s", it=outcome, id=task.id)
    reason = _reason(refusals) if refusals else None
    if reason and outcome == "refused":
        endings.fail(tx, task, reason)
    else:
        endings.complete(tx, run, reason)


def _outcome(results: list[ToolResult], refused: bool) -> Outcome:
    changed = any(result.content.get("change") for result in results)
    drafted = any("proposed" in result.content for result in results)
    declined = any(result.error_code in DECLINED for result in results)
    if refused:
        return "partly_failed" if changed or drafted or declined else "refused"
    return "changed" if changed else "drafted" if drafted else "nothing_changed"


def _standing_refusals(log: TurnLog) -> list[ToolResult]:
    """The refusals that were the last word on their subject. One that a later step put right does not count."""
    standing: list[tuple[str, ToolResult]] = []
    for step in log.steps:
        writes = [(_subject(call), result) for call, result in _writes(step)]
        tried_again = {subject for subject, _result in writes}
        standing = [(subject, result) for subject, result in standing if subject not in tried_again]
        standing += [
            (subject, result) for subject, result in writes if result.error_code not in (None, *DECLINED)
        ]
    return [result for _about, result in standing]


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


def _reason(refusals: list[ToolResult]) -> Problem:
    first = ErrorBody(**refusals[0].content["error"])
    message = ngettext(
        "A change was refused. {reason}",
        "{count} changes were refused. The first: {reason}",
        len(refusals),
        reason=refusals[0].translated or first.message,
    )
    return Problem(first.code, message, refused=len(refusals))
