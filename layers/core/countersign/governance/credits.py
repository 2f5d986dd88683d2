"""Credits. A turn reserves the build weight when it is accepted, and is settled once, when it ends."""

from datetime import date, datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from countersign.db import Tx
from countersign.errors import Conflict, Invalid
from countersign.messages import _
from countersign.settings import settings

USUAL_DAYS = 30
MAX_DAYS = 366


class Account(BaseModel):
    balance: int  # free to spend
    reserved: int  # held by unfinished tasks


class DailyUsage(BaseModel):
    day: date
    agent: str
    tasks: int
    credits: int
    reserved: int
    cost_microcents: int


def open_account(tx: Tx) -> None:
    tx.defer(
        "INSERT INTO platform.ai_credit_account (balance) VALUES (%(credits)s) ON CONFLICT DO NOTHING",
        credits=settings().opening_credits,
    )


def account(tx: Tx) -> Account:
    row = tx.one(
        """SELECT balance,
            (SELECT coalesce(sum(reserved), 0) FROM platform.ai_credit_transaction WHERE settled_at IS NULL) AS reserved
        FROM platform.ai_credit_account"""
    )
    return Account(**row)


def top_up(tx: Tx, reference: str, credits: int, operator_id: UUID) -> Account:
    first = tx.value(
        """WITH added AS (
            INSERT INTO platform.ai_credit_top_up (reference, credits, operator_id)
            VALUES (%(reference)s, %(credits)s, %(operator)s) ON CONFLICT DO NOTHING RETURNING credits)
        UPDATE platform.ai_credit_account SET balance = balance + credits FROM added;

        SELECT credits FROM platform.ai_credit_top_up WHERE reference = %(reference)s""",
        reference=reference,
        credits=credits,
        operator=operator_id,
    )
    if first != credits:
        raise Conflict(
            "idempotency_key_reused",
            _("This reference was used for a top-up of {credits:,} credits.", credits=first),
        )
    return account(tx)


def usage(tx: Tx, time_zone: str, since: date | None, until: date | None) -> list[DailyUsage]:
    """A task counts on the day that it was accepted."""
    until = until or datetime.now(ZoneInfo(time_zone)).date()
    days = (until - since).days + 1 if since else USUAL_DAYS
    if not 1 <= days <= MAX_DAYS:
        raise Invalid(
            "invalid_period", _("The period must be 1 to {most} days long.", most=MAX_DAYS), most=MAX_DAYS
        )
    rows = tx.rows(
        """SELECT (charge.created_at AT TIME ZONE %(zone)s)::date AS day, agent.code AS agent, count(*) AS tasks,
            coalesce(sum(charged), 0) AS credits,
            coalesce(sum(reserved) FILTER (WHERE settled_at IS NULL), 0) AS reserved,
            sum(task.cost_microcents) AS cost_microcents
        FROM platform.ai_credit_transaction charge
        JOIN agents.agent_task task ON task.id = charge.agent_task_id
        JOIN identity.agent_identity agent ON agent.id = task.agent_identity_id
        WHERE charge.created_at >= (%(until)s + 1 - %(days)s)::timestamp AT TIME ZONE %(zone)s
            AND charge.created_at < (%(until)s + 1)::timestamp AT TIME ZONE %(zone)s
        GROUP BY day, agent.code ORDER BY day, agent.code""",
        zone=time_zone,
        until=until,
        days=days,
    )
    return [DailyUsage(**row) for row in rows]


def reserve(tx: Tx, task_id: UUID, turns: int = 1) -> None:
    """The transaction raises if the balance is too low, or if the member has used up their quota of requests."""
    tx.defer(
        """SELECT platform.reserve_credits(%(task)s, %(weight)s);
        SELECT platform.count_request(%(task)s, %(most)s, %(minutes)s)""",
        task=task_id,
        weight=settings().build_credit_weight * turns,
        most=settings().max_member_requests,
        minutes=settings().member_request_minutes,
    )


def settle(tx: Tx, task_id: UUID, *, model_answered: bool) -> None:
    """A turn in which the model never answered costs nothing."""
    tx.defer("SELECT platform.settle_credits(%s, %s)", task_id, model_answered)
