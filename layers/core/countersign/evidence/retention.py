"""How long a workspace keeps its envelopes and shadow drafts, and the legal hold that keeps both regardless."""

from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from countersign.db import Tx

Days = Annotated[int, Field(strict=True, ge=1, le=36_500)]

# The field that has each policy's period, by what it applies to. They are always written in this order.
PERIODS = {"decision_context": "min_retention_days", "shadow_decision": "shadow_retention_days"}


class Retention(BaseModel):
    """How long evidence is kept.  As a change, what it leaves out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    min_retention_days: Days = 365
    shadow_retention_days: Days = 365
    legal_hold: StrictBool = False


def load(tx: Tx, *, lock: bool = False) -> Retention:
    """Read the workspace's policies.  With the lock, a change waits for this transaction to end."""
    rows = tx.rows(
        f"""SELECT * FROM agents.evidence_retention_policy WHERE applies_to = ANY (%(kinds)s)
        ORDER BY applies_to {"FOR NO KEY UPDATE" if lock else ""}""",
        kinds=list(PERIODS),
    )
    periods = {PERIODS[row["applies_to"]]: row["min_retention_days"] for row in rows}
    return Retention(**periods, legal_hold=any(row["legal_hold"] for row in rows))


def require_no_hold(tx: Tx) -> None:
    """Refuse under a legal hold. One that is placed later waits for this transaction to end."""
    tx.rows("SELECT agents.require_no_legal_hold(%(tenant)s)", tenant=tx.tenant_id)


def provide(tx: Tx) -> None:
    """Give the workspace the default policies, unless it has its own."""
    for kind, period in PERIODS.items():
        tx.defer(
            """INSERT INTO agents.evidence_retention_policy (applies_to, min_retention_days)
            VALUES (%(kind)s, %(days)s) ON CONFLICT DO NOTHING""",
            kind=kind,
            days=getattr(Retention(), period),
        )


def policy_id(tx: Tx) -> UUID:
    """Return the id of the policy for envelopes."""
    provide(tx)
    found: UUID = tx.value(
        "SELECT id FROM agents.evidence_retention_policy WHERE applies_to = 'decision_context'"
    )
    return found


def change(tx: Tx, changes: Retention) -> Retention:
    provide(tx)
    given = changes.model_dump(exclude_unset=True)
    for kind, period in PERIODS.items():
        tx.defer(
            """UPDATE agents.evidence_retention_policy
            SET min_retention_days = coalesce(%(days)s, min_retention_days), legal_hold = coalesce(%(hold)s, legal_hold)
            WHERE applies_to = %(kind)s""",
            kind=kind,
            days=given.get(period),
            hold=given.get("legal_hold"),
        )
    return load(tx)
