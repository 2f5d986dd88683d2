"""What all workspaces share: versions of tools, toolsets and skills, and the marketplace."""

from typing import Annotated, TypeVar

from fastapi import Path, Query
from pydantic import BaseModel

from countersign.agent import roster
from countersign.db import transaction
from countersign.identity.tokens import Claims
from countersign.marketplace import listings, versions
from countersign.marketplace.listings import Entry, Listing
from countersign.marketplace.versions import (
    Code,
    NewSkill,
    NewToolset,
    Skill,
    Status,
    StatusChange,
    Tool,
    Toolset,
    Version,
)
from countersign.routing import paging
from countersign.routing.requests import Limit, Operator, Page, Verified, managing, new_router

router = new_router("catalog")

V = TypeVar("V", bound=Version)


class VersionQuery(BaseModel):
    code: str | None = None
    status: Status | None = None
    limit: Limit = 50
    cursor: paging.Cursor = None


Wanted = Annotated[VersionQuery, Query()]


@router.get("/catalog/tools")
def list_tool_versions(claims: Verified, wanted: Wanted) -> Page[Tool]:
    return _list(claims, Tool, wanted)


@router.get("/catalog/toolsets")
def list_toolset_versions(claims: Verified, wanted: Wanted) -> Page[Toolset]:
    return _list(claims, Toolset, wanted)


@router.get("/catalog/skills")
def list_skill_versions(claims: Verified, wanted: Wanted) -> Page[Skill]:
    return _list(claims, Skill, wanted)


@router.post("/operator/catalog/toolsets")
def publish_toolset(operator: Operator, body: NewToolset) -> Toolset:
    """Publish a toolset.  The same content again is the same version."""
    roster.refuse_built_in(body.code)
    with transaction(None) as tx:
        return versions.publish_toolset(tx, operator, body)


@router.post("/operator/catalog/skills")
def publish_skill(operator: Operator, body: NewSkill) -> Skill:
    """Publish a skill.

    The same content again is the same version. The ground rules of every agent are added to the prompt.
    """
    roster.refuse_built_in(body.code)
    new = body.model_copy(update={"prompt": roster.with_ground_rules(body.prompt)})
    with transaction(None) as tx:
        return versions.publish_skill(tx, operator, new)


@router.put("/operator/catalog/tools/{code}/{version}")
def change_tool_status(operator: Operator, code: str, version: str, body: StatusChange) -> Tool:
    with transaction(None) as tx:
        return Tool.change_status(tx, operator, f"{code}@{version}", body)


@router.put("/operator/catalog/toolsets/{code}/{version}")
def change_toolset_status(operator: Operator, code: str, version: str, body: StatusChange) -> Toolset:
    with transaction(None) as tx:
        return Toolset.change_status(tx, operator, f"{code}@{version}", body)


@router.put("/operator/catalog/skills/{code}/{version}")
def change_skill_status(operator: Operator, code: str, version: str, body: StatusChange) -> Skill:
    with transaction(None) as tx:
        return Skill.change_status(tx, operator, f"{code}@{version}", body)


@router.get("/marketplace")
def list_entries(claims: Verified, limit: Limit = 50, cursor: paging.Cursor = None) -> Page[Entry]:
    """List the marketplace's agents, newest first."""
    time, last_id = paging.place(cursor) or (None, None)
    condition = "deleted_at IS NULL" + " AND (created_at, id) < (%(time)s, %(id)s)" * bool(cursor)
    with managing(claims) as (tx, _):
        found = listings.select(tx, condition, limit + 1, time=time, id=last_id)
    places = [(entry.created_at, entry.id) for entry in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.put("/operator/marketplace/{agent}")
def save_entry(operator: Operator, agent: Annotated[Code, Path()], body: Listing) -> Entry:
    """List an agent, or replace its listing. Those already deployed stay on their versions."""
    roster.refuse_built_in(agent)
    with transaction(None) as tx:
        return listings.save(tx, operator, agent, body)


@router.delete("/operator/marketplace/{agent}")
def delist_entry(operator: Operator, agent: str) -> Entry:
    """Take an agent off the marketplace.  Those already deployed go on running."""
    with transaction(None) as tx:
        return listings.delist(tx, operator, agent)


def _list(claims: Claims, kind: type[V], wanted: VersionQuery) -> Page[V]:
    time, last_id = paging.place(wanted.cursor) or (None, None)
    filters = {
        "code = %(code)s": wanted.code,
        "status = %(status)s": wanted.status,
        "(published_at, id) < (%(time)s, %(id)s)": wanted.cursor,
    }
    condition = " AND ".join(sql for sql, given in filters.items() if given) or "true"
    with managing(claims) as (tx, _):
        found = kind.select(tx, condition, wanted.limit + 1, **dict(wanted), time=time, id=last_id)
    places = [(version.published_at, version.id) for version in found]
    return Page(items=found[: wanted.limit], next_cursor=paging.next_cursor(places, wanted.limit))
