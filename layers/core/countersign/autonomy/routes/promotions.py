from functools import partial
from typing import Annotated
from uuid import UUID

from pydantic import StrictBool, StringConstraints

from countersign import models
from countersign.approvals.cards import Decision
from countersign.autonomy import profiles, promotions
from countersign.autonomy.profiles import Profile
from countersign.autonomy.promotions import Level, Promotion, Status
from countersign.conversations.chat import Command, ShortText
from countersign.governance import grants
from countersign.routing import paging
from countersign.routing.listing import newest_first
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router

router = new_router("autonomy")


class PromotionRequest(Command):
    agent: ShortText
    duty: ShortText
    authority_level: Level


class PromotionDecision(Command):
    approved: StrictBool
    reason: Annotated[str, StringConstraints(max_length=1000)] | None = None


@router.get("/agents/{agent}/profiles")
def list_profiles(session: SignedIn, agent: str) -> Page[Profile]:
    """Compute the agent's profile in each duty that writes."""
    with acting(session, "agent.manage") as (tx, caller):
        found = profiles.compute(tx, grants.find_agent(tx, agent), _model())
    return Page(items=[profile.in_language(caller.language) for profile in found])


@router.post("/promotions", status_code=201)
def request_promotion(session: SignedIn, body: PromotionRequest) -> Promotion:
    """Request a promotion, up to the mode that the profile recommends. Nothing changes until it is approved."""
    with acting(session, "agent.manage") as (tx, caller):
        agent_id = grants.find_agent(tx, body.agent)
        return promotions.request(tx, agent_id, body.duty, body.authority_level, caller, _model())


@router.get("/promotions")
def list_promotions(
    session: SignedIn,
    agent: str | None = None,
    status: Status | None = None,
    limit: Limit = 50,
    cursor: paging.Cursor = None,
) -> Page[Promotion]:
    with acting(session, "agent.manage") as (tx, _):
        return newest_first(partial(promotions.select, tx), limit, cursor, agent=agent, status=status)


@router.get("/promotions/{promotion_id}")
def get_promotion(session: SignedIn, promotion_id: UUID) -> Promotion:
    with acting(session, "agent.manage") as (tx, _):
        return promotions.find(tx, promotion_id)


@router.post("/promotions/{promotion_id}/decision")
def decide_promotion(session: SignedIn, promotion_id: UUID, body: PromotionDecision) -> Promotion:
    """Approve or decline a promotion.

    An approval checks the profile again. If that refuses it, the promotion goes on waiting.
    """
    with acting(session, "agent.manage") as (tx, caller):
        return promotions.decide(tx, promotion_id, Decision(**dict(body)), caller.id, _model())


def _model() -> str:
    return models.configured_model().name
