"""Lambda, in threads: it calls the production handlers with the events and context that AWS would give."""

import asyncio
import json
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from uuid import uuid4

from countersign import handlers
from countersign.handlers import Event
from countersign.logs import log_failure

TIMEOUT_SECONDS = 900
CONCURRENCY = 32  # of requests, and again of runs

HANDLERS = {
    "chat": handlers.serve,
    "resume": handlers.serve,
    "scheduler": handlers.schedule,
    "sender": handlers.send,
    "migrate": handlers.migrate,
}


@dataclass(frozen=True)
class Context:
    function_name: str
    deadline: float = field(default_factory=lambda: time.monotonic() + TIMEOUT_SECONDS)
    aws_request_id: str = field(default_factory=lambda: str(uuid4()))

    @property
    def invoked_function_arn(self) -> str:
        return f"arn:aws:lambda:us-east-1:000000000000:function:{self.function_name}"

    def get_remaining_time_in_millis(self) -> int:
        return int((self.deadline - time.monotonic()) * 1000)


class Functions:
    def __init__(self) -> None:
        # Apart, so that requests which wait for runs cannot starve them. Mangum needs a loop in each thread.
        self._requests = ThreadPoolExecutor(
            CONCURRENCY, "request", initializer=lambda: asyncio.set_event_loop(asyncio.new_event_loop())
        )
        self._runs = ThreadPoolExecutor(CONCURRENCY, "run")
        self._closed = threading.Event()

    def request(self, name: str, event: Event) -> Future[Event]:
        return self._requests.submit(self.call, name, event)

    def notify(self, name: str, event: Event) -> None:
        """Invoke a function asynchronously."""
        if not self._closed.is_set():
            self._runs.submit(self.call, name, event).add_done_callback(_report)

    def call(self, name: str, event: Event) -> Event:
        return HANDLERS[name](json.loads(json.dumps(event)), Context(name))

    def close(self, *, wait: bool = False) -> None:
        """Stop taking invocations. A run that is cut short is swept up after the next start."""
        self._closed.set()
        for executor in (self._requests, self._runs):
            executor.shutdown(wait=wait, cancel_futures=True)


def _report(invocation: Future[Event]) -> None:
    if not invocation.cancelled() and (error := invocation.exception()):
        log_failure("An invocation failed", error)
