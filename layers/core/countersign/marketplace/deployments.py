"""A workspace's marketplace agents. The database holds each to its status, required tools and spend cap."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from countersign.db import Tx
from countersign.errors import Conflict, NotFound
from countersign.governance import grants
from countersign.governance.grants import Cents
from countersign.marketplace import assignments, listings
from countersign.marketplace.assignments import AssignmentChanges
from countersign.marketplace.versions import Skill
from countersign.messages import _
from countersign.workspace.names import quoted

Status = Literal["trial", "active", "paused", "terminated"]


class Terms(BaseModel):
    """A deployment's spend cap.  As a change, what it leaves out stays as it is, and null lifts the cap."""

    model_config = ConfigDict(extra="forbid")

    spend_cap_cents: Cents | None = None


class Deployment(BaseModel):
    id: UUID
    agent: str
    agent_id: UUID
    name: str
    status: Status
    version: str
    offered_version: str
    missing_tools: list[str]
    is_enabled: bool
    obstacle: str | None  # to switching its skill on, such as a revoked certification
    spend_cap_cents: int | None
    spent_microcents: int
    deployed_at: datetime
    deployed_by_actor_id: UUID | None
    terminated_at: datetime | None


def select(tx: Tx, condition: str, limit: int, /, **params: Any) -> list[Deployment]:
    """Return the deployments that meet the SQL condition, newest first."""
    rows = tx.rows(
        f"""SELECT * FROM (
            SELECT deployment.*, agent.code AS agent, agent.id AS agent_id, entry.name, skill.version,
                entry.version AS offered_version, agents.missing_tools(deployment),
                agents.spent_this_month(deployment.id) AS spent_microcents, {assignments.SWITCH_COLUMNS}
            FROM agents.tenant_agent_deployment deployment
            JOIN agents.agent_catalog_entry entry ON entry.id = catalog_entry_id
            JOIN identity.agent_identity agent ON agent.id = deployed_agent_identity_id
            JOIN agents.skill_version skill ON skill.id = skill_version_id) found
        WHERE {condition} ORDER BY deployed_at DESC, id DESC LIMIT {limit}""",
        **params,
    )
    return [Deployment(**row) for row in rows]


def find(tx: Tx, agent: str) -> Deployment:
    for deployment in select(tx, "agent = %(agent)s", 1, agent=agent):
        return deployment
    raise NotFound("unknown_deployment", _("This workspace has not deployed {agent}.", agent=quoted(agent)))


def deploy(tx: Tx, agent: str, terms: Terms, actor_id: UUID) -> Deployment:
    """Deploy an agent on trial, with its skill off.

    After a termination it is the same agent again, with its history and cap.
    """
    entry = listings.find(tx, agent)
    if entry.status == "deprecated":
        raise Conflict(
            "entry_deprecated", _("{agent} is deprecated, so it cannot be newly deployed.", agent=agent)
        )
    for earlier in select(tx, "agent = %(agent)s", 1, agent=agent):
        grants.wait_for_calls(tx, earlier.agent_id)
        if "spend_cap_cents" not in terms.model_fields_set:
            terms = Terms(spend_cap_cents=earlier.spend_cap_cents)
    agent_id = assignments.mirror(tx, agent, Skill.find(tx, entry.skill).for_new_use().id)
    if not tx.rows(
        """INSERT INTO agents.tenant_agent_deployment AS deployment
            (catalog_entry_id, deployed_agent_identity_id, spend_cap_cents, deployed_by_actor_id)
        VALUES (%(entry)s, %(agent)s, %(cap)s, %(actor)s)
        ON CONFLICT (tenant_id, deployed_agent_identity_id) DO UPDATE
        SET status = 'trial', spend_cap_cents = excluded.spend_cap_cents, deployed_at = now(),
            deployed_by_actor_id = excluded.deployed_by_actor_id, terminated_at = NULL
        WHERE deployment.status = 'terminated'
        RETURNING agents.require_tools(deployment)""",
        entry=entry.id,
        agent=agent_id,
        cap=terms.spend_cap_cents,
        actor=actor_id,
    ):
        raise Conflict("already_deployed", _("This workspace has already deployed {agent}.", agent=agent))
    return _set_status(tx, find(tx, agent), "trial")


def change(tx: Tx, agent: str, terms: Terms) -> Deployment:
    deployment = _lock_unterminated(tx, agent).model_copy(update=terms.model_dump(exclude_unset=True))
    tx.defer(
        "UPDATE agents.tenant_agent_deployment SET spend_cap_cents = %(spend_cap_cents)s WHERE id = %(id)s",
        **dict(deployment),
    )
    return deployment


def pause(tx: Tx, agent: str) -> Deployment:
    return _set_status(tx, _lock_unterminated(tx, agent), "paused")


def resume(tx: Tx, agent: str) -> Deployment:
    deployment = _lock_unterminated(tx, agent)
    if deployment.status != "paused":
        return deployment
    tx.defer(
        """UPDATE agents.agent_task SET awaits_resume = false, run_after = now() WHERE id IN (
            SELECT id FROM agents.agent_task
            WHERE tenant_agent_deployment_id = %(id)s AND completed_at IS NULL AND awaits_resume
            FOR NO KEY UPDATE SKIP LOCKED)""",
        id=deployment.id,
    )
    return _set_status(tx, deployment, "active" if deployment.is_enabled else "trial")


def terminate(tx: Tx, agent: str) -> Deployment:
    """End the deployment, and with it the autonomy that the agent earned."""
    deployment = find(tx, agent)
    assignments.change(tx, deployment.agent_id, AssignmentChanges(is_enabled=False))
    tx.defer(
        """UPDATE identity.agent_duty_grant SET authority_level = 'needs_approval'
        WHERE agent_identity_id = %(agent)s AND authority_level = 'may_act_alone'""",
        agent=deployment.agent_id,
    )
    return _set_status(tx, deployment, "terminated")


def _lock_unterminated(tx: Tx, agent: str) -> Deployment:
    """Wait for the agent's calls in progress and return its deployment, which must not be terminated."""
    grants.wait_for_calls(tx, find(tx, agent).agent_id)
    deployment = find(tx, agent)
    if deployment.status == "terminated":
        raise Conflict("deployment_terminated", _("This agent's deployment was terminated."))
    return deployment


def _set_status(tx: Tx, deployment: Deployment, status: Status) -> Deployment:
    """Set the deployment's status and the agent's with it, because the queue skips an agent that is not active."""
    tx.defer(
        """UPDATE identity.agent_identity
        SET status = CASE WHEN %(status)s IN ('trial', 'active') THEN 'active' ELSE 'suspended' END
        WHERE id = %(agent)s;

        UPDATE agents.tenant_agent_deployment
        SET status = %(status)s,
            terminated_at = CASE %(status)s WHEN 'terminated' THEN coalesce(terminated_at, now()) END
        WHERE id = %(id)s""",
        status=status,
        agent=deployment.agent_id,
        id=deployment.id,
    )
    return find(tx, deployment.agent)
