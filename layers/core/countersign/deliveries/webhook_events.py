"""Write and sign an event as it is sent, with the rights that its webhook's owner has then."""

from datetime import UTC, datetime
from typing import Any

from standardwebhooks import Webhook as Signer

from countersign.approvals import cards
from countersign.approvals.reader import Reader
from countersign.db import Row, Tx, as_json
from countersign.deliveries import posting
from countersign.deliveries.outbox import Parcel, Queued
from countersign.errors import Forbidden
from countersign.identity.callers import Caller, load_caller
from countersign.settings import settings
from countersign.workspace.access import Workspace
from countersign.workspace.history import log
from countersign.workspace.structure import Object

Data = dict[str, Any]


def prepare(tx: Tx, event: Queued) -> Parcel | None:
    """Return the event as a parcel. One that its owner may not know of is deleted, so the log does not tell of it."""
    webhook = tx.row("SELECT * FROM platform.webhook WHERE id = %(id)s AND NOT deleted", id=event.webhook_id)
    owner = _owner(tx, webhook) if webhook else None
    data = (_change if event.event == "change.made" else _card)(tx, owner, event) if owner else None
    if not (webhook and owner and data):
        tx.defer("DELETE FROM platform.delivery WHERE id = %(id)s", id=event.id)
        return None
    body = as_json({"type": event.event, "timestamp": event.created_at.astimezone(UTC), "data": data})
    return Parcel(lambda: _post(webhook, str(event.id), body), honours_key=True, language=owner.language)


def _owner(tx: Tx, webhook: Row) -> Caller | None:
    try:
        return load_caller(tx, webhook["owner_id"])
    except Forbidden:  # they are suspended, or their workspace is
        return None


def _change(tx: Tx, owner: Caller, event: Queued) -> Data | None:
    workspace = Workspace(tx, owner, datetime.now(UTC))
    [change] = log.select(workspace, "id = %(id)s", id=event.subject_id)
    if not change.readable:
        return None
    return {
        "change": change.id,
        "label": change.label,
        "tool": change.tool,
        "object_slug": workspace.structure.get(Object, change.object_id).slug if change.object_id else None,
        "source_type": change.source_type,
    }


def _card(tx: Tx, owner: Caller, event: Queued) -> Data | None:
    reader, [card] = Reader.of(tx, owner), cards.with_ids(tx, [event.subject_id])
    if not reader.signatories.concerns(card, owner.id):
        return None
    return {
        "confirmation_id": card.id,
        "task_id": card.agent_task_id,
        "status": event.content.get("status", "pending"),
        "labels": [write.label for write in reader.card(card).writes],
    }


def _post(webhook: Row, key: str, body: str) -> None:
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(webhook["secret"]).sign(key, now, body),
    }
    posting.post(webhook["url"], headers, body.encode(), public_only=settings().deployed)
