"""Every way in which a run stops. Each needs the conversation's lock, and leaves its history valid."""

from typing import Any, Literal

from countersign import tasks
from countersign.agent import transcript
from countersign.agent.run import Run
from countersign.agent.transcript import TurnLog
from countersign.approvals import cards, deletes
from countersign.approvals.applying import Unsigned
from countersign.approvals.cards import Card, Decision
from countersign.approvals.reader import Reader
from countersign.conversations import countersigning, events, turns
from countersign.conversations.frames import CardShown, Done, Error
from countersign.conversations.turns import Turn
from countersign.db import Pending, Tx, news
from countersign.errors import Conflict, Gone, Problem
from countersign.governance import credits
from countersign.logs import count
from countersign.messages import _
from countersign.tasks import Ending, Job, Task, invocations, transitions

Withdrawal = Literal["superseded", "expired", "canceled"]


def withdrawn(status: Withdrawal) -> Problem:
    match status:
        case "superseded":
            return Conflict(
                "confirmation_superseded", _("A newer message superseded this card. Nothing on it ran.")
            )
        case "expired":
            return Gone(
                "confirmation_expired", _("The card expired before anyone decided. Nothing on it ran.")
            )
        case "canceled":
            return Conflict("confirmation_canceled", _("The run was canceled before this change was made."))


def too_old() -> Problem:
    return Gone("task_expired", _("The task waited too long to start. Nothing in it ran.")).advising(
        "Give it a larger max_age."
    )


def pause(tx: Tx, run: Run) -> None:
    """Raise the card of the run's latest review, and leave the task until a person decides it."""
    task, review = run.task.model_copy(update={"status": "awaiting_human"}), run.review
    deletes.check_card(tx, task, run.cards, review.step, list(review.card))
    transcript.append(tx, task, review.step, review.answered)
    for result in review.answered.values():
        run.audience.tool_finished(tx, result)
    transitions.pause(tx, task)
    reader = Reader.of(tx, run.baseline.caller, run.baseline.entities)
    card = cards.raise_card(run.baseline.workspace(tx), task, review.step, list(review.card))
    changes, unfinished = turns.receipt(tx, reader, task.id), tasks.unfinished(tx, task.conversation_id)
    if len(unfinished.get()) > 1 and task.kind == "chat":  # the person has said more meanwhile
        finish(tx, task, "canceled", card_status="superseded")
        return
    if review.implied:
        consent = Decision(
            approved=True, call_ids=[call.intent.call_id for call in review.card], implied=True
        )
        countersigning.submit(tx, task, card.get(), consent, card.get().proposed)
        return
    by_step = {**run.cards, review.step: card.get()}
    turn = turns.describe(task, by_step, run.log.text(by_step), changes.get(), reader)
    assert turn.confirmation
    _note_progress(tx, task)
    events.emit(tx, task, CardShown(confirmation=turn.confirmation))
    events.emit(tx, task, Done(turn=turn))


def await_signatures(tx: Tx, task: Task, unsigned: Unsigned) -> None:
    """Send an approved card back to wait, because rules hold it that its signatures do not satisfy."""
    assert unsigned.card.decision
    transitions.pause(tx, task)
    countersigning.submit(tx, task, unsigned.card, unsigned.card.decision, unsigned.calls)
    if len(tasks.unfinished(tx, task.conversation_id).get()) > 1 and task.kind == "chat":
        finish(tx, task, "canceled", card_status="superseded")


def complete(tx: Tx, run: Run, problem: Problem | None = None) -> None:
    """End a run that has given its last answer. `problem` says what it could not do."""
    _report(tx, run.task, _end(tx, run.task, run.log, run.cards, "completed", problem))


def finish(
    tx: Tx, task: Task, status: Ending, problem: Problem | None = None, card_status: Withdrawal = "canceled"
) -> None:
    """End a task before its last answer."""
    _report(tx, task, _cut_short(tx, task, status, problem, card_status))


def complete_call(tx: Tx, task: Task, result: dict[str, Any]) -> None:
    """End the task of a direct call that has been signed and made."""
    by_step, log = cards.of_task(tx, task.id), transcript.load(tx, task)[task.turn]
    _report(tx, task, _end(tx, task, log, by_step.get(), "completed", None, result))


def fail(tx: Tx, task: Task | Job, problem: Problem) -> None:
    if isinstance(task, Job):
        transitions.end(tx, task.id, "failed", error=problem.body_in(task.language))
    else:
        finish(tx, task, "failed", problem)
    tx.after_commit(lambda: count("TasksFailed"))


def supersede(tx: Tx, task: Task) -> None:
    """Its run already ended with `done` at the pause, so only the card's fate is announced."""
    turn = _cut_short(tx, task, "canceled", None, "superseded").get()
    if turn.confirmation:
        events.emit(tx, task, CardShown(confirmation=turn.confirmation))


def expire(tx: Tx, task: Task) -> None:
    finish(tx, task, "canceled", withdrawn("expired"), "expired")


def _cut_short(
    tx: Tx, task: Task, status: Ending, problem: Problem | None, card_status: Withdrawal
) -> Pending[Turn]:
    """Withdraw the task's waiting card and answer its open calls, since providers refuse a call with no result."""
    cards.withdraw(tx, task.id, card_status)
    by_step = cards.of_task(tx, task.id)
    log, why = transcript.load(tx, task)[task.turn], problem or withdrawn(card_status)
    for step in log.steps:
        results = {position: transcript.result(call, why) for position, call in step.unanswered.items()}
        transcript.append(tx, task, step.number, results)
    return _end(tx, task, log, by_step.get(), status, problem)


def _end(
    tx: Tx,
    task: Task,
    log: TurnLog,
    by_step: dict[int, Card],
    status: Ending,
    problem: Problem | None,
    result: dict[str, Any] | None = None,
) -> Pending[Turn]:
    credits.settle(tx, task.id, model_answered=bool(log.steps))
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
        tx.defer(f"DELETE FROM langgraph.{table} WHERE thread_id = %(thread)s", thread=str(task.id))
    reply, error = log.text(by_step), problem.body_in(task.language) if problem else None
    transitions.end(tx, task.id, status, reply=reply, result=result, error=error)
    _note_progress(tx, task)
    ended = task.model_copy(update={"status": status, "error": error})
    reader = Reader.of_member(tx, task.principal_actor_id)
    return turns.receipt(tx, reader, task.id).then(
        lambda changes: turns.describe(ended, by_step, reply, changes, reader)
    )


def _note_progress(tx: Tx, task: Task) -> None:
    """A chat's turn has frames of its own. Any other task is news to the lists that show it."""
    if task.kind != "chat":
        news.note(tx, "task", task.principal_actor_id)
    if task.input.chain:
        news.note(tx, "automation", task.input.chain[-1])


def _report(tx: Tx, task: Task, ended: Pending[Turn]) -> None:
    """Tell the listeners, and start the message that waits its turn behind this one."""
    unfinished = tasks.unfinished(tx, task.conversation_id)
    turn = ended.get()
    if turn.error and turn.status == "failed":
        events.emit(tx, task, Error(error=turn.error))
    events.emit(tx, task, Done(turn=turn))
    for waiting in unfinished.get()[:1]:
        if waiting.status == "pending":
            invocations.start(tx, waiting.id)
