"""Answer each call of a step in one transaction: writes first, all or none, then reads.

The writes may be long, so they come before the fence and the ledger, whose locks a kill would wait for.
"""

from datetime import UTC, datetime
from typing import Any

from countersign import tasks
from countersign.agent import arguments, choices, executions, registry, results, roster, shadowing, transcript
from countersign.agent.gate import Review
from countersign.agent.run import Run, principal
from countersign.agent.transcript import Step
from countersign.approvals import batches, calls, cards, guard
from countersign.approvals.batches import Outcome, Outcomes, Proposal
from countersign.approvals.cards import BoundCall, Card
from countersign.db import Tx, as_json
from countersign.errors import Conflict, Problem
from countersign.governance import grants, ledger
from countersign.governance.ledger import Execution
from countersign.identity.callers import Caller
from countersign.models.messages import Reply, ToolResult
from countersign.tasks import leases
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import long_work

Answers = dict[int, dict[str, Any] | Problem]

ONLY_PROPOSED = "This task may only draft. The change was noted for the user and not made. Do not repeat it."
HELD_BACK = "Nothing ran, because another change of the same batch could not run."
TOOL_GONE = "Nothing ran, because the agent no longer has a tool that this batch calls."
EDITED = "edited_by_user"
DONE = {"en": "Done.", "ar": "تم."}


class _Abandoned(Exception):
    def __init__(self, answers: Answers, outcomes: Outcomes) -> None:
        self.answers, self.outcomes = answers, outcomes


def execute(run: Run, step: Step, review: Review) -> None:
    card = choices.settled(run, step.number)
    answers: Answers = {}
    writes, reads = list(review.alone), {}
    settled = {*review.answered, *(call.position for call in review.alone)}
    approved = {call.position for call in card.approved} if card else set()
    for position, call in step.unanswered.items():
        if position in settled:
            continue
        try:
            if position in approved or guard.needs_confirmation(
                tool := roster.find_tool(run.task, call.name)
            ):
                writes.append(guard.approved_call(card, position))
            else:
                reads[position] = tool
        except Problem as problem:
            answers[position] = problem

    with leases.fencing_last(run.task) as tx:
        caller = principal(tx, run.task)
        if writes:
            answers |= _apply(tx, run, caller, step, writes)
        else:
            leases.fence(tx, run.task)
        answers |= ledger.admit(tx, run.task, executions.of_calls(run, step, list(reads)))
        reads = {position: tool for position, tool in reads.items() if position not in answers}
        workspace = Workspace(tx, caller, datetime.now(UTC)) if reads else None
        for position, tool in reads.items():
            assert workspace
            try:
                given = arguments.of_call(tool, step.unanswered[position])
                answers[position] = results.of_read(calls.read(workspace, tool, given))
            except Problem as problem:
                answers[position] = problem
        stored = _store(tx, run, step, answers, review.answered)
        tasks.log_event(tx, run.task.id, "step_completed", step=step.number)
        if closing := _closing(run, step, step.results | stored):
            transcript.append(tx, run.task, closing.number, {0: closing.reply})
    step.results |= stored
    if closing:
        run.log.steps.append(closing)
        run.audience.rewind(run.log.text(run.cards))


def keep_drafts(run: Run, step: Step, drafts: list[BoundCall]) -> None:
    """Note on the task what it would have written."""
    with leases.fencing_last(run.task) as tx:
        planned = executions.of_calls(run, step, [call.position for call in drafts])
        barred = ledger.refusals(tx, run.task, planned)
        shadowing.note(tx, run.task, step.number, [call for call in drafts if call.position not in barred])
        leases.fence(tx, run.task)
        answers: Answers = {**ledger.admit(tx, run.task, planned)}
        for call in drafts:
            if call.position not in answers:
                cards.propose(tx, run.task.id, step.number, call)
                answers[call.position] = {
                    "proposed": call.intent.label,
                    "note": ONLY_PROPOSED,
                }
        stored = _store(tx, run, step, answers, {})
    step.results |= stored


def _closing(run: Run, step: Step, answered: dict[int, ToolResult]) -> Step | None:
    """When the model marked the batch as its last and every call did as it proposed, the receipt is the answer."""
    if not all("change" in one.content and EDITED not in one.content for one in answered.values()):
        return None
    last = step.reply.calls[-1]
    if not arguments.marks_final(registry.find(last.name), last):
        return None
    return Step(step.number + 1, Reply(text=DONE[run.task.input.language]))


def _store(
    tx: Tx, run: Run, step: Step, answers: Answers, answered: dict[int, ToolResult]
) -> dict[int, ToolResult]:
    stored = answered | {at: transcript.result(step.unanswered[at], one) for at, one in answers.items()}
    transcript.append(tx, run.task, step.number, stored)
    leases.note_progress(tx, run.task)
    for position in sorted(stored):
        run.audience.tool_finished(tx, stored[position])
    return stored


def _apply(tx: Tx, run: Run, caller: Caller, step: Step, writes: list[BoundCall]) -> Answers:
    """It leaves the transaction fenced."""
    card, tools = run.cards.get(step.number), roster.tools_of(run.task)
    writers = {name for name, tool in tools.items() if guard.needs_confirmation(tool)}
    if any(call.intent.tool not in writers for call in writes):
        leases.fence(tx, run.task)
        if card:
            _mark_stale(tx, run, card, {})
        return {call.position: Conflict("stale", TOOL_GONE) for call in writes}
    planned = executions.of_calls(run, step, [call.position for call in writes], card.id if card else None)
    try:
        with tx.savepoint():
            outcomes = batches.perform(
                tx, caller, run.task, step.number, list(map(Proposal.repeating, writes))
            )
            long_work.check_history(tx)
            leases.fence(tx, run.task)
            if refusals := ledger.admit(tx, run.task, planned) or _beyond_authority(tx, run, writes, card):
                raise _Abandoned({at: refusals.get(at, Conflict("stale", HELD_BACK)) for at in planned}, {})
            if not all(batches.unchanged(call, outcomes[call.position]) for call in writes):
                why = {call.position: _why_stale(call, outcomes[call.position]) for call in writes}
                raise _Abandoned({at: Conflict("stale", text) for at, text in why.items()}, outcomes)
    except _Abandoned as abandoned:
        leases.fence(tx, run.task)  # the rollback has let go of it
        if card:
            _mark_stale(tx, run, card, abandoned.outcomes)
        return abandoned.answers
    return {
        at: _record(tx, card, planned[at], one) for at, one in outcomes.items() if isinstance(one, Outcome)
    }


def _beyond_authority(tx: Tx, run: Run, writes: list[BoundCall], card: Card | None) -> dict[int, Problem]:
    """After admission, whose lock keeps the grants as they are until the commit."""
    tools = {call.position: registry.find(call.intent.tool) for call in writes}
    authorities = grants.authorities(tx, run.task, {tool.duty for tool in tools.values()})
    allowed = ("alone", "card") if card else ("alone",)
    return {
        call.position: guard.authority_lowered()
        for call in writes
        if guard.course(call, authorities[tools[call.position].duty]) not in allowed
    }


def _record(tx: Tx, card: Card | None, execution: Execution, outcome: Outcome) -> dict[str, Any]:
    written, call = outcome.written, outcome.bound
    if written.draft.change:
        ledger.record_action(tx, execution, written.tool.name, written.draft)
    result = results.of_write(written)
    if card and card.decision and call.intent.call_id in card.decision.edits:
        result[EDITED] = "The user edited this call before approving it. Their version stands."
    return result


def _mark_stale(tx: Tx, run: Run, card: Card, outcomes: Outcomes) -> None:
    now = {at: one.bound for at, one in outcomes.items() if isinstance(one, Outcome)}
    card = cards.mark_stale(tx, card, [now.get(call.position, call) for call in card.proposed])
    run.cards[card.step] = card
    run.audience.card_went_stale(tx, card)


def _why_stale(call: BoundCall, outcome: Outcome | Problem) -> str:
    if isinstance(outcome, Problem):
        return f"Nothing ran, because this is no longer possible. {outcome.message}"
    if batches.unchanged(call, outcome):
        return HELD_BACK
    shown = {change.field: change.before for change in call.intent.preview.changes}
    changes = outcome.bound.intent.preview.changes
    moved = [
        f" {one.field} is now {as_json(one.before)[:200]}."
        for one in changes
        if one.before != shown.get(one.field)
    ]
    warnings = [
        f" {one}" for one in outcome.bound.intent.preview.warnings if one not in call.intent.preview.warnings
    ]
    return "Nothing ran, because its target was changed after it was proposed." + "".join(
        [*moved, *warnings][:10]
    )
