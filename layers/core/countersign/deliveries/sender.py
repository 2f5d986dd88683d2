"""What the sender function does: it sends to many receivers at once, so that a slow one holds up no other."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context

from countersign.db import Tx, transaction
from countersign.deliveries import effects, outbox, webhook_events
from countersign.deliveries.outbox import Claim, Parcel, Queued
from countersign.errors import Problem, Throttled, Unavailable
from countersign.logs import isolated, log_failure
from countersign.messages import _
from countersign.tasks import backoff, invocations

AT_ONCE = 64
POLL_SECONDS = 1  # while it waits for a receiver, it looks this often for more to send

NO_ANSWER = Problem("no_answer", _("The attempt ended without an answer, so it may have arrived."))


def send_due() -> None:
    """Go on until nothing is due and nothing is under way. What time does not allow is left for the tick."""
    sending: set[Future[None]] = set()
    with ThreadPoolExecutor(AT_ONCE, "delivery") as threads:
        while invocations.seconds_left() > invocations.SECONDS_FOR_A_STEP:
            for claim in outbox.claim(AT_ONCE - len(sending)):
                sending.add(threads.submit(copy_context().run, _deliver, claim))
            if not sending:
                return
            sending = wait(sending, POLL_SECONDS, FIRST_COMPLETED).not_done


def _deliver(claim: Claim) -> None:
    with isolated("delivered", delivery_id=claim.id):
        with transaction(claim.tenant_id) as tx:
            delivery = outbox.load(tx, claim)
            parcel = _judge(tx, claim, delivery) if delivery else None
            if not parcel:
                outbox.put_back(tx, claim)
        if delivery and parcel:
            _attempt(claim, delivery, parcel)


def _judge(tx: Tx, claim: Claim, delivery: Queued) -> Parcel | None:
    """Return the parcel if it may go now. After a lost sender, it may only if its key makes a repeat harmless."""
    parcel = (webhook_events.prepare if delivery.webhook_id else effects.prepare)(tx, delivery)
    if parcel and claim.interrupted and not (parcel.honours_key and backoff.delay(delivery.attempts - 1)):
        outbox.note_failure(tx, claim, NO_ANSWER.body_in(parcel.language))
        return None
    return parcel if parcel and not parcel.paused else None


def _attempt(claim: Claim, delivery: Queued, parcel: Parcel) -> None:
    """A `Problem` says that nothing arrived. Any other error leaves that open, so a repeat needs a key that holds."""
    problem, again = None, False
    try:
        parcel.send()
    except Problem as refusal:
        problem, again = refusal, isinstance(refusal, Unavailable | Throttled)
    except Exception as error:
        log_failure("A delivery got no answer", error, delivery_id=claim.id)
        problem, again = NO_ANSWER, parcel.honours_key
    with transaction(claim.tenant_id) as tx:
        if problem is None:
            outbox.note_delivered(tx, claim)
        else:
            outbox.note_failure(
                tx,
                claim,
                problem.body_in(parcel.language),
                retry_in=backoff.delay(delivery.attempts) if again else None,
                in_doubt=problem is NO_ANSWER,
            )
