"""The tick's tidying. Each stage does a bounded amount, and leaves the rest for the next tick."""

from datetime import timedelta
from uuid import UUID

from countersign import conversations, tasks
from countersign.approvals import cards
from countersign.conversations import endings
from countersign.conversations.frames import Error
from countersign.db import Tx, as_json, transaction
from countersign.errors import Gone
from countersign.governance import credits
from countersign.logs import count, isolated
from countersign.messages import LANGUAGES, _
from countersign.settings import settings
from countersign.tasks import Job, Task, transitions
from countersign.workspace.transfer import attachments

MAX_TASKS = 200  # for each reason
MAX_ROWS = 5000  # from each table
MAX_LARGE_ROWS = 200  # files and cards

FRAMES_EXPIRED = Gone(
    "frames_expired", _("The frames up to this one are no longer kept. Read the conversation's history.")
)
CARD_TRIMMED = _("This card is old, so its details are no longer kept.")


def close_neglected_tasks() -> int:
    with transaction(None) as tx:
        neglected = tx.rows("SELECT * FROM agents.neglected_tasks(%(most)s)", most=MAX_TASKS)
    closed = 0
    for row in neglected:
        with isolated("closed", task_id=row["task"]):
            with transaction(row["tenant"]) as tx:
                done = _close(tx, row["task"], row["reason"])
            closed += done
    return closed


def drop_leftovers() -> int:
    """Dead subscriptions, the checkpoints of ended tasks, and old answers to idempotency keys."""
    with transaction(None) as tx:
        return int(tx.value("SELECT platform.drop_leftovers(%(most)s)", most=MAX_ROWS))


def measure_uploads() -> int:
    """Give a member back the part of their quota that a presigned upload did not use."""
    with transaction(None) as tx:
        due = tx.rows("SELECT * FROM files.due_for_measuring(%(most)s)", most=MAX_LARGE_ROWS)
    for row in due:
        attachments.settle(
            row["tenant_id"], row["id"]
        )  # if the bucket fails, the rest wait for the next tick too
    return len(due)


def apply_retention() -> int:
    """Expire old files and frames, and trim closed cards. Of ticks that overlap, one does it."""
    with transaction(None) as tx:
        done = tx.value(
            """SELECT files.drop_expired(%(large_rows)s)
                + ai.expire_frames(%(frames_kept)s, %(rows)s, %(marker)s)
                + approvals.trim_cards(%(cards_kept)s, %(large_rows)s, %(notices)s)
            WHERE pg_try_advisory_xact_lock(hashtextextended('retention', 0))""",
            rows=MAX_ROWS,
            large_rows=MAX_LARGE_ROWS,
            frames_kept=timedelta(days=settings().frame_days),
            cards_kept=timedelta(days=settings().closed_card_days),
            marker=as_json(Error(error=FRAMES_EXPIRED.body)),
            notices=as_json({language: CARD_TRIMMED.to(language) for language in LANGUAGES}),
        )
    return int(done or 0)


def maintain_partitions() -> int:
    """Returns the number of rows that no month's partition took."""
    with transaction(None) as tx:
        strays = int(tx.value("SELECT platform.maintain_partitions()"))
    count("DefaultPartitionRows", strays)
    return strays


def _locked(tx: Tx, task_id: UUID) -> Task | Job:
    conversation_id = tx.value("SELECT conversation_id FROM agents.agent_task WHERE id = %(id)s", id=task_id)
    conversations.lock(tx, conversation_id)
    return tasks.lock(tx, task_id)


def _model_answered(tx: Tx, task_id: UUID) -> bool:
    return bool(
        tx.rows(
            """SELECT step FROM ai.message JOIN agents.agent_task task USING (conversation_id, turn)
            WHERE task.id = %(id)s AND step > 0 LIMIT 1""",
            id=task_id,
        )
    )


def _close(tx: Tx, task_id: UUID, reason: str) -> bool:
    """A person, a worker or another tick may have come first, so the reason is checked again."""
    if reason == "unsettled":
        credits.settle(tx, task_id, model_answered=_model_answered(tx, task_id))
        return True
    task = _locked(tx, task_id)
    match task, reason:
        case Task(status="awaiting_human"), "card_overdue" if any(
            card.overdue for card in cards.of_task(tx, task.id).get().values()
        ):
            endings.expire(tx, task)
        case _, "too_old" if task.status == "pending" and task.too_old:
            endings.fail(tx, task, endings.too_old())
        case Task(completed_at=None), "abandoned":
            endings.finish(tx, task, "canceled")
        case Job(completed_at=None), "abandoned":
            transitions.end(tx, task.id, "canceled")
        case _:
            return False
    return True
