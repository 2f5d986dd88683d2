"""The skill version that a workspace's agent runs, its switch and its policy. The database decides what may be on."""

from uuid import UUID

from pydantic import BaseModel, ConfigDict, StrictBool

from countersign.db import Tx
from countersign.errors import Conflict, Forbidden
from countersign.governance import grants
from countersign.governance.grants import Cents, Count
from countersign.marketplace import listings
from countersign.marketplace.versions import Reference, Skill
from countersign.messages import _

VERSIONS_OF_SKILL = """SELECT version.id FROM agents.skill_version version
    JOIN agents.skill_definition definition ON definition.id = skill_definition_id WHERE skill_code = %(skill)s"""

# `obstacle` and `is_enabled`, for a query that has the tables `agent` and `skill`.
SWITCH_COLUMNS = """agents.skill_obstacle(agent.id, skill.id) AS obstacle, EXISTS (
    SELECT FROM agents.agent_skill_assignment
    WHERE agent_identity_id = agent.id AND skill_version_id = skill.id AND is_enabled AND deleted_at IS NULL
) AS is_enabled"""


class Assignment(BaseModel):
    agent: str
    built_in: bool
    skill: str
    version: str
    skill_version_id: UUID
    is_enabled: bool
    obstacle: str | None  # why the database would refuse to switch it on


class AssignmentChanges(BaseModel):
    """A change to an agent's skill. What it leaves out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    version: Reference | None = None
    is_enabled: StrictBool | None = None


class Policy(BaseModel):
    """The limits on a skill.  As a change, what it leaves out stays as it is, and null lifts a limit."""

    model_config = ConfigDict(extra="forbid")

    max_concurrency: Count | None = None
    max_cost_cents: Cents | None = None


def of_agent(tx: Tx, agent_id: UUID) -> Assignment:
    row = tx.one(
        f"""SELECT agent.code AS agent, agent.skill_version_id IS NULL AS built_in, skill_code AS skill, version,
            skill.id AS skill_version_id, {SWITCH_COLUMNS}
        FROM identity.agent_identity agent
        JOIN agents.agent_skill its ON its.agent_identity_id = agent.id
        JOIN agents.skill_version skill ON skill.id = its.skill_version_id
        JOIN agents.skill_definition definition ON definition.id = skill_definition_id
        WHERE agent.id = %(agent)s""",
        agent=agent_id,
    )
    return Assignment(**row)


def mirror(tx: Tx, agent: str, skill_version_id: UUID) -> UUID:
    """Give the workspace this agent at this version, with its grants, switched off. A built-in one stays as it is."""
    pinned: UUID | None = tx.value(
        """INSERT INTO identity.agent_identity (code, agent_type_id, skill_version_id)
        SELECT code, id, %(skill)s FROM identity.agent_type_catalog WHERE code = %(agent)s AND NOT built_in
        ON CONFLICT (tenant_id, code) DO UPDATE SET skill_version_id = excluded.skill_version_id RETURNING id""",
        agent=agent,
        skill=skill_version_id,
    )
    if pinned is None:
        return grants.find_agent(tx, agent)
    tx.defer(
        """UPDATE agents.agent_skill_assignment SET is_enabled = false, deleted_at = now()
        WHERE agent_identity_id = %(agent)s AND deleted_at IS NULL;

        INSERT INTO agents.agent_skill_assignment (agent_identity_id, skill_version_id, assigned_by, is_enabled)
        VALUES (%(agent)s, %(skill)s, 'provisioning', false);

        CALL agents.provision()""",
        agent=pinned,
        skill=skill_version_id,
    )
    return pinned


def change(tx: Tx, agent_id: UUID, changes: AssignmentChanges) -> Assignment:
    """Switch the skill on or off, or move it to another version.

    An agent that is on moves to another version only if that can be switched on too.
    """
    grants.wait_for_calls(tx, agent_id)
    before = of_agent(tx, agent_id)
    enabled = before.is_enabled if changes.is_enabled is None else changes.is_enabled
    if changes.version not in (None, before.version):
        _move(tx, before, f"{before.skill}@{changes.version}")
    if enabled and not before.built_in:
        _admit(tx, agent_id, before.agent)
    # A built-in agent's earlier versions follow, because a function may still run one, or return to it.
    tx.defer(
        """INSERT INTO agents.agent_skill_assignment (agent_identity_id, skill_version_id, assigned_by, is_enabled)
        SELECT agent_identity_id, skill_version_id, 'admin_override', %(enabled)s
        FROM agents.agent_skill WHERE agent_identity_id = %(agent)s
        ON CONFLICT (agent_identity_id, skill_version_id) WHERE deleted_at IS NULL
        DO UPDATE SET is_enabled = excluded.is_enabled, assigned_by = excluded.assigned_by;

        UPDATE agents.agent_skill_assignment SET is_enabled = %(enabled)s, assigned_by = 'admin_override'
        WHERE agent_identity_id = %(agent)s AND deleted_at IS NULL AND is_enabled <> %(enabled)s
            AND (is_enabled OR agents.skill_obstacle(agent_identity_id, skill_version_id) IS NULL)""",
        agent=agent_id,
        enabled=enabled,
    )
    return of_agent(tx, agent_id)


def policy(tx: Tx, agent_id: UUID) -> Policy:
    row = tx.row(
        """SELECT max_concurrency, max_cost_cents
        FROM agents.skill_execution_policy JOIN agents.agent_skill USING (skill_version_id)
        WHERE agent_identity_id = %(agent)s""",
        agent=agent_id,
    )
    return Policy.model_construct(**row or {})


def change_policy(tx: Tx, agent_id: UUID, changes: Policy) -> Policy:
    """Change the limits for every version of the skill that the workspace has run. Later ones inherit them."""
    grants.wait_for_calls(tx, agent_id)
    assigned = of_agent(tx, agent_id)
    terms = policy(tx, agent_id).model_copy(update=changes.model_dump(exclude_unset=True))
    tx.defer(
        f"""INSERT INTO agents.skill_execution_policy (skill_version_id, max_concurrency, max_cost_cents)
        SELECT id, %(max_concurrency)s::integer, %(max_cost_cents)s::bigint FROM ({VERSIONS_OF_SKILL}) version
        WHERE id = %(current)s OR id IN (SELECT skill_version_id FROM agents.agent_skill_assignment)
        ON CONFLICT (tenant_id, skill_version_id) DO UPDATE
        SET max_concurrency = excluded.max_concurrency, max_cost_cents = excluded.max_cost_cents""",
        **dict(terms),
        skill=assigned.skill,
        current=assigned.skill_version_id,
    )
    return terms


def _move(tx: Tx, before: Assignment, reference: str) -> None:
    if before.built_in:
        raise Conflict(
            "built_in",
            _("{agent} is built in, so it runs the release's version of its skill.", agent=before.agent),
        )
    skill = Skill.find(tx, reference).for_new_use()
    if entry := listings.ever_listed(tx, before.agent):
        skill.require_tools(entry.required_tools)
    mirror(tx, before.agent, skill.id)


def _admit(tx: Tx, agent_id: UUID, agent: str) -> None:
    """Check what the marketplace asks before a skill is switched on, and end the deployment's trial."""
    if tx.value(
        "SELECT status = 'terminated' FROM agents.tenant_agent_deployment WHERE deployed_agent_identity_id = %(agent)s",
        agent=agent_id,
    ):
        raise Conflict("deployment_terminated", _("This agent's deployment was terminated."))
    entry, rank = listings.ever_listed(tx, agent), grants.rank
    least = entry.min_autonomy_mode if entry else "draft_only"
    for grant in grants.of_duties(tx, agent_id):
        if (
            grant.duty != grants.READING
            and grant.status == "active"
            and rank(grant.authority_level) < rank(least)
        ):
            raise Forbidden(
                "skill_unavailable", _("The agent needs {level} for {duty}.", level=least, duty=grant.duty)
            )
    tx.defer(
        """UPDATE agents.tenant_agent_deployment SET status = 'active'
        WHERE deployed_agent_identity_id = %(agent)s AND status = 'trial'""",
        agent=agent_id,
    )
