"""Start a task for each schedule that is due. However many runs it has missed, it gets one."""

from datetime import UTC, datetime
from functools import partial
from zoneinfo import ZoneInfo

from countersign.automations import firing
from countersign.db import Tx, news
from countersign.errors import Conflict, Invalid
from countersign.messages import _
from countersign.workspace.automations import cron, readiness, runs
from countersign.workspace.automations.runs import Cause
from countersign.workspace.structure import Automation, Structure


def fire(now: datetime | None = None) -> int:
    now = now or datetime.now(UTC)
    return firing.for_each_tenant(
        partial(_fire_due, now), "agents.tenants_with_due_schedules(%(now)s)", now=now
    )


def _fire_due(now: datetime, tx: Tx, structure: Structure) -> int:
    rows = tx.rows(
        """SELECT id, next_run_at, updated_at FROM agents.agent_schedule JOIN (
            SELECT id FROM workspace.automation WHERE active AND NOT deleted) live USING (id)
        WHERE next_run_at IS NULL OR next_run_at <= %(now)s ORDER BY next_run_at""",
        now=now,
    )
    started = 0
    for row in rows:
        schedule, due = structure.get(Automation, row["id"]), None
        with firing.attempt(tx, structure, schedule):
            due = _advance(tx, schedule, row["next_run_at"], row["updated_at"], now)
        if due:  # apart, so that a run that fails is not tried at every tick
            cause = _cause(schedule, due)
            with firing.attempt(tx, structure, schedule, cause):
                started += _start(tx, structure, schedule, due.isoformat(), cause, now)
    return started


def _advance(
    tx: Tx, schedule: Automation, planned: datetime | None, saved_at: datetime, now: datetime
) -> datetime | None:
    """Plan the next run, and return the one that is due, if any."""
    expression, zone = schedule.cron or "", schedule.time_zone or ""
    try:
        cron.check(expression, zone, now)
    except Invalid as fault:
        raise readiness.Unready(fault.message) from None
    first = planned or next(cron.times(expression, zone, saved_at))
    due = first.astimezone(UTC) if first <= now else None
    tx.defer(
        """UPDATE agents.agent_schedule SET next_run_at = %(next)s, last_run_at = coalesce(%(due)s, last_run_at)
        WHERE id = %(id)s""",
        id=schedule.id,
        next=next(cron.times(expression, zone, now)),
        due=due,
    )
    news.note(tx, "automation", schedule.id)
    return due


def _cause(schedule: Automation, due: datetime) -> Cause:
    local = due.astimezone(ZoneInfo(schedule.time_zone or "UTC"))
    words = f"It was due at {local:%Y-%m-%d %H:%M} ({local.tzinfo})."
    return Cause(words=words, approver_id=runs.approver_of(schedule))


def _start(
    tx: Tx, structure: Structure, schedule: Automation, occurrence: str, cause: Cause, now: datetime
) -> bool:
    approver = readiness.check(tx, structure, schedule, now).approver
    if firing.task_of(tx, schedule, occurrence):
        return False
    if last := firing.unfinished(tx, schedule):
        if last["suspended"]:  # that run stands for all that fall due before the resume
            return False
        raise Conflict(
            "run_overlaps", _("Skipped, because its last run has not ended or its card still waits.")
        )
    firing.start(approver, schedule, occurrence, cause)
    return True
