"""The processes that run the handlers: a warm parent, and a fork of it for each of Lambda's sandboxes.

A sandbox serves one invocation at a time. Before and after each commit it tells the fleet and waits for an
answer, which is what lets a signal land exactly there.
"""

import asyncio
import gc
import inspect
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from datetime import timedelta
from multiprocessing.connection import Connection
from uuid import uuid4

from countersign import aws, handlers, models, runners
from countersign.agent import graph, registry
from countersign.api import failures, websocket
from countersign.approvals import batches, guard
from countersign.conversations import chat
from countersign.db import Fenced, Tx
from countersign.deliveries import outbox, sender  # noqa: F401
from countersign.local.functions import Functions
from countersign.settings import settings
from countersign.tasks import backoff, queue
from countersign.worker import (
    direct,
    idempotency,
    jobs,
    workers,  # noqa: F401
)
from tests.chaos import letters
from tests.chaos.model import FickleModel

WRAPPERS = {"commit", "transaction", "holding", "settling", "acting", "_cursor", "__exit__"}


def _run_whatever_was_proposed():
    guard.approved_call = lambda card, at: next(call for call in card.proposed if call.position == at)


def _never_sweep():
    queue.claim = lambda most: []


def _ignore_keys():
    idempotency.once = lambda tx, caller, call, key: jobs.attempt(tx, caller, call)


def _forget_deliveries():
    outbox.claim = lambda most: []


def _change_the_key():
    post = letters.HTTP.post
    letters.HTTP.post = lambda url, content, headers: post(
        url, content=content, headers={"Idempotency-Key": str(uuid4())}
    )


def _never_go_stale():
    batches.unchanged = lambda call, outcome: True


def _break_requests():
    """The first message and the first direct call that a sandbox serves fail by themselves."""
    _fail_once(chat, "send")
    _fail_once(direct, "call")


def _fail_once(module, name):
    real = getattr(module, name)

    def fail(*_, **__):
        setattr(module, name, real)
        raise RuntimeError

    setattr(module, name, fail)


SWITCH_OFF = {
    "guard": _run_whatever_was_proposed,
    "sweeper": _never_sweep,
    "keys": _ignore_keys,
    "outbox": _forget_deliveries,
    "stable keys": _change_the_key,
    "staleness": _never_go_stale,
    "handlers": _break_requests,
}


def fork_on_request():
    """Each socket that arrives on standard input gets a sandbox. When the input closes, however, all end."""
    _warm_up()
    control, children = socket.socket(fileno=0), set()
    control.send(b".")
    try:
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            if not (child := os.fork()):
                try:
                    _serve(Connection(descriptors[0]))
                finally:
                    os._exit(0)
            os.close(descriptors[0])
            children = {one for one in children if not os.waitpid(one, os.WNOHANG)[0]} | {child}
    finally:
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _warm_up():
    """All that is slow and holds no thread or connection."""
    models.configured_model = FickleModel
    backoff.FIRST_RETRY = timedelta(seconds=0.5)
    handlers._rest()
    runners.register()
    graph._graph()
    for tool in registry.tools_of("units").values():
        assert tool.spec and tool.version
    aws.client("lambda")
    aws.client("apigatewaymanagementapi", settings().websocket_endpoint)
    gc.freeze()


def _serve(fleet):
    asyncio.set_event_loop(asyncio.new_event_loop())
    fleet.send(os.getpid())
    for safeguard in fleet.recv():
        SWITCH_OFF[safeguard]()
    _report(fleet)
    functions = Functions()
    while True:
        name, event = fleet.recv()
        try:
            fleet.send(("returned", functions.call(name, event)))
        except Exception as error:
            fleet.send(("raised", type(error).__name__))


def _report(fleet):
    real_commit, real_send, one_at_a_time = Tx._commit, Tx._send, threading.Lock()

    def tell(*news):
        with one_at_a_time:
            fleet.send(news)
            fleet.recv()

    def commit(tx):
        if (site := _site()) == "leases.heartbeat":  # the heartbeat may outlive its invocation
            return real_commit(tx)
        tx.flush()  # so that "before" finds the work done and its locks held
        tell("commit", (tx.tenant_id, site, "before"))
        real_commit(tx)
        return tell("commit", (tx.tenant_id, site, "after"))

    def send(tx, *ending):
        try:
            return real_send(tx, *ending)
        except Fenced:
            tell("fenced", None)
            raise

    def error_body(error, *reader):
        if (problem := failures.as_problem(error)).status >= 500:
            tell("error frame", problem.code)
        return failures.error_body(problem, *reader)

    Tx._commit, Tx._send, websocket.error_body = commit, send, error_body


def _site():
    """The function whose transaction this is."""
    frame = inspect.currentframe().f_back
    while frame.f_code.co_name in WRAPPERS:
        frame = frame.f_back
    return f"{frame.f_globals['__name__'].rpartition('.')[2]}.{frame.f_code.co_name}"


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    with suppress(ConnectionError):
        fork_on_request()
