"""`some`, `none` and `not_in`, wherever filters are taken."""

import json
from datetime import UTC, datetime

import pytest

from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.workspace import storage
from countersign.workspace.access import Workspace
from countersign.workspace.automations import conditions
from countersign.workspace.query import filters
from countersign.workspace.query.filters import Filter
from countersign.workspace.structure import SavedFilter
from tests.support.automations import add_trigger, listed
from tests.support.clients import refusal
from tests.support.queries import link, with_companies
from tests.support.workspaces import Team

DUNE, OASIS, CORAL = "Dune Freight", "Oasis Clinics", "Coral Market"


def where(field, op, value=None):
    return {"field": field, "op": op, "value": value}


def deals(op, *inner):
    return where("Deals", op, list(inner))


WON, LARGE, SMALL = where("Stage", "eq", "Won"), where("Amount", "gt", 100_000), where("Amount", "lt", 20_000)


@pytest.fixture(scope="module")
def shared(stack):
    """Dune has a large open deal and a small won one. Coral, the salesperson's, has a lead and the admin's #2."""
    team = with_companies(Team(stack).with_demo_data())
    link(team, "Deals", "Company", [(2, 3)])
    return team


@pytest.fixture
def saved(crm):
    """With a view of the companies that have a small won deal."""
    with_companies(crm).admin.tool(
        "create_view", object="Companies", name="Wins", filters=[deals("some", WON, SMALL)]
    )
    return crm


def found(person, *given, of="Companies", **query):
    return [one["Name"] for one in person.values(of, filters=list(given), **query)]


def view(team):
    return team.admin.tool("list_views", object="Companies")["views"][0]


def test_q2_some_and_none_ask_about_one_linked_record_and_paths_still_about_any(shared):
    paths = where("Deals.Stage", "eq", "Won"), where("Deals.Amount", "gt", 100_000)
    assert found(shared.admin, *paths) == [DUNE]
    assert found(shared.admin, deals("some", WON, LARGE)) == []
    assert found(shared.admin, deals("some", WON, SMALL)) == [DUNE]
    assert found(shared.admin, deals("none", WON, SMALL)) == [OASIS, CORAL]
    assert found(shared.admin, deals("none")) == [OASIS]
    assert found(shared.admin, deals("some", WON), deals("none"), match="any") == [DUNE, OASIS]
    assert found(shared.admin, deals("some", where("Owner", "ne", "me"), SMALL)) == [DUNE]


def test_q2_a_linked_record_that_the_caller_may_not_read_does_not_count(shared):
    proposal = where("Stage", "eq", "Proposal")
    assert found(shared.admin, deals("some", proposal)) == [DUNE, CORAL]
    assert found(shared.sales, deals("some", proposal)) == []
    assert found(shared.sales, deals("none", proposal)) == [CORAL]


def test_q2_inner_filters_may_cross_further_relations(shared):
    beside_a_win = where("Company", "some", [deals("some", WON)])
    expected = ["Fleet tracking", "Warehouse audit", "Loyalty pilot"]
    assert found(shared.admin, beside_a_win, of="Deals") == expected
    assert (
        found(shared.admin, where("Company", "some", [where("Deals.Stage", "eq", "Won")]), of="Deals")
        == expected
    )


def test_q2_not_in_keeps_empty_values_and_across_a_relation_allows_no_match(shared):
    contacts = found(shared.admin, where("Phone", "not_in", ["0500000001"]), of="Contacts")
    assert contacts == ["Omar Nasser", "Maha Saleh"]
    assert found(shared.admin, where("Deals.Stage", "not_in", ["Won", "Lost"])) == [OASIS, CORAL]
    assert found(shared.admin, where("Deals", "not_in", ["#1", "Store rollout"])) == [OASIS]


@pytest.mark.parametrize(
    "given",
    [
        where("City", "in", '["Dammam", "Abha"]'),
        where("City", "in", "Dammam"),
        where("City", "not_in", '["Riyadh", "Jeddah"]'),
        where("Deals.Amount", "between", "[100000, 200000]"),
        where("Deals", "some", WON),
        where("Deals", "some", json.dumps(WON)),
        where("Deals", "some", json.dumps([WON, SMALL])),
    ],
)
def test_q2_a_list_may_come_as_json_text_or_as_its_only_item(shared, given):
    assert found(shared.admin, given) == [DUNE]


@pytest.mark.parametrize(
    ("given", "code", "said"),
    [
        (where("City", "some", [WON]), "invalid_filter", "takes a relation alone"),
        (where("Deals.Stage", "none", [WON]), "invalid_filter", "takes a relation alone"),
        (deals("some", "Won"), "invalid_filter", "use in or not_in"),
        (deals("some", {"field": "Stage"}), "invalid_filter", "value.0.op"),
        (deals("some", where("City", "eq", "x")), "not_found", "Deals has no field"),
        (where("City", "not_in", "['Dammam']"), "invalid_filter", "needs a list"),
        (deals("some", *[WON] * 31), "limit_exceeded", "30 filters inside"),
        (
            deals("some", where("Company", "some", [deals("some", where("Company", "none"))])),
            "limit_exceeded",
            "3 levels",
        ),
    ],
)
def test_q2_a_filter_that_does_not_fit_is_refused_with_the_reason(shared, given, code, said):
    refused = refusal(found, shared.admin, given)
    assert refused.code == code
    assert said in refused.told


def test_q2_aggregates_and_bulk_changes_take_them(shared):
    asked = {"object": "Companies", "filters": [deals("none", WON, SMALL)]}
    assert shared.admin.tool("aggregate_data", **asked, op="count", group_by="Deals.Stage")["count"] == 2
    assert (
        shared.admin.preview("bulk_update_records", **asked, values={"City": "Abha"})["affected_records"] == 2
    )


def test_q2_two_paths_through_a_to_many_relation_get_a_note(shared):
    def note(of, *fields, match="all"):
        with transaction(shared.id) as tx:
            workspace = Workspace(tx, load_caller(tx, actor_id(shared.id, "admin")), datetime.now(UTC))
            given = [Filter(field=field, op="not_empty") for field in fields]
            return filters.ambiguity_note(workspace, workspace.object(of), given, match)

    assert '"field": "Deals", "op": "some"' in note("Companies", "Deals.Stage", "deals.amount")
    assert note("Companies", "Deals.Stage", "Deals.Amount", match="any") is None
    assert note("Companies", "Deals.Stage", "Deals", "City") is None
    assert note("Deals", "Company.City", "Company.Industry") is None


@pytest.mark.parametrize(
    ("language", "op", "words"),
    [
        ("en", "some", "Deals: at least one with (Stage not in Won, Lost and Amount > 100000)"),
        (
            "ar",
            "none",
            "\u2068Deals\u2069: لا يوجد سجل فيه "
            "(\u2068Stage\u2069 ليس ضمن \u2068Won, Lost\u2069 و \u2068Amount\u2069 > \u2068100000\u2069)",
        ),
    ],
)
def test_q2_a_card_says_them_in_words(shared, language, op, words):
    given = [deals(op, where("Stage", "not_in", ["won", "lost"]), LARGE)]
    card = shared.admin.post(
        f"/tools/create_view?dry_run=true&language={language}", object="Companies", name="V", filters=given
    )
    assert words in [line["after"] for line in card["changes"]]


def test_q2_a_view_follows_renames_a_replaced_option_and_a_new_type(saved):
    tool = saved.admin.tool
    tool("update_field_options", object="Deals", field="Stage", rename={"Won": "Signed"})
    tool("update_field", object="Deals", field="Stage", name="Step")
    assert view(saved)["filters"] == [deals("some", where("Step", "eq", "Signed"), SMALL)]

    step = {"object": "Deals", "field": "Step"}
    assert refusal(tool, "update_field_options", **step, remove=["Signed"]).details["views"] == 1
    tool("update_field_options", **step, replace_with={"Signed": "Lost"})
    tool("change_field_type", **step, type="text")
    assert view(saved)["filters"] == [deals("some", where("Step", "eq", "Lost"), SMALL)]
    assert found(saved.admin, view="Wins") == [DUNE]


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("delete_field", {"object": "Deals", "field": "Stage"}),
        ("change_field_type", {"object": "Deals", "field": "Amount", "type": "text"}),
        ("delete_relation", {"object": "Deals", "relation": "Company"}),
    ],
)
def test_q2_a_view_loses_the_whole_condition_with_a_warning_and_undo_restores_it(saved, tool, args):
    warnings = saved.admin.preview(tool, **args)["warnings"]
    assert any("whole condition" in one and "Wins" in one for one in warnings)
    change = saved.admin.tool(tool, **args)["change"]
    assert view(saved)["filters"] == []
    saved.admin.tool("undo_change", change=change)
    assert view(saved)["filters"] == [deals("some", WON, SMALL)]


def test_q2_a_view_is_unavailable_while_an_inner_field_is_off(saved):
    saved.admin.tool("toggle_field_status", object="Deals", field="Amount", active=False)
    assert refusal(found, saved.admin, view="Wins").code == "view_unavailable"


def test_q2_undo_does_not_take_away_an_option_that_an_inner_filter_names(saved):
    added = saved.admin.tool("update_field_options", object="Deals", field="Stage", add=["Paused"])
    paused = [deals("none", where("Stage", "eq", "Paused"))]
    saved.admin.tool("update_view", object="Companies", view="Wins", filters=paused)
    assert (
        "would filter on an option"
        in refusal(saved.admin.tool, "undo_change", change=added["change"]).message
    )


def test_q2_a_trigger_judges_them_and_pauses_when_an_inner_field_changes_type(crm):
    add_trigger(with_companies(crm).admin, object="Companies", filters=[deals("some", WON, SMALL)])
    assert "Deals: at least one with (Stage = Won and" in listed(crm.admin, "Welcome")["when"]
    with transaction(crm.id) as tx:
        workspace = Workspace(tx, load_caller(tx, actor_id(crm.id, "admin")), datetime.now(UTC))
        [trigger], companies = workspace.structure.automations(), workspace.object("Companies")
        [records] = storage.scan(tx, companies)
        assert conditions.holds(workspace, companies, conditions.of(trigger), records) == [True, False, False]

    crm.admin.tool("change_field_type", object="Deals", field="Amount", type="number")
    assert "another type" in listed(crm.admin, "Welcome")["paused_reason"]


def test_q2_a_flat_filter_is_stored_as_it_always_was():
    stored = {"path": ["owner"], "op": "in", "value": ["me"]}
    assert SavedFilter.model_validate(stored).model_dump(mode="json") == stored
