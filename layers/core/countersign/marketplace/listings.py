"""The agents that an operator offers to every workspace. An entry is a code, and a version of one skill."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from countersign.db import Tx
from countersign.errors import Conflict, NotFound
from countersign.governance.grants import Count
from countersign.marketplace import versions
from countersign.marketplace.versions import MAX_TOOLS, Description, Reference, Skill
from countersign.messages import _
from countersign.workspace.names import quoted

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Label
    description: Description
    skill: Reference
    required_tools: list[Reference] = Field(default=[], max_length=MAX_TOOLS)
    min_autonomy_mode: Literal["draft_only", "needs_approval"] = "draft_only"  # more is earned by running
    status: Literal["active", "beta", "deprecated"] = "active"
    domain: Label | None = None
    use_case: Description | None = None
    estimated_credits_per_task: Count | None = None


class Entry(Listing):
    model_config = ConfigDict(extra="ignore")

    id: UUID
    agent: str
    created_at: datetime


def select(tx: Tx, condition: str, limit: int, /, **params: Any) -> list[Entry]:
    """Return the entries that meet the SQL condition, newest first."""
    rows = tx.rows(
        f"""SELECT * FROM (
            SELECT entry.*, type.code AS agent, skill_code || '@' || skill.version AS skill, ARRAY(
                SELECT tool_code FROM agents.agent_catalog_entry_tool WHERE catalog_entry_id = entry.id ORDER BY 1
            ) AS required_tools
            FROM agents.agent_catalog_entry entry
            JOIN identity.agent_type_catalog type ON type.id = agent_type_id
            JOIN agents.skill_version skill ON skill.id = skill_version_id
            JOIN agents.skill_definition definition ON definition.id = skill_definition_id) found
        WHERE {condition} ORDER BY created_at DESC, id DESC LIMIT {limit}""",
        **params,
    )
    return [Entry(**row) for row in rows]


def find(tx: Tx, agent: str) -> Entry:
    for entry in select(tx, "agent = %(agent)s AND deleted_at IS NULL", 1, agent=agent):
        return entry
    raise NotFound("unknown_entry", _("The marketplace has no agent {agent}.", agent=quoted(agent)))


def ever_listed(tx: Tx, agent: str) -> Entry | None:
    """Return the entry even if it is delisted, because it still binds the agents that were deployed from it."""
    return next(iter(select(tx, "agent = %(agent)s", 1, agent=agent)), None)


def save(tx: Tx, operator: UUID, agent: str, listing: Listing) -> Entry:
    """List the agent, or replace its listing.  Agents that are already deployed stay on their versions."""
    skill, before = Skill.find(tx, listing.skill), ever_listed(tx, agent)
    if before and not before.skill.startswith(f"{skill.code}@"):
        raise Conflict(
            "skill_fixed",
            _(
                "{agent} runs {skill}. List another skill under a code of its own.",
                agent=agent,
                skill=before.skill,
            ),
        )
    if not before or before.skill != skill.reference:
        skill.for_new_use()
    skill.require_tools(listing.required_tools)
    given = {**dict(listing), "agent": agent, "skill_version_id": skill.id, "version": skill.version}
    versions.edit(tx, operator, "list_entry", given)
    return find(tx, agent)


def delist(tx: Tx, operator: UUID, agent: str) -> Entry:
    entry = find(tx, agent)
    versions.edit(tx, operator, "delist_entry", {"id": entry.id})
    return entry
