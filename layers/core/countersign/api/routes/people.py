"""An admin's view of the workspace's members and roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from uuid import UUID

from fastapi import Path
from pydantic import BaseModel

from countersign.conversations import countersigning
from countersign.db import Tx
from countersign.identity import audit, members, roles
from countersign.identity.audit import Author
from countersign.identity.callers import Caller, Session
from countersign.identity.members import Member, MemberChanges
from countersign.identity.roles import (
    Definition,
    FieldLevel,
    Level,
    Levels,
    ObjectLevel,
    ObjectLevels,
    Permission,
    Role,
    Verb,
)
from countersign.messages import _
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.workspace import role_levels
from countersign.workspace.limits import MAX_ROLES, check_limit
from countersign.workspace.structure import Object, Structure

router = new_router("identity")

Key = Annotated[str, Path(max_length=255, pattern=r"^\S(.*\S)?$")]  # one line, with no space around it


FieldLevels = dict[str, dict[str, FieldLevel]]  # by an object's slug or name, and then by a field's name


class _Levels(BaseModel, extra="forbid"):
    permissions: list[Permission] = []
    levels: Levels = Levels()
    object_levels: dict[str, ObjectLevels] = {}  # by an object's slug or name


class Rights(_Levels):
    """All of a role's rights. If `field_levels` or `export` is left out, it stays as it is."""

    field_levels: FieldLevels | None = None
    export: bool | None = None


class NamedRights(_Levels):
    name: str
    field_levels: FieldLevels
    export: bool


class RightsChanges(BaseModel, extra="forbid"):
    """A change to a role.  Each permission and level that is left out stays as it is."""

    permissions: dict[Permission, bool] = {}
    levels: dict[Verb, Level] = {}
    object_levels: dict[str, dict[Verb, ObjectLevel]] = {}  # by an object's slug or name
    field_levels: FieldLevels = {}
    export: bool | None = None


@router.get("/members")
def list_members(session: SignedIn, limit: Limit = 200, cursor: UUID | None = None) -> Page[Member]:
    """List the members by name."""
    with acting(session, "member.manage") as (tx, _caller):
        found = members.following(tx, cursor, limit + 1)
    return Page(items=found[:limit], next_cursor=str(found[limit - 1].id) if found[limit:] else None)


@router.put("/members/{user:path}")
def put_member(session: SignedIn, user: Key, changes: MemberChanges) -> Member:
    """Add or change the member whose token has this user claim."""
    with _changing(session) as (tx, caller):
        return audit.save_member(tx, Author.of_member(caller), user, changes)


@router.get("/roles")
def list_roles(session: SignedIn) -> Page[NamedRights]:
    with acting(session, "member.manage") as (tx, _caller):
        structure = Structure(tx)
        return Page(items=[_shown(role, structure) for role in roles.definitions(tx)])


@router.put("/roles/{name:path}")
def put_role(session: SignedIn, name: Key, rights: Rights) -> NamedRights:
    """Create the role, or replace all of its rights."""
    with _changing_role(session, name) as tx:
        structure = Structure(tx)
        existing = {role.name: role for role in roles.definitions(tx)}
        roles.refuse_lookalike(name, existing)
        old = existing.get(name) or Role(name=name)
        role = Definition(
            name=name,
            permissions=tuple(rights.permissions),
            levels=rights.levels,
            object_levels=role_levels.by_object_id(structure, rights.object_levels),
            field_levels=role_levels.replaced(structure, old.field_levels, rights.field_levels),
            export=old.export if rights.export is None else rights.export,
        )
        roles.save(tx, role)
        check_limit(len(roles.definitions(tx)), MAX_ROLES, _("roles"))
    return _shown(role, structure)


@router.patch("/roles/{name:path}")
def patch_role(session: SignedIn, name: Key, changes: RightsChanges) -> NamedRights:
    """Change only the rights that are named, so that another admin's changes to the rest are kept."""
    with _changing_role(session, name) as tx:
        structure = Structure(tx)
        role = roles.definition(tx, name).changed(
            changes.permissions,
            changes.levels,
            role_levels.by_object_id(structure, changes.object_levels),
            role_levels.by_field_id(structure, changes.field_levels),
            changes.export,
        )
        roles.save(tx, role)
    return _shown(role, structure)


@router.delete("/roles/{name:path}", status_code=204)
def delete_role(session: SignedIn, name: Key) -> None:
    with _changing_role(session, name) as tx:
        roles.delete(tx, name)


@contextmanager
def _changing(session: Session) -> Iterator[tuple[Tx, Caller]]:
    """Open a change of members or roles. It may alter who signs, so waiting cards are judged again after it."""
    with acting(session, "member.manage") as (tx, caller), members.keeping_a_manager(tx):
        tx.after_commit(lambda: countersigning.reconsider_all(session.tenant_id))
        yield tx, caller


@contextmanager
def _changing_role(session: Session, name: str) -> Iterator[Tx]:
    """Open a transaction in which to change the role, and record the change."""
    with _changing(session) as (tx, caller):
        before = _role_named(tx, name)
        yield tx
        audit.record(tx, Author.of_member(caller), "role", name, before, _role_named(tx, name))


def _role_named(tx: Tx, name: str) -> NamedRights | None:
    return next((_shown(role, Structure(tx)) for role in roles.definitions(tx) if role.name == name), None)


def _shown(role: Definition, structure: Structure) -> NamedRights:
    return NamedRights(
        name=role.name,
        permissions=list(role.permissions),
        levels=role.levels,
        object_levels={structure.get(Object, key).slug: levels for key, levels in role.object_levels.items()},
        field_levels=role_levels.by_field_name(structure, role.field_levels),
        export=role.export,
    )
