"""A round: clients at work on a stack whose functions run in a fleet under faults."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from random import Random

from tests.chaos import checker, model
from tests.chaos.client import CHOICES, Client, GaveUp, note
from tests.chaos.editor import Editor, furnish
from tests.chaos.faults import Calm, Storm, Sweep
from tests.chaos.fleet import Fleet
from tests.chaos.letters import Letterbox
from tests.support import loopback

SHARED_WORKSPACES = 3
PROPOSALS = 0.3  # of the storm's turns
BATCHES = [1, 2, 3, 4, *(f"#{number}" for number in model.CONTESTED)]


class Round:
    """Each of `teams` gives it one client. No turn starts after `seconds`, and no wait outlasts `patience`."""

    def __init__(self, stack, parent, teams, folder, *, seconds=120, patience=120, switched_off=()):
        self._stack, self._teams, self._folder, self._patience = stack, teams, folder, patience
        log = partial(note, folder / "round.jsonl")
        self._fleet = Fleet(parent, Calm(), log, switched_off)
        self._letterbox = Letterbox(log, lambda: self._fleet.faults)
        self._logged_before = stack.postgres._log.stat().st_size
        self._deadline = time.monotonic() + seconds
        self.out_of_time = False
        for team in teams:
            team.admin.tool("create_object", name=model.OBJECT, fields=[{"name": "Name", "type": "text"}])
            furnish(team, partial(log, tenant=str(team.id)))

    @contextmanager
    def running(self, tick_seconds):
        with (
            loopback.serving(self._letterbox) as self.letterbox,
            self._fleet.serving(self._stack.functions, tick_seconds),
        ):
            yield self

    def sweep(self, signals):
        """Plain approved turns, each in a workspace of its own, until one gets through unharmed. Then proposals."""
        faults = Sweep(signals)

        def work(client, going):
            for ask in (partial(client.turn, [1]), partial(client.propose, 0, 1, self.letterbox)):
                while going():
                    faults.arm(client.team.id)
                    ask(lambda: "approve")
                    if not faults.disarm(client.team.id):
                        break

        self.play("sweep", faults, work)
        return faults

    def storm(self, seed, writes, restarts):
        """Every kind of decision and of direct call, under every kind of fault, until so many writes are approved."""
        faults, clients = Storm(seed), []

        def approved():
            return sum(client.approved for client in clients)

        def restarted():
            return faults.struck["Postgres crashes"] + faults.struck["Postgres restarts"]

        def work(client, going):
            random = Random(f"{seed} {client.name}")
            clients.append(client)
            editor = Editor(client, random)

            def choose():
                if random.random() < 0.3:  # while the card waits
                    editor.act()
                return random.choices(list(CHOICES), CHOICES.values())[0]

            while (approved() < writes or restarted() < restarts) and going():
                editor.act()
                if random.random() < PROPOSALS:
                    client.propose(random.randint(0, 2), random.randint(1, 2), self.letterbox, choose)
                else:
                    client.turn(random.choices(BATCHES, k=random.choice([1, 1, 2])), choose)
                editor.act()

        def meanwhile():
            if restarted() < restarts and approved() >= writes * (restarted() + 1) / (restarts + 1):
                faults.restart(self._stack.postgres)

        self.play("storm", faults, work, meanwhile, min(SHARED_WORKSPACES, max(len(self._teams) // 2, 1)))
        return faults

    def play(self, name, faults, work, meanwhile=lambda: None, workspaces=None):
        self._fleet.faults, teams, over = faults, self._teams[:workspaces], threading.Event()

        def going():
            self.out_of_time |= time.monotonic() > self._deadline
            return not (self.out_of_time or over.is_set())

        def attend(number):
            log = self._folder / f"{name}{number}.jsonl"
            client = Client(log.stem, teams[number % len(teams)], log, faults, self._patience, over)
            with suppress(GaveUp):  # the checker finds what it was waiting for
                work(client, going)
            client.leave()

        with ThreadPoolExecutor(len(self._teams)) as pool:
            try:
                people = [pool.submit(attend, number) for number in range(len(self._teams))]
                while wait(people, 0.1).not_done:
                    meanwhile()
            finally:
                over.set()
        for person in people:
            person.result()

    def verdict(self):
        postgres = self._stack.postgres
        logged = postgres._log.read_bytes()[self._logged_before :].decode(errors="replace")
        return checker.check(postgres.url(), sorted(self._folder.glob("*.jsonl")), logged)
