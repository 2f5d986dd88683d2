"""Wait for a provider without being stuck in its socket, so that a run can be stopped or shown meanwhile."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from typing import TypeVar

TICK_SECONDS = 0.25

Event = TypeVar("Event")
Watcher = Callable[[float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("model_watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """While the block waits for a model, tell the watcher often how many seconds ago it last showed any text.

    What the watcher raises ends the call.
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(quiet_seconds: float) -> None:
    if watcher := _watcher.get():
        watcher(quiet_seconds)


class _Abandoned(BaseException):
    """Unwinds a reader, and so closes its connection. No SDK takes it for an error of its own."""


def events(read: Callable[[Callable[[Event | None], None]], None]) -> Generator[Event | None]:
    """Yield what `read` emits on a thread of its own, and None at each tick in which nothing came.

    Once this is closed, the reader stops when it next emits, or when its socket times out.
    """
    queue: SimpleQueue[Event | BaseException | None] = SimpleQueue()
    abandoned = threading.Event()

    def emit(event: Event | None) -> None:
        if abandoned.is_set():
            raise _Abandoned
        queue.put(event)

    def work() -> None:
        try:
            read(emit)
            queue.put(StopIteration())
        except BaseException as error:
            queue.put(error)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    try:
        while True:
            item = None
            with suppress(Empty):
                item = queue.get(timeout=TICK_SECONDS)
            if isinstance(item, StopIteration):
                return
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        abandoned.set()
