import json
import logging

import pytest
from websockets.exceptions import ConnectionClosed

from countersign.logs import logger
from countersign.worker import direct
from tests.support.clients import refusal

JSON = {"Content-Type": "application/json"}

# The text of a message's value: status, code, and words that name the cause.
BAD_VALUES = {
    '"unclosed': (400, "malformed_json", "Unterminated"),
    "NaN": (400, "malformed_json", "NaN"),
    r'"a\u0000"': (400, "invalid_text", "NUL"),
    r'"a\ud800"': (400, "invalid_text", "surrogate"),
    r'{"\u0000": 1}': (400, "invalid_text", "NUL"),
    "[" * 40 + "]" * 40: (400, "malformed_json", "nested"),
    "[" * 15_000 + "]" * 15_000: (400, "malformed_json", "nested"),
    "9" * 5000: (400, "malformed_json", "number"),
    "1e" + "9" * 30: (400, "malformed_json", "number"),
    "7": (422, "invalid_request", "message"),
    '"hi", "colour": 1': (422, "invalid_request", "colour"),
    '" "': (422, "empty_message", "empty"),
    json.dumps("x" * 8001): (413, "message_too_large", "8,000"),
}


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_bad_message_gets_the_same_typed_error_on_both_transports(team, model):
    first = team.admin.chat("hello")
    start = f'"conversation_id": "{first["conversation_id"]}", "message": '
    with team.admin.socket() as socket:
        for value, (status, code, cause) in BAD_VALUES.items():
            response = team.admin.request("POST", "/ai-v2/chat", JSON, content=f"{{{start}{value}}}")
            socket.raw.send(f'{{"action": "chat", {start}{value}}}')
            assert response.status_code == status, value[:20]
            for error in (response.json()["error"], socket.receive()["error"]):
                assert error["code"] == code and cause in error["message"], value[:20]
        socket.send("chat", message="again", agent="units", conversation_id=first["conversation_id"])
        assert socket.until("done")[-1]["turn"]["status"] == "completed"
    assert team.count("agents.agent_task") == 2


def test_a_frame_without_a_known_action_is_told_the_actions(team):
    with team.admin.socket() as socket:
        for frame in ("[]", "null", "{}", '{"action": "dance"}', '{"action": ["chat"]}'):
            socket.raw.send(frame)
            error = socket.receive()["error"]
            assert error["code"] == "unknown_action" and "subscribe" in error["message"]
        socket.send("chat", message="hi", conversation_id="not an id", request_id="r1")
        assert socket.receive()["request_id"] == "r1"


def test_an_oversized_frame_closes_the_socket_as_the_gateway_does(team):
    with team.admin.socket() as socket, pytest.raises(ConnectionClosed, match="1009"):
        socket.send("chat", message="x" * 40_000)
        socket.receive()


def test_a_body_must_be_json(team):
    for headers in ({}, {"Content-Type": "text/plain"}):
        response = team.admin.request("POST", "/ai-v2/chat", headers, content='{"message": "hi"}')
        assert error_of(response) == (415, "unsupported_media_type")
    assert error_of(team.admin.request("POST", "/ai-v2/chat", JSON, content=b'"\xff"')) == (
        400,
        "malformed_json",
    )
    assert error_of(team.admin.request("POST", "/ai-v2/chat")) == (422, "invalid_request")


def test_text_that_cannot_be_stored_is_refused_in_a_path_query_or_header(team):
    for bad in ("%00", "%ED%A0%80", "%FF"):
        for path in (f"/tools/a{bad}", f"/files?name=a{bad}", f"/files?name=a&{bad}=1"):
            assert error_of(team.admin.request("POST", path)) == (400, "invalid_text"), path
    response = team.admin.request("POST", "/tools/list_objects", {"Idempotency-Key": b"\xed\xa0\x80"})
    assert error_of(response) == (422, "invalid_request")


def test_an_unknown_route_or_method_has_its_own_code(team):
    assert error_of(team.admin.request("GET", "/no/such/route")) == (404, "unknown_route")
    assert error_of(team.admin.request("DELETE", "/me")) == (405, "method_not_allowed")


def test_json_numbers_are_exact_or_refused(crm):
    def create(amount):
        body = f'{{"object": "Salaries", "values": {{"Name": "Big", "Salary": {amount}}}}}'
        return crm.admin.request("POST", "/tools/create_record", JSON, content=body)

    assert create("12345678901234567.89").status_code == 200
    assert [create(huge).status_code for huge in ("1e400", "9" * 90, "1e999999999")] == [422] * 3
    assert [row["Salary"] for row in crm.admin.values("Salaries") if row["Name"] == "Big"] == [
        "12345678901234567.89"
    ]


def test_an_unexpected_failure_is_logged_without_its_values_or_the_token(team, monkeypatch, caplog):
    def fail(tx, caller, tool, args, *rest):
        tx.value("SELECT %(text)s::integer", text=args["object"])

    monkeypatch.setattr(direct, "call", fail)
    monkeypatch.setattr(logging.getLogger(logger.name), "handlers", [caplog.handler])
    refused = refusal(team.admin.tool, "query_data", object="confidential")

    logged = str([vars(record) for record in caplog.records])
    assert (refused.status, refused.code) == (500, "internal_error")
    assert "InvalidTextRepresentation" in logged
    assert "confidential" not in logged + refused.message and team.admin.token not in logged
