"""What goes wrong and when: at each commit of a turn in turn, or at random."""

import math
import threading
from collections import Counter
from random import Random
from signal import SIGKILL, SIGQUIT, SIGSTOP, Signals
from typing import NamedTuple

from countersign.tasks.leases import MAX_EXPIRED_LEASES

# How often these commit depends on the clock, so they are no fixed part of a turn. The storm strikes them too.
INCIDENTAL = ("websocket.", "events.", "stream.", "chat.current_turn", "deliveries.")
DIRECT_CALL = "tools.call_tool"


class Blow(NamedTuple):
    signal: Signals
    where: str


class Calm:
    """No faults. The others override what they make go wrong."""

    def __init__(self):
        self.struck = Counter()
        self.outages = 0  # rises as Postgres goes down and as it comes back, so it is odd while it is down
        self._lock = threading.Lock()

    def count(self, fault):
        with self._lock:
            self.struck[fault] += 1

    def deliveries(self):
        """The delay of each delivery of an asynchronous invocation."""
        return [0]

    def fuse(self, task):
        """How long an invocation runs before `at_random` is asked."""
        return math.inf

    def at_random(self, task):
        return None

    def at_commit(self, task, tenant, site, side):
        return None

    def cuts_socket(self):
        return False

    def loses_answer(self):
        """Whether the receiver of an effect, having applied it, answers with an error."""
        return False


class Sweep(Calm):
    """Strikes a turn once, at the first boundary that has not had the signal yet.

    So when a turn gets through unharmed, every boundary on its path has had every signal.
    """

    def __init__(self, signals):
        super().__init__()
        self.boundaries = {}  # the signals that each has had
        self._signals = signals
        self._armed = {}
        self._struck_tasks = set()  # whose workers may wake during the next turn

    def arm(self, tenant):
        self._armed[tenant] = Counter()

    def disarm(self, tenant):
        """Whether the turn was struck."""
        return self._armed.pop(tenant, None) is None

    def at_commit(self, task, tenant, site, side):
        with self._lock:
            passed = self._armed.get(tenant)
            if passed is None or task in self._struck_tasks or site.startswith(INCIDENTAL):
                return None
            passed[site, side] += 1
            had = self.boundaries.setdefault((site, passed[site, side], side), [])
            if len(had) == len(self._signals):
                return None
            had.append(self._signals[len(had)])
            del self._armed[tenant]
            self._struck_tasks |= {task} - {None}
            return Blow(had[-1], f"{side} a commit")


class Storm(Calm):
    def __init__(self, seed):
        super().__init__()
        self._random = Random(seed)
        self._blows = Counter()

    def deliveries(self):
        if self._happens(0.06):
            self.count("invocations dropped")
            return []
        if self._happens(0.15):
            self.count("invocations duplicated")
            return [0, self._random.choice([0, 0, 0.1, 1, 5])]
        return [0]

    def fuse(self, task):
        return self._random.expovariate(10) if self._happens(0.2 if task else 0.05) else math.inf

    def at_random(self, task):
        return self._blow(task, "at a random moment")

    def at_commit(self, task, tenant, site, side):
        chance = 0.08 if site == DIRECT_CALL else 0.006  # a direct call has one commit, and a turn has many
        return self._blow(task, f"{side} a commit") if self._happens(chance) else None

    def cuts_socket(self):
        return self._happens(0.02)

    def loses_answer(self):
        if lost := self._happens(0.15):
            self.count("receivers' answers lost")
        return lost

    def restart(self, postgres):
        """By turns a crash, which recovers from the write-ahead log, and a fast shutdown."""
        url, crash = postgres.url(), self.struck["Postgres crashes"] <= self.struck["Postgres restarts"]
        self.outages += 1
        if crash:
            postgres._server.send_signal(SIGQUIT)
            postgres._server.wait()
        port = postgres._access.port
        while True:
            postgres.stop()
            postgres._access.port = port
            postgres.start()
            if postgres.url() == url:  # else a client's socket had the port for a moment
                break
        self.outages += 1
        self.count("Postgres crashes" if crash else "Postgres restarts")

    def _blow(self, task, where):
        """One short of the deaths after which a task is meant to fail."""
        with self._lock:
            self._blows[task] += 1
            if task and self._blows[task] >= MAX_EXPIRED_LEASES:
                return None
        return Blow(SIGSTOP if self._happens(0.3) else SIGKILL, where)

    def _happens(self, chance):
        return self._random.random() < chance
