from typing import Annotated

from fastapi import Query

from countersign.governance import daily_usage
from countersign.governance.daily_usage import Day
from countersign.routing.requests import Page, SignedIn, acting, new_router

router = new_router("tasks")


@router.get("/agents/usage")
def list_daily_usage(session: SignedIn, days: Annotated[int, Query(ge=1, le=90)] = 14) -> Page[Day]:
    """List runs and spend for each day in the caller's time zone: their own, or everyone's with agent.manage."""
    with acting(session) as (tx, caller):
        owner = None if "agent.manage" in caller.role.permissions else caller.id
        return Page(items=daily_usage.latest(tx, days, caller.time_zone, owner))
