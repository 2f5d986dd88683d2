"""Fields that a role may not see or may not write, and the right to export."""

import json

import pytest

from tests.support import rules
from tests.support.clients import refusal
from tests.support.model import call

ALL = dict.fromkeys(("read", "create", "update", "delete"), "all")
DEAL = {"object": "Deals", "record": "#4"}


def patch(team, role, **changes):
    return team.admin.send("PATCH", f"/roles/{role}", json=changes)


def limit(team, role, **fields):
    return patch(team, role, field_levels={"Deals": fields})


@pytest.fixture
def clerk(crm):
    """Has every right over Deals, but Amount is hidden and Stage is read-only."""
    levels = {"Deals": {"Amount": "none", "Stage": "read"}}
    crm.admin.put("/roles/clerk", levels=ALL, permissions=["object.update"], field_levels=levels)
    return crm.member("clerk", role="clerk")


def test_levels_follow_a_rename_and_outlast_a_client_that_does_not_know_them(crm, clerk):
    patch(crm, "clerk", export=False)
    crm.admin.tool("update_field", object="Deals", field="Amount", name="Price")
    role = crm.admin.put("/roles/clerk", levels=ALL)
    assert (list(role["field_levels"].values()), role["export"]) == (
        [{"Price": "none", "Stage": "read"}],
        False,
    )
    deletion = crm.admin.tool("delete_field", object="Deals", field="Price")["change"]
    assert crm.admin.put("/roles/clerk", levels=ALL, field_levels={})["field_levels"] == {}
    crm.admin.tool("undo_change", change=deletion)
    assert "Price" not in clerk.field_names("Deals")
    assert limit(crm, "clerk", Price="write")["field_levels"] == {}


def test_a_title_cannot_be_hidden(crm):
    assert refusal(limit, crm, "sales", Name="none").code == "invalid_request"
    assert refusal(limit, crm, "sales", Missing="none").code == "not_found"


def test_no_write_changes_a_read_only_field(crm, clerk):
    edit = crm.admin.tool("update_record", **DEAL, values={"Stage": "Won"})["change"]
    deals, stage = {"object": "Deals"}, {"object": "Deals", "field": "Stage"}
    for tool, args in [
        ("create_record", {**deals, "values": {"Name": "New", "Stage": "Lost"}}),
        ("update_record", {**DEAL, "values": {"Stage": None}}),
        ("bulk_update_records", {**deals, "records": ["#4"], "values": {"Stage": "Lost"}}),
        ("import_records", {**deals, "text": "Name,Stage\nStore rollout,Lost", "match_on": "Name"}),
        ("undo_change", {"change": edit}),
        ("change_field_type", {**stage, "type": "text"}),
        ("update_field_options", {**stage, "replace_with": {"Won": "Lost"}}),
        ("update_field_options", {**stage, "rename": {"Won": "Gone"}}),
        ("toggle_field_status", {**stage, "active": False}),
        ("delete_field", stage),
    ]:
        refused = refusal(clerk.tool, tool, **args)
        assert (refused.code, refused.details["field"]) == ("forbidden", "Stage"), tool
    assert clerk.tool("update_record", **DEAL, values={"Name": "Renamed", "Stage": "Won"})["change"]
    fields = clerk.tool("get_object_fields", **deals)["fields"]
    assert [field["name"] for field in fields if field.get("read_only")] == ["Stage"]


def test_history_and_undo_keep_a_hidden_field_to_themselves(crm, clerk):
    hidden = crm.admin.tool("update_record", **DEAL, values={"Amount": 1})["change"]
    mixed = crm.admin.tool("update_record", **DEAL, values={"Amount": 2, "Name": "Mixed"})["change"]
    for asked in (DEAL, {"object": "Deals"}):
        changes = clerk.tool("get_change_history", **asked)["changes"]
        assert [row["field"] for row in changes[0]["differences"]] == ["Name"]
        assert changes[1]["label"].startswith("Create")
    assert refusal(clerk.tool, "undo_change", change=hidden).code == "not_found"
    refused = refusal(clerk.tool, "undo_change", change=mixed)
    assert refused.code == "forbidden" and "Amount" not in refused.told


def test_no_error_names_a_hidden_field_or_its_value(crm, clerk):
    created = clerk.tool("create_record", object="Deals", values={"Name": "Mine"})["change"]
    crm.admin.tool("update_record", object="Deals", record="Mine", values={"Amount": 3})
    crm.admin.tool("update_field", object="Deals", field="Amount", unique=True, required=True)
    deleted = clerk.tool("delete_record", **DEAL)["change"]
    crm.admin.tool("update_record", object="Deals", record="#1", values={"Amount": 76000})
    refusals = [
        refusal(clerk.tool, "undo_change", change=created),
        refusal(clerk.tool, "undo_change", change=deleted),
        refusal(clerk.tool, "create_record", object="Deals", values={"Name": "New"}),
        refusal(clerk.tool, "import_records", object="Deals", text="Name\nNew"),
    ]
    assert [refused.code for refused in refusals] == [
        "undo_conflict",
        "duplicate_value",
        "forbidden",
        "forbidden",
    ]
    assert not any(word in str(refused) for refused in refusals for word in ("Amount", "76000"))


def test_the_model_is_told_nothing_of_a_hidden_field(crm, clerk, model):
    model.will(call("get_record", **DEAL), "Done.")
    clerk.chat("Show Store rollout")
    told = json.dumps([[request.context, request.messages] for request in model.requests], default=str)
    assert "read-only" in told and "Amount" not in told and "76000" not in told


def test_an_approver_must_read_every_field_that_the_card_shows(crm):
    rules.rule(rules.with_discounts(crm))
    limit(crm, "viewer", Amount="none")
    turn = rules.held(crm.sales, "update_record", **DEAL, values={"Discount": 45, "Name": "A small amount"})
    assert len(rules.inbox(crm.boss)) == 1
    limit(crm, "viewer", Discount="none")
    assert not rules.inbox(crm.boss)
    assert rules.latest(crm.sales, turn)["confirmation"]["waiting_for"][0]["blocked"]
    limit(crm, "sales", Discount="none")
    assert rules.latest(crm.sales, turn)["confirmation"]["writes"][0]["withheld"]


def test_a_rule_judges_by_fields_that_the_requester_cannot_see(crm):
    large = [{"field": "Amount", "op": "gt", "value": 50_000}, {"field": "Stage", "op": "eq", "value": "Won"}]
    rules.rule(rules.with_discounts(crm), object="Deals", filters=large)
    limit(crm, "sales", Amount="none")
    assert "Amount" not in json.dumps(rules.held(crm.sales, "update_record", **DEAL, values={"Stage": "Won"}))


def test_an_export_is_refused_once_a_field_in_it_is_hidden(crm, clerk):
    path = f"/files/{clerk.post('/exports', object='Deals')['file']}"
    assert "Amount" not in clerk.request("GET", path).text
    limit(crm, "clerk", Stage="none")
    assert refusal(clerk.get, path).code == "forbidden"


def test_an_export_is_refused_once_a_report_has_left_the_team(crm):
    crm.admin.put("/roles/leader", levels={"read": "team"})
    lead = crm.member("lead", role="leader")
    crm.admin.put("/members/sales", manager="lead")
    path = f"/files/{lead.post('/exports', object='Deals')['file']}"
    assert "Store rollout" in lead.request("GET", path).text
    given = crm.admin.tool("bulk_assign_records", object="Deals", records=["#4"], owner="admin")["change"]
    assert refusal(lead.get, path).code == "forbidden"
    crm.admin.tool("undo_change", change=given)
    assert lead.request("GET", path).status_code == 200
    crm.admin.put("/members/sales", manager=None)
    assert refusal(lead.get, path).code == "forbidden"


def test_exporting_is_a_right_that_a_role_has_until_it_is_taken(crm):
    path = f"/files/{crm.viewer.post('/exports', object='Deals')['file']}"
    patch(crm, "viewer", export=False)
    assert crm.viewer.get("/me")["export"] is False
    assert refusal(crm.viewer.post, "/exports", object="Deals").code == "forbidden"
    assert refusal(crm.viewer.get, path).code == "forbidden"
