"""A request's deadline. API Gateway reports a failure after 29 s, so nothing may commit near that time or later."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

REQUEST_SECONDS = 27  # the rest is for the commit and the answer
DEADLOCK_ATTEMPTS = 3


class Late(Exception):
    """The request ran out of time. It is no `Problem`, so that it cannot pass for a tool's refusal."""


@dataclass
class Deadline:
    ends_at: float
    accepted: bool = (
        False  # the request's work is committed and announced, and what follows only reports on it
    )
    deadlocked: bool = False  # it lost a deadlock before that, so it can be run again


current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def of_request(age_seconds: float = 0) -> Iterator[Deadline]:
    deadline = Deadline(time.monotonic() + REQUEST_SECONDS - age_seconds)
    token = current.set(deadline)
    try:
        yield deadline
    finally:
        current.reset(token)


def seconds_left() -> float:
    """Infinite outside a request."""
    deadline = current.get()
    return deadline.ends_at - time.monotonic() if deadline else math.inf


def binds() -> bool:
    deadline = current.get()
    return deadline is not None and not deadline.accepted


def note_acceptance() -> None:
    if deadline := current.get():
        deadline.accepted = True


def note_deadlock() -> None:
    if deadline := current.get():
        deadline.deadlocked = not deadline.accepted
