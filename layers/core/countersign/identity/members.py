"""The people in a workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from uuid import UUID, uuid5

from annotated_types import MaxLen
from pydantic import BaseModel, ConfigDict

from countersign.db import Tx
from countersign.errors import Conflict, Invalid
from countersign.identity import logins, roles, tenants
from countersign.identity.tenants import DisplayName, Status, TimeZone
from countersign.messages import Language, _
from countersign.settings import settings

SELECT = """SELECT actor.*, role.name AS role, manager.external_id AS manager
    FROM identity.actor JOIN identity.role ON role.id = actor.role_id
        LEFT JOIN identity.actor manager ON manager.id = actor.manager_id"""
_ONE_CHANGE_AT_A_TIME = "SELECT FROM platform.tenant FOR NO KEY UPDATE"


class Member(BaseModel, frozen=True):
    id: UUID
    external_id: str
    name: str
    email: str | None
    role: str
    status: Status
    language: Language | None
    time_zone: str | None
    manager: str | None = None  # their user id


class MemberChanges(BaseModel):
    """A change to a member.

    What is left out stays as it is, and a null email or manager removes it. A new member needs a role.
    """

    model_config = ConfigDict(extra="forbid")

    name: DisplayName | None = None
    email: DisplayName | None = None
    role: str | None = None
    status: Status | None = None
    language: Language | None = None
    time_zone: TimeZone | None = None
    manager: Annotated[str, MaxLen(255)] | None = None  # a user id


def actor_id(tenant_id: UUID, external_id: str) -> UUID:
    return uuid5(tenant_id, external_id)


def everyone(tx: Tx) -> list[Member]:
    return [Member(**row) for row in tx.rows(f"{SELECT} ORDER BY actor.name, actor.id")]


def following(tx: Tx, after: UUID | None, most: int) -> list[Member]:
    """Return the members that come after this one, by name."""
    later = "WHERE (actor.name, actor.id) > (SELECT name, id FROM identity.actor WHERE id = %(after)s)"
    sql = f"{SELECT} {later if after else ''} ORDER BY actor.name, actor.id LIMIT %(most)s"
    return [Member(**row) for row in tx.rows(sql, after=after, most=most)]


def save(tx: Tx, external_id: str, changes: MemberChanges) -> Member:
    assert tx.tenant_id
    member_id = actor_id(tx.tenant_id, external_id)
    role_id = roles.id_of(tx, changes.role) if changes.role is not None else None
    moves = "manager" in changes.model_fields_set
    manager_id = None if changes.manager is None else _manager_id(tx, member_id, changes.manager)
    if role_id:
        tx.defer(
            """INSERT INTO identity.actor (id, external_id, name, role_id)
            VALUES (%(id)s, %(external_id)s, %(external_id)s, %(role_id)s) ON CONFLICT DO NOTHING""",
            id=member_id,
            external_id=external_id,
            role_id=role_id,
        )
    tx.defer(
        """UPDATE identity.actor
        SET name = coalesce(%(name)s, name), email = CASE WHEN %(new_email)s THEN %(email)s ELSE email END,
            role_id = coalesce(%(role_id)s, role_id), status = coalesce(%(status)s, status),
            language = coalesce(%(language)s, language), time_zone = coalesce(%(time_zone)s, time_zone),
            manager_id = CASE WHEN %(moves)s THEN %(manager_id)s::uuid ELSE manager_id END
        WHERE id = %(id)s""",
        **changes.model_dump(),
        new_email="email" in changes.model_fields_set,
        moves=moves,
        manager_id=manager_id,
        id=member_id,
        role_id=role_id,
    )
    row = tx.row(f"{SELECT} WHERE actor.id = %(id)s", id=member_id)
    if row is None:
        raise Invalid("invalid_request", _("A new member needs a role."))
    return Member(**row)


def _manager_id(tx: Tx, member_id: UUID, user: str) -> UUID:
    """Find the member's new manager, and refuse one who reports to them."""
    tx.defer(_ONE_CHANGE_AT_A_TIME)  # or two changes could each make half of a cycle
    row = tx.row(
        """SELECT id, name, id = ANY (identity.reports(%(member)s) || %(member)s::uuid) AS below FROM identity.actor
        WHERE %(user)s IN (external_id, id::text) ORDER BY external_id = %(user)s DESC LIMIT 1""",
        member=member_id,
        user=user,
    )
    if row is None:
        raise Invalid("unknown_member", _("No member has the user id {user}.", user=user), field="manager")
    if row["below"]:
        message = _(
            "{manager} cannot be the manager, because they would report to themselves.", manager=row["name"]
        )
        raise Conflict("manager_cycle", message, field="manager")
    manager_id: UUID = row["id"]
    return manager_id


def invite(tx: Tx, external_id: str, changes: MemberChanges) -> Member:
    """Save the member and, where the stack has its own user pool, see that they have a login."""
    member = save(tx, external_id, changes)
    if settings().user_pool_id and member.status == "active":
        logins.provide(external_id, tenants.load(tx).external_id)
    return member


@contextmanager
def keeping_a_manager(tx: Tx) -> Iterator[None]:
    """Refuse the block's changes if they leave nobody who can manage members."""
    tx.defer(_ONE_CHANGE_AT_A_TIME)  # or two admins could demote each other at once
    yield
    if not tx.row(
        f"{SELECT} WHERE actor.status = 'active' AND 'member.manage' = ANY (role.permissions) LIMIT 1"
    ):
        raise Conflict("last_manager", _("This would leave nobody who can manage members."))
