"""A change needs the same rights by whichever way it is made, and an export needs them when it is read."""

import pytest

from countersign.db import transaction
from countersign.local import demo
from tests.support.automations import add_schedule, set_deal
from tests.support.clients import refusal
from tests.support.links import linked, relate

OWN = {"read": "own", "create": "own", "update": "own", "delete": "own"}
ALL = dict.fromkeys(OWN, "all")
STRUCTURE = ["object.update", "object.activate", "relation.update"]
MAHA = {"object": "Contacts", "record": "Maha Saleh"}
STAGE = {"object": "Deals", "field": "Stage"}
AMOUNT = {"object": "Deals", "field": "Amount"}


@pytest.fixture
def crm(crm):
    """With the demo's relations and links."""
    with transaction(crm.id) as tx:
        demo.connect(tx)
    return crm


def give_sales(team, *permissions, levels=OWN, **by_object):
    slugs = {one["name"]: one["slug"] for one in team.admin.get("/objects")["items"]}
    overrides = {slugs[name]: given for name, given in by_object.items()}
    team.admin.put("/roles/sales", permissions=permissions, levels=levels, object_levels=overrides)


def undo(person, change):
    return person.tool("undo_change", change=change)


def status(person, tool, args):
    return person.request("POST", f"/tools/{tool}?dry_run=true", json=args).status_code


def labels(person):
    return " ".join(one["label"] for one in person.tool("get_change_history", limit=50)["changes"])


def test_r1_an_automation_that_once_used_a_hidden_object_is_left_out_of_the_history(crm):
    add_schedule(crm.admin, "Open")
    add_schedule(crm.admin, "Moved", action_target_object="Salaries", goal="Raise 18000")
    crm.admin.tool("update_automation", automation="Moved", action_target_object="Deals", goal="Tidy")
    give_sales(crm, "automation.manage", Salaries={})
    assert "Open" in labels(crm.sales) and "Moved" not in labels(crm.sales)


def test_r3_a_to_one_link_needs_update_on_its_record_from_either_side(crm):
    relate(crm, "many_to_one", name="Sponsor", inverse_name="Sponsored")
    made = set_deal(crm.admin, "Clinic renewal", Sponsor="Maha Saleh")
    set_deal(crm.admin, "Warehouse audit", Sponsor="Maha Saleh")
    removed = set_deal(crm.admin, "Warehouse audit", Sponsor=None)
    rows = "Name,Sponsored\nMaha Saleh,Fleet tracking"
    ways = [
        ("link_records", {**MAHA, "relation": "Sponsored", "add": ["Fleet tracking"]}),
        ("link_records", {**MAHA, "relation": "Sponsored", "remove": ["Clinic renewal"]}),
        ("update_record", {**MAHA, "values": {"Sponsored": None}}),
        ("create_record", {"object": "Contacts", "values": {"Name": "New", "Sponsored": "Fleet tracking"}}),
        ("import_records", {"object": "Contacts", "text": rows, "match_on": "Name"}),
        ("undo_change", {"change": made}),
        ("undo_change", {"change": removed}),
    ]
    for update, expected in [("none", 403), ("own", 403), ("all", 200)]:
        give_sales(crm, Deals={"read": "all", "update": update})
        assert [status(crm.sales, *way) for way in ways] == [expected] * len(ways)


def test_r3_replacing_a_one_to_one_link_needs_update_on_the_record_that_loses_it(crm):
    relate(crm, "one_to_one", name="Sponsor", inverse_name="Sponsored")
    set_deal(crm.admin, Sponsor="Maha Saleh")
    give_sales(crm, Deals={"read": "all", "update": "own"})
    rows = "Name,Sponsored\nMaha Saleh,Store rollout"
    assert status(crm.sales, "update_record", {**MAHA, "values": {"Sponsored": "Store rollout"}}) == 403
    assert (
        status(crm.sales, "import_records", {"object": "Contacts", "text": rows, "match_on": "Name"}) == 403
    )


def test_r4_a_change_that_reaches_every_value_needs_rights_on_every_record(crm):
    rewrites = [
        ("change_field_type", {**AMOUNT, "type": "text"}),
        ("update_field_options", {**STAGE, "replace_with": {"Won": "Lost"}}),
        ("delete_field", AMOUNT),
        ("delete_relation", {"object": "Companies", "relation": "Deals"}),
    ]
    inspects = [
        ("update_field_options", {**STAGE, "remove": ["Lost"]}),
        ("update_field", {**AMOUNT, "unique": True}),
        ("update_relation", {"object": "Deals", "relation": "Contact", "cardinality": "one_to_one"}),
    ]
    harmless = [
        ("update_field_options", {**STAGE, "add": ["Held"], "rename": {"Won": "Signed"}}),
        ("update_field", {**AMOUNT, "name": "Value", "required": True}),
    ]
    for levels, allowed in [
        ({**ALL, "read": "own"}, harmless),
        ({**ALL, "update": "own"}, harmless + inspects),
        (ALL, harmless + inspects + rewrites),
    ]:
        give_sales(crm, *STRUCTURE, levels=levels)
        for way in harmless + inspects + rewrites:
            assert status(crm.sales, *way) == (200 if way in allowed else 403), (levels, way)


def test_r4_undoing_such_a_change_needs_them_too(crm):
    crm.admin.tool("update_field", object="Contacts", field="Email", unique=True)
    changes = [
        crm.admin.tool(tool, **args)["change"]
        for tool, args in [
            ("change_field_type", {**AMOUNT, "type": "text"}),
            ("update_field_options", {**STAGE, "replace_with": {"Won": "Lost"}}),
            ("update_field_options", {"object": "Companies", "field": "Industry", "add": ["Energy"]}),
            ("update_field", {"object": "Contacts", "field": "Email", "unique": False}),
            ("create_field", {"object": "Deals", "name": "Note", "type": "text"}),
            (
                "create_relation",
                {"source_object": "Deals", "target_object": "Deals", "cardinality": "one_to_one"},
            ),
            ("update_relation", {"object": "Deals", "relation": "Contact", "cardinality": "many_to_many"}),
        ]
    ]
    for levels, expected in [(OWN, 403), (ALL, 200)]:
        give_sales(crm, *STRUCTURE, levels=levels)
        assert [status(crm.sales, "undo_change", {"change": one}) for one in changes] == [expected] * 7


def test_r4_a_card_counts_only_the_records_that_its_reader_may_see(crm):
    crm.admin.tool("create_field", object="Deals", name="Note", type="text")
    give_sales(crm, *STRUCTURE)
    for tool, args in [
        ("update_field", {"field": "Note", "required": True}),
        ("create_field", {"name": "Due", "type": "date", "required": True}),
        ("toggle_field_status", {"field": "Amount", "active": False}),
        ("toggle_object_status", {"active": False}),
    ]:
        counts = [
            one.preview(tool, object="Deals", **args)["affected_records"] for one in (crm.sales, crm.admin)
        ]
        assert counts == [2, 5], tool


@pytest.mark.parametrize("lowered", [{"Deals": {}}, {"Deals": OWN}, {"Companies": OWN}])
def test_r6_an_export_is_judged_by_the_rights_of_the_day(crm, lowered):
    give_sales(crm, levels=ALL)
    file = crm.sales.post("/exports", object="Deals")["file"]
    give_sales(crm, levels=ALL, **lowered)
    assert crm.sales.request("GET", f"/files/{file}").status_code == 403
    assert status(crm.sales, "import_records", {"object": "Contacts", "file": file}) == 403
    give_sales(crm, levels=ALL, Salaries={})
    assert "Fleet tracking" in crm.sales.request("GET", f"/files/{file}").text


def test_r6_an_export_of_one_s_own_records_closes_when_one_is_given_away(crm):
    file = crm.sales.post("/exports", object="Deals")["file"]
    crm.admin.tool("bulk_assign_records", object="Deals", owner="sales", records=["Fleet tracking"])
    assert crm.sales.request("GET", f"/files/{file}").status_code == 200
    crm.admin.tool("bulk_assign_records", object="Deals", owner="admin", records=["Store rollout"])
    assert crm.sales.request("GET", f"/files/{file}").status_code == 403
    again = crm.sales.post("/exports", object="Deals")["file"]
    assert crm.sales.request("GET", f"/files/{again}").status_code == 200


def test_r6_an_undo_is_refused_while_what_it_would_edit_is_turned_off(crm):
    relate(crm, "many_to_one", name="Sponsor")
    deals = {"object": "Deals"}
    for change, toggle, what in [
        (set_deal(crm.admin, Amount=1), "toggle_field_status", AMOUNT),
        (set_deal(crm.admin, Sponsor="#1"), "toggle_relation_status", {**deals, "relation": "Sponsor"}),
        (set_deal(crm.admin, "#2", Sponsor="#1"), "toggle_object_status", {"object": "Contacts"}),
        (crm.admin.tool("update_field", **STAGE, name="Step")["change"], "toggle_object_status", deals),
    ]:
        crm.admin.tool(toggle, **what, active=False)
        assert refusal(undo, crm.admin, change).code == "inactive"
        crm.admin.tool(toggle, **what, active=True)
        assert undo(crm.admin, change)["change"]


def test_r6_an_undo_gives_no_record_to_a_suspended_member(crm):
    taken = crm.admin.tool("bulk_assign_records", object="Deals", owner="admin", records=["Store rollout"])
    crm.member("sales", status="suspended")
    assert refusal(undo, crm.admin, taken["change"]).code == "inactive"


@pytest.mark.parametrize("later", [None, "Coral Market"])
def test_p6_undoing_an_import_keeps_a_record_whose_link_was_edited_since(crm, later):
    rows = ["Fleet tracking,1,Oasis Clinics", "Warehouse audit,2,Oasis Clinics", "New,3,Oasis Clinics"]
    text = "\n".join(["Name,Amount,Company", *rows])
    change = crm.admin.tool("import_records", object="Deals", text=text, match_on="Name")["change"]
    for deal in ("Fleet tracking", "New"):
        set_deal(crm.admin, deal, Company=later)
    assert undo(crm.admin, change)["kept"] == 2
    for deal in ("Fleet tracking", "New"):
        assert linked(crm.admin, deal, "Company") == ([later] if later else [])
    assert linked(crm.admin, "Warehouse audit", "Company") == ["Dune Freight"]
    amounts = {deal["Name"]: float(deal["Amount"]) for deal in crm.admin.values("Deals")}
    assert [amounts[name] for name in ("Fleet tracking", "Warehouse audit", "New")] == [1, 18_500, 3]


def test_p6_a_record_whose_old_link_cannot_come_back_is_kept_and_the_rest_is_undone(crm):
    text = (
        "Name,Company\nFleet tracking,Coral Market\nClinic renewal,Coral Market\nWarehouse audit,Coral Market"
    )
    change = crm.admin.tool("import_records", object="Deals", text=text, match_on="Name")["change"]
    crm.admin.tool("delete_record", object="Deals", record="Warehouse audit")
    crm.admin.tool("delete_record", object="Companies", record="Dune Freight")
    assert undo(crm.admin, change)["kept"] == 1
    assert linked(crm.admin, "Fleet tracking", "Company") == ["Coral Market"]
    assert linked(crm.admin, "Clinic renewal", "Company") == ["Oasis Clinics"]
