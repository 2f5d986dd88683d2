"""Sort the calls of a model's reply: those that are answered at once, and the writes that go to `approvals`."""

from typing import Any

from countersign.agent import arguments, executions, fixed_calls, results, roster, toolbox, transcript
from countersign.agent.run import Review, Run
from countersign.agent.tooling import Tool
from countersign.agent.transcript import Step
from countersign.approvals import guard, proposing
from countersign.approvals.batches import Proposal
from countersign.db import as_json, transaction
from countersign.errors import Forbidden, Invalid, Problem, TooLarge
from countersign.messages import _, joined, ngettext
from countersign.models.messages import ToolCall
from countersign.settings import settings

MAX_BATCH_BYTES = 2_000_000  # a card carries them, and must fit a reply

Answers = dict[int, dict[str, Any] | Problem]


def review(run: Run, step: Step) -> Review:
    """Screen the calls, and have the writes among them rehearsed and routed. It writes nothing."""
    answers, proposals = _screen(run, step)
    verdict = proposing.propose(
        run.baseline,
        roster.batch(run.task, step.number),
        executions.origin(run.task, step),
        proposals,
        _earlier(run),
    )
    run.baseline = verdict.baseline
    for position, answer in verdict.answered.items():
        answers[position] = answer if isinstance(answer, Problem) else results.of_write(answer)
    if run.task.input.fixed_calls and (refusal := _first_refusal(run, answers)):
        # No model is there to mend a refused call, so it is all of them or none.
        verdict, answers = proposing.Verdict(run.baseline), dict.fromkeys(step.unanswered, refusal)
    answered = {
        position: transcript.result(step.unanswered[position], answer, run.task.input.language)
        for position, answer in answers.items()
    }
    return Review(step.number, verdict.card, verdict.alone, verdict.drafts, answered, verdict.implied)


def calls_left(run: Run, step: Step) -> int:
    """Before this step. A batch that was too large counts as one call, so that the model can try a smaller one."""
    left = settings().max_schema_tool_calls
    for earlier in run.log.steps[: step.number - 1]:
        left -= len(earlier.reply.calls) if len(earlier.reply.calls) <= left else 1
    return left


def tool_limit_reached(left: int) -> Problem:
    limit = ngettext(
        "A turn may make {count} tool call.",
        "A turn may make {count} tool calls.",
        settings().max_schema_tool_calls,
    )
    if left <= 0:
        return Forbidden("tool_limit", joined([limit, _("Send a new message to go on.")]))
    return Forbidden("tool_limit", limit).advising(
        f"This batch did not run, and {left} are left. import_records adds many records in one call."
    )


def batch_too_large() -> Problem:
    return TooLarge(
        "limit_exceeded", _("A batch's arguments may be {most:,} bytes at most.", most=MAX_BATCH_BYTES)
    )


def _first_refusal(run: Run, answers: Answers) -> Problem | None:
    """A proposal fails with it at once. An automation's calls are answered with it, so its run gets an outcome."""
    for position, answer in sorted(answers.items()):
        if not isinstance(answer, Problem):
            continue
        if not run.task.input.saved_calls:
            with fixed_calls.about(position):
                raise answer
        if answer.code != "invalid_selection":
            return answer
        answers[position] = {"change": None}  # no record matches its filters this time
    return None


def _screen(run: Run, step: Step) -> tuple[Answers, list[Proposal]]:
    """Answer the calls that are faulty or only load tools, and pick out the writes. Reads are left to the executor."""
    if refusal := _refusal_of_batch(run, step):
        return dict.fromkeys(step.unanswered, refusal), []
    answers: Answers = {}
    proposals = []
    for position, call in step.unanswered.items():
        try:
            if call.fault:
                raise Invalid("invalid_arguments", _("The call's arguments could not be read.")).advising(
                    call.fault
                )
            if call.name == toolbox.LOADER:
                answers[position] = _load_tools(run, call)
            elif guard.needs_confirmation(tool := _find_tool(run, call.name)):
                given = call.arguments if run.task.input.fixed_calls else arguments.of_call(tool, call)
                proposals.append(Proposal(position, call.id, call.name, given))
        except Problem as problem:
            answers[position] = problem
    return answers, proposals


def _find_tool(run: Run, name: str) -> Tool:
    """Refuse the builder's tool for the caller's role, if that is why the message could not go to the builder."""
    if name == "build_workspace" and name not in roster.tools_of(run.task):
        run.baseline.caller.require("object.create")
    return roster.find_tool(run.task, name)


def _refusal_of_batch(run: Run, step: Step) -> Problem | None:
    if len(step.reply.calls) > (left := calls_left(run, step)):
        return tool_limit_reached(left - 1)
    return batch_too_large() if len(as_json(step.reply.calls).encode()) > MAX_BATCH_BYTES else None


def _load_tools(run: Run, call: ToolCall) -> dict[str, Any]:
    with transaction(run.task.tenant_id, keep=False) as tx:
        usable = run.briefing(tx).usable_tools
    return toolbox.load(run.task, usable, call)


def _earlier(run: Run) -> proposing.Earlier:
    codes = [result.error_code for step in run.log.steps for result in step.results.values()]
    return proposing.Earlier(list(run.cards.values()), mass_delete_refused="mass_delete" in codes)
