"""Queue a mail for each recipient of a report that is due. However many occurrences it has missed, it gets one."""

from datetime import UTC, datetime
from uuid import UUID

from countersign.db import Tx, transaction
from countersign.logs import isolated
from countersign.reports import outbox
from countersign.workspace.automations import cron
from countersign.workspace.structure import Mailing

MAX_REPORTS = 500  # in one tick


def queue_due(now: datetime | None = None) -> int:
    """Returns how many reports fell due."""
    now, queued = now or datetime.now(UTC), 0
    with transaction(None) as tx:
        due = tx.rows("SELECT * FROM workspace.due_reports(%(now)s, %(most)s)", now=now, most=MAX_REPORTS)
    for row in due:
        with isolated("reports_due", view_id=row["view_id"]), transaction(row["tenant_id"]) as tx:
            queued += _advance(tx, row["view_id"], now)
    return queued


def _advance(tx: Tx, view_id: UUID, now: datetime) -> bool:
    """Plan the next occurrence and queue the one that is due, together, so that overlapping ticks queue it once."""
    # A view that is being edited waits for the next tick. Its trigger needs the schedule, so to wait could deadlock.
    planned = tx.row(
        """SELECT set_at, next_at, mailing FROM workspace.report_schedule JOIN workspace.view ON view.id = view_id
        WHERE view_id = %(id)s AND (next_at IS NULL OR next_at <= %(now)s)
        FOR UPDATE OF report_schedule SKIP LOCKED FOR SHARE OF view SKIP LOCKED""",
        id=view_id,
        now=now,
    )
    if not planned:
        return False
    mailing = Mailing(**planned["mailing"])

    def first_after(moment: datetime) -> datetime:
        return next(cron.times(mailing.cron, mailing.time_zone, moment))

    occurrence: datetime = planned["next_at"] or first_after(planned["set_at"])
    is_due = occurrence <= now
    if is_due:
        outbox.queue(tx, view_id, mailing.recipient_ids, occurrence)
    tx.defer(
        "UPDATE workspace.report_schedule SET next_at = %(next)s WHERE view_id = %(id)s",
        id=view_id,
        next=first_after(now) if is_due else occurrence,
    )
    return is_due
