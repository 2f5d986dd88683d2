from datetime import UTC, datetime
from uuid import UUID

from fastapi.responses import JSONResponse

from countersign import evidence
from countersign.errors import Conflict
from countersign.evidence import Evidence, Status, envelopes, retention, why
from countersign.evidence.envelopes import Envelope
from countersign.evidence.retention import Retention
from countersign.evidence.why import Why
from countersign.messages import Language, _
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.workspace.access import Workspace

router = new_router("evidence")


@router.get("/changes/{change}/why")
def explain_change(
    session: SignedIn, change: str, language: Language | None = None, in_words: bool = False
) -> Why:
    """Explain a change to anyone who may read it. Another person's words are only for those who oversee agents.

    `in_words` gives changed settings as a person reads them, in place of their keys and codes.
    """
    with acting(session) as (tx, caller):
        workspace = Workspace(tx, caller.speaking(language or caller.language), datetime.now(UTC))
        return why.explain(workspace, change, in_words=in_words)


@router.get("/evidence")
def list_evidence(
    session: SignedIn,
    status: Status | None = None,
    task: UUID | None = None,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[Evidence]:
    """List the evidence of the agents' decisions, newest first."""
    with acting(session, "agent.manage") as (tx, _caller):
        found = evidence.latest(tx, status, task, limit + 1, paging.place(cursor))
    places = [(snapshot.created_at, snapshot.id) for snapshot in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.get("/evidence/retention")
def get_retention(session: SignedIn) -> Retention:
    with acting(session, "workspace.manage") as (tx, _caller):
        return retention.load(tx)


@router.put("/evidence/retention")
def change_retention(session: SignedIn, body: Retention) -> Retention:
    """Change how long evidence is kept.  Once a legal hold has answered, nothing is deleted until it is lifted."""
    with acting(session, "workspace.manage") as (tx, _caller):
        return retention.change(tx, body)


@router.get("/evidence/{evidence_id}")
def get_evidence(session: SignedIn, evidence_id: UUID) -> Evidence:
    with acting(session) as (tx, caller):
        return evidence.find(tx, caller, evidence_id)


@router.post("/evidence/{evidence_id}/verify")
def verify_evidence(session: SignedIn, evidence_id: UUID) -> Evidence:
    """Read the envelope back now. The verdict is `status`."""
    get_evidence(session, evidence_id)
    envelopes.verify(session.tenant_id, evidence_id)
    return get_evidence(session, evidence_id)


@router.get("/evidence/{evidence_id}/envelope", response_model=Envelope)
def get_envelope(session: SignedIn, evidence_id: UUID) -> JSONResponse:
    """Verify the envelope, and return what the model saw."""
    with acting(session) as (tx, caller):
        evidence.require_reader(tx, caller, evidence.find(tx, caller, evidence_id))
    if envelope := envelopes.verify(session.tenant_id, evidence_id):
        return JSONResponse(envelope)
    status = get_evidence(session, evidence_id).status
    raise Conflict(
        "evidence_damaged", _("The envelope failed its check: {status}.", status=status), status=status
    )
