from datetime import UTC, datetime
from uuid import UUID

from countersign.db import Tx
from countersign.deliveries import effects, outbox, webhooks
from countersign.errors import NotFound
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.routing.requests import Person, SignedIn, acting, new_router
from countersign.workspace.access import Workspace
from countersign.workspace.history import log
from countersign.workspace.history.log import Change
from countersign.workspace.outside import DeliveryState

router = new_router("deliveries", "/deliveries")


@router.get("/{delivery_id}")
def get_effect(session: SignedIn, delivery_id: UUID) -> DeliveryState:
    """Say how far a change's outside effect has come. Its id is the change's."""
    with acting(session) as (tx, caller):
        _change(tx, caller, delivery_id)
        return _state(tx, caller, delivery_id)


@router.post("/{delivery_id}/retry")
def retry_delivery(session: Person, delivery_id: UUID) -> DeliveryState:
    """Send an effect or a webhook's event again now, with the same idempotency key."""
    with acting(session) as (tx, caller):
        webhook_id = tx.value("SELECT webhook_id FROM platform.delivery WHERE id = %(id)s", id=delivery_id)
        if any(webhook.id == webhook_id for webhook in webhooks.visible(tx, caller)):
            outbox.retry(tx, delivery_id)
        else:
            effects.retry(tx, caller, _change(tx, caller, delivery_id))
        return _state(tx, caller, delivery_id)


def _change(tx: Tx, caller: Caller, change_id: UUID) -> Change:
    for change in log.select(Workspace(tx, caller, datetime.now(UTC)), "id = %(id)s", id=change_id):
        if change.readable and change.delivery:
            return change
    raise NotFound("not_found", _("There is no such delivery."))


def _state(tx: Tx, caller: Caller, delivery_id: UUID) -> DeliveryState:
    row = tx.one("SELECT * FROM platform.delivery WHERE id = %(id)s", id=delivery_id)
    return DeliveryState.of(row, caller.language)
