import pytest

from tests.support.automations import set_deal
from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.computed import column, field, formula
from tests.support.model import call
from tests.support.queries import where

FLEET = "Fleet tracking"


@pytest.fixture
def deals(linked_crm):
    linked_crm.admin.tool("create_field", object="Deals", name="Probability", type="percent")
    set_deal(linked_crm.admin, Probability=25, **{"Close date": "2026-03-31"})
    return linked_crm


def sample(team, text):
    """The card's result for Fleet tracking: 120,000 at 25%, in Negotiation, with Dune Freight."""
    spec = {"object": "Deals", "name": "X", "type": "formula", "formula": text}
    shown = [
        row["after"] for row in team.admin.preview("create_field", **spec)["changes"] if FLEET in row["field"]
    ]
    return shown[0] if shown else "–"


def test_each_operator_and_function_gives_its_result(deals):
    expected = {
        "{Amount} * {Probability}": "30000.00",
        "0.1 + 0.2 = 0.3": True,
        "1 + 2 * 3 - -4 / 8": "7.5",
        "1 / 3": "0.3333333333",
        "{Amount} / 7": "17142.86",
        "{Amount} / ({Probability} - 25%)": "–",
        "{Probability} + 10%": "35",
        "1 - {Probability}": "0.75",
        "ROUND(2.5) + ROUND(-1.25, 1) + ABS(-1) + MIN(3, 4) + MAX(3, 4)": "9.7",
        'IF({Stage} = "negotiation" and not {Amount} < 100, "open", "shut")': "open",
        'IF({Stage} = "Won", 1)': "–",
        '{Name} & " / " & UPPER(LEFT({Company.City}, 3)) & LEN({Company})': "Fleet tracking / DAM12",
        'CONTAINS({Name}, "FLEET") or 1 / 0 > 1': True,
        '{Close date} - DATE("2026-02-28")': "31",
        "{Close date} + 1": "2026-04-01",
        "YEAR({Close date}) * 100 + MONTH({Close date})": "202603",
        "DAYS({Created at}, {Created at})": "0",
        "{amount} × ٥٪": "6000.00",
    }
    assert {text: sample(deals, text) for text in expected} == expected


def test_an_empty_operand_gives_an_empty_value_unless_the_formula_asks(deals):
    formula(deals, "Weighted", "{Amount} * {Probability}")
    formula(deals, "Or all", "COALESCE({Weighted}, {Amount})")
    formula(deals, "Unknown", "ISEMPTY({Probability})")
    [_, renewal, *_] = deals.admin.values("Deals")
    assert (renewal["Weighted"], renewal["Or all"], renewal["Unknown"]) == (None, "45000.00", True)


def test_a_fault_is_refused_with_its_position(deals):
    expected = {
        "{Amount} * ": (12, "ends too soon"),
        "Amount * 2": (8, "not expected"),
        "{Amount} * {Name}": (10, "cannot be used with"),
        "{Amount} * {Amount}": (10, "cannot be used with"),
        "1 + {Amont}": (5, "Amont"),
        '{Stage} = "Wonn"': (11, "no option"),
        "SQRT(4)": (1, "no function"),
        "{Probability} > 10": (17, "write 10%"),
        'DATE("2026-02-30")': (6, "not a date"),
        "IF(true)": (1, "too few"),
        "{Close date} - TODAY()": (16, "present time"),
        "__import__('os').system('true')": (17, "not expected"),
        "-" * 100 + "1": (61, "nested"),
    }
    for text, (position, cause) in expected.items():
        refused = refusal(formula, deals, "X", text)
        assert (refused.code, refused.details["position"]) == ("invalid_formula", position), text
        assert cause in refused.message, text
    assert "Use a rollup" in refusal(formula, deals, "X", "{Deals.Amount}", of="Companies").message
    assert refusal(formula, deals, "X", "1" + " " * 2000).code == "limit_exceeded"
    assert sample(deals, "(" * 900 + "1" + ")" * 900) == "1"


def test_a_cycle_is_refused_however_far_round_it_goes(deals):
    formula(deals, "Net", "{Amount} * 0.9")
    total = {"type": "rollup", "relation": "Deals", "op": "sum", "field": "Net"}
    deals.admin.tool("create_field", object="Companies", name="Total", **total)
    for text, position in [("{Net} + 1", 1), ("{Amount} + {Company.Total}", 12)]:
        refused = refusal(deals.admin.tool, "update_field", object="Deals", field="Net", formula=text)
        assert (refused.details["position"], "from itself" in refused.message) == (position, True)


def test_renames_break_nothing(deals):
    formula(deals, "Booked", 'IF({Stage} = "Won", {Company.City})')
    deals.admin.tool("update_field", object="Deals", field="Stage", name="Phase")
    deals.admin.tool("update_field_options", object="Deals", field="Phase", rename={"Won": "Signed"})
    deals.admin.tool("update_relation", object="Deals", relation="Company", name="Account")
    assert field(deals.admin, "Booked")["computed_as"] == 'IF({Phase} = "Signed", {Account.City})'
    set_deal(deals.admin, "Clinic renewal", Phase="Signed")
    assert column(deals.admin, "Booked", filters=where("Booked", "not_empty")) == {
        "Clinic renewal": "Riyadh",
        "Warehouse audit": "Dammam",
    }


def test_a_value_across_a_relation_follows_the_link_and_the_far_record(deals):
    formula(deals, "City", "{Company.City}")
    deals.admin.tool("update_record", object="Companies", record="Dune Freight", values={"City": "Abha"})
    assert column(deals.admin, "City")[FLEET] == "Abha"
    set_deal(deals.admin, Company="Coral Market")
    assert column(deals.admin, "City")[FLEET] == "Jeddah"
    deletion = deals.admin.tool("delete_record", object="Companies", record="Coral Market")["change"]
    assert column(deals.admin, "City")[FLEET] is None
    deals.admin.tool("undo_change", change=deletion)
    assert column(deals.admin, "City")[FLEET] == "Jeddah"


def test_it_filters_sorts_and_groups_like_any_field(deals):
    formula(deals, "Half", "{Amount} / 2")
    formula(deals, "Size", 'IF({Half} > 30000, "large", "small")')
    query = {"filters": where("Half", "gt", 20_000), "sort": [{"field": "Half", "direction": "asc"}]}
    assert list(column(deals.admin, "Half", **query)) == ["Clinic renewal", "Store rollout", FLEET]
    sums = deals.admin.tool("aggregate_data", object="Deals", group_by="Size", op="sum", field="Half")
    assert "98000.00" in str(sums) and "36650.25" in str(sums)


def test_it_cannot_be_written(deals):
    formula(deals, "Half", "{Amount} / 2")
    for tool, args in [
        ("create_record", {"values": {"Name": "New", "Half": 1}}),
        ("update_record", {"record": FLEET, "values": {"Half": 1}}),
        ("bulk_update_records", {"records": [FLEET], "formulas": {"Half": "1"}}),
        ("change_field_type", {"field": "Half", "type": "text"}),
        ("update_field", {"field": "Half", "unique": True}),
    ]:
        assert "computed" in refusal(deals.admin.tool, tool, object="Deals", **args).message, tool


def test_an_export_with_computed_columns_imports_back(deals):
    formula(deals, "Half", "{Amount} / 2")
    text = "#,Amount,Half\n1,10,60000"
    card = deals.admin.preview("import_records", object="Deals", text="Name,Half\nNew,1")
    assert "Half" in str(card["warnings"])
    deals.admin.tool("import_records", object="Deals", text=text, match_on="#")
    assert column(deals.admin, "Half")[FLEET] == "5.00"


def test_deleting_or_converting_what_it_uses_names_it_and_can_be_undone(deals):
    formula(deals, "Weighted", "{Amount} * {Probability}")
    formula(deals, "Twice", "{Weighted} * 2")
    source = {"object": "Deals", "field": "Probability"}
    for tool, args in [("delete_field", source), ("change_field_type", {**source, "type": "text"})]:
        warnings = str(deals.admin.preview(tool, **args)["warnings"])
        assert "Weighted" in warnings and "Twice" in warnings
        change = deals.admin.tool(tool, **args)["change"]
        assert (column(deals.admin, "Twice")[FLEET], field(deals.admin, "Weighted")["broken"]) == (None, True)
        deals.admin.tool("undo_change", change=change)
        assert column(deals.admin, "Twice")[FLEET] == "60000.00"


def test_a_new_formula_replaces_the_values_and_undo_brings_them_back(deals):
    created = formula(deals, "Half", "{Amount} / 2")
    edit = deals.admin.tool("update_field", object="Deals", field="Half", formula="{Amount} / 4")["change"]
    assert column(deals.admin, "Half")[FLEET] == "30000.00"
    deals.admin.tool("undo_change", change=edit)
    assert column(deals.admin, "Half")[FLEET] == "60000.00"
    set_deal(deals.admin, Amount=8)
    deals.admin.tool("undo_change", change=created)
    assert "Half" not in deals.admin.field_names("Deals")


def test_raising_prices_is_one_call_and_one_card(deals, model):
    set_deal(deals.admin, "Clinic renewal", Amount=None)
    raised = {"filters": where("Name", "not_empty"), "formulas": {"Amount": "ROUND({Amount} * 1.05, 2)"}}
    model.will(call("bulk_update_records", object="Deals", **raised))
    turn = deals.admin.chat("raise prices by 5%")
    [write] = turn["confirmation"]["writes"]
    assert write["preview"]["affected_records"] == 4
    assert "result is empty: 1" in str(write["preview"]["warnings"])
    deals.admin.approve(turn)
    assert list(column(deals.admin, "Amount").values()) == [
        "126000.00",
        None,
        "19425.00",
        "79800.00",
        "10290.53",
    ]


def test_a_raise_is_not_applied_to_an_amount_that_changed_under_its_card(deals, model):
    model.will(
        call("bulk_update_records", object="Deals", records=[FLEET], formulas={"Amount": "{Amount} * 2"})
    )
    turn = deals.admin.chat("double it")
    set_deal(deals.admin, Amount=7)
    deals.admin.approve(turn)
    assert column(deals.admin, "Amount")[FLEET] == "7.00"


def test_a_bulk_formula_must_fit_its_field(deals):
    for name, text in [("Amount", "{Name}"), ("Close date", "1"), ("Probability", "true")]:
        args = {"object": "Deals", "records": [FLEET], "formulas": {name: text}}
        assert refusal(deals.admin.tool, "bulk_update_records", **args).code == "invalid_formula"


def test_adding_it_to_many_records_is_a_job_with_progress(deals, invocations, configure):
    configure(MAX_REQUEST_RECORDS=2)
    spec = {"object": "Deals", "name": "Half", "type": "formula", "formula": "{Amount} / 2"}
    answer = deals.admin.request("POST", "/tools/create_field", json=spec)
    assert (answer.status_code, "Half" in deals.admin.field_names("Deals")) == (202, False)
    invocations.run()
    job = deals.admin.get(f"/tasks/{answer.json()['id']}")
    assert (job["status"], job["progress"]) == ("completed", {"done": 5, "total": 5})
    assert column(deals.admin, "Half")[FLEET] == "60000.00"


def test_its_card_outlasts_an_edit_of_a_sample(deals, model):
    turn = propose(
        deals.admin,
        model,
        call("create_field", object="Deals", name="Half", type="formula", formula="{Amount} / 2"),
    )
    set_deal(deals.admin, Amount=8)
    deals.admin.approve(turn)
    assert column(deals.admin, "Half")[FLEET] == "4.00"


def test_a_multi_selects_option_is_asked_for_whole_and_by_id(deals):
    deals.admin.tool(
        "create_field", object="Deals", name="Tags", type="multi_select", options=["VIP", "Not VIP"]
    )
    set_deal(deals.admin, Tags=["VIP"])
    set_deal(deals.admin, "Clinic renewal", Tags=["Not VIP"])
    formula(deals, "Special", 'CONTAINS({Tags}, "vip")')
    deals.admin.tool("update_field_options", object="Deals", field="Tags", rename={"VIP": "Key"})
    assert list(column(deals.admin, "Special").values())[:3] == [True, False, False]


def test_a_card_says_when_a_raise_leaves_fractions_of_a_coin(deals):
    args = {"object": "Deals", "formulas": {"Amount": "{Amount} * 1.05"}}
    cards = [
        deals.admin.preview("bulk_update_records", **args, records=[name])
        for name in (FLEET, "Loyalty pilot")
    ]
    assert ["ROUND" in str(card["warnings"]) for card in cards] == [False, True]
