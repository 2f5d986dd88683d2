"""The kill switch's directives and checks. Guards 1 and 2, in the database, enforce it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx
from countersign.errors import Forbidden, Invalid, NotFound
from countersign.messages import _
from countersign.settings import settings
from countersign.tasks import Task
from countersign.workspace.names import quoted

ScopeType = Literal["global", "tenant", "agent_identity", "skill", "tool", "model"]
Directive = Literal["kill", "suspend", "resume"]


COLUMNS = """*, tenant_id IS NULL AS by_operator, CASE WHEN tenant_id IS NOT NULL
    THEN (SELECT name FROM identity.actor WHERE actor.id = issued_by_actor_id) END AS issued_by"""
CONFIGURED_MODEL = "(SELECT id FROM ai.model_version WHERE name = %(model)s)"
AGENT_SCOPES = f"""identity.agent_identity, agents.scopes_of(tenant_id, id, model => {CONFIGURED_MODEL}) scopes
    WHERE code = %(agent)s"""


class Event(BaseModel):
    id: UUID
    scope_type: ScopeType
    scope_ref: UUID | None
    scope_name: str | None
    directive: Directive
    by_operator: bool
    issued_by_actor_id: UUID
    issued_by: str | None = None  # a member's name; an operator is not named
    issued_at: datetime
    fencing_generation: int


def find_scope(tx: Tx, scope_type: ScopeType, ref: str | None) -> UUID | None:
    """The id that an event holds. With no tenant, the transaction is an operator's."""
    if tx.tenant_id and scope_type not in ("tenant", "agent_identity"):
        raise Forbidden(
            "forbidden", _("Only an operator of the platform may use the {scope} scope.", scope=scope_type)
        )
    if scope_type == "global":
        if ref is not None:
            raise Invalid("invalid_request", _("scope_ref: the global scope takes none."))
        return None
    if ref is None:
        if scope_type == "tenant" and tx.tenant_id:
            return tx.tenant_id
        raise Invalid("invalid_request", _("scope_ref: say which {scope} is meant.", scope=scope_type))
    if scope_type == "model" and ref == settings().model:  # it can be stopped before it has ever answered
        tx.defer("SELECT ai.model_version_id(%(model)s)", model=ref)
    found: UUID | None = tx.value("SELECT agents.find_scope(%(type)s, %(ref)s)", type=scope_type, ref=ref)
    if found is None:
        raise NotFound(
            "scope_not_found", _("There is no {scope} {name}.", scope=scope_type, name=quoted(ref))
        )
    return found


def record(tx: Tx, scope_type: ScopeType, scope_ref: UUID | None, directive: Directive, by: UUID) -> Event:
    """Waits for the writers in the scope to commit, and keeps new ones out until this transaction has."""
    row = tx.one(
        f"""INSERT INTO agents.kill_switch_event (tenant_id, scope_type, scope_ref, directive, issued_by_actor_id)
        VALUES (platform.current_tenant(), %(type)s, %(ref)s, %(directive)s, %(by)s) RETURNING {COLUMNS}""",
        type=scope_type,
        ref=scope_ref,
        directive=directive,
        by=by,
    )
    return Event(**row)


def current_stops(tx: Tx) -> list[Event]:
    return _select(tx, "id IN (SELECT agents.current_stop_events()) ORDER BY fencing_generation DESC")


def recent_events(tx: Tx, limit: int) -> list[Event]:
    return _select(tx, "true ORDER BY fencing_generation DESC LIMIT %(limit)s", limit=limit)


def hold_scopes(tx: Tx, agent: str) -> None:
    """Keep directives on the agent's scopes out until the commit. Call it before a conversation is locked."""
    tx.defer(f"SELECT agents.hold_scopes(scopes) FROM {AGENT_SCOPES}", agent=agent, model=settings().model)


def admit_message(tx: Tx, agent: str) -> None:
    """The transaction raises if the agent is stopped. Its scopes must be held."""
    tx.defer(
        f"SELECT agents.require_running(scopes) FROM {AGENT_SCOPES}", agent=agent, model=settings().model
    )


def admit_approval(tx: Tx, task: Task, tools: Iterable[str]) -> None:
    """The transaction raises if the card's agent or a tool of it is stopped. A person's own call is in no scope."""
    if task.kind == "job":
        return
    tx.defer(
        f"""SELECT agents.require_running(
            agents.scopes_of(%(tenant)s, %(agent)s, model => {CONFIGURED_MODEL})
            || ARRAY(SELECT id FROM agents.tool_definition WHERE tool_code = ANY (%(tools)s))),
            agents.require_deployed(agents.hold_deployment(%(tenant)s, %(agent)s))""",
        tenant=task.tenant_id,
        agent=task.agent_identity_id,
        tools=list(tools),
        model=settings().model,
    )


def fence_stopped_tasks(tx: Tx) -> None:
    tx.defer(f"SELECT agents.fence_stopped_tasks({CONFIGURED_MODEL})", model=settings().model)


def _select(tx: Tx, condition: str, **params: object) -> list[Event]:
    rows = tx.rows(f"SELECT {COLUMNS} FROM agents.kill_switch_event WHERE {condition}", **params)
    return [Event(**row) for row in rows]
