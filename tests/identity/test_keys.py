"""A key acts for its member, within its access, and is never a person."""

import re

import pytest
from websockets.exceptions import InvalidStatus

from countersign.api.rest import app
from countersign.identity import keys
from tests.support.cards import amounts, set_amount
from tests.support.clients import Person, eventually, refusal
from tests.support.proposals import propose, with_key

# Every request but a GET that a key may make. Its access and its member's rights then decide.
OPEN_TO_KEYS = {
    "POST /reads",
    "POST /exports",
    "POST /files",
    "POST /files/uploads",
    "POST /proposals",
    "DELETE /proposals/{task_id}",
    "POST /tools/{name}",
}


def test_a_key_is_shown_once_stored_hashed_and_notes_its_use(team):
    issued = team.sales.post("/api-keys", name="مزامنة", access="read")
    assert issued["key"][4:-4] not in str(team.sql("SELECT * FROM identity.api_key"))
    assert team.sales.get("/api-keys")["items"] == [{name: issued[name] for name in issued if name != "key"}]

    me = Person(team.sales.http_url, None, issued["key"]).get("/me")
    assert (me["name"], me["key"]["access"]) == ("sales", "read")
    assert team.sales.get("/api-keys")["items"][0]["last_used_at"] >= issued["created_at"]


def test_each_access_allows_only_its_own(crm):
    edit = set_amount(7)

    def allowed(client):
        attempts = [
            lambda: client.values("Deals"),
            lambda: client.preview(edit.name, **edit.arguments),
            lambda: propose(client, edit),
            lambda: client.tool(edit.name, **edit.arguments),
        ]
        count = {"read": 1, "propose": 3, "write": 4}[client.get("/me")["key"]["access"]]
        assert all(attempt() for attempt in attempts[:count])
        assert {refusal(attempt).code for attempt in attempts[count:]} <= {"key_not_allowed"}

    for access in ("read", "propose"):
        allowed(with_key(crm.admin, access))
    assert amounts(crm)["Clinic renewal"] != 7
    allowed(with_key(crm.admin, "write"))
    assert amounts(crm)["Clinic renewal"] == 7


def test_an_admins_write_key_is_refused_by_every_route_that_decides_or_manages(team):
    client, reached = with_key(team.admin, "write"), set()
    for path, operations in app().openapi()["paths"].items():
        for method in map(str.upper, operations):
            private = path.startswith(("/api-keys", "/webhooks", "/operator"))
            if (method != "GET" or private) and not re.fullmatch(r"/tools/\w+|/mcp", path):
                answer = client.request(method, re.sub(r"{\w+}", "x", path))
                if answer.json().get("error", {}).get("code") != "key_not_allowed":
                    reached.add(f"{method} {path}")
    assert reached == OPEN_TO_KEYS
    with pytest.raises(InvalidStatus):
        client.socket()


def test_a_key_follows_its_members_rights(crm):
    client = with_key(crm.sales, "write")
    assert client.values("Deals") == crm.sales.values("Deals") != crm.admin.values("Deals")
    crm.member("sales", role="viewer")
    assert refusal(client.tool, "create_record", object="Deals", values={"Name": "A"}).code == "forbidden"
    crm.member("sales", status="suspended")
    assert refusal(client.get, "/me").code == "member_suspended"


def test_only_its_member_or_a_manager_of_members_sees_or_revokes_a_key(team, new_team):
    client = with_key(team.sales)
    path = f"/api-keys/{client.key_id}"
    assert team.admin.get("/api-keys")["items"] == []
    assert [key["member"] for key in team.admin.get("/api-keys", everyone=True)["items"]] == ["sales"]
    assert refusal(team.viewer.get, "/api-keys", everyone=True).code == "forbidden"
    assert [refusal(other.send, "DELETE", path).status for other in (team.viewer, new_team().admin)] == [
        404,
        404,
    ]
    team.admin.send("DELETE", path)
    assert (refusal(client.get, "/me").status, team.sales.get("/api-keys")["items"]) == (401, [])


def test_a_key_expires(team):
    assert refusal(with_key, team.sales, expires_at="2020-01-01T00:00:00Z").status == 422
    client = with_key(team.sales, expires_at="2999-01-01T00:00:00+23:00")
    client.get("/me")
    team.tamper("UPDATE identity.api_key SET expires_at = now() WHERE tenant_id = %(tenant)s")
    assert refusal(client.get, "/me").code == "token_expired"


def test_a_member_has_a_limited_number_of_keys(team, monkeypatch):
    monkeypatch.setattr(keys, "MAX_KEYS", 1)
    with_key(team.sales)
    assert refusal(with_key, team.sales).code == "too_many_keys"


@pytest.mark.parametrize("most_records", [1000, 1])
def test_a_keys_own_write_is_named_in_the_history_and_obeys_the_kill_switch(crm, configure, most_records):
    configure(MAX_REQUEST_RECORDS=most_records)
    client = with_key(crm.admin, "write")

    def ending(rows):
        """The code of its error, whether it ran in the request or as a job."""
        answer = client.request(
            "POST", "/tools/import_records", json={"object": "Deals", "text": rows}
        ).json()
        if "id" in answer:
            answer = eventually(lambda: (job := client.get(f"/tasks/{answer['id']}"))["completed_at"] and job)
        return (answer.get("error") or {}).get("code")

    assert ending("Name\nA\nB\nC") is None
    crm.admin.post("/kill-switch", scope_type="tenant", directive="suspend")
    assert ending("Name\nD\nE\nF") == "agent_stopped"
    crm.admin.tool("update_record", **set_amount(7).arguments)
    assert [change["client"] for change in client.tool("get_change_history", limit=2)["changes"]] == [
        None,
        "Nightly sync",
    ]
    assert "D" not in amounts(crm)
