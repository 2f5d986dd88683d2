"""A person who acts directly, by REST with an Idempotency-Key, and logs each call with its answer."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2

from tests.chaos.model import CONTESTED, SHARED

ACTS = {"create": 2, "edit": 5, "load": 2, "restructure": 2, "undo": 3}
MAX_FIELDS = 3


def furnish(team, note):
    """The object that people and agents both write to, with the records that they fight over."""
    fields = [{"name": "Name", "type": "text"}, {"name": "Note", "type": "text"}]
    rows = "\n".join(["Name,Note", *(f"contested {number},first" for number in CONTESTED)])
    for tool, args in [
        ("create_object", {"name": SHARED, "fields": fields}),
        ("import_records", {"object": SHARED, "text": rows}),
    ]:
        note("furnished", change=team.admin.tool(tool, **args)["change"])


class Editor:
    """Every value that it writes is new, so the checker can tell which call wrote it, and how often."""

    def __init__(self, client, random):
        self._client, self._random = client, random
        self._words = (f"{client.name}-d{number}" for number in itertools.count(1))
        self._changes, self._fields = [], []

    def act(self):
        getattr(self, self._random.choices(list(ACTS), ACTS.values())[0])()

    def create(self):
        name = next(self._words)
        self._write("create_record", [name], object=SHARED, values={"Name": name})

    def edit(self, number=None):
        """Half of the edits say which value they saw, as the console's do."""
        word, number = next(self._words), number or self._random.choice(CONTESTED)
        args = {"object": SHARED, "record": f"#{number}", "values": {"Note": word}}
        if self._random.random() < 0.5:
            its_name = {"field": "Name", "op": "eq", "value": f"contested {number}"}
            for seen in self._send("query_data", {"object": SHARED, "filters": [its_name]}).get(
                "records", []
            ):
                args["expected"] = {"Note": seen["values"]["Note"]}
        self._write("update_record", [word], **args)

    def load(self):
        """An import that adds two records and updates a contested one."""
        words = list(itertools.islice(self._words, 3))
        rows = [
            "Name,Note",
            f"{words[0]},new",
            f"contested {self._random.choice(CONTESTED)},{words[1]}",
            f"{words[2]},new",
        ]
        self._write("import_records", words, object=SHARED, text="\n".join(rows), match_on="Name")

    def restructure(self):
        name = next(self._words)
        if self._random.randint(1, MAX_FIELDS) > len(self._fields):
            named = self._write("create_field", [name], object=SHARED, name=name, type="text")
        elif self._random.random() < 0.5:
            named = self._write("update_field", [name], object=SHARED, field=self._fields.pop(0), name=name)
        else:
            self._write("delete_field", [], object=SHARED, field=self._fields.pop(0))
            return
        if named:
            self._fields.append(name)

    def undo(self):
        """One of its latest changes. That may be an undo, which makes this a redo."""
        if self._changes:
            self._write(
                "undo_change",
                [],
                change=self._changes.pop(-self._random.randint(1, min(len(self._changes), 3))),
            )

    def _write(self, tool, words, /, **args):
        """Returns whether it was made. One in five is sent twice at once, as by a double click."""
        key, copies = next(self._words), 2 if self._random.random() < 0.2 else 1
        self._client.note("called", key=key, tool=tool, args=args, words=words)
        with ThreadPoolExecutor() as both:
            answers = list(both.map(lambda _: self._send(tool, args, key), range(copies)))
        for answer in answers:
            self._client.note("answered", key=key, answer=answer)
        made = {answer.get("change") for answer in answers} - {None}
        self._changes += made
        return bool(made)

    def _send(self, tool, args, key=None):
        """Until there is an answer. After a lost one, `busy` is none: the lost request may be what holds the lock."""
        since, headers, lost_one = time.monotonic(), {"Idempotency-Key": key} if key else {}, False
        while True:
            self._client.hold_on(since)
            with suppress(httpx2.TransportError):
                response = self._client.team.admin.request("POST", f"/tools/{tool}", headers, json=args)
                busy = response.json().get("error", {}).get("code") == "busy"
                if not (lost_one if busy else response.is_server_error):
                    return response.json()
            lost_one = True
            time.sleep(0.3)
