"""What must hold for every write tool. A new one fails here until it has a sample call."""

import pytest

from countersign.agent import registry
from countersign.agent.tooling import Tier
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.snapshots import snapshot

WRITE_TOOLS = {name: tool for name, tool in registry.all_tools().items() if tool.tier is not Tier.READ}

DEALS = {"object": "Deals"}
DEAL = {**DEALS, "record": "Fleet tracking"}
STAGE = {**DEALS, "field": "Stage"}
RELATION = {**DEALS, "relation": "Companies"}
CARS = {"name": "Cars", "fields": [{"name": "Name", "type": "text"}]}
PROPOSALS = [{"field": "Stage", "op": "eq", "value": "Proposal"}]
WEEKLY = {"goal": "Flag stale deals", "action_target_object": "Deals", "schedule": "0 9 * * MON"}

SAMPLES = {
    "build_workspace": {
        "objects": [CARS],
        "relations": [{"source_object": "Cars", "target_object": "Deals", "cardinality": "many_to_one"}],
    },
    "bulk_assign_records": {**DEALS, "filters": PROPOSALS, "owner": "viewer"},
    "bulk_update_records": {**DEALS, "filters": PROPOSALS, "values": {"Stage": "Won"}},
    "change_field_type": {**STAGE, "type": "text"},
    "create_automation": {**WEEKLY, "name": "Another"},
    "create_field": {**DEALS, "name": "Tier", "type": "select", "options": ["A", "B"]},
    "create_object": CARS,
    "create_record": {**DEALS, "values": {"Name": "New", "Close date": "tomorrow"}},
    "create_relation": {"source_object": "Deals", "target_object": "Contacts", "cardinality": "many_to_many"},
    "create_view": {**DEALS, "name": "Board", "type": "kanban"},
    "delete_automation": {"automation": "Weekly"},
    "delete_field": STAGE,
    "delete_record": DEAL,
    "delete_relation": RELATION,
    "delete_view": {**DEALS, "view": "Proposals"},
    "import_records": lambda scene: {**DEALS, "file": scene.upload(b"Name,Stage\nOne,Won\nTwo,Lost\n")},
    "link_records": {**DEAL, **RELATION, "add": ["Dune Freight"]},
    "merge_records": {**DEALS, "keep": "#1", "merge": ["#2"]},
    "toggle_field_status": {**STAGE, "active": False},
    "toggle_object_status": {**DEALS, "active": False},
    "toggle_relation_status": {**RELATION, "active": False},
    "undo_change": lambda scene: {
        "change": scene.tool("update_record", **DEAL, values={"Amount": 1})["change"]
    },
    "update_automation": {"automation": "Weekly", "active": False},
    "update_field": {**STAGE, "name": "Phase"},
    "update_field_options": {**STAGE, "add": ["Paused"], "replace_with": {"Proposal": "Lead"}},
    "update_object": {**DEALS, "name": "Sales"},
    "update_record": {**DEAL, "values": {"Amount": 5}},
    "update_relation": {**RELATION, "cardinality": "many_to_many"},
    "update_table_config": {**DEALS, "order": ["Stage"]},
    "update_view": {**DEALS, "view": "Proposals", "name": "Offers"},
}


def test_every_write_tool_has_a_sample_call_and_a_rollback_recipe(team):
    assert sorted(SAMPLES) == list(WRITE_TOOLS)
    recipes = team.sql("SELECT action_type FROM agents.rollback_recipe WHERE tenant_id IS NULL AND is_active")
    # A tool that an earlier release had keeps its recipe, so only this release's are compared.
    assert sorted({row["action_type"] for row in recipes} & registry.all_tools().keys()) == list(WRITE_TOOLS)


@pytest.mark.parametrize("name", WRITE_TOOLS)
def test_a_write_runs_only_when_approved_and_only_for_those_entitled(name, crm, new_team, model):
    admin, stranger = crm.admin, new_team().admin
    admin.tool("create_relation", source_object="Deals", target_object="Companies", cardinality="many_to_one")
    admin.tool("create_view", **DEALS, name="Proposals", filters=PROPOSALS)
    admin.tool("create_automation", **WEEKLY, name="Weekly")
    args = SAMPLES[name](admin) if callable(SAMPLES[name]) else SAMPLES[name]
    agent = WRITE_TOOLS[name].agents[0]
    start = snapshot(crm)

    viewers = (
        SAMPLES[name](crm.viewer) if name == "import_records" else args
    )  # a file is its uploader's alone
    assert refusal(crm.viewer.tool, name, **viewers).code == "forbidden"
    if name == "create_object":  # it names nothing, so it lands in the stranger's own workspace
        stranger.tool(name, **args)
    else:
        assert refusal(stranger.tool, name, **args).code == "not_found"

    model.will(call(name, **args))
    turn = admin.chat("go on", agent=agent)
    assert [write["tool"] for write in turn["confirmation"]["writes"]] == [name]
    assert refusal(stranger.approve, turn).code == "confirmation_not_found"
    assert snapshot(crm) == start

    [receipt] = admin.approve(turn)["changes"]
    assert snapshot(crm) != start
    admin.tool("undo_change", change=receipt["change"])
    assert snapshot(crm) == start
    assert crm.count("agents.rollback_execution") == 1
