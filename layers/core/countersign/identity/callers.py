"""The person behind a request, with the rights that they have at this moment."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from countersign.db import Pending, Row, Tx, transaction
from countersign.errors import Forbidden
from countersign.identity import tokens
from countersign.identity.members import actor_id
from countersign.identity.roles import ALLOWS, Permission, Role
from countersign.identity.tenants import Tenant, tenant_id
from countersign.messages import Language, _

Access = Literal["read", "propose", "write"]  # of an API key, lowest first


class Caller(BaseModel, frozen=True):
    id: UUID
    name: str
    language: Language
    time_zone: str
    role: Role
    tenant: Tenant
    reports: frozenset[UUID] = frozenset()  # at any depth; read only if the role has a level of team

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def speaking(self, language: Language) -> "Caller":
        return self.model_copy(update={"language": language})

    def require(self, permission: Permission) -> None:
        if permission not in self.role.permissions:
            action = ALLOWS.get(permission) or _("do this")
            message = _("Your role may not {action}.", action=action)
            raise Forbidden("forbidden", message, permission=permission).advising(
                f"It needs the {permission} permission."
            )


class UsedKey(BaseModel, frozen=True):
    id: UUID
    name: str
    access: Access


@dataclass
class Session:
    """The member whom a verified token or key names. It carries no rights: those are read afresh for every request."""

    tenant_id: UUID
    actor_id: UUID
    expires_at: datetime
    language: Language | None = None  # the member's own, once it has been read: errors are worded in it
    key: UsedKey | None = None

    def allows(self, access: Access) -> bool:
        """A key only narrows what its member's role allows."""
        return not self.key or get_args(Access).index(self.key.access) >= get_args(Access).index(access)

    def require(self, access: Access) -> None:
        if self.allows(access):
            return
        if self.allows("propose"):
            refusal = _("This key may propose changes, but not make them.")
            raise Forbidden("key_not_allowed", refusal, needs=access).advising(
                "Send the call to POST /proposals."
            )
        raise Forbidden("key_not_allowed", _("This key may only read."), needs=access)

    def caller(self, tx: Tx) -> Caller:
        return self.caller_later(tx).get()

    def caller_later(self, tx: Tx) -> Pending[Caller]:
        if self.expires_at <= datetime.now(UTC):
            raise tokens.expired()
        return caller_later(tx, self.actor_id).then(self._note_language)

    def _note_language(self, caller: Caller) -> Caller:
        self.language = caller.language
        return caller

    def read_language(self) -> None:
        with transaction(self.tenant_id) as tx:
            self.language = load_language(tx, self.actor_id)


def open_session(claims: tokens.Claims) -> Session:
    if claims.workspace is None:
        raise Forbidden("not_a_member", _("The token names no workspace."))
    tenant = tenant_id(claims.workspace)
    return Session(tenant, actor_id(tenant, claims.user), claims.expires_at)


def load_caller(tx: Tx, actor: UUID) -> Caller:
    return caller_later(tx, actor).get()


def caller_later(tx: Tx, actor: UUID) -> Pending[Caller]:
    rows = tx.later("SELECT * FROM identity.caller(%(actor)s)", actor=actor)
    return rows.then(lambda found: active_caller(found[0] if found else None))


def active_caller(row: Row | None) -> Caller:
    """Make a caller of a row of `identity.caller`, or refuse one who may do nothing."""
    if row is None:
        raise Forbidden("not_a_member", _("You are not a member of this workspace."))
    if row["tenant"]["status"] != "active":
        raise Forbidden("workspace_suspended", _("This workspace is suspended."))
    if row["status"] != "active":
        raise Forbidden("member_suspended", _("Your membership of this workspace is suspended."))
    return Caller(**row)


def load_language(tx: Tx, actor: UUID) -> Language | None:
    """Return a member's language even if they are suspended, or None if there is no such member."""
    language: Language | None = tx.value("SELECT language FROM identity.caller(%(actor)s)", actor=actor)
    return language


def require_operator(claims: tokens.Claims) -> UUID:
    with transaction(None) as tx:
        found = tx.value("SELECT id FROM identity.operator WHERE external_id = %(user)s", user=claims.user)
    if not isinstance(found, UUID):
        raise Forbidden("forbidden", _("Only an operator of the platform may do this."))
    return found
