import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import countersign
from countersign.conversations import sockets, stream
from countersign.conversations.frames import Pong
from countersign.models.messages import ModelError
from countersign.tasks import invocations as lambdas
from tests.support.clients import Socket, eventually
from tests.support.model import Stall, call


def frames_of_a_turn(team):
    with team.admin.socket() as socket:
        socket.send("chat", message="hi", agent="units")
        return socket.until("done")


def tokens(frames):
    return [(one.get("offset"), one.get("text")) for one in frames if one["type"] in ("token", "reset")]


def test_tokens_are_coalesced_and_offsets_count_code_points(team, model, monkeypatch):
    monkeypatch.setattr(stream, "COALESCE_SECONDS", 5)

    def trickle(_, on_text):
        for piece in ("😀م", "a", "b"):
            on_text(piece)
        return "c"

    model.will(trickle)
    assert tokens(frames_of_a_turn(team)) == [(0, "😀م"), (2, "abc")]


@pytest.mark.parametrize("seconds_left", [[800, 800], [800, 10, 800]], ids=["at once", "after a requeue"])
def test_a_retried_model_call_takes_back_what_it_streamed(team, model, monkeypatch, seconds_left):
    monkeypatch.setattr(lambdas, "seconds_left", iter(seconds_left).__next__)
    broken = ModelError("model_unavailable", "The stream broke.", retryable=True)
    model.will(lambda _, on_text: on_text("A false start") or broken, "Hello.")
    first, *resets, last = tokens(frames_of_a_turn(team))
    assert (first, set(resets), last) == ((0, "A false start"), {(None, None)}, (0, "Hello."))


@pytest.mark.parametrize("letters", ["مرحبا", "😀", '"\\'])
def test_a_frame_over_the_gateways_limit_arrives_in_chunks(team, model, letters):
    model.will(letters * 20_000)
    with team.admin.socket() as socket:
        socket.send("chat", message="hi", agent="units")
        socket.until("token")
        first = socket.raw.recv(30)
        raw = [first, *(socket.raw.recv(30) for _ in range(json.loads(first)["count"] - 1))]
    assert max(len(one.encode()) for one in raw) <= sockets.MAX_FRAME_BYTES
    assert json.loads("".join(json.loads(one)["data"] for one in raw))["turn"]["reply"] == letters * 20_000


def test_a13_a_reconnect_recovers_the_reply_and_the_card(crm, model, invocations, monkeypatch):
    post, delivered = sockets.post, []
    monkeypatch.setattr(sockets, "post", lambda *args: delivered.append(post(*args)) or delivered[-1])
    monkeypatch.setattr(stream, "RECHECK_SECONDS", 60)  # so that the worker learns of it by a 410
    stall = Stall(["Adding it.", call("create_field", object="Deals", name="Budget", type="text")], "Well. ")
    model.will(stall)
    with ThreadPoolExecutor() as threads:
        with crm.admin.socket() as socket:
            socket.send("chat", message="add a field", agent="units")
            [accepted] = socket.until("accepted")
            eventually(lambda: invocations.held)
            running = threads.submit(invocations.run)
            socket.until("token")
        [row] = crm.sql("SELECT connection_id FROM ai.subscription")
        eventually(lambda: not post(row["connection_id"], Pong()))
        stall.release()
        running.result()
    assert False in delivered and crm.count("ai.subscription") == 0
    with crm.admin.socket() as socket:
        socket.send("subscribe", conversation_id=accepted["conversation_id"], after=accepted["seq"])
        card, done = socket.until("done")
    assert [frame["seq"] for frame in (accepted, card, done)] == [1, 2, 3]
    assert (done["turn"]["reply"], card["confirmation"]["status"]) == ("Adding it.", "pending")


def test_the_routes_that_accept_a_message_import_no_langgraph():
    script = """import sys, countersign.handlers, countersign.api.websocket, countersign.api.rest
countersign.api.rest.app()
print([name for name in sys.modules if name.startswith(("langgraph", "langchain", "langsmith"))])"""
    environment = {**os.environ, "PYTHONPATH": str(Path(countersign.__file__).parents[1])}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "[]\n"


@pytest.mark.parametrize(
    ("query", "message"), [("", "The message is empty."), ("&language=ar", "الرسالة فارغة.")]
)
def test_a_sockets_errors_are_in_the_language_that_it_connected_with(team, query, message):
    with Socket(f"{team.admin.ws_url}?token={team.admin.token}{query}") as socket:
        socket.send("chat", message=" ")
        assert socket.receive()["error"]["message"] == message
