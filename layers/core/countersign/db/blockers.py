"""Find out whom a connection waits for. It cannot ask while it waits, so another connection watches it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from countersign.db.transactions import transaction

LOOK_SECONDS = 0.03


@contextmanager
def watching(backend: int | None) -> Iterator[list[str]]:
    """Gives a list that holds the application names of those who last kept the backend waiting, if one is given."""
    names: list[str] = []
    finished, began = threading.Event(), time.monotonic()

    def watch(backend: int) -> None:
        # It looks less often as the work goes on, because long work also waits longer.
        while not finished.wait(min(LOOK_SECONDS + (time.monotonic() - began) / 20, 1)):
            with suppress(psycopg.Error):
                names[:] = _blocking(backend) or names

    if backend:
        threading.Thread(target=watch, args=[backend], daemon=True).start()
    try:
        yield names
    finally:
        finished.set()


def _blocking(backend: int) -> list[str]:
    with transaction(None) as tx:
        rows = tx.later(
            "SELECT application_name FROM unnest(pg_blocking_pids(%(backend)s)) pid JOIN pg_stat_activity USING (pid)",
            backend=backend,
        )
    return [row["application_name"] for row in rows.get()]
