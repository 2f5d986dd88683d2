"""Outside services on loopback, and the outbox's side of a test."""

import json
import threading
from contextlib import contextmanager

from werkzeug import Response

from tests.support import loopback
from tests.support.clients import eventually

LOSE_THE_ANSWER = object()  # the helpdesk does the update, and then answers 500


class Helpdesk:
    """The service of examples/helpdesk_tools.py. `script` gives the statuses of its next answers to a PATCH."""

    def __init__(self):
        self.tickets, self.versions, self.script = {}, {}, []
        self.keys, self.applied = [], []
        self._lock = threading.Lock()

    def edit(self, ticket, status):
        self.tickets[ticket], self.versions[ticket] = status, self.versions.get(ticket, 0) + 1

    def __call__(self, request):
        ticket = int(request.path.removeprefix("/tickets/"))
        with self._lock:
            if ticket not in self.tickets:
                return Response(status=404)
            etag = f'"{self.versions[ticket]}"'
            if request.method == "GET":
                return Response(json.dumps({"status": self.tickets[ticket]}), headers={"ETag": etag})
            return Response(status=self._patch(ticket, etag, request))

    def _patch(self, ticket, etag, request):
        key = request.headers["Idempotency-Key"]
        self.keys.append(key)
        scripted = self.script.pop(0) if self.script else None
        if isinstance(scripted, int):
            return scripted
        if key not in self.applied:
            if request.headers["If-Match"] != etag:
                return 412
            self.edit(ticket, request.json["status"])
            self.applied.append(key)
        return 500 if scripted is LOSE_THE_ANSWER else 200


class Receiver:
    """A webhook's receiver. `script` gives its next answers."""

    def __init__(self, before_answering=lambda: None):
        self.requests, self.script, self._before_answering = [], [], before_answering

    @contextmanager
    def serving(self):
        with loopback.serving(self._respond) as self.url:
            yield self

    def subscribe(self, person, *events):
        return person.post(
            "/webhooks", url=self.url, events=events or ["card.raised", "card.decided", "change.made"]
        )

    @property
    def events(self):
        return [json.loads(body) for body, _ in self.requests]

    @property
    def keys(self):
        return [headers["Webhook-Id"] for _, headers in self.requests]

    def _respond(self, request):
        self.requests.append((request.get_data(), dict(request.headers)))
        self._before_answering()
        return self.script.pop(0) if self.script else Response(status=204)


def make_due(team):
    """As if every wait and every lease had run out."""
    team.tamper(
        """UPDATE platform.delivery SET due_at = now(), leased_until = leased_until - interval '1 hour'
        WHERE tenant_id = %(tenant)s"""
    )


def send_due(team):
    team.stack.functions.call("sender", {})


def send_later(team):
    make_due(team)
    send_due(team)


def state(person, change):
    return person.get(f"/deliveries/{change}")


def settled(person, change):
    return eventually(lambda: (found := state(person, change))["status"] != "queued" and found)
