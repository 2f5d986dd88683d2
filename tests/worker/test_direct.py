from tests.support.cards import amounts, at_once, new_deal, propose
from tests.support.clients import refusal

DEAL = {"object": "Deals", "values": {"Name": "Port survey", "Amount": 5}}


def create(person, key, args=DEAL, query=""):
    return person.send("POST", f"/tools/create_record{query}", json=args, headers={"Idempotency-Key": key})


def test_a_dry_run_shows_the_change_and_uses_up_nothing(crm):
    before = amounts(crm), crm.count("workspace.change"), crm.count("workspace.change_item")

    preview = create(crm.admin, "k", query="?dry_run=true")

    assert (preview["label"], preview["affected_records"]) == ('Create "Port survey" in Deals', 1)
    assert (amounts(crm), crm.count("workspace.change"), crm.count("workspace.change_item")) == before
    assert create(crm.admin, "k")["record"] == "#6"


def test_calls_that_race_with_one_idempotency_key_write_once(crm):
    results = at_once(*[lambda: create(crm.admin, "k")] * 6)

    assert results == [{**results[0], "record": "#6"}] * 6 and results[0]["change"]
    assert len(crm.admin.values("Deals")) == 6


def test_an_idempotency_key_belongs_to_one_person_and_one_request_that_succeeded(crm):
    assert refusal(create, crm.admin, "k", {**DEAL, "values": {"Amount": "plenty"}}).status == 422
    first = create(crm.admin, "k")

    assert (
        create(crm.admin, "k", {"values": {"Amount": 5, "Name": "Port survey"}, "object": "Deals"}) == first
    )
    assert refusal(create, crm.admin, "k", {**DEAL, "object": "Contacts"}).code == "idempotency_key_reused"
    assert create(crm.sales, "k")["record"] == "#7"


def test_direct_calls_and_their_previews_pass_the_guard(crm):
    for act in (crm.viewer.tool, crm.viewer.preview):
        assert refusal(act, "create_record", **DEAL).code == "forbidden"
        assert refusal(act, "create_field", object="Deals", name="Budget", type="text").code == "forbidden"
        assert refusal(act, "create_record", **DEAL, force=True).code == "invalid_arguments"
        assert refusal(act, "drop_everything").code == "unknown_tool"


def test_history_tells_a_person_from_the_agent_and_only_the_agent_enters_the_ledger(crm, model):
    by_hand = crm.admin.tool("create_record", **DEAL)["change"]
    [receipt] = crm.admin.approve(propose(crm.admin, model, new_deal()))["changes"]

    sources = {str(row["id"]): row["source_type"] for row in crm.sql("SELECT * FROM workspace.change")}
    assert (sources[by_hand], sources[receipt["change"]]) == ("user", "ai")
    assert crm.count("agents.agent_action") == 1
