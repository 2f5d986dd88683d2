"""Answer each call of a step in one transaction: writes first, all or none, then reads."""

from collections.abc import Sequence

from countersign import tasks
from countersign.agent import arguments, executions, registry, results, roster, shadowing, transcript
from countersign.agent.gate import Answers
from countersign.agent.run import Review, Run
from countersign.agent.tooling import Tool
from countersign.agent.transcript import Step
from countersign.approvals import applying, batches, calls, cards, choices, guard
from countersign.approvals.baseline import Baseline
from countersign.approvals.batches import Batch
from countersign.approvals.cards import BoundCall, Card
from countersign.db import Tx
from countersign.errors import Problem
from countersign.governance import ledger
from countersign.messages import _, translate
from countersign.models.messages import Reply, ToolResult
from countersign.tasks import leases
from countersign.workspace.access import Workspace

ONLY_PROPOSED = "This task may only draft. The change was noted for the user and not made. Do not repeat it."
EDITED = "edited_by_user"
DONE = _("Done.")


def execute(run: Run, step: Step, review: Review) -> None:
    batch = roster.batch(run.task, step.number)
    if card := choices.bind_postponed(batch, run.cards):
        run.cards[step.number] = card
    answers, writes, reads = _sort(run, step, review, card)
    with leases.fencing_last(run.task) as tx:
        early: Answers = {}
        if writes:
            answers |= _write(tx, run, step, batch, writes)
        else:
            early = _read_long(tx, run, step, batch, {at: tool for at, tool in reads.items() if tool.long})
            leases.fence(tx, run.task)
        if reads:
            answers |= _read(tx, run, step, batch, reads, early)
        stored = _store(tx, run, step, answers, review.answered)
        tasks.log_event(tx, run.task.id, "step_completed", step=step.number)
        if closing := _closing(run, step, step.results | stored):
            transcript.append(tx, run.task, closing.number, {0: closing.reply})
    step.results |= stored
    if closing:
        run.log.steps.append(closing)
        run.audience.rewind(run.log.text(run.cards))


def keep_drafts(run: Run, step: Step, drafts: Sequence[BoundCall]) -> None:
    """Note on the task what it would have written."""
    batch = roster.batch(run.task, step.number)
    planned = batch.executions(executions.origin(run.task, step), batches.tool_names(drafts))
    with leases.fencing_last(run.task) as tx:
        barred = ledger.refusals(tx, run.task, planned)
        shadowing.note(tx, run.baseline, batch, [call for call in drafts if call.position not in barred])
        leases.fence(tx, run.task)
        answers: Answers = {**ledger.admit(tx, run.task, planned).get()}
        workspace = run.baseline.workspace(tx)
        for call in drafts:
            if call.position not in answers:
                cards.note_draft(workspace, run.task.id, step.number, call)
                answers[call.position] = {"proposed": call.intent.label, "note": ONLY_PROPOSED}
        stored = _store(tx, run, step, answers, {})
    step.results |= stored


def _sort(
    run: Run, step: Step, review: Review, card: Card | None
) -> tuple[Answers, list[BoundCall], dict[int, Tool]]:
    """Split the calls into refusals, reads, and the writes that may run alone or that the card approved."""
    refusals: Answers = {}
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
            refusals[position] = problem
    return refusals, writes, reads


def _write(tx: Tx, run: Run, step: Step, batch: Batch, writes: list[BoundCall]) -> Answers:
    card = run.cards.get(step.number)
    applied = applying.apply(tx, run.baseline, batch, executions.origin(run.task, step), writes, card)
    if applied.stale_card:
        run.cards[step.number] = applied.stale_card
        run.audience.card_went_stale(tx, applied.stale_card)
    answers: Answers = {**applied.refused}
    for position, written in applied.written.items():
        answers[position] = result = results.of_write(written)
        if card and card.decision and step.reply.calls[position - 1].id in card.decision.edits:
            result[EDITED] = "The user edited this call before approving it. Their version stands."
    return answers


def _read(tx: Tx, run: Run, step: Step, batch: Batch, reads: dict[int, Tool], early: Answers) -> Answers:
    baseline = Baseline.later(tx, run.task)
    refused = ledger.admit(tx, run.task, _planned(run, step, batch, reads)).get()
    rest = {at: tool for at, tool in reads.items() if at not in refused and at not in early}
    return early | _answer(baseline.get().workspace(tx), step, rest) | refused


def _read_long(tx: Tx, run: Run, step: Step, batch: Batch, reads: dict[int, Tool]) -> Answers:
    """Run reads before the fence is taken. The guards judge them again afterwards, and only then do they count."""
    if not reads:
        return {}
    refused = ledger.refusals(tx, run.task, _planned(run, step, batch, reads))
    workspace = Baseline.later(tx, run.task).get().workspace(tx)
    return _answer(workspace, step, {at: tool for at, tool in reads.items() if at not in refused})


def _planned(run: Run, step: Step, batch: Batch, reads: dict[int, Tool]) -> dict[int, ledger.Execution]:
    return batch.executions(executions.origin(run.task, step), {at: tool.name for at, tool in reads.items()})


def _answer(workspace: Workspace, step: Step, reads: dict[int, Tool]) -> Answers:
    answers: Answers = {}
    for position, tool in sorted(reads.items()):
        try:
            given = arguments.of_call(tool, step.unanswered[position])
            answers[position] = results.of_read(calls.read(workspace, tool, given))
        except Problem as problem:
            answers[position] = problem
    return answers


def _closing(run: Run, step: Step, answered: dict[int, ToolResult]) -> Step | None:
    """When the model marked the batch as its last and every call did as it proposed, the receipt is the answer."""
    if not all("change" in result.content and EDITED not in result.content for result in answered.values()):
        return None
    last = step.reply.calls[-1]
    if not arguments.marks_final(registry.find(last.name), last):
        return None
    return Step(step.number + 1, Reply(text=translate(DONE, run.task.input.language)))


def _store(
    tx: Tx, run: Run, step: Step, answers: Answers, answered: dict[int, ToolResult]
) -> dict[int, ToolResult]:
    stored = answered | {
        at: transcript.result(step.unanswered[at], answer, run.task.input.language)
        for at, answer in answers.items()
    }
    transcript.append(tx, run.task, step.number, stored)
    leases.note_progress(tx, run.task)
    for position in sorted(stored):
        run.audience.tool_finished(tx, stored[position])
    return stored
