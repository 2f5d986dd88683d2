"""Defaults, ranges, and values and links that are required."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.support.automations import set_deal
from tests.support.cards import at_once
from tests.support.clients import Refused, refusal
from tests.support.computed import column, field
from tests.support.queries import where

DEALS = {"object": "Deals"}
LOST = where("Stage", "eq", "Lost")


def change(team, name, **rules):
    return team.admin.tool("update_field", **DEALS, field=name, **rules)["change"]


def ways_in(**values):
    """Each tool that can give a deal these values."""
    text = f"Name,{','.join(values)}\n{{}},{','.join(map(str, values.values()))}"
    return [
        ("create_record", {"values": {"Name": "New", **values}}),
        ("update_record", {"record": "#1", "values": values}),
        ("bulk_update_records", {"records": ["#1", "#2"], "values": values}),
        ("import_records", {"text": text.format("New")}),
        ("import_records", {"text": text.format("Fleet tracking"), "match_on": "Name"}),
        ("merge_records", {"keep": "#1", "merge": ["#2"], "values": values}),
    ]


def test_a_new_record_gets_the_defaults_unless_it_says_otherwise(crm):
    change(crm, "Stage", default="lead")
    change(crm, "Close date", default="in 30 days")
    crm.sales.tool("create_record", **DEALS, values={"Name": "Plain"})
    crm.sales.tool("create_record", **DEALS, values={"Name": "Given", "Stage": "Won", "Close date": None})
    crm.sales.tool("import_records", **DEALS, text="Name,Stage\nImported,\nWon,Won")
    day = str(datetime.now(ZoneInfo("Asia/Riyadh")).date() + timedelta(30))
    assert [(deal["Stage"], deal["Close date"]) for deal in crm.sales.values("Deals")[2:]] == [
        ("Lead", day),
        ("Won", None),
        ("Lead", day),
        ("Won", day),
    ]


def test_a_default_follows_its_option_and_needs_no_right_to_the_field(crm):
    change(crm, "Stage", default="Lead", required=True)
    crm.admin.tool("update_field_options", **DEALS, field="Stage", rename={"Lead": "New"})
    crm.admin.send("PATCH", "/roles/sales", json={"field_levels": {"Deals": {"Stage": "read"}}})
    crm.sales.tool("create_record", **DEALS, values={"Name": "Plain"})
    assert (column(crm.sales, "Stage")["Plain"], field(crm.admin, "Stage")["default"]) == ("New", "New")


def test_a_range_holds_on_every_way_in(crm):
    card = crm.admin.preview("update_field", **DEALS, field="Amount", min=10_000, max=200_000)
    assert "do not meet this now: 1" in str(card["warnings"])
    change(crm, "Amount", min=10_000, max=200_000)
    raised = ("bulk_update_records", {"records": ["#1"], "formulas": {"Amount": "{Amount} * 2"}})
    for tool, args in [*ways_in(Amount=200_000.01), raised]:
        assert "above its maximum" in refusal(crm.admin.tool, tool, **DEALS, **args).message, tool
    assert refusal(set_deal, crm.admin, Amount=0).code == "out_of_range"
    set_deal(crm.admin, Amount=200_000)
    set_deal(crm.admin, "Loyalty pilot", Stage="Won")  # whose amount was too low before there was a range


def test_an_undo_cannot_bring_back_a_value_that_is_now_out_of_range(crm):
    lowered = set_deal(crm.admin, Amount=5)
    ranged = change(crm, "Amount", max=100_000)
    assert refusal(crm.admin.tool, "undo_change", change=lowered).code == "out_of_range"
    crm.admin.tool("undo_change", change=ranged)
    crm.admin.tool("undo_change", change=lowered)


def test_a_lost_deal_needs_a_reason_on_every_way_in(crm):
    crm.admin.tool("create_field", **DEALS, name="Reason", type="text", required_when=LOST)
    replaced = ("update_field_options", {"field": "Stage", "replace_with": {"Proposal": "Lost"}})
    for tool, args in [*ways_in(Stage="Lost"), replaced]:
        assert "required for Reason" in refusal(crm.admin.tool, tool, **DEALS, **args).message, tool
    set_deal(crm.admin, Stage="Lost", Reason="Price")
    assert refusal(set_deal, crm.admin, Reason=None).details["fields"] == ["Reason"]
    change(crm, "Reason", required_when=[])
    set_deal(crm.admin, Reason=None)


def test_an_import_skips_only_the_rows_that_break_a_rule(linked_crm):
    change(linked_crm, "Amount", max=200_000)
    linked_crm.admin.tool("create_field", **DEALS, name="Reason", type="text", required_when=LOST)
    linked_crm.admin.tool("update_relation", **DEALS, relation="Company", required=True)
    text = "Name,Amount,Stage,Company\nA,1,Won,#1\nB,300000,Won,#1\nC,1,Lost,#1\nD,1,Won,"
    linked_crm.admin.tool("import_records", **DEALS, text=text.replace("#1", "Dune Freight"), on_error="skip")
    assert list(column(linked_crm.admin, "Amount"))[5:] == ["A"]


def test_rules_that_make_no_sense_are_refused(crm):
    for name, rules, cause in [
        ("Amount", {"min": 5, "max": 1}, "above its maximum"),
        ("Amount", {"max": 1, "default": 5}, "above its maximum"),
        ("Stage", {"min": "Lead"}, "only numbers and dates"),
        ("Stage", {"default": "Nope"}, "Nope"),
        ("Close date", {"min": "today"}, "fixed dates"),
        ("Name", {"unique": True, "default": "x"}, "cannot have a default"),
    ]:
        assert cause in refusal(change, crm, name, **rules).message


def test_converting_a_field_says_which_rules_go_and_undo_brings_them_back(crm):
    change(crm, "Amount", min=0, default=5)
    converted = crm.admin.tool("change_field_type", **DEALS, field="Amount", type="text")["change"]
    assert "min" not in field(crm.admin, "Amount")
    crm.admin.tool("undo_change", change=converted)
    assert field(crm.admin, "Amount")["min"] == "0.00"


def test_a_required_link_holds_on_every_way_in_and_out(linked_crm):
    admin = linked_crm.admin
    admin.tool("update_relation", **DEALS, relation="Company", required=True)
    for tool, args in [
        ("create_record", {**DEALS, "values": {"Name": "New"}}),
        ("import_records", {**DEALS, "text": "Name\nNew"}),
        ("update_record", {**DEALS, "record": "#1", "values": {"Company": None}}),
        ("link_records", {"object": "Companies", "record": "#1", "relation": "Deals", "remove": ["#1"]}),
        ("delete_record", {"object": "Companies", "record": "#1"}),
    ]:
        assert "Company" in refusal(admin.tool, tool, **args).message, tool
    admin.tool("create_record", **DEALS, values={"Name": "New", "Company": "Dune Freight"})
    set_deal(admin, Company="Coral Market")
    admin.tool("merge_records", object="Companies", keep="#1", merge=["#2"])
    admin.tool("delete_record", **DEALS, record="#1")


def test_two_people_cannot_each_take_one_of_the_last_two_links(linked_crm):
    admin = linked_crm.admin
    admin.tool("update_relation", object="Companies", relation="Deals", required=True)
    outcomes = at_once(*(lambda n=n: admin.tool("delete_record", **DEALS, record=n) for n in ("#1", "#3")))
    assert sorted(isinstance(outcome, Refused) for outcome in outcomes) == [False, True]


def test_an_undo_cannot_take_away_a_reason_that_has_become_needed(crm):
    crm.admin.tool("create_field", **DEALS, name="Reason", type="text", required_when=LOST)
    explained = set_deal(crm.admin, Reason="Price")
    set_deal(crm.admin, Stage="Lost")
    assert refusal(crm.admin.tool, "undo_change", change=explained).code == "required_value"


def test_a_refusal_does_not_tell_a_hidden_fields_value(crm):
    crm.admin.tool(
        "create_field", **DEALS, name="Note", type="text", required_when=where("Amount", "gt", 50_000)
    )
    for deal in ("#4", "#5"):
        set_deal(crm.admin, deal, Note="Kept")
    crm.admin.send("PATCH", "/roles/sales", json={"field_levels": {"Deals": {"Amount": "none"}}})
    assert {refusal(set_deal, crm.sales, deal, Note=None).message for deal in ("#4", "#5")} == {
        "A value is required for: Note."
    }
    crm.sales.tool("create_record", **DEALS, values={"Name": "New"})
