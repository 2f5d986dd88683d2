"""MCP's envelope: revisions, bad messages, sign-in, other sites, and what is loaded."""

import json
import subprocess
import sys

import pytest
from websockets.exceptions import InvalidStatus

from countersign.db import deadlines
from tests.support.cards import amounts, set_amount
from tests.support.clients import HTTP, refusal
from tests.support.manual import ROOT
from tests.support.mcp_client import META, VERSION, Agent, EarlierAgent, decide, with_key
from tests.support.workspaces import sign_in

METADATA = "/.well-known/oauth-protected-resource"
ISSUER = "https://issuer.example"


def failure(answer):
    error = answer.json()["error"]
    return answer.status_code, error["code"], error["data"]["code"]


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [("2025-03-26", "2025-03-26"), ("2025-06-18", "2025-06-18"), ("2024-11-05", "2025-11-25")],
)
def test_an_earlier_client_agrees_on_a_revision_and_gets_nothing_of_a_later_one(team, asked, agreed):
    agent = EarlierAgent(team.viewer, version=asked)
    assert agent.greeting["protocolVersion"] == agreed
    assert agent.post({"jsonrpc": "2.0", "method": "notifications/initialized"}).status_code == 202
    assert (agent.result("ping"), list(agent.result("tools/list"))) == ({}, ["tools"])
    assert failure(agent.send("server/discover")) == (200, -32601, "unknown_method")
    assert failure(agent.send("ping", {"Mcp-Session-Id": "made up"})) == (404, -32600, "unknown_session")
    assert agent.post(agent.message("ping")).json()["result"] == {}


def test_a_request_of_the_current_revision_stands_alone_and_must_agree_with_its_headers(team):
    agent = Agent(team.viewer)
    assert agent.result("server/discover")["supportedVersions"] == [VERSION]
    assert agent.result("tools/list")["cacheScope"] == "private"
    assert (
        "result"
        in agent.send("tools/call", {"Mcp-Name": "=?base64?bGlzdF9vYmplY3Rz?="}, name="list_objects").json()
    )
    for header in ("Mcp-Name", "Mcp-Method", "MCP-Protocol-Version"):
        answer = agent.send("tools/call", {header: "other"}, name="list_objects")
        assert failure(answer) == (400, -32020, "header_mismatch")

    later = {f"{META}protocolVersion": "2099-01-01", f"{META}clientCapabilities": {}}
    answer = agent.send("tools/list", {"MCP-Protocol-Version": "2099-01-01"}, _meta=later)
    assert (*failure(answer)[:2], answer.json()["error"]["data"]["supported"]) == (400, -32022, [VERSION])
    assert failure(agent.send("tools/list", _meta={})) == (400, -32602, "invalid_meta")
    assert failure(agent.send("ping")) == (404, -32601, "unknown_method")
    assert failure(agent.send("tools/call", name="approve")) == (200, -32602, "unknown_tool")
    assert failure(agent.send("tools/call", name="get_record", arguments=[])) == (
        200,
        -32602,
        "invalid_request",
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", (400, -32700, "malformed_json")),
        (b"[" * 5000, (400, -32700, "malformed_json")),
        (rb'{"jsonrpc": "2.0", "id": "\ud800", "method": "ping"}', (400, -32700, "invalid_text")),
        (b'[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]', (400, -32600, "invalid_message")),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', (400, -32600, "invalid_message")),
        (b'{"id": 1, "method": "ping"}', (400, -32600, "invalid_message")),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "initialize"}', (200, -32602, "invalid_request")),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call"}', (200, -32602, "invalid_request")),
    ],
    ids=range(8),
)
def test_a_bad_message_is_refused_with_its_cause(team, body, expected):
    answer = team.admin.request("POST", "/mcp", {"Content-Type": "application/json"}, content=body)
    assert failure(answer) == expected


def test_only_json_is_taken_and_only_by_post(team):
    assert team.admin.request("POST", "/mcp", content=b"{}").status_code == 415
    for method in ("GET", "DELETE"):
        answer = team.admin.request(method, "/mcp")
        assert (answer.status_code, answer.headers["allow"]) == (405, "POST")


def test_a_number_is_not_rounded_on_its_way_to_the_card(crm):
    agent = Agent(crm.admin)
    message = agent.message("tools/call", name="update_record", arguments=set_amount("NUMBER").arguments)
    body = json.dumps(message).replace('"NUMBER"', "12345678901234567.89")
    headers = {"Content-Type": "application/json", **agent.headers(message)}
    [write] = crm.admin.request("POST", "/mcp", headers, content=body).json()["result"]["structuredContent"][
        "writes"
    ]
    assert write["preview"]["changes"][0]["after"] == "12345678901234567.89"


def test_a_request_that_is_out_of_time_raises_no_card(crm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(deadlines, "REQUEST_SECONDS", 0)
        answer = Agent(crm.admin).send("tools/call", name="update_record", arguments=set_amount(7).arguments)
    assert (failure(answer), crm.count("agents.agent_task")) == ((503, -32603, "request_timeout"), 0)


def test_a_session_id_is_no_substitute_for_a_good_key_and_an_active_member(team):
    agent = EarlierAgent(with_key(team.sales))
    team.member("sales", status="suspended")
    assert failure(agent.send("ping"))[::2] == (403, "member_suspended")
    team.member("sales", status="active")
    [key] = team.sales.get("/api-keys")["items"]
    team.sales.send("DELETE", f"/api-keys/{key['id']}")
    answer = agent.send("ping")
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, 'Bearer error="invalid_token"')


def test_a_client_with_no_token_is_led_to_the_issuer(team, configure):
    url = team.admin.http_url
    configure(OIDC_ISSUER=ISSUER, OIDC_SCOPE="crm")
    answer = HTTP.post(f"{url}/mcp", json={})
    assert answer.status_code == 401
    assert (
        answer.headers["www-authenticate"] == f'Bearer resource_metadata="{url}{METADATA}/mcp", scope="crm"'
    )
    for path in (METADATA, f"{METADATA}/mcp"):
        metadata = HTTP.get(url + path).json()
        assert (metadata["resource"], metadata["authorization_servers"]) == (f"{url}/mcp", [ISSUER])

    configure(USER_POOL_ID="us-east-1_pool")
    assert HTTP.post(f"{url}/mcp", json={}).headers["www-authenticate"] == "Bearer"
    assert HTTP.get(url + METADATA).json()["error"]["code"] == "oauth_unavailable"


@pytest.mark.parametrize("besides", [[], ["countersign"]])
def test_a_token_for_mcp_works_nowhere_else(stack, crm, besides):
    held = sign_in(stack, "admin", crm.name, aud=[f"{crm.admin.http_url}/mcp", *besides])
    before, report = amounts(crm), Agent(held).call("update_record", **set_amount(7).arguments)
    assert refusal(decide, held, report).code == refusal(held.get, "/me").code == "invalid_token"
    with pytest.raises(InvalidStatus, match="401"):
        held.socket()
    assert amounts(crm) == before


def test_a_token_for_another_server_is_refused(stack, team):
    elsewhere = sign_in(stack, "admin", team.name, aud="https://other.example/mcp")
    assert failure(Agent(elsewhere).send("tools/list"))[::2] == (401, "invalid_token")


def test_a_page_of_another_site_is_refused_unless_it_is_listed(team, configure):
    agent = Agent(team.admin)
    configure(ALLOWED_ORIGINS="https://app.example")
    for origin, status in {
        team.admin.http_url: 200,
        "https://app.example": 200,
        "https://app.example.test": 403,
        "null": 403,
    }.items():
        assert agent.send("tools/list", {"Origin": origin}).status_code == status


SERVE = """
import json, sys
from countersign import handlers
from countersign.local.functions import Context
for event in json.load(sys.stdin):
    status = handlers.serve(event, Context("chat"))["statusCode"]
    print(status, any(name.startswith(("mcp", "countersign.api.mcp")) for name in sys.modules))
"""


def test_mcp_is_loaded_only_for_its_route(team):
    texts = [(ROOT / f"events/{name}.json").read_text() for name in ("chat-rest-objects", "chat-mcp")]
    events = f"[{','.join(texts)}]".replace("{{token}}", team.admin.token)
    done = subprocess.run(
        [sys.executable, "-c", SERVE],
        input=events,
        cwd=ROOT / "layers/core",
        capture_output=True,
        text=True,
        check=True,
    )
    assert [line for line in done.stdout.splitlines() if not line.startswith("{")] == [
        "200 False",
        "200 True",
    ]
