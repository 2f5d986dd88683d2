"""Every way in which a run stops. Each needs the conversation's lock, and leaves its history valid."""

from typing import Literal

from countersign import tasks
from countersign.agent import transcript
from countersign.agent.gate import Review
from countersign.agent.run import Run
from countersign.approvals import cards
from countersign.approvals.reader import Reader
from countersign.conversations import events, turns
from countersign.conversations.frames import Done, Error
from countersign.conversations.turns import Turn
from countersign.db import Tx
from countersign.errors import Conflict, Gone, Problem
from countersign.governance import credits
from countersign.identity.callers import load_caller
from countersign.logs import count
from countersign.tasks import Ending, Job, Task, invocations, leases
from countersign.worker import jobs

Withdrawal = Literal["superseded", "expired", "canceled"]


def withdrawn(status: Withdrawal) -> Problem:
    match status:
        case "superseded":
            return Conflict(
                "confirmation_superseded", "A newer message superseded this card. Nothing on it ran."
            )
        case "expired":
            return Gone("confirmation_expired", "The card expired before anyone decided. Nothing on it ran.")
        case "canceled":
            return Conflict("confirmation_canceled", "The run was canceled before this change was made.")


def too_old() -> Problem:
    return Gone("task_expired", "The task waited longer than its max_age to start. Nothing in it ran.")


def pause(tx: Tx, run: Run, review: Review) -> None:
    task = run.task.model_copy(update={"status": "awaiting_human"})
    transcript.append(tx, task, review.step, review.answered)
    for result in review.answered.values():
        run.audience.tool_finished(tx, result)
    leases.release(tx, task, "awaiting_human")
    card = cards.raise_card(tx, task, review.step, review.card)
    _prefetch_ending(tx, task)
    said_more = len(tasks.unfinished(tx, task.conversation_id)) > 1
    if said_more and task.kind == "chat":
        finish(tx, task, "canceled", card_status="superseded")
        return
    by_step = {**run.cards, card.step: card}
    turn = turns.describe(tx, task, by_step, run.log.text(by_step))
    assert turn.confirmation
    events.show_card(tx, task, turn.confirmation)
    events.emit(tx, task, Done(turn=turn))


def finish(
    tx: Tx, task: Task, status: Ending, problem: Problem | None = None, card_status: Withdrawal = "canceled"
) -> Turn:
    turn = _close(tx, task, status, problem, card_status)
    following = tasks.unfinished(tx, task.conversation_id)[:1]
    if problem and status == "failed":
        events.emit(tx, task, Error(error=problem.body))
    events.emit(tx, task, Done(turn=turn))
    for waiting in following:
        if waiting.status == "pending":
            start(tx, waiting)
    return turn


def fail(tx: Tx, task: Task | Job, problem: Problem) -> None:
    if isinstance(task, Job):
        jobs.end(tx, task, "failed", problem=problem)
    else:
        finish(tx, task, "failed", problem)
    tx.after_commit(lambda: count("TasksFailed"))


def supersede(tx: Tx, task: Task) -> None:
    """Its run already ended with `done` at the pause, so only the card's fate is announced."""
    turn = _close(tx, task, "canceled", None, "superseded")
    if turn.confirmation:
        events.show_card(tx, task, turn.confirmation)


def expire(tx: Tx, task: Task) -> None:
    finish(tx, task, "canceled", withdrawn("expired"), "expired")


def start(tx: Tx, task: Task) -> None:
    tx.after_commit(lambda: invocations.dispatch(task.tenant_id, task.id))


def _close(tx: Tx, task: Task, status: Ending, problem: Problem | None, card_status: Withdrawal) -> Turn:
    if status != "completed":
        cards.withdraw(tx, task.id, card_status)
    tx.prefetch(lambda: transcript.load(tx, task), lambda: cards.of_task(tx, task.id))
    log, by_step = transcript.load(tx, task)[task.turn], cards.of_task(tx, task.id)
    why = problem or withdrawn(card_status)
    for step in log.steps:  # providers refuse a history in which a call has no result
        results = {position: transcript.result(call, why) for position, call in step.unanswered.items()}
        transcript.append(tx, task, step.number, results)
    credits.settle(tx, task.id, model_answered=bool(log.steps))
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
        tx.defer(f"DELETE FROM langgraph.{table} WHERE thread_id = %(thread)s", thread=str(task.id))
    reply = log.text(by_step)
    task = tasks.end(tx, task, status, reply, problem.body if problem else None)
    _prefetch_ending(tx, task)
    return turns.describe(tx, task, by_step, reply)


def _prefetch_ending(tx: Tx, task: Task) -> None:
    tx.prefetch(
        lambda: tasks.unfinished(tx, task.conversation_id),
        lambda: turns.receipts(tx, Reader(tx, task.principal_actor_id), [task.id]),
        lambda: load_caller(tx, task.principal_actor_id),
    )
