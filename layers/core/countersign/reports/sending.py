"""The tick's stage that works out each queued report as its reader, and sends it."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from countersign.db import Tx, transaction
from countersign.db.transactions import snapshot
from countersign.errors import Conflict, Forbidden, Invalid, NotFound
from countersign.identity.callers import load_caller
from countersign.logs import isolated
from countersign.notifications import delivery, recipients
from countersign.notifications.delivery import Letter
from countersign.reports import outbox, subscriptions, wording
from countersign.reports.outbox import Mail
from countersign.settings import settings
from countersign.tasks import backoff
from countersign.workspace import views
from countersign.workspace.access import Workspace

CLAIMED_AT_ONCE = 10


def send_due() -> int:
    """Returns how many mails SES took."""
    return delivery.send_all(_due())


def _due() -> Iterator[Letter]:
    stop_at = time.monotonic() + delivery.SECONDS_TO_CLAIM
    while time.monotonic() < stop_at and (mails := outbox.claim(CLAIMED_AT_ONCE)):
        for mail in mails:
            with isolated("reports_mailed", view_id=mail.view_id):
                spent = mail.attempts > backoff.MAX_ATTEMPTS  # its last sender died
                if not spent and (letter := _letter(mail)):
                    yield letter
                    continue
                with transaction(mail.tenant_id) as tx:
                    outbox.close(tx, mail, "failed" if spent else "skipped")


def _letter(mail: Mail) -> Letter | None:
    """Write the mail, unless its reader is suspended, no longer wants it, or cannot use the chart."""
    try:
        with snapshot(mail.tenant_id) as tx:
            return _written(tx, mail)
    except (Forbidden, Conflict, Invalid, NotFound):
        return None


def _written(tx: Tx, mail: Mail) -> Letter | None:
    workspace = Workspace(tx, load_caller(tx, mail.reader_id), datetime.now(UTC))
    view = subscriptions.addressed_to(workspace).get(mail.view_id)
    address = recipients.load(tx, mail.reader_id).email
    if not (settings().mail_sender and address and view) or view.id in subscriptions.turned_off(workspace):
        return None
    return Letter(
        tenant_id=mail.tenant_id,
        mail_id=mail.view_id,
        address=address,
        message=wording.compose(workspace, address, view, views.plot(workspace, view)),
        close=lambda tx, status: outbox.close(tx, mail, status),
        retry=partial(outbox.retry, mail=mail),
    )
