"""The agents' runs and what they cost, by the day on which each began."""

from datetime import date
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx


class Day(BaseModel):
    day: date
    runs: int
    failed: int
    cost_microcents: int


def latest(tx: Tx, days: int, time_zone: str, owner: UUID | None) -> list[Day]:
    """Return the last days' usage, oldest first. With no owner, everyone's runs count."""
    rows = tx.rows(
        """SELECT day, runs.*
        FROM generate_series(%(days)s - 1, 0, -1) ago,
            LATERAL (SELECT (now() AT TIME ZONE %(zone)s)::date - ago AS day) chosen,
            LATERAL (
                SELECT count(*) AS runs, count(*) FILTER (WHERE status = 'failed') AS failed,
                    coalesce(sum(cost_microcents), 0) AS cost_microcents
                FROM agents.agent_task
                WHERE kind <> 'job' AND (%(owner)s::uuid IS NULL OR principal_actor_id = %(owner)s)
                    AND created_at >= day::timestamp AT TIME ZONE %(zone)s
                    AND created_at < (day + 1)::timestamp AT TIME ZONE %(zone)s) runs
        ORDER BY day""",
        days=days,
        zone=time_zone,
        owner=owner,
    )
    return [Day(**row) for row in rows]
