import pytest

from countersign.db import transaction
from countersign.identity import roles
from countersign.identity.roles import Levels, Role
from tests.support.cards import codes, propose
from tests.support.clients import refusal
from tests.support.links import rows
from tests.support.model import call

OPEN = {"field": "Stage", "op": "in", "value": ["Lead", "Proposal", "Negotiation"]}
EVERY = [{"field": "Name", "op": "not_empty"}]


def owned_by(name):
    return {"field": "Owner", "op": "eq", "value": name}


def deals_of(team, name):
    return [deal["Name"] for deal in team.admin.values("Deals", filters=[owned_by(name)])]


def hand_over():
    return call("bulk_assign_records", object="Deals", owner="sales", filters=[owned_by("admin"), OPEN])


def update_all(values, **more):
    return call("bulk_update_records", object="Deals", values=values, **{"filters": EVERY, **more})


def edit(team, record, **values):
    team.admin.tool("update_record", object="Deals", record=record, values=values)


def test_give_all_of_one_owners_open_deals_to_another(crm, model):
    turn = propose(crm.admin, model, hand_over())
    [write] = turn["confirmation"]["writes"]
    assert (write["label"], write["preview"]["affected_records"]) == ("Assign 2 records of Deals to sales", 2)
    assert rows(write["preview"]) == [
        ("#1 Fleet tracking: Owner", "admin", "sales"),
        ("#2 Clinic renewal: Owner", "admin", "sales"),
        ("Records where", None, "Owner = admin and Stage in Lead, Proposal, Negotiation"),
    ]
    crm.admin.tool("create_record", object="Deals", values={"Name": "Late", "Stage": "Lead"})
    edit(crm, "#1", Amount=1)
    crm.admin.approve(turn)
    assert model.results[0]["updated"] == 2
    assert deals_of(crm, "admin") == ["Warehouse audit", "Late"]


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("update_record", {"record": "#1", "values": {"Amount": 7}}),
        ("update_record", {"record": "#1", "values": {"Stage": "Won"}}),
        ("delete_record", {"record": "#1"}),
    ],
)
def test_a_bulk_card_is_stale_when_an_affected_value_changes_or_a_record_drops_out(crm, model, tool, args):
    turn = propose(crm.admin, model, update_all({"Amount": 1}, filters=[OPEN]))
    crm.admin.tool(tool, object="Deals", **args)
    crm.admin.approve(turn)
    assert codes(model) == ["stale"]
    assert "1.00" not in [deal["Amount"] for deal in crm.admin.values("Deals")]


def test_an_edited_card_selects_afresh(crm, model):
    proposed = hand_over()
    turn = propose(crm.admin, model, proposed)
    call_id = turn["confirmation"]["writes"][0]["call_id"]
    crm.admin.approve(turn, edits={call_id: {**proposed.arguments, "filters": EVERY}})
    assert deals_of(crm, "admin") == []


def test_w10_a_blank_or_empty_selection_is_refused_before_any_card(crm, model):
    selections = [
        {"filters": [{"field": "Name", "op": "contains", "value": ""}]},
        {"filters": [{"field": "Name", "op": "eq", "value": "Nothing"}]},
        {"filters": []},
        {"records": ["#1"]},
    ]
    model.will([update_all({"Amount": 1}, **selection) for selection in selections])
    assert crm.admin.chat("set the amounts")["confirmation"] is None
    assert codes(model) == ["invalid_filter", *["invalid_selection"] * 3]


def test_a_bulk_change_stays_within_the_callers_update_level(crm):
    with transaction(crm.id) as tx:
        roles.save(tx, Role(name="sales", levels=Levels(read="all", update="own")))
    args = {"object": "Deals", "values": {"Stage": "Lost"}}
    preview = crm.sales.preview("bulk_update_records", **args, filters=EVERY)
    assert preview["warnings"] == ["Matching records left out, as your role may not update them: 3."]
    assert crm.sales.tool("bulk_update_records", **args, filters=EVERY)["updated"] == 2
    assert crm.sales.tool("bulk_update_records", **args, filters=EVERY)["change"] is None
    taking = refusal(crm.sales.tool, "bulk_assign_records", object="Deals", owner="me", records=["#1", "#4"])
    assert taking.code == "forbidden"


def test_a_suspended_member_is_given_no_records(crm):
    crm.member("sales", status="suspended")
    assert refusal(crm.admin.tool, "bulk_assign_records", **hand_over().arguments).code == "inactive"


def test_a_bulk_change_is_capped_and_its_card_shows_samples(team):
    table = "Name,Size\n" + "".join(f"Row {number},{number}\n" for number in range(1001))
    team.admin.tool("import_records", object="Rows", file=team.admin.upload(table.encode()))
    args = {"object": "Rows", "values": {"Size": -1}}
    assert refusal(team.admin.tool, "bulk_update_records", **args, filters=EVERY).code == "limit_exceeded"
    preview = team.admin.preview(
        "bulk_update_records", **args, filters=[{"field": "Size", "op": "gt", "value": 0}]
    )
    assert (preview["affected_records"], len(preview["changes"])) == (
        1000,
        5 + 1,
    )  # the samples and the filter
    assert rows(preview)[0] == ("#2 Row 1: Size", "1", "-1")


def test_a_bulk_update_cannot_wipe_records(crm):
    for values in ({"Name": None}, {"Name": "x"}, {"Amount": None, "Stage": " "}):
        assert (
            refusal(crm.admin.tool, "bulk_update_records", **update_all(values).arguments).code
            == "mass_delete"
        )
    clearing = update_all({"Amount": None}).arguments
    assert crm.admin.preview("bulk_update_records", **clearing)["warnings"] == [
        "Values of Amount that are erased: 5."
    ]
    crm.admin.tool("update_field", object="Deals", field="Amount", required=True)
    assert refusal(crm.admin.tool, "bulk_update_records", **clearing).code == "required_value"


def test_each_field_cleared_in_bulk_counts_as_one_of_a_turns_deletes(crm, model, configure):
    configure(MAX_AI_DELETES_PER_TURN=2)
    model.will([update_all({field: None}) for field in ("Amount", "Stage", "Close date")])
    assert crm.admin.chat("empty the deals")["confirmation"] is None
    assert codes(model) == ["mass_delete"] * 3
