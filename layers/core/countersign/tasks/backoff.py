"""When to try again to send a mail, an effect or an event."""

from datetime import timedelta

MAX_ATTEMPTS = 14  # they span about a day, which is also the period of SES's quota
FIRST_RETRY = timedelta(minutes=1)
LONGEST_RETRY = timedelta(hours=4)


def delay(attempts: int) -> timedelta | None:
    """Return the wait after so many attempts, which is twice the last one. None means that there are no more."""
    return min(FIRST_RETRY * (1 << attempts - 1), LONGEST_RETRY) if attempts < MAX_ATTEMPTS else None
