from datetime import UTC, datetime
from functools import partial
from uuid import UUID

from fastapi import Response

from countersign.conversations.chat import Command
from countersign.evidence import incidents
from countersign.evidence.incidents import Incident, IncidentReport, Status
from countersign.governance import rollbacks
from countersign.routing import paging
from countersign.routing.listing import newest_first
from countersign.routing.reports import MAY_BE_A_JOB, result_or_task
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.worker import jobs
from countersign.workspace.access import Workspace
from countersign.workspace.structure import lock_structure

router = new_router("incidents", prefix="/incidents")


class IncidentChanges(Command):
    status: Status


@router.post("", status_code=201)
def open_incident(session: SignedIn, body: IncidentReport) -> Incident:
    """Open an incident about an agent's change. Any member who may see the change can."""
    with acting(session) as (tx, caller):
        lock_structure(tx, exclusive=False)
        return incidents.report(Workspace(tx, caller, datetime.now(UTC)), body)


@router.get("")
def list_incidents(
    session: SignedIn,
    agent: str | None = None,
    status: Status | None = None,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[Incident]:
    """List the caller's own incidents, or everyone's for a caller with agent.manage, newest first."""
    with acting(session) as (tx, caller):
        return newest_first(partial(incidents.select, tx, caller), limit, cursor, agent=agent, status=status)


@router.get("/{incident_id}")
def get_incident(session: SignedIn, incident_id: UUID) -> Incident:
    with acting(session) as (tx, caller):
        return incidents.find(tx, caller, incident_id)


@router.post("/{incident_id}/rollback", response_model=Incident, responses=MAY_BE_A_JOB)
def roll_back_incident(session: SignedIn, incident_id: UUID) -> Incident | Response:
    """Undo the incident's change, or that change's redo, with the caller's own rights."""
    with acting(session) as (tx, caller):
        change = incidents.find(tx, caller, incident_id).change
        change = rollbacks.reversals(tx, change).redo or change
        outcome = jobs.attempt(tx, caller, jobs.ToolCall(tool="undo_change", args={"change": str(change)}))
        return (
            result_or_task(tx, outcome)
            if not isinstance(outcome, dict)
            else incidents.find(tx, caller, incident_id)
        )


@router.put("/{incident_id}")
def change_incident(session: SignedIn, incident_id: UUID, body: IncidentChanges) -> Incident:
    """Set the incident's status.

    A resolved incident still counts against the agent. A closed one was not its fault, and does not.
    """
    with acting(session, "agent.manage") as (tx, caller):
        return incidents.set_status(tx, caller, incident_id, body.status)
