"""The slowest answer that anyone else gets while a large object is imported, converted and converted back.

The long work runs in a process of its own, as on Lambda. A refusal that says what it waits for is an answer.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from benchmarks import accounts
from benchmarks.figures import Figure, milliseconds
from countersign import handlers, models
from countersign.local.functions import Context
from countersign.settings import settings
from tests.support.clients import Refused, eventually
from tests.support.model import ScriptedModel, call
from tests.support.workspaces import Team

ANNOUNCED = "SELECT pid FROM pg_stat_activity WHERE starts_with(application_name, 'long:')"


def measure(stack, scale):
    rows, model = round(100_000 * scale), ScriptedModel()
    os.environ.update(MAX_REQUEST_RECORDS=str(rows // 5), REST_WAIT_SECONDS="0.001")
    settings.cache_clear()
    with patch.object(models, "configured_model", lambda: model):
        for by_card in (False, True):
            others = Others(Team(stack), model, by_card, pause_seconds=scale)
            file = accounts.upload(others.team.id, accounts.csv(range(rows)))
            how = f"{rows:,} rows, {'by an approved card' if by_card else 'as a job'}"
            yield from others.during(f"Import of {how}", "import_records", object="Accounts", file=file)
            others.team.tamper("ANALYZE")  # as autovacuum soon would
            conversion = {"object": "Accounts", "field": "Staff", "type": "number"}
            yield from others.during(f"Conversion of {how}", "change_field_type", **conversion)
            [change] = others.team.sql(
                "SELECT id::text FROM workspace.change WHERE tool = 'change_field_type'"
            )
            yield from others.during(f"Undo of {how}", "undo_change", change=change["id"])


class Others:
    def __init__(self, team, model, by_card, pause_seconds):
        self.team, self._model, self._by_card, self._pause_seconds = team, model, by_card, pause_seconds
        accounts.create(team.id)
        team.admin.tool("create_object", name="Notes", fields=[{"name": "Name", "type": "text"}])

    def during(self, title, tool, **args):
        task_id, event = self._start(tool, args)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            work = process.submit(_work, event)
            eventually(lambda: work.done() or self.team.tamper(ANNOUNCED), 120)
            rounds = [self._round()]
            while not work.done():
                time.sleep(self._pause_seconds)
                rounds.append(self._round())
            work.result()
        assert self.team.sql("SELECT FROM workspace.change WHERE tool = %(tool)s", tool=tool), self._task(
            task_id
        )
        for action in rounds[0]:
            yield Figure(f"{title}: {action}", max(one[action] for one in rounds), "ms", at_most=1000)

    def _start(self, tool, args):
        """Returns the task, and the invocation that would have run it."""
        card, held = self._by_card and self._propose(call(tool, **args)), []
        with patch.object(self.team.stack.functions, "notify", lambda name, event: held.append(event)):
            started = self.team.admin.approve(card) if card else self.team.admin.tool(tool, **args)
        return started["task_id" if card else "id"], held[0]

    def _round(self):
        card = self._propose(call("create_record", object="Notes", values={"Name": "By card"}))
        times = {
            "a write to another object": milliseconds(lambda: self._create("Notes")),
            "a new record in this one": milliseconds(lambda: self._create("Accounts")),
        }
        with self.team.admin.socket() as socket:
            times["an approval"] = milliseconds(lambda: self._approve(socket, card))
        # A kill would end an agent's long work, so a resume stands in for it there. Both take the same lock.
        stop = "resume" if self._by_card else "kill"
        times["a kill-switch directive"] = milliseconds(lambda: self._switch(stop))
        self._switch("resume")
        return times

    def _propose(self, one):
        self._model.will(one)
        task_id = self.team.admin.chat("please")["task_id"]
        eventually(lambda: self._task(task_id)["status"] == "awaiting_human", 600)
        return self._task(task_id)["turn"]

    def _task(self, task_id):
        return self.team.admin.get(f"/tasks/{task_id}")

    def _create(self, object_name):
        try:
            self.team.admin.tool("create_record", object=object_name, values={"Name": "By hand"})
        except Refused as refused:
            assert (refused.code, refused.details["object"]) == ("busy", "Accounts"), refused

    def _approve(self, socket, card):
        socket.send("resume", confirmation_id=card["confirmation"]["confirmation_id"], approved=True)
        assert socket.until()[-1]["turn"]["changes"]

    def _switch(self, directive):
        self.team.admin.post("/kill-switch", scope_type="tenant", directive=directive)


def _work(event):
    with patch.object(models, "configured_model", ScriptedModel):
        handlers.serve(event, Context("chat"))
