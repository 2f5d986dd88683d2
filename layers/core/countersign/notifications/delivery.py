"""The tick's stage that sends the outbox through Amazon SES.

SES cannot recognise a repeat. So a mail arrives twice if SES took it and its answer was lost, or the sender died then.
"""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from email.policy import compat32

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.db import transaction
from countersign.logs import count, isolated, log_failure
from countersign.notifications import outbox, wording
from countersign.notifications.outbox import Notice
from countersign.settings import settings

AT_ONCE = 16
CLAIMED_AT_ONCE = 50
SECONDS_TO_CLAIM = 40  # what is left then waits for the next tick

PERMANENT = ("MessageRejected", "BadRequestException")

_WIRE = compat32.clone(linesep="\r\n")


def send_due() -> int:
    """Send the mails that are due, several at once so that a slow one holds up no other. Returns how many SES took."""
    free, sending, next_start = threading.Semaphore(AT_ONCE), [], 0.0
    with ThreadPoolExecutor(AT_ONCE, "mail") as senders:
        for notice in _due():
            free.acquire()
            time.sleep(max(next_start - time.monotonic(), 0))
            next_start = time.monotonic() + 1 / settings().mail_per_second
            sending.append(senders.submit(copy_context().run, _deliver, notice))
            sending[-1].add_done_callback(lambda _sent: free.release())
    return sum(sent.result() for sent in sending)


def _due() -> Iterator[Notice]:
    """Judge each card only when its turn comes, so that what a mail says is true as it leaves."""
    stop_at = time.monotonic() + SECONDS_TO_CLAIM
    while time.monotonic() < stop_at and (claims := outbox.claim(CLAIMED_AT_ONCE)):
        for claim in claims:
            with isolated("mailed", card_id=claim.card):
                yield from outbox.judge(claim)


def _deliver(notice: Notice) -> bool:
    mail = notice.mail
    with isolated("mailed", mail_id=mail.id):
        failure = _send(notice)
        with transaction(mail.tenant_id) as tx:
            if not failure:
                outbox.close(tx, mail, "sent")
            elif failure in PERMANENT:
                outbox.close(tx, mail, "failed")
            else:
                outbox.retry(tx, mail)
        return not failure
    return False


def _send(notice: Notice) -> str | None:
    """Returns the code of the failure, if there was one."""
    try:
        aws.client("sesv2").send_email(
            FromEmailAddress=wording.sender(),
            Destination={"ToAddresses": [notice.address]},
            Content={"Raw": {"Data": wording.compose(notice).as_bytes(policy=_WIRE)}},
        )
    except (BotoCoreError, ClientError) as error:
        code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
        log_failure("Could not send a mail", error, stage="mailed", mail_id=notice.mail.id, code=code)
        count("StageFailures")
        return code or type(error).__name__
    return None
