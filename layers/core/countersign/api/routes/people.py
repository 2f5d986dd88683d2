"""An admin's view of the workspace's members and roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar
from uuid import UUID

from fastapi import Path
from pydantic import BaseModel

from countersign.administration import audit
from countersign.administration.audit import Author
from countersign.db import Tx
from countersign.errors import NotFound
from countersign.identity import members, roles
from countersign.identity.members import Member, MemberChanges
from countersign.identity.roles import Definition, Level, Levels, ObjectLevel, ObjectLevels, Permission, Verb
from countersign.messages import _, listed
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.workspace.limits import check_limit
from countersign.workspace.structure import Object, Structure

router = new_router("identity")

MAX_ROLES = 200

T = TypeVar("T")

Key = Annotated[str, Path(max_length=255, pattern=r"^\S(.*\S)?$")]  # one line, with no space around it


class Rights(BaseModel, extra="forbid"):
    permissions: list[Permission] = []
    levels: Levels = Levels()
    object_levels: dict[str, ObjectLevels] = {}  # by object slug


class NamedRights(Rights):
    name: str


class RightsChanges(BaseModel, extra="forbid"):
    """A change to a role.  Each permission and level that is left out stays as it is."""

    permissions: dict[Permission, bool] = {}
    levels: dict[Verb, Level] = {}
    object_levels: dict[str, dict[Verb, ObjectLevel]] = {}  # by object slug


@router.get("/members")
def list_members(session: SignedIn, limit: Limit = 200, cursor: UUID | None = None) -> Page[Member]:
    """List the members by name."""
    with acting(session, "member.manage") as (tx, _caller):
        found = members.following(tx, cursor, limit + 1)
    return Page(items=found[:limit], next_cursor=str(found[limit - 1].id) if found[limit:] else None)


@router.put("/members/{user:path}")
def put_member(session: SignedIn, user: Key, changes: MemberChanges) -> Member:
    """Add or change the member whose token has this user claim."""
    with acting(session, "member.manage") as (tx, caller), members.keeping_a_manager(tx):
        return audit.save_member(tx, Author.of_member(caller), user, changes)


@router.get("/roles")
def list_roles(session: SignedIn) -> Page[NamedRights]:
    with acting(session, "member.manage") as (tx, _caller):
        objects = _objects(tx)
        return Page(items=[_shown(role, objects) for role in roles.definitions(tx)])


@router.put("/roles/{name:path}")
def put_role(session: SignedIn, name: Key, rights: Rights) -> NamedRights:
    """Create the role, or replace all of its rights."""
    with _changing_role(session, name) as tx:
        by_id = _by_id(rights.object_levels, _objects(tx))
        permissions = tuple(rights.permissions)
        roles.save(
            tx, Definition(name=name, permissions=permissions, levels=rights.levels, object_levels=by_id)
        )
        check_limit(len(roles.definitions(tx)), MAX_ROLES, _("roles"))
    return NamedRights(name=name, **dict(rights))


@router.patch("/roles/{name:path}")
def patch_role(session: SignedIn, name: Key, changes: RightsChanges) -> NamedRights:
    """Change only the rights that are named, so that another admin's changes to the rest are kept."""
    with _changing_role(session, name) as tx:
        objects = _objects(tx)
        by_id = _by_id(changes.object_levels, objects)
        role = roles.definition(tx, name).changed(changes.permissions, changes.levels, by_id)
        roles.save(tx, role)
    return _shown(role, objects)


@router.delete("/roles/{name:path}", status_code=204)
def delete_role(session: SignedIn, name: Key) -> None:
    with _changing_role(session, name) as tx:
        roles.delete(tx, name)


@contextmanager
def _changing_role(session: SignedIn, name: str) -> Iterator[Tx]:
    """Open a transaction in which to change the role, and record the change."""
    with acting(session, "member.manage") as (tx, caller), members.keeping_a_manager(tx):
        before = _role_named(tx, name)
        yield tx
        audit.record(tx, Author.of_member(caller), "role", name, before, _role_named(tx, name))


def _role_named(tx: Tx, name: str) -> NamedRights | None:
    return next((_shown(role, _objects(tx)) for role in roles.definitions(tx) if role.name == name), None)


def _shown(role: Definition, objects: list[Object]) -> NamedRights:
    slugs = {obj.id: obj.slug for obj in objects}
    return NamedRights(
        name=role.name,
        permissions=list(role.permissions),
        levels=role.levels,
        object_levels={slugs[key]: levels for key, levels in role.object_levels.items()},
    )


def _by_id(by_slug: dict[str, T], objects: list[Object]) -> dict[UUID, T]:
    ids = {obj.slug: obj.id for obj in objects}
    if unknown := by_slug.keys() - ids.keys():
        raise NotFound("not_found", _("No object has the slug {slugs}.", slugs=listed(sorted(unknown))))
    return {ids[slug]: levels for slug, levels in by_slug.items()}


def _objects(tx: Tx) -> list[Object]:
    """Return every object, deleted ones too: one that undo brings back must stay hidden from the same roles."""
    return [entity for entity in Structure(tx).by_id.values() if isinstance(entity, Object)]
