from functools import partial
from uuid import UUID

from countersign.autonomy import shadow
from countersign.autonomy.shadow import RiskTier, ShadowDecision, ShadowRun, Status
from countersign.conversations.chat import Command, ShortText
from countersign.governance import grants
from countersign.identity.tenants import DisplayName
from countersign.routing import paging
from countersign.routing.listing import newest_first
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router

router = new_router("shadow runs", prefix="/shadow-runs")


class ShadowRunRequest(Command):
    agent: ShortText
    workflow_type: DisplayName
    risk_tier: RiskTier = "low"


@router.post("", status_code=201)
def start_shadow_run(session: SignedIn, body: ShadowRunRequest) -> ShadowRun:
    """Start a shadow run.  Until it ends, the agent's new background tasks only draft, those of automations too."""
    with acting(session, "agent.manage") as (tx, _):
        return shadow.start(tx, grants.find_agent(tx, body.agent), body.workflow_type, body.risk_tier)


@router.get("")
def list_shadow_runs(
    session: SignedIn,
    agent: str | None = None,
    status: Status | None = None,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[ShadowRun]:
    with acting(session, "agent.manage") as (tx, _):
        return newest_first(partial(shadow.select, tx), limit, cursor, agent=agent, status=status)


@router.get("/{run_id}")
def get_shadow_run(session: SignedIn, run_id: UUID) -> ShadowRun:
    with acting(session, "agent.manage") as (tx, _):
        return shadow.find(tx, run_id)


@router.get("/{run_id}/decisions")
def list_shadow_decisions(
    session: SignedIn, run_id: UUID, limit: Limit = 50, cursor: paging.Cursor = None
) -> Page[ShadowDecision]:
    with acting(session, "agent.manage") as (tx, _):
        run = shadow.find(tx, run_id)
        return newest_first(partial(shadow.decisions, tx), limit, cursor, shadow_run_id=run.id)


@router.post("/{run_id}/complete")
def complete_shadow_run(session: SignedIn, run_id: UUID) -> ShadowRun:
    """Complete the run.  Waiting decisions are compared with what people have done by now."""
    with acting(session, "agent.manage") as (tx, _):
        return shadow.end(tx, run_id, "completed")


@router.post("/{run_id}/cancel")
def cancel_shadow_run(session: SignedIn, run_id: UUID) -> ShadowRun:
    """Cancel the run.  Waiting decisions are skipped. Those already compared still count."""
    with acting(session, "agent.manage") as (tx, _):
        return shadow.end(tx, run_id, "canceled")
