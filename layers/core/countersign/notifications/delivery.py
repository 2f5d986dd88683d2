"""The tick's stage that sends the outbox through Amazon SES.

SES cannot recognise a repeat. So a mail arrives twice if SES took it and its answer was lost, or the sender died then.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from email.message import Message
from email.policy import compat32
from functools import partial
from typing import Literal
from uuid import UUID

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.db import Tx, transaction
from countersign.logs import count, isolated, log_failure
from countersign.notifications import letters, outbox, wording
from countersign.notifications.outbox import Notice
from countersign.settings import settings

AT_ONCE = 16
CLAIMED_AT_ONCE = 50
SECONDS_TO_CLAIM = 40  # what is left then waits for the next tick

PERMANENT = ("MessageRejected", "BadRequestException")

_WIRE = compat32.clone(linesep="\r\n")


@dataclass(frozen=True)
class Letter:
    """A mail that is ready to go, with the ways in which its outbox records what became of it."""

    tenant_id: UUID
    mail_id: UUID
    address: str
    message: Message
    close: Callable[[Tx, Literal["sent", "failed"]], None]
    retry: Callable[[Tx], None]


def send_due() -> int:
    """Send the mails about cards."""
    return send_all(_due())


def send_all(due: Iterable[Letter]) -> int:
    """Send the mails, several at once so that a slow one holds up no other. Returns how many SES took."""
    free, sending, next_start = threading.Semaphore(AT_ONCE), [], 0.0
    with ThreadPoolExecutor(AT_ONCE, "mail") as senders:
        for letter in due:
            free.acquire()
            time.sleep(max(next_start - time.monotonic(), 0))
            next_start = time.monotonic() + 1 / settings().mail_per_second
            sending.append(senders.submit(copy_context().run, _deliver, letter))
            sending[-1].add_done_callback(lambda _sent: free.release())
    return sum(sent.result() for sent in sending)


def _due() -> Iterator[Letter]:
    """Judge each card only when its turn comes, so that what a mail says is true as it leaves."""
    stop_at = time.monotonic() + SECONDS_TO_CLAIM
    while time.monotonic() < stop_at and (claims := outbox.claim(CLAIMED_AT_ONCE)):
        for claim in claims:
            with isolated("mailed", card_id=claim.card):
                yield from map(_letter, outbox.judge(claim))


def _letter(notice: Notice) -> Letter:
    return Letter(
        tenant_id=notice.mail.tenant_id,
        mail_id=notice.mail.id,
        address=notice.address,
        message=wording.compose(notice),
        close=lambda tx, status: outbox.close(tx, notice.mail, status),
        retry=partial(outbox.retry, mail=notice.mail),
    )


def _deliver(letter: Letter) -> bool:
    with isolated("mailed", mail_id=letter.mail_id):
        failure = _send(letter)
        with transaction(letter.tenant_id) as tx:
            if not failure:
                letter.close(tx, "sent")
            elif failure in PERMANENT:
                letter.close(tx, "failed")
            else:
                letter.retry(tx)
        return not failure
    return False


def _send(letter: Letter) -> str | None:
    """Returns the code of the failure, if there was one."""
    try:
        aws.client("sesv2").send_email(
            FromEmailAddress=letters.sender(),
            Destination={"ToAddresses": [letter.address]},
            Content={"Raw": {"Data": letter.message.as_bytes(policy=_WIRE)}},
        )
    except (BotoCoreError, ClientError) as error:
        code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
        log_failure("Could not send a mail", error, stage="mailed", mail_id=letter.mail_id, code=code)
        count("StageFailures")
        return code or type(error).__name__
    return None
