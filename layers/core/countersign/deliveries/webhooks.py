"""A member's webhooks. Each is told only what its owner may read."""

import base64
import secrets
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from countersign.db import Tx
from countersign.errors import NotFound, TooLarge
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.settings import settings

MAX_FOR_A_MEMBER = 5
MAX_IN_A_WORKSPACE = 25

Event = Literal["card.raised", "card.decided", "change.made"]


class NewWebhook(BaseModel, extra="forbid"):
    url: str = Field(max_length=2000)
    events: list[Event] = Field(min_length=1, max_length=10)


class Webhook(BaseModel):
    id: UUID
    url: str
    events: list[Event]
    owner: str
    created_at: datetime


class CreatedWebhook(Webhook):
    secret: str  # it is never shown again


def create(tx: Tx, caller: Caller, new: NewWebhook) -> CreatedWebhook:
    from countersign.deliveries import addresses  # its HTTP library would lengthen every cold start

    url = addresses.parse(new.url, public_only=settings().deployed)
    tx.defer(
        "SELECT FROM platform.tenant FOR NO KEY UPDATE"
    )  # so that two requests cannot share the last place
    used = tx.one(
        """SELECT count(*) AS in_all, count(*) FILTER (WHERE owner_id = %(owner)s) AS own
        FROM platform.webhook WHERE NOT deleted""",
        owner=caller.id,
    )
    if used["own"] >= MAX_FOR_A_MEMBER or used["in_all"] >= MAX_IN_A_WORKSPACE:
        message = _(
            "A member may have {own} webhooks, and a workspace {in_all}.",
            own=MAX_FOR_A_MEMBER,
            in_all=MAX_IN_A_WORKSPACE,
        )
        raise TooLarge("limit_exceeded", message)
    row = tx.one(
        """INSERT INTO platform.webhook (owner_id, url, events, secret)
        VALUES (%(owner)s, %(url)s, %(events)s, %(secret)s) RETURNING *""",
        owner=caller.id,
        url=str(url),
        events=sorted(set(new.events)),
        secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
    )
    return CreatedWebhook(**row, owner=caller.name)


def visible(tx: Tx, caller: Caller) -> list[Webhook]:
    """Return the caller's own, or everyone's if they manage the workspace."""
    return _select(tx, caller, "true")


def find(tx: Tx, caller: Caller, webhook_id: UUID) -> Webhook:
    for webhook in _select(tx, caller, "webhook.id = %(id)s", id=webhook_id):
        return webhook
    raise NotFound("not_found", _("There is no such webhook."))


def delete(tx: Tx, webhook: Webhook) -> None:
    """Its log goes with it, and so does what it had not been sent yet."""
    tx.defer(
        """UPDATE platform.webhook SET deleted = true, url = '', secret = '' WHERE id = %(id)s;
        DELETE FROM platform.delivery WHERE webhook_id = %(id)s""",
        id=webhook.id,
    )


def _select(tx: Tx, caller: Caller, condition: str, **params: Any) -> list[Webhook]:
    rows = tx.rows(
        f"""SELECT webhook.id, url, events, owner.name AS owner, webhook.created_at
        FROM platform.webhook, identity.caller(owner_id) owner
        WHERE NOT deleted AND (%(manages)s OR owner_id = %(caller)s) AND {condition} ORDER BY webhook.created_at""",
        manages="workspace.manage" in caller.role.permissions,
        caller=caller.id,
        **params,
    )
    return [Webhook(**row) for row in rows]
