from datetime import datetime
from typing import Any
from uuid import UUID

from fastapi import Response

from countersign.deliveries import webhooks
from countersign.deliveries.webhooks import CreatedWebhook, Event, NewWebhook, Webhook
from countersign.routing import listing
from countersign.routing.paging import Cursor
from countersign.routing.requests import Limit, Page, Person, acting, new_router
from countersign.workspace.outside import DeliveryState

router = new_router("webhooks", "/webhooks")


class LoggedEvent(DeliveryState):
    event: Event
    created_at: datetime


@router.post("", status_code=201)
def create_webhook(session: Person, body: NewWebhook, response: Response) -> CreatedWebhook:
    """The answer has the secret that signs its events, which is never shown again."""
    response.headers["Cache-Control"] = "no-store"
    with acting(session) as (tx, caller):
        return webhooks.create(tx, caller, body)


@router.get("")
def list_webhooks(session: Person) -> Page[Webhook]:
    """The caller's own, or all of them for a caller with workspace.manage."""
    with acting(session) as (tx, caller):
        return Page(items=webhooks.visible(tx, caller))


@router.delete("/{webhook_id}")
def delete_webhook(session: Person, webhook_id: UUID) -> Webhook:
    """Its log goes with it, and so do the events that it has not been sent yet."""
    with acting(session) as (tx, caller):
        webhook = webhooks.find(tx, caller, webhook_id)
        webhooks.delete(tx, webhook)
        return webhook


@router.get("/{webhook_id}/deliveries")
def list_deliveries(
    session: Person, webhook_id: UUID, limit: Limit = 50, cursor: Cursor = None
) -> Page[LoggedEvent]:
    """The events that it has been sent, newest first. One that has had no attempt yet is not listed."""
    with acting(session) as (tx, caller):

        def select(condition: str, **params: Any) -> list[LoggedEvent]:
            sql = f"SELECT * FROM platform.delivery WHERE (status <> 'queued' OR error IS NOT NULL) AND {condition}"
            return [LoggedEvent.of(row, caller.language) for row in tx.rows(sql, **params)]

        return listing.newest_first(
            select, limit, cursor, webhook_id=webhooks.find(tx, caller, webhook_id).id
        )
