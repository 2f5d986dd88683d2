"""No write tool finds a way round a rule. What should be held is worked out from queries before and after."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

from countersign.agent import registry
from countersign.approvals.rules import conditions, editing
from countersign.approvals.rules.editing import NewRule
from countersign.errors import Problem
from countersign.worker import direct
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Field, Object, Rule
from tests.support.player import start_games, write_tools
from tests.support.snapshots import content

SEEDS = range(8)


def where(field, op, value=None):
    return {"field": field, "op": op, "value": value}


TERMS = [
    {"object": "Cars", "filters": [where("Kind", "in", ["2", "Red"])]},
    {"object": "Cars", "filters": [where("Kind", "ne", "1"), where("Title", "contains", "a")]},
    {"object": "People", "filters": [where("Note", "empty"), where("Note", "eq", "red")], "match": "any"},
    {"object": "People", "filters": [where("Owner", "ne", "me")]},
    {"object": "People", "filters": [where("Title", "eq", "Gamma")]},
    {"object": "Cars", "filters": [where("People", "some", [where("Kind", "ne", "1")])]},
    {"object": "Cars", "filters": [where("People", "none", [where("Note", "eq", "1")])]},
    {"object": "Cars", "filters": [where("People.Owner", "ne", "me")]},
    {"object": "People", "filters": [where("Cars", "empty")]},
    {
        "object": "People",
        "filters": [where("Cars", "some", [where("People", "some", [where("Note", "ne", "1")])])],
    },
]


def workspace_of(player):
    return Workspace(player.tx, player.caller, datetime.now(UTC))


def add_rules(player, tools):
    terms = [*player.random.sample(TERMS, 4), {"tools": ["delete_field"]}, {"tools": ["delete_record"]}]
    for number, given in enumerate([*terms, {"tools": player.random.sample(tools, 3)}]):
        rule = NewRule(**given, approvers=["viewer"])
        editing.save(workspace_of(player), f"Rule {number}", rule, registry.all_tools())


def matching(player):
    """By rule, the numbers of the records that a query with its filters finds."""
    workspace, found = workspace_of(player), {}
    for rule in (rule for rule in workspace.structure.live(Rule) if rule.filters):
        obj = workspace.structure.get(Object, rule.object_id)
        filters = [given.model_dump() for given in conditions.by_name(workspace, obj, rule)]
        query = {"object": obj.name, "filters": filters, "match": rule.match, "limit": 200}
        records = direct.call(player.tx, player.caller, registry.find("query_data"), query)["records"]
        found[rule.id] = {int(record["record"][1:]) for record in records}
    return found


def must_hold(rule, tool, before, after, matched, matches):
    if rule.tools:
        lost_fields = [state for key, state in before["structure"].items() if key not in after["structure"]]
        return (
            tool in rule.tools
            or ("delete_record" in rule.tools and bool(before["records"].keys() - after["records"].keys()))
            or (
                "delete_field" in rule.tools
                and any(
                    state.keys() >= Field.model_fields.keys() - {"id", "version"} for state in lost_fields
                )
            )
        )
    watched = [saved.path[0] for saved in rule.filters]
    rewritten = {
        record["number"]
        for key, record in after["records"].items()
        for old in [before["records"].get(key, record)]
        if any(old["data"].get(field) != record["data"].get(field) for field in watched)
    }
    return bool(matches[rule.id] - matched[rule.id] or matches[rule.id] & rewritten)


def test_every_write_that_should_be_held_is_and_one_that_leaves_no_match_is_not(team):
    used, verdicts = Counter(), Counter()
    for player, tools in start_games(team)(SEEDS):
        add_rules(player, tools)
        before, matched = content(player.tx), matching(player)
        for tool in tools + ["undo_change", "bulk_update_records"] * 2:
            for _ in range(12):
                written = None
                with suppress(Problem):  # it is kept even if it is held, as if it had been signed
                    written = direct._write(
                        player.tx, player.caller, registry.find(tool), player.calls()[tool], None
                    )
                if written and written.draft.change:
                    break
            else:
                continue
            player.last_change, used[tool] = written.draft.change, used[tool] + 1
            after, matches = content(player.tx), matching(player)
            for rule in workspace_of(player).structure.live(Rule):
                due, held = must_hold(rule, tool, before, after, matched, matches), rule in written.held_by
                assert held or not due, (tool, written.args, rule)
                assert rule.tools or matches[rule.id] or not held, (tool, written.args, rule)
                verdicts[bool(rule.tools), due, held] += 1
            before, matched = after, matches
    assert sorted(used) == write_tools()
    assert min(verdicts[by_tool, due, due] for by_tool in (True, False) for due in (True, False)) >= 20, (
        verdicts
    )
