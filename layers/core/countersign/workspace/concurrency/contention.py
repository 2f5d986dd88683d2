"""Run a write so that it outwaits other ordinary writes, never waits for long work, and never deadlocks.

No lock is waited for long. When a wait runs out, the write lets go of everything and starts again.
"""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from psycopg.errors import DeadlockDetected, LockNotAvailable, SerializationFailure

from countersign.db import Tx, blockers
from countersign.db.transactions import LOCK_WAIT_SECONDS
from countersign.identity.callers import Caller
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import locks, long_work
from countersign.workspace.concurrency.long_work import Busy
from countersign.workspace.structure import Structure

T = TypeVar("T")

# The wait for one lock doubles with each attempt. It stays under the second after which Postgres looks for a
# deadlock, so that long work is not the one to be ended.
FIRST_WAIT_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 0.8
PATIENCE_SECONDS = 15  # from the first failed attempt


def run(tx: Tx, caller: Caller, write: Callable[[Workspace], T], entities: str | None = None) -> T:
    """`write` may run several times, and only its last run leaves anything. Raises `Busy` behind long work.

    The first run starts from `entities`, if the structure has just been read. Taking a lock checks that it still holds.
    """
    wait, backend, give_up_at = FIRST_WAIT_SECONDS, None, None
    with locks.noting() as wanted:
        while True:
            # Most writes meet nobody, so the first attempt is not watched.
            with (
                blockers.watching(backend) as blocking,
                suppress(LockNotAvailable, DeadlockDetected, SerializationFailure),
                tx.savepoint(),
            ):
                tx.wait_for_locks(wait)
                locks.take_in_order(tx, wanted)
                result = write(Workspace(tx, caller, datetime.now(UTC), Structure(tx, entities)))
                tx.wait_for_locks(LOCK_WAIT_SECONDS)
                return result
            entities = None
            backend = tx.value("SELECT pg_backend_pid()")  # this also sends the rollback
            if work := long_work.among(blocking):
                raise long_work.refusal(Workspace(tx, caller, datetime.now(UTC)), work)
            give_up_at = give_up_at or time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() > give_up_at:
                raise Busy.unnamed()
            time.sleep(random.uniform(0, wait / 2))  # so that two who gave way together do not meet again
            wait = min(2 * wait, LONGEST_WAIT_SECONDS)
