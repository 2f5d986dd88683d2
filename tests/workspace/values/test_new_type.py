"""A new field type takes one file (tests/support/rating_type.py) and one entry in TYPES."""

import pytest

from countersign.agent.tools.fields import CreateField, FieldSummary
from countersign.db import transaction
from countersign.workspace.values import TYPES
from tests.support.clients import refusal
from tests.support.rating_type import Rating
from tests.support.snapshots import assert_whole, snapshot
from tests.support.things import VALUE, column, save_view, seen_in, things


@pytest.fixture(autouse=True)
def rating(monkeypatch):
    monkeypatch.setitem(TYPES, "rating", Rating())


def where(op, value):
    return [{"field": "Value", "op": op, "value": value}]


def test_schemas_list_it_after_the_built_in_types():
    made, shown = (m.model_json_schema()["properties"]["type"]["enum"] for m in (CreateField, FieldSummary))
    assert shown[-4:] == ["file", "rating", "formula", "rollup"] and made == shown


def test_it_is_written_shown_filtered_sorted_and_grouped(team):
    things(team, ["GOOD", "poor", None, "excellent", "good"], "rating")
    assert team.admin.tool("get_object_fields", object="Things")["fields"][1]["type"] == "rating"
    assert column(team) == ["Good", "Poor", None, "Excellent", "Good"]
    assert column(team, sort=[{"field": "Value"}]) == ["Poor", "Good", "Good", "Excellent", None]
    assert column(team, filters=where("gt", "fair")) == ["Good", "Excellent", "Good"]
    assert refusal(column, team, filters=where("contains", "oo")).code == "invalid_filter"
    groups = team.admin.tool("aggregate_data", object="Things", op="count", group_by="Value")["groups"]
    assert {group["group"]: group["count"] for group in groups} == {
        "Good": 2,
        "Poor": 1,
        "Excellent": 1,
        None: 1,
    }

    edit = {"object": "Things", "record": "t2"}
    refused = refusal(team.admin.tool, "update_record", **edit, values={"Value": "so-so"})
    assert refused.message == 'Value: "so-so" is not a rating.'
    change = team.admin.tool("update_record", **edit, values={"Value": "fair"})["change"]
    assert column(team)[1] == "Fair"
    team.admin.tool("undo_change", change=change)
    assert column(team)[1] == "Poor"


def test_a_field_converts_to_it_and_from_it_and_both_are_undone(team):
    things(team, ["good", "so-so", "POOR"])
    save_view(team, "Good", "eq", "good")
    before = snapshot(team)
    assert refusal(team.admin.tool, "change_field_type", **VALUE, type="rating").code == "conversion_failed"

    to_rating = team.admin.tool("change_field_type", **VALUE, type="rating", on_failure="clear")
    assert column(team, sort=[{"field": "Value"}]) == ["Poor", "Good", None]
    assert seen_in(team, "Good") == ["t1"]
    to_select = team.admin.tool("change_field_type", **VALUE, type="select")
    assert team.admin.tool("get_object_fields", object="Things")["fields"][1]["options"] == ["Good", "Poor"]

    team.admin.tool("undo_change", change=to_select["change"])
    assert column(team, filters=where("lt", "fair")) == ["Poor"]
    team.admin.tool("undo_change", change=to_rating["change"])
    assert snapshot(team) == before
    with transaction(team.id) as tx:
        assert_whole(tx)


def test_an_import_infers_it(team):
    team.admin.tool("import_records", object="Things", text="Name,Value\nt1,good\nt2,fair")
    assert team.admin.tool("get_object_fields", object="Things")["fields"][1]["type"] == "rating"
    assert column(team) == ["Good", "Fair"]
