from typing import Annotated
from uuid import UUID

from fastapi import Body

from countersign.governance import facts
from countersign.governance.facts import Fact, Kind, NewFact
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router

router = new_router("evidence", "/facts")


class FactPage(Page[Fact]): ...


@router.post("", status_code=201)
def record_fact(session: SignedIn, body: Annotated[NewFact, Body(discriminator="kind")]) -> Fact:
    """Record a fact.  Every member can read it, and cite its id in `POST /tasks`."""
    with acting(session, "agent.manage") as (tx, _):
        return facts.record(tx, body)


@router.get("")
def list_facts(
    session: SignedIn, kind: Kind | None = None, limit: Limit = 50, cursor: paging.Cursor = None
) -> FactPage:
    """List the workspace's facts, newest first."""
    with acting(session) as (tx, _):
        found = facts.latest(tx, kind, limit + 1, paging.place(cursor))
    places = [(fact.recorded_at, fact.id) for fact in found]
    return FactPage(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.get("/{fact_id}")
def get_fact(session: SignedIn, fact_id: UUID) -> Fact:
    with acting(session) as (tx, _):
        return facts.find(tx, [fact_id])[0]
