"""Keep a request to the work that it has time for. What is longer is left to a worker."""

from collections.abc import Iterator
from contextlib import contextmanager

from countersign.db import deadlines
from countersign.workspace.concurrency import progress
from countersign.workspace.concurrency.progress import Size

SECONDS_TO_FINISH = 10  # long work is not begun with less of its request left


class TooLong(Exception):
    def __init__(self, records: int) -> None:
        self.records = records


@contextmanager
def only() -> Iterator[None]:
    """Raise `TooLong` before the block starts work that the request has no time for."""

    def refuse_long_work(size: Size) -> None:
        if size.needs_a_job or (size.is_long and deadlines.seconds_left() < SECONDS_TO_FINISH):
            raise TooLong(size.records)

    with progress.sizing(refuse_long_work):
        yield
