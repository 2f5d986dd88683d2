"""A person's account of harm that an agent's change did. It points to the action, and to its rollback."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, StringConstraints

from countersign.db import Row, Tx
from countersign.errors import Conflict, Invalid, NotFound
from countersign.governance import rollbacks
from countersign.governance.grants import Cents
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.history import log
from countersign.workspace.rights import HIDDEN, may_read_words

Severity = Literal["low", "medium", "high", "critical"]
Status = Literal["open", "investigating", "resolved", "closed"]


class IncidentReport(BaseModel):
    model_config = ConfigDict(extra="forbid")

    change: UUID
    severity: Severity
    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    financial_impact_cents: Cents | None = None


class Incident(BaseModel):
    id: UUID
    status: Status
    severity: Severity
    description: str
    financial_impact_cents: int | None
    agent: str
    duty: str
    tool: str
    task_id: UUID
    change: UUID
    undone_by: UUID | None  # none again once the undo has been undone
    reported_by: str
    created_at: datetime
    resolved_at: datetime | None


def report(workspace: Workspace, given: IncidentReport) -> Incident:
    """Open an incident about an agent's change.

    The caller holds the structure's lock, so an undo at the same moment is linked by one or the other.
    """
    tx, caller = workspace.tx, workspace.caller
    changes = [change for change in log.select(workspace, "id = %(id)s", id=given.change) if change.readable]
    if not changes:
        raise NotFound("not_found", _("There is no change {change}.", change=str(given.change)))
    if changes[0].source_type != "ai":
        raise Invalid("not_an_agent_action", _("A person made this change. An incident is about an agent's."))
    incident_id = tx.value(
        """INSERT INTO agents.agent_incident
            (agent_execution_id, agent_execution_created_at, agent_action_id, rollback_execution_id,
             severity, description, financial_impact_cents, reported_by_actor_id)
        SELECT agent_execution_id, agent_execution_created_at, id,
            (SELECT id FROM agents.rollback_execution WHERE agent_action_id = action.id),
            %(severity)s, %(description)s, %(financial_impact_cents)s, %(actor)s
        FROM agents.agent_action action
        WHERE source_module_id = (SELECT id FROM platform.module_catalog WHERE code = 'workspace')
            AND source_type = 'change' AND source_ref = %(change)s
        ON CONFLICT DO NOTHING RETURNING id""",
        **dict(given),
        actor=caller.id,
    )
    if incident_id is None:
        raise Conflict("already_reported", _("You have already opened an incident about this change."))
    return find(tx, caller, incident_id)


def set_status(tx: Tx, caller: Caller, incident_id: UUID, status: Status) -> Incident:
    tx.defer(
        """UPDATE agents.agent_incident SET status = %(status)s,
            resolved_at = CASE WHEN %(status)s IN ('resolved', 'closed') THEN coalesce(resolved_at, now()) END
        WHERE id = %(id)s""",
        id=incident_id,
        status=status,
    )
    return find(tx, caller, incident_id)


def select(tx: Tx, caller: Caller, condition: str, **params: Any) -> list[Incident]:
    """Return the caller's own incidents, or everyone's for a caller with agent.manage, newest first."""
    rows = tx.rows(
        f"""WITH incident AS (
            SELECT incident.*, agent.code AS agent, permission.code AS duty, action.action_type AS tool,
                execution.agent_task_id AS task_id, action.source_ref AS change,
                reporter.name AS reported_by
            FROM agents.agent_incident incident
            JOIN agents.agent_action action ON action.id = incident.agent_action_id
            JOIN ai.agent_execution execution ON (execution.id, execution.created_at)
                = (incident.agent_execution_id, incident.agent_execution_created_at)
            JOIN identity.agent_identity agent ON agent.id = execution.agent_identity_id
            JOIN identity.permission ON permission.id = execution.permission_id
            JOIN identity.actor reporter ON reporter.id = incident.reported_by_actor_id
            WHERE %(manages)s OR reporter.id = %(caller)s
        )
        SELECT page.*, CASE WHEN reversal.redo IS NULL THEN reversal.undo END AS undone_by
        FROM (SELECT * FROM incident WHERE {condition}) page
        LEFT JOIN LATERAL ({rollbacks.reversals_query("page.change")}) reversal
            ON page.rollback_execution_id IS NOT NULL
        ORDER BY page.created_at DESC, page.id DESC""",
        manages="agent.manage" in caller.role.permissions,
        caller=caller.id,
        **params,
    )
    return [Incident(**as_seen_by(caller, row)) for row in rows]


def as_seen_by(caller: Caller, incident: Row) -> Row:
    """Hide the incident's description, unless the caller may read its reporter's words."""
    readable = may_read_words(caller, incident["reported_by_actor_id"])
    return incident if readable else {**incident, "description": HIDDEN}


def find(tx: Tx, caller: Caller, incident_id: UUID) -> Incident:
    for incident in select(tx, caller, "id = %(id)s", id=incident_id):
        return incident
    raise NotFound("incident_not_found", _("There is no such incident."))
