"""Where a member's mail goes, and which kinds of it they want."""

import re
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx
from countersign.settings import settings

Kind = Literal["waiting", "expiring", "decided"]

# One plain address. SES takes only ASCII, and anything more could name a second recipient or start a header.
_ADDRESS = re.compile(r"[\w%+'-]+(\.[\w%+'-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)+", re.ASCII | re.IGNORECASE)


class Recipient(BaseModel):
    email: str | None  # None if they have no address that mail can be sent to
    waiting: bool = True
    expiring: bool = True
    decided: bool = True

    def wants(self, kind: Kind) -> bool:
        return bool(getattr(self, kind))


def load(tx: Tx, member_id: UUID) -> Recipient:
    row = tx.one(
        """SELECT email, external_id, to_json(choices) AS choices
        FROM identity.actor LEFT JOIN identity.mail_choices choices ON actor_id = actor.id WHERE actor.id = %(id)s""",
        id=member_id,
    )
    # In the stack's own user pool, a user id is the address that the first password was sent to.
    address = row["email"] or (row["external_id"] if settings().user_pool_id else "")
    return Recipient(email=_deliverable(address), **row["choices"] or {})


def choose(tx: Tx, member_id: UUID, choices: dict[str, bool | None]) -> None:
    """Save the member's choice for each kind. None leaves a kind as it is."""
    tx.defer(
        "INSERT INTO identity.mail_choices (actor_id) VALUES (%(id)s) ON CONFLICT DO NOTHING", id=member_id
    )
    tx.defer(
        """UPDATE identity.mail_choices SET waiting = coalesce(%(waiting)s, waiting),
            expiring = coalesce(%(expiring)s, expiring), decided = coalesce(%(decided)s, decided)
        WHERE actor_id = %(id)s""",
        id=member_id,
        **choices,
    )


def _deliverable(address: str) -> str | None:
    local_part, _at, domain = address.strip().rpartition("@")
    try:
        address = f"{local_part}@{domain.encode('idna').decode()}"
    except UnicodeError:
        return None
    return address if _ADDRESS.fullmatch(address) else None
