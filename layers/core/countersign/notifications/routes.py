"""A member's own choice of which mail they get."""

from pydantic import BaseModel, StrictBool

from countersign.notifications import recipients
from countersign.notifications.recipients import Recipient
from countersign.routing.requests import SignedIn, acting, new_router
from countersign.settings import settings

router = new_router("identity", "/me/notifications")


class Notifications(Recipient):
    available: bool  # whether this deployment sends mail at all


class NotificationChanges(BaseModel, extra="forbid"):
    waiting: StrictBool | None = None
    expiring: StrictBool | None = None
    decided: StrictBool | None = None


@router.get("")
def get_notifications(session: SignedIn) -> Notifications:
    """Say which mail the caller gets, and at which address."""
    with acting(session) as (tx, caller):
        return _shown(recipients.load(tx, caller.id))


@router.patch("")
def change_notifications(session: SignedIn, changes: NotificationChanges) -> Notifications:
    """Turn kinds of mail on or off. What is left out stays as it is."""
    with acting(session) as (tx, caller):
        recipients.choose(tx, caller.id, changes.model_dump())
        return _shown(recipients.load(tx, caller.id))


def _shown(recipient: Recipient) -> Notifications:
    return Notifications(**dict(recipient), available=bool(settings().mail_sender))
