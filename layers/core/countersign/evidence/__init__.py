"""What an agent knew when it decided: a snapshot in the database, and its envelope in a bucket."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx
from countersign.errors import Forbidden, NotFound
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.tasks import Autonomy
from countersign.workspace.rights import reads_everything

Status = Literal["pending", "verified", "redacted", "hash_mismatch", "unreachable", "deleted"]


class ResolvedPolicy(BaseModel):
    autonomy_mode: Autonomy
    max_steps: int | None
    max_cost_cents: int | None
    role: str  # of the person whom the task ran for
    duties: dict[str, Autonomy]  # the agent's active grants


class Evidence(BaseModel):
    """A snapshot and the state of its envelope. It holds nobody's words and no record's value."""

    id: UUID
    created_at: datetime
    task_id: UUID
    step: int
    model: str
    prompt_version: str | None
    skill: str
    skill_version: str
    toolset_version: str | None
    policy: ResolvedPolicy
    kill_switch_generation: int
    cites: list[UUID]
    content_hash: str
    status: Status
    archived_at: datetime | None
    checked_at: datetime | None
    erasure_id: UUID | None = None  # the latest erasure that reached its conversation


def latest(
    tx: Tx, status: Status | None, task_id: UUID | None, most: int, before: tuple[datetime, UUID] | None
) -> list[Evidence]:
    filters = {
        "status = %(status)s": status,
        "id IN (SELECT id FROM agents.decision_context_snapshot WHERE agent_task_id = %(task)s)": task_id,
        "(created_at, id) < (%(time)s, %(id)s)": before,
    }
    condition = " AND ".join(sql for sql, wanted in filters.items() if wanted) or "true"
    return _select(
        tx,
        f"{condition} ORDER BY created_at DESC, id DESC LIMIT %(most)s",
        status=status,
        task=task_id,
        time=before and before[0],
        id=before and before[1],
        most=most,
    )


def load(tx: Tx, evidence_id: UUID) -> Evidence:
    for found in _select(tx, "id = %(id)s", id=evidence_id):
        return found
    raise _unknown()


def find(tx: Tx, caller: Caller, evidence_id: UUID) -> Evidence:
    found = load(tx, evidence_id)
    if not may_see(caller, _owner(tx, found)):
        raise _unknown()
    return found


def may_see(caller: Caller, owner_id: UUID) -> bool:
    return caller.id == owner_id or "agent.manage" in caller.role.permissions


def require_reader(tx: Tx, caller: Caller, found: Evidence) -> None:
    """Refuse a caller who may not open the envelope.

    It holds a conversation, and any record that its owner could read at the time.
    """
    if caller.id != _owner(tx, found):
        raise Forbidden("forbidden", _("Only the person whose conversation it was may open an envelope."))
    if not reads_everything(caller.role):
        raise Forbidden("forbidden", _("Only a role that may read every record may open an envelope."))


def _select(tx: Tx, condition: str, **params: Any) -> list[Evidence]:
    rows = tx.rows(
        f"""SELECT envelope.*, snapshot.agent_task_id AS task_id, snapshot.step, snapshot.content_hash,
            snapshot.resolved_effective_policy AS policy, snapshot.kill_switch_generation,
            skill.version AS skill_version,
            (SELECT skill_code FROM agents.skill_definition WHERE id = skill.skill_definition_id) AS skill,
            (SELECT name FROM ai.model_version WHERE id = snapshot.model_version_id) AS model,
            (SELECT left(content_hash, 12) FROM ai.prompt_version WHERE id = snapshot.prompt_version_id)
                AS prompt_version,
            (SELECT version FROM agents.toolset_version WHERE id = snapshot.toolset_version_id) AS toolset_version,
            ARRAY(SELECT id FROM signals.fact
                WHERE id = ANY (ARRAY(SELECT fact_id FROM agents.citation WHERE snapshot_id = snapshot.id))
                ORDER BY recorded_at, id) AS cites
        FROM (SELECT * FROM agents.evidence_envelope WHERE {condition}) envelope
        JOIN agents.decision_context_snapshot snapshot USING (id, created_at)
        JOIN agents.skill_version skill ON skill.id = snapshot.skill_version_id
        ORDER BY envelope.created_at DESC, envelope.id DESC""",
        **params,
    )
    return [Evidence(**row) for row in rows]


def _owner(tx: Tx, found: Evidence) -> UUID:
    """Return the person whose conversation it was."""
    sql = "SELECT principal_actor_id FROM agents.agent_task WHERE id = %(id)s"
    owner_id: UUID = tx.value(sql, id=found.task_id)
    return owner_id


def _unknown() -> NotFound:
    return NotFound("evidence_not_found", _("There is no such evidence."))
