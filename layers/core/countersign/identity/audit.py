"""Record each change to a rule, a member or a role in its own transaction, with the whole of it before and after.

Each export of records, and each archive that is exported or restored, is recorded too.
"""

from typing import Literal, Self
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json, news
from countersign.identity import members, roles
from countersign.identity.callers import Caller
from countersign.identity.members import Member, MemberChanges

Kind = Literal["rule", "member", "role", "archive", "export"]


class Author(BaseModel, frozen=True):
    """Who made a change, under the name that they had then."""

    id: UUID | None
    name: str
    operator: bool

    @classmethod
    def of_member(cls, caller: Caller) -> Self:
        return cls(id=caller.id, name=caller.name, operator=False)

    @classmethod
    def of_operator(cls, tx: Tx, operator_id: UUID) -> Self:
        name = tx.value("SELECT external_id FROM identity.operator WHERE id = %(id)s", id=operator_id)
        return cls(id=operator_id, name=name, operator=True)


def record(
    tx: Tx, author: Author, kind: Kind, name: str, before: BaseModel | None, after: BaseModel | None
) -> None:
    """Store the change, unless it changed nothing. None stands for a thing that does not exist."""
    if before != after:
        tx.defer(
            """INSERT INTO identity.admin_change (kind, name, author_id, author_name, by_operator, before, after)
            VALUES (%(kind)s, %(name)s, %(author)s, %(author_name)s, %(operator)s, %(before)s, %(after)s)""",
            kind=kind,
            name=name,
            author=author.id,
            author_name=author.name,
            operator=author.operator,
            before=before and as_json(before),
            after=after and as_json(after),
        )
        if kind in ("member", "role", "rule"):
            news.note(tx, kind, name=name)


def save_member(tx: Tx, author: Author, user: str, changes: MemberChanges) -> Member:
    """Add or change a member, and record it."""
    tx.defer(
        "SELECT FROM platform.tenant FOR NO KEY UPDATE"
    )  # so that what is read next is what gets replaced
    row = tx.row(f"{members.SELECT} WHERE actor.external_id = %(user)s", user=user)
    if not row:
        roles.refuse_lookalike(user, [member.external_id for member in members.everyone(tx)])
    after = members.invite(tx, user, changes)
    record(tx, author, "member", after.name, Member(**row) if row else None, after)
    return after
