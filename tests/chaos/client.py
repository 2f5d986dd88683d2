"""A person at a client that follows docs/reference/protocol.md, and logs what they asked, decided and were told."""

import itertools
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
from websockets.exceptions import WebSocketException

from tests.chaos import model

RETRY_SECONDS = 3
TURNS_IN_A_CONVERSATION = 4
CHOICES = {
    "approve": 50,
    "approve twice": 12,
    "approve some": 8,
    "edit": 8,
    "decline": 7,
    "approve and decline at once": 7,
    "supersede": 8,
}


class GaveUp(Exception):
    pass


class Client:
    def __init__(self, name, team, log, faults, patience, interrupted):
        self.name, self.team, self.approved = name, team, 0
        self._log, self._faults, self.patience, self._interrupted = log, faults, patience, interrupted
        self._request_ids = (f"{name}-{number}" for number in itertools.count(1))
        self._socket, self._deciding = None, {}
        self.leave()

    def leave(self):
        """The next message starts a new conversation."""
        self._hang_up()
        self._conversation, self._seq, self._early, self._turns = None, 0, {}, 0

    def turn(self, batches, choose):
        """Send a message, and see it through to its end. `choose` says what to do with each card."""
        if self._turns >= TURNS_IN_A_CONVERSATION:
            self.leave()
        self._turns += 1
        task = self._say(batches)
        while (turn := self._pause_or_end(task))["status"] == "awaiting_confirmation":
            if (choice := choose()) == "supersede":
                self._supersede(turn["confirmation"])
                return
            self._decide(turn["confirmation"], choice)

    def propose(self, records, letters, letterbox, choose):
        """Propose calls as an outside agent, decide their card, and wait until its effects have ended."""
        self.leave()
        request_id = next(self._request_ids)
        self.note("asked", request_id=request_id, proposal=True)
        body = {"request_id": request_id, "calls": model.proposal(request_id, records, letters, letterbox)}
        accepted = self._request("POST", "/proposals", json=body).raise_for_status().json()
        self._conversation = accepted["conversation_id"]
        while (turn := self._pause_or_end(accepted["task_id"]))["status"] == "awaiting_confirmation":
            self._decide(turn["confirmation"], choose().replace("supersede", "decline"))  # it has no chat
        self.leave()
        since = time.monotonic()
        for sent in (change["change"] for change in turn["changes"] if "delivery" in change):
            while self._request("GET", f"/deliveries/{sent}").json()["next_attempt_at"]:
                self.hold_on(since)
                time.sleep(0.3)

    def _say(self, batches):
        request_id = next(self._request_ids)
        self.note("asked", request_id=request_id)
        command = {
            "action": "chat",
            "message": model.message(request_id, batches),
            "agent": "units",
            "request_id": request_id,
            "conversation_id": self._conversation,
        }
        return self._wait(lambda frame: frame.get("request_id") == request_id, command)["task_id"]

    def _pause_or_end(self, task):
        turn = self._wait(lambda frame: (frame["type"], frame["task_id"]) == ("done", task))["turn"]
        if turn["status"] != "awaiting_confirmation":
            self.note("ended", turn=turn)
        return turn

    def _decide(self, card, choice):
        self.note("chose", choice=choice)
        names = self._deciding = _names(card)
        body = {"confirmation_id": card["confirmation_id"], "approved": choice != "decline"}
        first = next(iter(names))
        if choice == "approve some":
            body["call_ids"] = list(names)[::2]
        if choice == "edit":
            names[first] = model.mark(model.slot_of(names[first]))
            args = card["writes"][0]["args"]
            body["edits"] = {first: {**args, "values": dict.fromkeys(args["values"], names[first])}}
        if choice in ("approve twice", "approve and decline at once"):
            bodies = [body, {**body, "approved": choice == "approve twice"}]
            with ThreadPoolExecutor() as both:
                taken = list(itertools.compress(bodies, both.map(self._post_decision, bodies)))
            for one in taken or [body]:  # if neither was taken, an approval has been lost
                self._note_decision(card, names, one)
            self.approved += len(names) * any(one["approved"] for one in taken)
        else:
            self.approved += self._note_decision(card, names, body)
            self._wait(lambda frame: frame["type"] == "accepted", {"action": "resume", **body})

    def _supersede(self, card):
        """Say something else, and then approve the card too late."""
        self.note("chose", choice="supersede")
        self.note("superseded", task=card["task_id"])
        self._pause_or_end(self._say([]))
        body = {"confirmation_id": card["confirmation_id"], "approved": True}
        self._note_decision(card, _names(card), {**body, "approved": False})
        if self._post_decision(body):
            self._note_decision(card, _names(card), body)

    def _note_decision(self, card, names, body):
        approved = [names[call] for call in body.get("call_ids", names) if body["approved"]]
        declined = [name for name in names.values() if name not in approved]
        replaces = {
            names[write["call_id"]]: write["preview"]["changes"][0]["before"]
            for write in card["writes"]
            if write["tool"] == "update_record"
        }
        self.note("decided", task=card["task_id"], approved=approved, declined=declined, replaces=replaces)
        return len(approved)

    def _post_decision(self, body):
        """Returns whether the decision was taken."""
        return self._request("POST", "/ai-v2/chat/resume", json=body).is_success

    def _request(self, method, path, **options):
        """By REST, until there is an answer."""
        since = time.monotonic()
        while True:
            self.hold_on(since)
            with suppress(httpx2.TransportError):
                response = self.team.admin.request(method, path, **options)
                if (
                    not response.is_server_error
                    and (response.json().get("error") or {}).get("code") != "busy"
                ):
                    return response
            time.sleep(0.3)

    def _wait(self, wanted, command=None):
        """The next stored frame that is wanted. Silence, a gap or an error has the client ask again."""
        since = time.monotonic()
        ask_at = since if command else since + RETRY_SECONDS
        while True:
            self.hold_on(since)
            while frame := self._early.pop(self._seq + 1, None):
                self._seq += 1
                if frame["type"] == "tool" and frame["error_code"]:
                    self.note("refused", name=self._deciding.get(frame["call_id"]), code=frame["error_code"])
                if wanted(frame):
                    return frame
            try:
                if not self._socket or time.monotonic() >= ask_at:
                    self._ask(command)
                    ask_at = time.monotonic() + RETRY_SECONDS
                if not self._receive(ask_at - time.monotonic()):
                    ask_at = min(ask_at, time.monotonic() + 0.3)
            except (WebSocketException, OSError):
                self._hang_up()
                time.sleep(0.3)

    def _ask(self, command):
        self._socket = self._socket or self.team.admin.socket()
        if self._conversation:
            self._socket.send("subscribe", conversation_id=self._conversation, after=self._seq)
        if command:
            self._socket.send(**command)

    def _receive(self, seconds):
        """False if something is amiss."""
        try:
            frame = json.loads(self._socket.raw.recv(max(seconds, 0)))
        except TimeoutError:
            return False
        if self._faults.cuts_socket():  # with no closing handshake, and the frame is lost too
            self._socket.raw.socket.shutdown(socket.SHUT_RDWR)
            self._faults.count("sockets cut")
            raise ConnectionResetError
        self._conversation = self._conversation or frame.get("conversation_id")
        if "seq" in frame:
            if frame["seq"] > self._seq and frame["conversation_id"] == self._conversation:
                self._early[frame["seq"]] = frame
            return frame["seq"] <= self._seq + 1
        if frame.get("type") == "error":
            self.note("error", code=frame["error"]["code"])
        return frame.get("type") in ("token", "reset")

    def hold_on(self, since):
        if time.monotonic() - since > self.patience or self._interrupted.is_set():
            raise GaveUp

    def _hang_up(self):
        if self._socket:
            self._socket.raw.close()
        self._socket = None

    def note(self, event, **facts):
        note(self._log, event, tenant=str(self.team.id), **facts)


def note(log, event, **facts):
    with log.open("a") as file:
        file.write(json.dumps({"event": event, **facts}) + "\n")


def _names(card):
    """Each write is known by the one value that it sets."""
    return {write["call_id"]: name for write in card["writes"] for name in write["args"]["values"].values()}
