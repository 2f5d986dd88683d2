from datetime import UTC, datetime
from itertools import product
from uuid import uuid4

import pytest

from countersign.workspace import storage, values
from countersign.workspace.schema.converters import Converter
from countersign.workspace.structure import Field, Option
from countersign.workspace.values.types.file import Attachment
from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.things import VALUE, column, save_view, seen_in, things, view

W1 = ["$1,200.50", "75", None, "call me"]


def convert(team, type, **args):
    return team.admin.tool("change_field_type", **VALUE, type=type, **args)


def warnings(team, type, **args):
    return team.admin.preview("change_field_type", **VALUE, type=type, **args)["warnings"]


def test_w1_the_card_counts_what_converts_and_undo_restores_the_strings(team, model):
    things(team, W1)
    turn = propose(team.admin, model, call("change_field_type", **VALUE, type="number", on_failure="clear"))
    [write] = turn["confirmation"]["writes"]
    assert write["tier"] == "DANGER"
    assert write["preview"] == {
        "changes": [{"field": "Value", "before": "text", "after": "number"}],
        "affected_records": 3,
        "warnings": [
            "Values: 2 convert, 1 empty, 1 fails.",
            'Values that will read differently: 1 ("$1,200.50" → "1200.5").',
            'Values that fail will be cleared, and undo restores them: #4 "call me".',
        ],
    }
    assert column(team) == W1

    done = team.admin.approve(turn)

    assert [model.results[0][count] for count in ("converted", "empty", "failed")] == [2, 1, 1]
    assert column(team) == ["1200.5", "75", None, None]
    assert column(team, filters=[{"field": "Value", "op": "lt", "value": 100}]) == ["75"]

    team.admin.tool("undo_change", change=done["changes"][0]["change"])

    assert column(team) == W1
    assert column(team, filters=[{"field": "Value", "op": "contains", "value": "call"}]) == ["call me"]


def test_w1_nothing_is_blanked_unasked(team, model):
    things(team, W1)
    model.will(call("change_field_type", **VALUE, type="number"), "One value fails. Clear it?")
    assert team.admin.chat("make value a number")["confirmation"] is None
    assert "2 convert, 1 empty, 1 fails" in model.results[0]["error"]["message"]

    refused = refusal(convert, team, "number")
    samples = [{"record": "#4", "value": "call me", "reason": "is not a number"}]
    assert (refused.status, refused.code) == (422, "conversion_failed")
    assert refused.details == {"converted": 2, "empty": 1, "failed": 1, "samples": samples}
    tried = team.admin.tool("analyze_field", **VALUE, as_type="number")
    assert tried["conversion"] == refused.details

    counts, _, verdict = warnings(team, "number")
    assert counts == "Values: 2 convert, 1 empty, 1 fails."
    assert verdict.startswith("This will be refused") and "call me" in verdict
    assert column(team) == W1


def test_every_type_converts_to_every_other_or_fails_with_a_reason():
    conventions = values.Conventions("SA", datetime(2026, 1, 1, tzinfo=UTC))
    typed = {"date": "2026-03-25", "datetime": "2026-03-25T10:00", "email": "a@b.example"}
    typed |= {"phone": "0500000001", "url": "b.example", "file": Attachment(uuid4(), "the deed")}

    def field(type, option):
        options = [Option(id="o", name=option)] if values.TYPES[type].has_options else []
        return Field(id=uuid4(), object_id=uuid4(), name="V", slug="v", type=type, options=options)

    converting = set()
    for source, target in product(values.TYPES, repeat=2):
        old = field(source, "1")
        stored = values.read(old, typed.get(source, "1"), conventions)
        new = field(target, values.as_text(old, stored, conventions))
        try:
            converted = Converter(old, new, conventions)(stored)
        except values.BadValue:
            continue
        assert values.read(new, values.show(new, converted, conventions), conventions) == converted
        converting.add((source, target))
    anything = ["text", "long_text", "select", "multi_select"]
    countable = [*anything, "number", "currency", "percent", "boolean"]
    assert converting == {
        *product(values.TYPES, anything),
        *product(countable, countable),
        *product(["date", "datetime"], repeat=2),
        *((type, type) for type in typed if type != "file"),
        *product(["phone"], ["number", "currency", "percent"]),
    }


def test_text_gives_its_options_in_their_first_spelling_across_batches(team, model, monkeypatch):
    monkeypatch.setattr(storage, "BATCH", 2)
    things(team, ["Red", "blue, green", "RED", None, "علي", "على"])
    team.admin.approve(propose(team.admin, model, call("change_field_type", **VALUE, type="multi_select")))
    assert column(team) == [["Red"], ["blue", "green"], ["Red"], None, ["علي"], ["على"]]

    refused = refusal(convert, team, "select")
    assert refused.details["samples"] == [
        {"record": "#2", "value": "blue, green", "reason": "has more than one option"}
    ]
    convert(team, "text")
    assert column(team)[:2] == ["Red", "blue, green"]
    assert refusal(convert, team, "select", options=["red"]).details["failed"] == 3


def test_a_column_of_dates_has_one_order(team):
    things(team, ["04-03-2026", "05-03-2026"])
    assert refusal(convert, team, "date").code == "ambiguous"
    team.admin.tool("create_record", object="Things", values={"Value": "25-03-2026"})
    change = convert(team, "date")["change"]
    assert column(team) == ["2026-03-04", "2026-03-05", "2026-03-25"]

    team.admin.tool("undo_change", change=change)
    team.admin.tool("create_record", object="Things", values={"Value": "03-26-2026"})
    assert "mixes" in refusal(convert, team, "date").message
    convert(team, "date", date_order="mdy", on_failure="clear")
    assert column(team) == ["2026-04-03", "2026-05-03", None, "2026-03-26"]


@pytest.mark.parametrize(
    ("source", "value", "target", "after", "warning"),
    [
        ("datetime", "2026-04-13T22:30Z", "date", "2026-04-14", '"2026-04-14T01:30:00+03:00" → "2026-04-14"'),
        ("text", "007", "number", "7", '"007" → "7"'),
        ("currency", "12.25", "number", "12.25", "no longer in SAR"),
    ],
)
def test_what_a_conversion_loses_is_on_the_card(team, source, value, target, after, warning):
    things(team, [value], source)
    assert warning in warnings(team, target)[1]
    convert(team, target)
    assert column(team) == [after]


def test_uniqueness_is_checked_again_and_still_holds_afterwards(team):
    things(team, ["1", "1.0", "2"], unique=True)
    assert '"1" (2 records)' in refusal(convert, team, "number").message
    assert refusal(convert, team, "boolean").code == "invalid_field"
    team.admin.tool("delete_record", object="Things", record="t2")
    assert convert(team, "number")["converted"] == 2
    assert refusal(team.admin.tool, "create_record", object="Things", values={"Value": 2}).status == 409
    [deleted] = team.sql("SELECT data FROM workspace.record WHERE deleted")
    assert "1.0" in deleted["data"].values()
    assert convert(team, "number")["change"] is None


def test_views_follow_a_conversion_or_are_named_for_what_they_lose(team):
    things(team, ["Won", "Lost", "won"])
    save_view(team, "Wins", "eq", "WON")
    save_view(team, "Like", "contains", "o")
    *_, followed, reduced = warnings(team, "select")
    assert (followed.split(": ")[1], reduced.split(": ")[1]) == ("Wins.", "Like.")

    convert(team, "select")
    assert (seen_in(team, "Wins"), seen_in(team, "Like")) == (["t1", "t3"], ["t1", "t2", "t3"])
    team.admin.tool("update_view", object="Things", view="Wins", type="kanban")
    for type in ("multi_select", "text"):
        convert(team, type)
        assert (seen_in(team, "Wins"), view(team, "Wins")["type"]) == (["t1", "t3"], "table")


def test_a_filter_is_converted_from_what_it_meant_not_from_how_it_was_typed(team):
    things(team, ["0500000001", "0500000002"], "phone")
    save_view(team, "One", "eq", "050 000 0001")
    convert(team, "text")
    assert seen_in(team, "One") == ["t1"]


def test_a_view_that_filters_on_a_relation_stays_valid_when_the_far_title_converts(crm):
    crm.admin.tool(
        "create_relation", source_object="Deals", target_object="Companies", cardinality="many_to_one"
    )
    filters = [{"field": "Companies", "op": "contains", "value": "Dune"}]
    crm.admin.tool("create_view", object="Deals", name="Dune", filters=filters)
    change = {"object": "Companies", "field": "Name", "type": "select"}
    assert "may show other records: Dune" in crm.admin.preview("change_field_type", **change)["warnings"][-1]
    crm.admin.tool("change_field_type", **change)
    assert len(seen_in(crm, "Dune", "Deals")) == 5


def test_a_conversion_shows_no_value_that_the_caller_may_not_read(crm):
    crm.tamper(
        "UPDATE identity.role SET permissions = '{object.update}' WHERE tenant_id = %(tenant)s AND name = 'sales'"
    )
    city = {"object": "Companies", "field": "City"}
    refused = refusal(crm.sales.tool, "change_field_type", **city, type="number")
    assert (refused.status, refused.details) == (403, None)
    tried = crm.sales.tool("analyze_field", **city, as_type="number")["conversion"]
    assert (tried["failed"], [one["value"] for one in tried["samples"]]) == (1, ["Jeddah"])
    assert refusal(crm.sales.preview, "change_field_type", **city, type="select").status == 403


def test_two_digit_years_are_doubted_as_in_an_import(team):
    things(team, ["25-03-26", "soon"])
    refused = refusal(convert, team, "date", on_failure="clear")
    assert (refused.code, refused.details) == (
        "ambiguous",
        {"choices": ["dmy", "ymd"], "argument": "date_order"},
    )
    convert(team, "date", date_order="dmy", on_failure="clear")
    assert column(team) == ["2026-03-25", None]


def test_a_column_with_decimal_commas_is_not_read_with_points_unasked(team):
    things(team, ["1.234", "1,5"])
    assert refusal(convert, team, "number", on_failure="clear").code == "ambiguous"
    assert (
        team.admin.tool("analyze_field", **VALUE, as_type="number", decimal_mark=".")["conversion"]["failed"]
        == 1
    )
    convert(team, "number", decimal_mark=",")
    assert column(team) == ["1234", "1.5"]
    convert(team, "percent", decimal_mark=",")
    assert column(team) == ["1234", "1.5"]
