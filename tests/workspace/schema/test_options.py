import pytest

from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.things import VALUE, column, save_view, seen_in, things

STAGES = ["Open", "Won", "Lost"]


def edit(team, **edits):
    return team.admin.tool("update_field_options", **VALUE, **edits)


def options(team):
    return team.admin.tool("get_object_fields", object="Things")["fields"][1]["options"]


def test_w2_a_view_shows_the_same_records_after_an_option_is_added_and_renamed(team):
    things(team, ["Won", "Open", "Won"], "select", options=STAGES)
    save_view(team, "Wins", "eq", "Won")
    edit(team, add=["Paused"], order=["paused"])
    edit(team, rename={"won": "Signed"}, add=["Won"])
    assert options(team) == ["Paused", "Open", "Signed", "Lost", "Won"]
    assert column(team) == ["Signed", "Open", "Signed"]
    assert seen_in(team, "Wins") == ["t1", "t3"]
    assert team.count("workspace.record WHERE version > 1") == 0


def test_w3_an_option_in_use_is_removed_only_with_a_replacement(team, model):
    things(team, ["Lost", "Open", "Lost", "Lost"], "select", options=STAGES)
    save_view(team, "Losses", "eq", "Lost")
    refused = refusal(edit, team, remove=["Lost"])
    assert (refused.status, refused.code) == (409, "option_in_use")
    assert "Records (3): #1 t1, #3 t3, #4 t4. Views: Losses." in refused.message

    move = call("update_field_options", **VALUE, add=["Closed"], replace_with={"Lost": "Closed"})
    turn = propose(team.admin, model, move)
    preview = turn["confirmation"]["writes"][0]["preview"]
    assert preview["affected_records"] == 3
    assert preview["warnings"] == ["These views will filter on Closed instead of Lost: Losses."]
    [change] = team.admin.approve(turn)["changes"]
    assert column(team) == ["Closed", "Open", "Closed", "Closed"]
    assert seen_in(team, "Losses") == ["t1", "t3", "t4"]

    team.admin.tool("undo_change", change=change["change"])
    assert (options(team), column(team)[0], seen_in(team, "Losses")) == (STAGES, "Lost", ["t1", "t3", "t4"])


def test_a_view_alone_keeps_an_option_and_an_unused_one_just_goes(team):
    things(team, [], "select", options=STAGES)
    save_view(team, "Ended", "in", ["Won"])
    assert "Views: Ended" in refusal(edit, team, remove=["Won"]).message
    edit(team, remove=["Lost"], rename={"Open": "Won", "Won": "Open"})
    assert options(team) == ["Won", "Open"]
    assert edit(team, order=["Won"])["change"] is None


def test_merged_options_of_a_multi_select_are_held_once(team):
    things(team, [["Won", "Lost"], ["Lost", "Open"], None], "multi_select", options=STAGES)
    assert "Records (2)" in refusal(edit, team, remove=["Lost"]).message
    edit(team, rename={"Won": "Ended"}, replace_with={"Lost": "Won"})
    assert column(team) == [["Ended"], ["Open", "Ended"], None]


def test_a_merge_cannot_break_uniqueness(team):
    things(team, ["Won", "Lost"], "select", options=STAGES, unique=True)
    assert refusal(edit, team, replace_with={"Lost": "Won"}).code == "duplicate_value"
    assert (options(team), column(team)) == (STAGES, ["Won", "Lost"])


@pytest.mark.parametrize(
    ("edits", "code"),
    [
        ({"add": ["WON"]}, "invalid_field"),
        ({"remove": STAGES}, "invalid_field"),
        ({"remove": ["Won"], "rename": {"Won": "Signed"}}, "invalid_field"),
        ({"rename": {"Gone": "Here"}}, "not_found"),
        ({"replace_with": {"Won": "Lost", "Lost": "Open"}}, "not_found"),
        ({"add": [str(number) for number in range(498)]}, "limit_exceeded"),
    ],
)
def test_edits_that_cannot_hold_are_refused(team, edits, code):
    things(team, [], "select", options=STAGES)
    assert refusal(edit, team, **edits).code == code
