"""Limits that count all of a member's proposals together, whichever keys or clients sent them."""

from datetime import timedelta
from uuid import UUID

from countersign.db import Tx
from countersign.errors import Forbidden, Throttled
from countersign.messages import _
from countersign.settings import settings

MAX_WAITING = 200

_OF_MEMBER = "principal_actor_id = %(member)s AND input ->> 'proposer' IS NOT NULL"


def admit(tx: Tx, member: UUID, deletes: int) -> None:
    """Refuse a new proposal that is one too many."""
    _take_turn(tx, member)
    most, minutes = settings().max_member_requests, settings().member_request_minutes
    counts = tx.one(
        f"""SELECT (SELECT count(*) FROM agents.agent_task WHERE {_OF_MEMBER} AND completed_at IS NULL) AS waiting,
            (SELECT ceil(extract(epoch FROM created_at + %(period)s - now()))::integer FROM agents.agent_task
            WHERE {_OF_MEMBER} AND created_at > now() - %(period)s
            ORDER BY created_at DESC OFFSET %(most)s - 1 LIMIT 1) AS seconds""",
        member=member,
        most=most,
        period=timedelta(minutes=minutes),
    )
    if counts["waiting"] >= MAX_WAITING:
        message = _("{most} proposals already wait. Decide or withdraw some first.", most=MAX_WAITING)
        raise Throttled("too_many_waiting", message, most=MAX_WAITING)
    if seconds := counts["seconds"]:
        message = _(
            "A member may have {most} proposals in {minutes} minutes. Try again in {seconds} seconds.",
            most=most,
            minutes=minutes,
            seconds=seconds,
        )
        raise Throttled("request_quota", message, retry_after=seconds)
    check_deletes(tx, member, deletes)


def check_deletes(tx: Tx, member: UUID, deletes: int, besides: UUID | None = None) -> None:
    """The proposals that wait, and those approved of late, share one turn's limit. `besides` is the asking task."""
    if not deletes:
        return
    _take_turn(tx, member)
    most, minutes = settings().max_ai_deletes_per_turn, settings().proposal_delete_minutes
    counted = tx.value(
        f"""SELECT coalesce(sum(deleted), 0) FROM agents.agent_task task
        JOIN approvals.approval_request card ON card.agent_task_id = task.id,
            LATERAL (
                SELECT max((SELECT sum((call ->> 'deletes')::integer) FROM json_array_elements(calls) call)) AS deleted
                FROM unnest(CASE card.status
                    WHEN 'approved' THEN ARRAY[approved] ELSE ARRAY[proposed, revised, approved] END) calls) largest
        WHERE {_OF_MEMBER} AND task.id IS DISTINCT FROM %(besides)s
            AND coalesce(completed_at > now() - %(window)s, true)
            AND (card.status = 'approved' OR card.status = 'pending' AND card.expires_at > now())""",
        member=member,
        besides=besides,
        window=timedelta(minutes=minutes),
    )
    if counted + deletes > most:
        message = _(
            "Mass deletion is declined. The proposals that wait, and those applied in the last {minutes} minutes, "
            "may delete {most} things in all.",
            minutes=minutes,
            most=most,
        )
        raise Forbidden("mass_delete", message, most=most, counted=int(counted)).advising(
            "Do not split it into smaller proposals. A person can delete these directly."
        )


def _take_turn(tx: Tx, member: UUID) -> None:
    tx.defer("SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"proposals:{member}")
