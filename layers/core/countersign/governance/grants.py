"""What a workspace lets its agents do. The database enforces a grant's status and limits on every call."""

from typing import Annotated, Literal, Self, get_args
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, model_validator

from countersign.db import Tx
from countersign.errors import Conflict, Invalid, NotFound
from countersign.messages import _, listed
from countersign.tasks import Autonomy, Task
from countersign.workspace.names import quoted

Status = Literal["active", "suspended", "revoked"]
Cents = Annotated[int, Field(strict=True, ge=0, le=10**9)]
Count = Annotated[int, Field(strict=True, ge=1, le=10**6)]

READING = "record.read"  # the one duty that writes nothing

rank = get_args(Autonomy).index


class Agent(BaseModel):
    id: UUID
    code: str
    status: str


class DutyTerms(BaseModel):
    """As a change, what it leaves out stays as it is, and null lifts a limit."""

    model_config = ConfigDict(extra="forbid")

    authority_level: Autonomy = "needs_approval"
    status: Status = "active"
    spend_limit_cents: Cents | None = None


class DutyGrant(DutyTerms):
    duty: str


class ToolTerms(BaseModel):
    """As a change, what it leaves out stays as it is, and null lifts a limit."""

    model_config = ConfigDict(extra="forbid")

    status: Status = "active"
    max_spend_cents: Cents | None = None
    rate_limit_per_period: Count | None = None
    rate_limit_period_minutes: Count | None = None

    @model_validator(mode="after")
    def _whole_rate_limit(self) -> Self:
        halves = {"rate_limit_per_period", "rate_limit_period_minutes"}
        if len({(half in self.model_fields_set, getattr(self, half) is None) for half in halves}) > 1:
            raise ValueError(_("give rate_limit_per_period and rate_limit_period_minutes together"))
        return self


class ToolGrant(ToolTerms):
    tool: str
    duty: str


def authorities(tx: Tx, task: Task, duties: set[str]) -> dict[str, Autonomy]:
    """How far the task may go in each duty: the lower of its own mode and its agent's grant."""
    if task.kind == "chat":
        return dict.fromkeys(duties, "needs_approval")
    granted = {grant.duty: grant.authority_level for grant in of_duties(tx, task.agent_identity_id)}
    return {duty: min(task.autonomy_mode, granted.get(duty, "draft_only"), key=rank) for duty in duties}


def agents(tx: Tx) -> list[Agent]:
    return [Agent(**row) for row in tx.rows("SELECT * FROM identity.agent_identity ORDER BY code")]


def find_agent(tx: Tx, code: str) -> UUID:
    ids = {agent.code: agent.id for agent in agents(tx)}
    if code not in ids:
        raise NotFound(
            "unknown_agent",
            _("There is no agent {name}. The agents are: {agents}.", name=quoted(code), agents=listed(ids)),
        )
    return ids[code]


def of_duties(tx: Tx, agent_id: UUID) -> list[DutyGrant]:
    rows = tx.rows(
        """SELECT permission.code AS duty, authority_level, status, spend_limit_cents
        FROM identity.agent_duty_grant JOIN identity.permission ON permission.id = permission_id
        WHERE agent_identity_id = %(agent)s ORDER BY duty""",
        agent=agent_id,
    )
    return [DutyGrant.model_construct(**row) for row in rows]


def of_tools(tx: Tx, agent_id: UUID) -> list[ToolGrant]:
    """Return the agent's grants for the tool versions that the running release has."""
    rows = tx.rows(
        """SELECT definition.tool_code AS tool, permission.code AS duty, given.status, max_spend_cents,
            rate_limit_per_period, rate_limit_period_minutes
        FROM agents.released_tool
        JOIN agents.agent_tool_grant given USING (agent_identity_id, tool_version_id)
        JOIN agents.tool_definition definition ON definition.id = tool_definition_id
        JOIN identity.permission ON permission.id = permission_id
        WHERE agent_identity_id = %(agent)s ORDER BY tool""",
        agent=agent_id,
    )
    return [ToolGrant.model_construct(**row) for row in rows]


def change_duty(tx: Tx, agent_id: UUID, duty: str, changes: DutyTerms) -> DutyGrant:
    wait_for_calls(tx, agent_id)
    known = {grant.duty: grant for grant in of_duties(tx, agent_id)}
    if duty not in known:
        raise _unknown(duty, list(known))
    grant = known[duty].model_copy(update=changes.model_dump(exclude_unset=True))
    if duty == READING and "authority_level" in changes.model_fields_set:  # no promotion could restore it
        raise Invalid(
            "invalid_request", _("Reading needs no approval, so its authority is fixed. Suspend the duty.")
        )
    if rank(grant.authority_level) > rank(known[duty].authority_level):
        raise Conflict(
            "promotion_required", _("Authority is raised only by an approved promotion.")
        ).advising("Ask for one with POST /promotions.")
    tx.defer(
        """UPDATE identity.agent_duty_grant
        SET authority_level = %(authority_level)s, status = %(status)s, spend_limit_cents = %(spend_limit_cents)s
        WHERE agent_identity_id = %(agent)s
            AND permission_id = (SELECT id FROM identity.permission WHERE code = %(duty)s)""",
        **dict(grant),
        agent=agent_id,
    )
    return grant


def change_tool(tx: Tx, agent_id: UUID, tool: str, changes: ToolTerms, actor_id: UUID) -> ToolGrant:
    """For every version of the tool, so that it also binds a function that still runs the last release."""
    wait_for_calls(tx, agent_id)
    known = {grant.tool: grant for grant in of_tools(tx, agent_id)}
    if tool not in known:
        raise _unknown(tool, list(known))
    grant = known[tool].model_copy(update=changes.model_dump(exclude_unset=True))
    tx.defer(
        """UPDATE agents.agent_tool_grant given
        SET status = %(status)s, max_spend_cents = %(max_spend_cents)s,
            rate_limit_per_period = %(rate_limit_per_period)s,
            rate_limit_period_minutes = %(rate_limit_period_minutes)s,
            granted_by_actor_id = CASE WHEN %(status)s = 'active' THEN %(actor)s ELSE granted_by_actor_id END,
            revoked_by_actor_id = CASE WHEN %(status)s = 'revoked' THEN coalesce(revoked_by_actor_id, %(actor)s) END,
            revoked_at = CASE WHEN %(status)s = 'revoked' THEN coalesce(revoked_at, now()) END
        FROM agents.tool_version version
        JOIN agents.tool_definition definition ON definition.id = version.tool_definition_id
        WHERE agent_identity_id = %(agent)s AND version.id = given.tool_version_id AND tool_code = %(tool)s""",
        **dict(grant),
        agent=agent_id,
        actor=actor_id,
    )
    return grant


def wait_for_calls(tx: Tx, agent_id: UUID) -> None:
    tx.defer("SELECT pg_advisory_xact_lock(agents.grants_lock(%s))", agent_id)


def _unknown(name: str, known: list[str]) -> NotFound:
    return NotFound(
        "unknown_grant",
        _("The agent has no grant for {name}. It has: {grants}.", name=quoted(name), grants=listed(known)),
    )
