"""API keys: bearer tokens that let a program act for a member, with no more than that member's rights."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, StringConstraints

from countersign.db import Tx, transaction
from countersign.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated
from countersign.identity.callers import Access, Caller, Session, UsedKey
from countersign.messages import _

PREFIX = "csk_"  # so that a key can be told from a JWT, and found by a scanner of secrets
MAX_KEYS = 20  # of one member
NEVER = datetime(3000, 1, 1, tzinfo=UTC)


class NewKey(BaseModel, extra="forbid"):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    access: Access
    expires_at: AwareDatetime | None = None


class Key(BaseModel):
    id: UUID
    name: str
    access: Access
    ending: str
    member: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None  # to the minute


class IssuedKey(Key):
    key: str


def is_key(token: str) -> bool:
    return token.startswith(PREFIX)


def needs_a_person() -> Forbidden:
    return Forbidden("key_not_allowed", _("No API key can do this. A person must sign in."))


def open_session(token: str) -> Session:
    with transaction(None) as tx:
        found = tx.later("SELECT * FROM identity.use_key(%(hash)s)", hash=_hash(token))
    if not found.get():
        raise Unauthenticated("invalid_token", _("This API key does not exist, or has been revoked."))
    [row] = found.get()
    session = Session(row["tenant_id"], row["actor_id"], row["expires_at"] or NEVER, key=UsedKey(**row))
    if session.expires_at <= datetime.now(UTC):
        raise Unauthenticated("token_expired", _("This API key has expired."))
    return session


def issue(tx: Tx, caller: Caller, new: NewKey) -> IssuedKey:
    """Make a key. This is the only time that anyone sees it."""
    if new.expires_at and not datetime.now(UTC) < new.expires_at < NEVER:
        raise Invalid("invalid_request", _("A key's expiry must be in the future, and before the year 3000."))
    tx.defer("SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"keys:{caller.id}")
    if len(of_member(tx, caller.id)) >= MAX_KEYS:
        message = _("A member may have {most} API keys. Revoke one first.", most=MAX_KEYS)
        raise Conflict("too_many_keys", message, most=MAX_KEYS)
    token = PREFIX + secrets.token_hex(32)
    row = tx.one(
        """INSERT INTO identity.api_key (actor_id, name, access, expires_at, hash, ending)
        VALUES (%(actor)s, %(name)s, %(access)s, %(expires_at)s, %(hash)s, %(ending)s) RETURNING *""",
        **{**dict(new), "expires_at": new.expires_at and new.expires_at.astimezone(UTC)},
        actor=caller.id,
        hash=_hash(token),
        ending=token[-4:],
    )
    return IssuedKey(**row, member=caller.name, key=token)


def of_member(tx: Tx, actor_id: UUID) -> list[Key]:
    return _select(tx, "actor_id = %(actor)s ORDER BY created_at DESC, id DESC", actor=actor_id)


def of_workspace(tx: Tx, most: int, after: tuple[datetime, UUID] | None) -> list[Key]:
    older = "(created_at, id) < (%(time)s, %(id)s)" if after else "true"
    time, last_id = after or (None, None)
    return _select(
        tx, f"{older} ORDER BY created_at DESC, id DESC LIMIT %(most)s", time=time, id=last_id, most=most
    )


def revoke(tx: Tx, caller: Caller, key_id: UUID) -> Key:
    """A member revokes their own keys, and whoever manages members revokes anyone's."""
    manages = "member.manage" in caller.role.permissions
    for key in _select(
        tx,
        "id = %(id)s AND (%(manages)s OR actor_id = %(actor)s)",
        id=key_id,
        manages=manages,
        actor=caller.id,
    ):
        tx.defer("DELETE FROM identity.api_key WHERE id = %(id)s", id=key.id)
        return key
    raise NotFound("not_found", _("There is no such API key."))


def _select(tx: Tx, condition: str, **params: Any) -> list[Key]:
    rows = tx.rows(
        f"""SELECT *, (SELECT name FROM identity.actor WHERE actor.id = actor_id) AS member
        FROM identity.api_key WHERE {condition}""",
        **params,
    )
    return [Key(**row) for row in rows]


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
