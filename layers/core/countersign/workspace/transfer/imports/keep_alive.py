"""Postgres ends a transaction that stays idle, and reading a large file takes longer than it waits."""

from time import monotonic

from countersign.db import Tx

INTERVAL_SECONDS = 1


class KeepAlive:
    """Keeps a transaction from going idle. Call it often while working without the database."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._last = monotonic()

    def __call__(self) -> None:
        if monotonic() - self._last >= INTERVAL_SECONDS:
            self._tx.value("SELECT 1")
            self._last = monotonic()
