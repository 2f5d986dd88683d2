from datetime import UTC, datetime
from uuid import UUID

from fastapi.responses import JSONResponse

from countersign import evidence
from countersign.errors import Conflict
from countersign.evidence import Evidence, Status, envelopes, retention, why
from countersign.evidence.envelopes import Envelope
from countersign.evidence.retention import Retention
from countersign.evidence.why import Why
from countersign.messages import Language
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.workspace.access import Workspace

router = new_router("evidence")


@router.get("/changes/{change}/why")
def explain_change(session: SignedIn, change: str, language: Language | None = None) -> Why:
    """For anyone who may read the change. Another person's words are only for those who oversee agents."""
    with acting(session) as (tx, caller):
        workspace = Workspace(tx, caller.speaking(language or caller.language), datetime.now(UTC))
        return why.explain(workspace, change)


@router.get("/evidence")
def list_evidence(
    session: SignedIn,
    status: Status | None = None,
    task: UUID | None = None,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[Evidence]:
    """Newest first."""
    with acting(session, "agent.manage") as (tx, _):
        found = evidence.latest(tx, status, task, limit + 1, paging.place(cursor))
    places = [(one.created_at, one.id) for one in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.get("/evidence/retention")
def get_retention(session: SignedIn) -> Retention:
    with acting(session, "workspace.manage") as (tx, _):
        return retention.load(tx)


@router.put("/evidence/retention")
def change_retention(session: SignedIn, body: Retention) -> Retention:
    """Once a legal hold has answered, nothing is deleted until it is lifted."""
    with acting(session, "workspace.manage") as (tx, _):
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
    """What the model saw. It is verified first."""
    with acting(session) as (tx, caller):
        evidence.require_reader(tx, caller, evidence.find(tx, caller, evidence_id))
    if envelope := envelopes.verify(session.tenant_id, evidence_id):
        return JSONResponse(envelope)
    status = get_evidence(session, evidence_id).status
    raise Conflict("evidence_damaged", f"The envelope failed its check: {status}.", status=status)
