"""Lambda, in processes that can be killed and stopped. It takes the place of the dev stack's threads."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

import countersign
from tests.chaos import letters

MAX_IDLE_SANDBOXES = 12
STRAGGLER_SECONDS = 60
STALL_LEASES = 1.75  # long enough for the lease to run out and for a tick to pass the task on


class InvocationFailed(Exception):
    pass


class WarmParent:
    def __init__(self, log, lease):
        self.lease = lease
        self._control, theirs = socket.socketpair()
        roots = [Path(countersign.__file__).parents[1], Path(__file__).parents[2]]
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, roots)),
            "TASK_LEASE_SECONDS": str(lease),
            "REST_WAIT_SECONDS": "0.001",
            "TOOL_MODULES": letters.__name__,
            "DATABASE_POOL_SIZE": "4",
        }
        with theirs, log.open("ab") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.chaos.sandbox"],
                env=os.environ | variables,
                stdin=theirs,
                stdout=output,
                stderr=output,
                process_group=0,  # Ctrl-C must not end it before it has ended its children
            )
        assert self._control.recv(1), f"The warm parent did not start:\n{log.read_text()}"

    def fork(self):
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return Connection(ours.detach())

    def close(self):
        self._control.close()
        self._process.wait()


class Sandbox:
    def __init__(self, parent, switched_off):
        self.pipe = parent.fork()
        self.pid = self.pipe.recv()
        self.pipe.send(switched_off)
        self.stalled = False  # during its latest invocation


def _server_error(kind, detail):
    """The code of the 5xx that this news from a sandbox amounts to, if any. `busy` is a clean refusal."""
    code = detail if kind in ("raised", "error frame") else None
    if kind == "returned" and detail.get("statusCode", 200) >= 500:
        code = json.loads(detail["body"])["error"]["code"]
    return code if code != "busy" else None


class Fleet:
    """`faults` says what strikes, and is told of what did. `note` logs each 5xx that a handler answers."""

    def __init__(self, parent, faults, note, switched_off=()):
        self.faults, self._note = faults, note
        self._parent, self._switched_off = parent, switched_off
        self._idle, self._busy, self._threads = [], set(), []
        self._ending, self._closed = threading.Event(), threading.Event()

    @contextmanager
    def serving(self, functions, tick_seconds):
        with patch.multiple(functions, call=self.call, notify=self.notify):
            for _ in range(2):  # so that ticks overlap, and go on while one is stalled
                self._start(self._tick, tick_seconds)
            try:
                yield self
                self._let_stragglers_finish()
            finally:
                self._closed.set()
                for thread in self._threads:
                    thread.join()
                self._idle.clear()

    def notify(self, name, event):
        for delay in self.faults.deliveries() if event.keys() & {"run_task", "send_due"} else [0]:
            self._start(self._deliver, name, event, delay)

    def call(self, name, event):
        try:
            sandbox = self._idle.pop()
        except IndexError:
            sandbox = Sandbox(self._parent, self._switched_off)
        self._busy.add(sandbox)
        try:
            sandbox.pipe.send((name, event))
            kind, answer = self._watch(sandbox, event)
        finally:
            self._busy.remove(sandbox)
        if len(self._idle) < MAX_IDLE_SANDBOXES:
            self._idle.append(sandbox)
        if kind == "raised":
            raise InvocationFailed(answer)
        return answer

    def _watch(self, sandbox, event):
        faults, task = self.faults, event.get("run_task")
        outages, sandbox.stalled = faults.outages, False
        due = time.monotonic() + faults.fuse(task)
        while not self._closed.is_set():
            if not sandbox.pipe.poll(min(max(due - time.monotonic(), 0), 0.5)):
                if time.monotonic() >= due:
                    due = float("inf")
                    self._strike(sandbox, faults.at_random(task))
                continue
            kind, detail = sandbox.pipe.recv()
            if error := "requestContext" in event and _server_error(kind, detail):
                self._note(
                    "failed",
                    error=error,
                    struck=sandbox.stalled or outages % 2 == 1 or faults.outages != outages,
                )
            if kind == "commit":
                self._strike(sandbox, faults.at_commit(task, *detail))
            elif kind == "fenced":
                faults.count("workers refused by the fence")
            elif kind != "error frame":
                return kind, detail
            sandbox.pipe.send(None)
        os.kill(sandbox.pid, signal.SIGKILL)
        raise InvocationFailed("the round is over")

    def _strike(self, sandbox, blow):
        if not blow:
            return
        os.kill(sandbox.pid, blow.signal)
        self.faults.count(f"{blow.signal.name} {blow.where}")
        if blow.signal == signal.SIGKILL:
            raise InvocationFailed("killed")
        sandbox.stalled = True
        self._closed.wait(self._parent.lease * STALL_LEASES)
        os.kill(sandbox.pid, signal.SIGCONT)

    def _deliver(self, name, event, delay):
        """Unlike Lambda, it never tries a failed invocation again: recovery is left to the product."""
        if not self._closed.wait(delay):
            with suppress(InvocationFailed):
                self.call(name, event)

    def _tick(self, seconds):
        while not (self._ending.wait(seconds) or self._closed.is_set()):
            self._deliver("scheduler", {"source": "aws.scheduler"}, 0)

    def _let_stragglers_finish(self):
        """A worker that is still stalled, or a late duplicate, gets its chance to do harm before the verdict."""
        self._ending.set()
        deadline = time.monotonic() + STRAGGLER_SECONDS
        while time.monotonic() < deadline and (self._busy or any(one.is_alive() for one in self._threads)):
            time.sleep(0.05)

    def _start(self, target, *args):
        thread = threading.Thread(target=target, args=args, daemon=True)
        thread.start()
        self._threads.append(thread)
